//! The records of a package's earlier runs, and which of them `--resume` takes.

use std::io;

use dtspump_package::PackageError;

use super::event::{Event, Given, History};
use super::file::{RecordFile, RecordPlaces};

/// The record of an earlier run.
pub struct Earlier {
    pub file: RecordFile,
    given: Given,
    is_followed: bool,
}

impl Earlier {
    /// A record that cannot be read stops a resumed run, since it may be the one to go on from.
    pub fn all(places: &RecordPlaces, is_resume: bool) -> Result<Vec<Self>, PackageError> {
        let mut all = Vec::new();
        for path in places.list() {
            match RecordFile::open(&path) {
                Ok((file, events)) => {
                    let History { given, is_followed, .. } = History::of(events);
                    all.push(Self { file, given, is_followed });
                }
                Err(cause) if is_resume && cause.kind() != io::ErrorKind::NotFound => {
                    let message =
                        format!("the record of a stopped run, {}, cannot be used: {cause}", path.display());
                    return Err(PackageError::new(message)
                    .help("resume as the user who made that run; or delete the record, and name each task that is due with --task"));
                }
                Err(_) => {}
            }
        }
        Ok(all)
    }

    /// Removes from `all` the one that a resumed run goes on from.
    pub fn choose(all: &mut Vec<Self>, given: &Given) -> Result<Option<Self>, PackageError> {
        let is_same = |it: &Self| it.is_same(given);
        let adds_values = |it: &Self| !it.given.settings.is_empty() && it.is_within(given);
        // Other values may mend the run that has just stopped. With any other run, they mean other work.
        let is_last = |it: &Self| !it.is_followed && !it.file.is_live();
        for fits in [&is_same as &dyn Fn(&Self) -> bool, &adds_values, &is_last] {
            let mut found = Vec::from_iter(all.extract_if(.., |it| fits(it)));
            match found.len() {
                0 => {}
                1 => return Ok(found.pop()),
                _ => return Err(several(&found)),
            }
        }
        Ok(None)
    }

    pub fn is_same(&self, given: &Given) -> bool {
        self.given.settings.len() == given.settings.len() && self.is_within(given)
    }

    /// Whether `given` repeats each `--set` of that run, and differs in nothing else that both have.
    fn is_within(&self, given: &Given) -> bool {
        let Given { settings, hidden } = &self.given;
        settings.iter().all(|(name, text)| given.settings.get(name) == Some(text))
            && hidden.iter().all(|(name, old)| given.hidden.get(name).is_none_or(|new| new == old))
    }

    /// Notes that another run has come after this one, unless this one is still going on.
    pub fn follow(self) -> io::Result<()> {
        if self.is_followed || self.file.is_live() {
            return Ok(());
        }
        self.file.take_over()?.0.append(&Event::Followed)
    }

    /// The record's path, and the run's `--set` values.
    pub fn describe(&self) -> String {
        let flags = self.given.settings.iter().map(|(name, text)| format!(" --set {name}={text}"));
        format!("{}{}", self.file.path.display(), String::from_iter(flags))
    }
}

fn several(found: &[Earlier]) -> PackageError {
    PackageError::new(format!(
        "{} runs of this package are unfinished, and it is not clear which is to go on:\n{}",
        found.len(),
        Vec::from_iter(found.iter().map(Earlier::describe)).join("\n")
    ))
    .help("give the same --set and environment as that run had, or delete the records of the others")
}
