//! A package's unfinished runs, and the rule that says which of them a command goes on with.
//!
//! A command goes on with the only unfinished run. If there are several, its values must be those of one of them.
//! No command does a task outside a run that still has it due, since `--resume` would then repeat the work.

use std::io;

use dtspump_core::error::Error;
use dtspump_package::PackageError;
use dtspump_pump::checkpoint::Start;

use super::entry::RunProgress;
use super::file::{RecordFile, RecordFolders};
use crate::fingerprint::Digester;
use crate::options::Invocation;

/// A run that has left a record, as the present command sees it.
pub struct UnfinishedRun {
    pub file: RecordFile,
    pub progress: RunProgress,
    /// Whether the command has just the values that the run had.
    pub has_same_values: bool,
    /// Whether the command gives a value that the run lacked or had otherwise.
    pub gets_new_values: bool,
}

impl UnfinishedRun {
    /// The package's unfinished runs. One that is still going on with other values is not the command's concern.
    pub fn all(Invocation { package, options, variables }: Invocation<'_>) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for path in RecordFolders::of(package).list() {
            let mut progress = RunProgress::default();
            let file = match RecordFile::open(&path, &mut progress) {
                Ok(file) => file,
                // It may be the one to go on with.
                Err(cause) if options.start == Start::Resume && cause.kind() != io::ErrorKind::NotFound => {
                    let message =
                        format!("the record of a stopped run, {}, cannot be used: {cause}", path.display());
                    let help = "resume as the user who made that run; or delete the record, and name each task \
                                that is due with --task";
                    return Err(PackageError::new(message).help(help).into());
                }
                Err(_) => continue,
            };
            let values = Digester { package, variables, salt: &progress.salt }.run_values(&options.variables);
            let (has_same_values, gets_new_values) =
                (values == progress.values, values.add_to(&progress.values));
            if !(gets_new_values && file.is_in_use()) {
                all.push(Self { file, progress, has_same_values, gets_new_values });
            }
        }
        Ok(all)
    }

    /// Removes from `all` the run that the command goes on with. `None` only if `all` is empty.
    pub fn choose(all: &mut Vec<Self>) -> Result<Option<Self>, PackageError> {
        if all.len() <= 1 {
            return Ok(all.pop());
        }
        if let [index] = Vec::from_iter((0..all.len()).filter(|&index| all[index].has_same_values))[..] {
            return Ok(Some(all.remove(index)));
        }
        let doubt = "runs of this package are unfinished, and it is not clear which is to go on";
        let help = "give the same --set and environment as that run had, or delete the records of the others; \
                    --restart starts a new run";
        Err(PackageError::new(format!("{} {doubt}:\n{}", all.len(), describe(&*all))).help(help))
    }

    pub fn has_due(&self, task: &str) -> bool {
        self.progress.finished(task).is_none()
    }
}

/// Refuses to do the work of `task` apart from `runs`, if any of them has it due.
pub fn refuse_if_due(runs: &[UnfinishedRun], task: &str, way_out: &str) -> Result<(), PackageError> {
    let due = describe(runs.iter().filter(|run| run.has_due(task)));
    if due.is_empty() {
        return Ok(());
    }
    let message =
        format!("task {task} is still due in an unfinished run, which would do this work again:\n{due}");
    Err(PackageError::new(message).help(format!("{way_out}. To give that run up, delete its record")))
}

/// A line for each run, with the path of its record and its `--set` values.
pub fn describe<'a>(runs: impl IntoIterator<Item = &'a UnfinishedRun>) -> String {
    let line = |run: &UnfinishedRun| {
        let flags = run.progress.values.settings.iter().map(|(name, text)| format!(" --set {name}={text}"));
        format!("{}{}", run.file.path.display(), String::from_iter(flags))
    };
    Vec::from_iter(runs.into_iter().map(line)).join("\n")
}
