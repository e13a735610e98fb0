//! The file that holds a run's record: one line of JSON for each event. The run keeps it locked while it lives.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use dtspump_core::files::rejects::lock;
use dtspump_core::files::{folder_of, sync_folder};
use dtspump_core::os;
use dtspump_package::{EndSpec, Package};
use dtspump_pump::checkpoint::identity::digest;

use super::event::Event;

/// Where the records of one package are kept.
pub struct RecordPlaces {
    /// Each folder, best first, with the start of a record's name there.
    places: Vec<(PathBuf, String)>,
}

impl RecordPlaces {
    /// Records lie beside the package's file. If it has none, or that folder cannot be written, they lie in
    /// the user's own state folder.
    pub fn of(package: &Package) -> Self {
        let file = package.origin.as_ref().and_then(|origin| origin.path.canonicalize().ok());
        let file = file.filter(|file| file.is_file());
        let beside = file.as_ref().and_then(|file| {
            Some((folder_of(file).to_owned(), format!(".{}.run-", file.file_name()?.to_string_lossy())))
        });
        let key = file.map_or_else(|| outline(package), |file| file.display().to_string());
        let in_home = os::libraries::user_state_folder().map(|folder| (folder, digest(&key) + ".run-"));
        Self { places: beside.into_iter().chain(in_home).collect() }
    }

    pub fn list(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (folder, prefix) in &self.places {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let own = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
            paths.extend(own.map(|entry| entry.path()));
        }
        paths.sort();
        paths
    }

    /// Makes an empty record that only this user can read.
    pub fn create(&self) -> io::Result<RecordFile> {
        let mut made = Err(io::Error::new(ErrorKind::NotFound, "there is no home folder"));
        for (folder, prefix) in &self.places {
            made = made.or_else(|_| {
                os::libraries::make_private_folder(folder)?;
                let (file, path) = tempfile::Builder::new().prefix(prefix).tempfile_in(folder)?.keep()?;
                lock(&file)?;
                Ok(RecordFile { file, path, is_new: true })
            });
        }
        made
    }
}

/// Text that tells apart packages which are in no file. It stays the same when their other keys are mended.
fn outline(package: &Package) -> String {
    let end = |end: &EndSpec| {
        let connection = end.connection.as_ref().and_then(|name| package.connections.get(name));
        let connection = connection.map(|connection| connection.to_string());
        format!("{:?} {connection:?} {:?}", end.file.as_deref(), end.table.as_deref())
    };
    let tasks = package.tasks.iter().map(|task| [end(&task.source.end), end(&task.destination.end)]);
    let folder = Path::new(".").join(&package.folder).canonicalize().unwrap_or_default();
    format!("{folder:?} {:?} {:?}", package.task_names(), Vec::from_iter(tasks))
}

pub struct RecordFile {
    file: File,
    pub path: PathBuf,
    /// Whether its name is yet to be made safe from a power cut.
    is_new: bool,
}

impl RecordFile {
    /// Opens a record, and gives its events. A last line that a kill cut short is left out.
    pub fn open(path: &Path) -> io::Result<(Self, Vec<Event>)> {
        let mut file = File::options().read(true).append(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let events = whole_lines(&bytes).split_inclusive(|&byte| byte == b'\n').map(Event::from_line);
        let events = events.collect::<Result<_, _>>().map_err(io::Error::other)?;
        Ok((Self { file, path: path.to_owned(), is_new: false }, events))
    }

    /// Whether the run that writes it is still going on.
    pub fn is_live(&self) -> bool {
        let is_held = matches!(self.file.try_lock(), Err(TryLockError::WouldBlock));
        let _ = self.file.unlock();
        is_held
    }

    /// Makes a stopped run's record this run's own, and gives its events as they now stand.
    pub fn take_over(self) -> io::Result<(Self, Vec<Event>)> {
        lock(&self.file)?;
        let (_, events) = Self::open(&self.path)?;
        self.file.set_len(whole_lines(&fs::read(&self.path)?).len() as u64)?;
        Ok((self, events))
    }

    pub fn append(&mut self, event: &Event) -> io::Result<()> {
        self.file.write_all(event.to_line().as_bytes())
    }

    /// Makes the events so far outlast a power cut.
    pub fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        if std::mem::take(&mut self.is_new) {
            sync_folder(folder_of(&self.path));
        }
        Ok(())
    }

    /// A run that started at the same moment may have removed it already.
    pub fn remove(self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_may_remove_one_record() {
        let folder = tempfile::tempdir().unwrap();
        let places = RecordPlaces { places: vec![(folder.path().to_owned(), "run-".into())] };
        let first = places.create().unwrap();
        let (second, _) = RecordFile::open(&first.path).unwrap();
        first.remove().and_then(|()| second.remove()).unwrap();
        assert!(places.list().is_empty());
    }
}
