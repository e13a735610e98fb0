//! Every change that a script makes to files goes through here, so that a preview makes none.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};
use std::rc::{Rc, Weak};

use dtspump_automation::{Error, Fault, Result};
use foldhash::HashSet;

use super::paths;
use super::stream::{OpenMode, TextStream};
use crate::ScriptSettings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
}

impl EntryKind {
    pub fn is_at(self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|found| found.is_dir() == (self == Self::Folder))
    }

    pub fn missing(self, path: &Path) -> Error {
        if self == Self::File { Fault::FileNotFound } else { Fault::PathNotFound }.because(path.display())
    }
}

#[cold]
pub fn io_error(path: &Path, error: io::Error) -> Error {
    let fault = match error.kind() {
        ErrorKind::NotFound if path.parent().is_some_and(Path::is_dir) => Fault::FileNotFound,
        ErrorKind::NotFound | ErrorKind::NotADirectory => Fault::PathNotFound,
        ErrorKind::PermissionDenied | ErrorKind::IsADirectory => Fault::PermissionDenied,
        ErrorKind::AlreadyExists => Fault::FileAlreadyExists,
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Fault::DiskFull,
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => Fault::BadFileName,
        _ => Fault::DeviceIo,
    };
    fault.because(format_args!("{}: {error}", path.display()))
}

pub fn refuse_drive(path: &str) -> Result<()> {
    if paths::drive(path).is_empty() || Path::new(path).is_absolute() {
        return Ok(());
    }
    Err(Fault::PathNotFound.refusal(format_args!(
        "{path} is a Windows path; give one of this machine, or one relative to the package"
    )))
}

pub struct Disk {
    pub settings: ScriptSettings,
    writers: RefCell<Vec<Weak<TextStream>>>,
    /// The first failure of a stream that was dropped without `Close`.
    lost: RefCell<Option<Error>>,
    /// Whether the script has ended. After that nobody flushes, so a stream that a later task uses keeps no buffer.
    pub has_ended: Cell<bool>,
    /// Whether the code that is running would run again in a resumed task.
    is_starting: Cell<bool>,
    /// The files that such code has emptied.
    emptied: RefCell<HashSet<PathBuf>>,
    /// An emptied file that has been appended to since. A resumed task would lose that text.
    pub refilled: RefCell<Option<PathBuf>>,
}

impl Disk {
    pub fn new(mut settings: ScriptSettings) -> Self {
        settings.folder = path::absolute(Path::new(".").join(&settings.folder)).unwrap_or(settings.folder);
        let (writers, lost, has_ended, is_starting, emptied, refilled) = Default::default();
        Self { settings, writers, lost, has_ended, is_starting, emptied, refilled }
    }

    /// Runs the top-level code, or PreSourceData.
    pub fn starting<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.is_starting.replace(true);
        let result = work();
        self.is_starting.set(before);
        result
    }

    pub(super) fn note_opening(&self, path: &Path, mode: OpenMode) {
        if mode == OpenMode::Write && self.is_starting.get() {
            self.emptied.borrow_mut().insert(path.to_owned());
        } else if mode == OpenMode::Append && self.emptied.borrow().contains(path) {
            self.refilled.replace(Some(path.to_owned()));
        }
    }

    /// The absolute path that a script means.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        refuse_drive(path)?;
        let mut resolved = self.settings.folder.clone();
        for part in Path::new(&path.replace('\\', "/")).components() {
            match part {
                Component::CurDir => {}
                // After a link, only the system knows where `..` leads.
                Component::ParentDir if resolved.file_name().is_some() && !resolved.is_symlink() => {
                    resolved.pop();
                }
                _ => resolved.push(part),
            }
        }
        Ok(resolved)
    }

    pub(super) fn watch(&self, writer: &Rc<TextStream>) {
        let mut writers = self.writers.borrow_mut();
        writers.retain(|writer| writer.upgrade().is_some_and(|writer| writer.is_open()));
        writers.push(Rc::downgrade(writer));
    }

    pub(super) fn report_loss(&self, error: Error) {
        self.lost.borrow_mut().get_or_insert(error);
    }

    /// Puts all buffered text on the disk, where whatever comes next can see it.
    pub fn flush(&self) -> Result<()> {
        for writer in self.writers.borrow().iter().filter_map(Weak::upgrade) {
            if let Err(error) = writer.flush() {
                self.report_loss(error);
            }
        }
        // The text belongs to earlier rows, so neither the script nor this row can answer for it.
        self.lost.take().map_or(Ok(()), |error| Err(error.into_fatal()))
    }

    /// Makes a change, unless this is a preview.
    pub fn change(&self, path: &Path, work: impl FnOnce() -> io::Result<()>) -> Result<()> {
        self.flush()?;
        if self.settings.is_preview { Ok(()) } else { work().map_err(|error| io_error(path, error)) }
    }

    /// The files or folders in a folder, by name.
    pub fn list(&self, kind: EntryKind, folder: &Path) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.map_err(|error| io_error(folder, error))?;
        found.retain(|path| kind.is_at(path));
        found.sort();
        Ok(found)
    }

    /// What a path names, with wildcards in its last part.
    pub fn matches(&self, kind: EntryKind, pattern: &str) -> Result<Vec<PathBuf>> {
        // An unset variable must not come to mean the package's own folder.
        if pattern.is_empty() {
            return Err(Fault::InvalidArgument.because("the path is empty"));
        }
        let (path, (folder, name)) = (self.resolve(pattern)?, paths::parent_and_name(pattern));
        let mut found = Vec::new();
        if paths::has_wildcards(pattern) {
            found = self.list(kind, &self.resolve(folder)?)?;
            found.retain(|path| paths::fits(name, &path.file_name().unwrap_or_default().to_string_lossy()));
        } else if kind.is_at(&path) {
            found.push(path.clone());
        }
        // In a preview, it may be one that the script believes it has made.
        if found.is_empty() && !self.settings.is_preview { Err(kind.missing(&path)) } else { Ok(found) }
    }

    /// Where a copy or move of `from` goes: into `target` if that is a folder by its spelling.
    pub fn target(&self, from: &Path, target: &str, is_one_of_many: bool) -> Result<PathBuf> {
        let mut path = self.resolve(target)?;
        if is_one_of_many || target.ends_with(paths::SEPARATORS) {
            path.push(from.file_name().unwrap_or_default());
        }
        Ok(path)
    }

    pub fn delete(&self, kind: EntryKind, path: &Path, force: bool) -> Result<()> {
        self.change(path, || match kind {
            _ if !force && fs::metadata(path)?.permissions().readonly() => {
                Err(ErrorKind::PermissionDenied.into())
            }
            EntryKind::File => fs::remove_file(path),
            EntryKind::Folder => fs::remove_dir_all(path),
        })
    }

    pub fn copy(&self, kind: EntryKind, from: &Path, to: &Path, overwrite: bool) -> Result<()> {
        self.change(to, || copy(kind, from, to, overwrite))
    }

    pub fn rename(&self, kind: EntryKind, from: &Path, to: &Path) -> Result<()> {
        self.change(to, || {
            if to.exists() {
                return Err(ErrorKind::AlreadyExists.into());
            }
            match fs::rename(from, to) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices && kind == EntryKind::File => {
                    fs::copy(from, to).and_then(|_| fs::remove_file(from))
                }
                other => other,
            }
        })
    }
}

fn copy(kind: EntryKind, from: &Path, to: &Path, overwrite: bool) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    if kind == EntryKind::File {
        if to.exists() && !overwrite {
            return Err(ErrorKind::AlreadyExists.into());
        }
        // By way of a new file, since `to` may be `from` under another name.
        let fresh = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::copy(from, &fresh)?;
        return Ok(fresh.persist(to)?);
    }
    if folder.canonicalize()?.starts_with(from.canonicalize()?) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "a folder cannot be copied into itself"));
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = if entry.path().is_dir() { EntryKind::Folder } else { EntryKind::File };
        copy(kind, &entry.path(), &to.join(entry.file_name()), overwrite)?;
    }
    Ok(())
}
