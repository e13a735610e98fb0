//! The file that holds a run's record: one line of JSON for each entry. The run keeps it locked while it lives.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use dtspump_core::error::Error;
use dtspump_core::files::rejects::lock;
use dtspump_core::files::{folder_of, sync_folder};
use dtspump_core::os;
use dtspump_package::{EndSpec, Package};
use dtspump_pump::checkpoint::from_versioned_json;
use dtspump_pump::checkpoint::identity::digest;

use super::entry::{Entry, RunProgress, VERSION};

/// Where the records of one package are kept: each folder, best first, with the start of a record's name there.
pub struct RecordFolders(Vec<(PathBuf, String)>);

impl RecordFolders {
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
        Self(beside.into_iter().chain(in_home).collect())
    }

    pub fn list(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (folder, prefix) in &self.0 {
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
        for (folder, prefix) in &self.0 {
            made = made.or_else(|_| {
                os::libraries::make_private_folder(folder)?;
                let (file, path) = tempfile::Builder::new().prefix(prefix).tempfile_in(folder)?.keep()?;
                lock(&file)?;
                Ok(RecordFile { file, path, length_read: 0, is_new: true })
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

/// An open record.
pub struct RecordFile {
    file: File,
    pub path: PathBuf,
    /// The number of bytes that have been read, all in whole lines.
    length_read: u64,
    /// Whether the file's name is yet to be made safe from a power cut.
    is_new: bool,
}

impl RecordFile {
    /// Opens a record, and adds its entries to `progress`.
    pub fn open(path: &Path, progress: &mut RunProgress) -> io::Result<Self> {
        let file = File::options().read(true).append(true).open(path)?;
        let mut record = Self { file, path: path.to_owned(), length_read: 0, is_new: false };
        record.read_on(progress).map(|()| record)
    }

    /// Reads the entries that are yet unread. A last line that a kill cut short is left out.
    fn read_on(&mut self, progress: &mut RunProgress) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(self.length_read))?;
        self.file.read_to_end(&mut bytes)?;
        for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            progress.add(from_versioned_json(line, VERSION).map_err(io::Error::other)?);
            self.length_read += line.len() as u64;
        }
        Ok(())
    }

    /// Whether another run has the record locked.
    pub fn is_in_use(&self) -> bool {
        let is_held = matches!(self.file.try_lock(), Err(TryLockError::WouldBlock));
        self.release();
        is_held
    }

    /// Locks the record for this run, and adds to `progress` what its last run wrote since it was opened.
    pub fn take_over(&mut self, progress: &mut RunProgress) -> Result<(), Error> {
        let mut take = || {
            lock(&self.file)?;
            // The last run may have succeeded and removed it.
            self.path.metadata()?;
            self.read_on(progress)?;
            self.file.set_len(self.length_read)
        };
        take().map_err(self.error("go on with the run in"))
    }

    /// Lets other runs have the record.
    pub fn release(&self) {
        let _ = self.file.unlock();
    }

    pub fn append(&mut self, entries: impl Iterator<Item = Entry>) -> Result<(), Error> {
        let lines = String::from_iter(
            entries.map(|entry| serde_json::to_string(&entry).expect("every key is text") + "\n"),
        );
        self.file.write_all(lines.as_bytes()).map_err(self.error("write the record of the run to"))
    }

    /// Makes the entries so far outlast a power cut.
    pub fn sync(&mut self) -> Result<(), Error> {
        self.file.sync_data().map_err(self.error("write the record of the run to"))?;
        if std::mem::take(&mut self.is_new) {
            sync_folder(folder_of(&self.path));
        }
        Ok(())
    }

    /// Removes the record. A run that started at the same moment may have done so already.
    pub fn remove(self) -> Result<(), Error> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(self.error("remove the record of a run,")),
        }
    }

    fn error(&self, action: &'static str) -> impl FnOnce(io::Error) -> Error + use<> {
        Error::file(action, self.path.display().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_may_remove_one_record() {
        let folder = tempfile::tempdir().unwrap();
        let folders = RecordFolders(vec![(folder.path().to_owned(), "run-".into())]);
        let first = folders.create().unwrap();
        let second = RecordFile::open(&first.path, &mut RunProgress::default()).unwrap();
        first.remove().and_then(|()| second.remove()).unwrap();
        assert!(folders.list().is_empty());
    }
}
