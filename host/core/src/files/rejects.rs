//! The three files of a task's rejects: their names, who may read them, and how older ones make way.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use crate::caller::Listener;
use crate::os;

/// Where a task keeps its failed rows.
pub struct RejectsFile {
    pub path: PathBuf,
    /// Whether the package gives the path.
    pub is_named: bool,
    /// Whether the files at `path` are an earlier run's, and so make way even if no row fails.
    pub is_stale: bool,
    /// The files of the source and the destination. The rejects are no easier to read than any of them.
    pub ends: Vec<PathBuf>,
    /// Whether either end is on a server, which has a login in place of a file's permissions.
    pub has_server: bool,
    /// The text of the file that tells a retry how to read the rows.
    pub layout: String,
}

impl RejectsFile {
    /// Renames any older rejects, writes the layout, and makes the file of rows and the file of reasons.
    pub fn create(&self, listener: &dyn Listener) -> io::Result<[File; 2]> {
        let reasons = reasons_path(&self.path);
        let models = self.ends.iter().chain([&self.path, &reasons]).filter_map(|path| path.metadata().ok());
        let models = Vec::from_iter(models.filter(|model| model.is_file()));
        set_rejects_aside(&self.path, listener)?;
        let create = |path: &Path| match models.is_empty() && self.has_server {
            true => os::create_private_file(path),
            false => os::create_file_as_private_as(path, &models),
        };
        io::Write::write_all(&mut create(&layout_path(&self.path))?, self.layout.as_bytes())?;
        Ok([create(&self.path)?, create(&reasons)?])
    }
}

/// The file that explains the rows in `rejects`.
pub fn reasons_path(rejects: &Path) -> PathBuf {
    rejects.with_added_extension("errors.jsonl")
}

/// The file that has the dialect and the types of the rows in `rejects`.
pub fn layout_path(rejects: &Path) -> PathBuf {
    rejects.with_added_extension("layout.json")
}

/// The files of a task's rejects: the rows, their reasons and their layout.
pub fn rejects_paths(rejects: &Path) -> [PathBuf; 3] {
    [rejects.to_owned(), reasons_path(rejects), layout_path(rejects)]
}

/// The rejects whose reasons or layout are at `path`, if its name says so.
pub fn explained_rejects(path: &Path) -> Option<PathBuf> {
    Some(path.with_extension("").with_extension(""))
        .filter(|rows| rejects_paths(rows)[1..].iter().any(|it| it == path))
}

/// The start of the file name for the rejects of a task that names none.
pub fn default_rejects_prefix(task: &str) -> String {
    let task =
        task.replace(|character: char| !character.is_alphanumeric() && !"-_.".contains(character), "_");
    task.chars().take(48).chain(".rejects-".chars()).collect()
}

/// A path for the rejects of a task that names none.
pub fn default_rejects_path(folder: &Path, task: &str, extension: &str) -> PathBuf {
    unused(|suffix| folder.join(format!("{}{suffix}.{extension}", default_rejects_prefix(task))))
}

/// A free path beside `rejects`.
pub fn aside_path(rejects: &Path) -> PathBuf {
    let extension = rejects.extension().unwrap_or_default();
    unused(|suffix| rejects.with_extension(suffix).with_added_extension(extension))
}

/// The first path, made of the time and if need be a number, that no file of other rejects has taken.
fn unused(path_with: impl Fn(&str) -> PathBuf) -> PathBuf {
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let numbered = (2..).map(|number| format!("{time}-{number}"));
    let is_free = |path: &PathBuf| !rejects_paths(path).iter().any(|path| path.exists());
    let mut paths = std::iter::once(time.clone()).chain(numbered).map(|suffix| path_with(&suffix));
    paths.find(is_free).expect("the numbers do not run out")
}

/// Renames the rejects at `path`, if there are any, unless a run is still writing them.
pub fn set_rejects_aside(path: &Path, listener: &dyn Listener) -> io::Result<()> {
    if let Ok(old) = File::open(path) {
        lock(&old)?;
    }
    set_locked_rejects_aside(path, listener)
}

/// Renames the rejects at `path`, if there are any. The caller holds their lock.
pub fn set_locked_rejects_aside(path: &Path, listener: &dyn Listener) -> io::Result<()> {
    let (aside, has_rows) = (aside_path(path), path.is_file());
    rename_rejects(path, &aside)?;
    if has_rows {
        listener.rejects_renamed(path, &aside);
        listener.notice(&format!("the older {} is now {}", path.display(), aside.display()));
    }
    Ok(())
}

/// Renames each file of the rejects at `old` that is there.
pub fn rename_rejects(old: &Path, new: &Path) -> io::Result<()> {
    for (old, new) in rejects_paths(old).iter().zip(rejects_paths(new)).filter(|(old, _)| old.is_file()) {
        fs::rename(old, new)?;
    }
    Ok(())
}

/// Keeps other runs from a file for as long as it is open. One that was just killed has a moment to let go.
pub fn lock(file: &File) -> io::Result<()> {
    for _ in 0..100 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            // Some file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(()),
        }
    }
    Err(io::Error::new(io::ErrorKind::ResourceBusy, "another run is writing to it or retrying it"))
}
