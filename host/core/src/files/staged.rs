//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::{NamedTempFile, TempPath};

use super::{folder_of, follow_links};
use crate::crash::{self, CrashNote};
use crate::mutex::lock;
use crate::os;

/// The staged files that have a name, and so would outlive the process.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Deletes the temporary files of every run in this process. Call it before ending a process in mid-run.
pub fn remove_unfinished_files() {
    for path in lock(&UNFINISHED).drain(..) {
        // The process is about to end, and has no better course if this fails.
        let _ = fs::remove_file(path);
    }
}

/// The stand-in for a file, in the same folder. Dropping it leaves no trace.
pub struct StagedFile {
    target: PathBuf,
    /// The temporary name. It is `None` where the system has files with no name, which not even a killed process leaves behind.
    name: Option<TempPath>,
}

impl StagedFile {
    pub fn create(path: &Path) -> io::Result<(Self, File)> {
        let target = follow_links(path)?;
        let old = match fs::metadata(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            old => Some(old?),
        };
        if old.is_some() {
            // A rename would replace a file that the user may not write.
            File::options().write(true).open(&target)?;
        }
        let (file, name) = match os::create_unnamed_file(folder_of(&target)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = beside(&target, |name| File::create_new(name))?.into_parts();
                crash::note(|| CrashNote::TemporaryFile(name.as_os_str().into()));
                lock(&UNFINISHED).push(name.to_path_buf());
                (file, Some(name))
            }
        };
        let staged = Self { target, name };
        if let Some(old) = old {
            os::copy_owner(&old, &file);
            file.set_permissions(old.permissions())?;
        }
        Ok((staged, file))
    }

    /// Syncs a file that will replace another. Otherwise a power cut could leave neither the old contents nor the new.
    pub fn sync(&self, file: &File) -> io::Result<()> {
        if self.target.try_exists()? { file.sync_data() } else { Ok(()) }
    }

    /// Gives `file` the target's name.
    pub fn publish(self, file: &File) -> io::Result<()> {
        let target = self.target.clone();
        self.publish_as(file, &target)
    }

    /// Gives `file` another name in the target's folder.
    pub(super) fn publish_as(self, file: &File, path: &Path) -> io::Result<()> {
        match &self.name {
            Some(name) => fs::rename(name, path),
            None => Ok(beside(path, |name| os::name_file(file, name))?.persist(path)?),
        }
    }

    /// Gives `file` the target's name unless another file has that, and says whether it did.
    pub fn publish_if_new(self, file: &File) -> io::Result<bool> {
        let linked = match &self.name {
            Some(name) => fs::hard_link(name, &self.target),
            None => os::name_file(file, &self.target),
        };
        match linked {
            Ok(()) => Ok(true),
            Err(error) if self.name.is_none() && error.kind() != ErrorKind::AlreadyExists => Err(error),
            Err(_) if self.target.try_exists()? => Ok(false),
            // Some file systems have no links.
            Err(_) => self.publish(file).map(|()| true),
        }
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            lock(&UNFINISHED).retain(|path| path.as_path() != &**name);
        }
    }
}

fn beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".dtspump-").suffix(".tmp").make_in(folder_of(target), make)
}
