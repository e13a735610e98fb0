//! `read_file` and `write_file`, and the directory that neither leaves.

mod read;
mod write;

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use dtspump_plugin::{Error, Host, Result};
use encoding_rs::{Encoding, UTF_8};
pub use read::ReadFile;
pub use write::WriteFile;

/// The `directory` parameter. Files are opened through its handle, so no symbolic link leads out of it.
struct Directory {
    handle: Dir,
    /// The directory's path, for messages.
    path: PathBuf,
}

impl Directory {
    fn open(directory: Option<&str>, host: &Host) -> Result<Self> {
        let directory = directory.filter(|directory| !directory.is_empty());
        let missing = || Error::fatal("it needs the parameter `directory`, the folder that holds the files");
        let path = host.resolve(directory.ok_or_else(missing)?);
        let failure =
            |cause| Error::fatal(format_args!("cannot open the directory {}: {cause}", path.display()));
        let handle = Dir::open_ambient_dir(&path, cap_std::ambient_authority()).map_err(failure)?;
        Ok(Self { handle, path })
    }

    /// The regular file that a row names, or `None` if there is nothing of that name.
    fn find(&self, name: &str) -> io::Result<Option<Metadata>> {
        if name.is_empty() {
            return Err(io::Error::other("the name is empty"));
        }
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(stays_inside) {
            let rule = "a name must stay inside `directory`, with no `..` and no leading `/`";
            return Err(io::Error::other(rule));
        }
        match self.handle.metadata(name) {
            Ok(found) if found.is_file() => Ok(Some(found)),
            // Opening a pipe would wait for ever.
            Ok(_) => Err(io::Error::other("it is not a regular file")),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            // The system's own refusals have a code.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied && cause.raw_os_error().is_none() => {
                Err(io::Error::other("a symbolic link leads outside `directory`, or has an absolute target"))
            }
            Err(cause) => Err(cause),
        }
    }

    #[cold]
    fn failure(&self, action: &str, name: &str, cause: impl fmt::Display) -> Error {
        let name = &name[..name.floor_char_boundary(200)];
        Error::row(format_args!("cannot {action} {name:?} in {}: {cause}", self.path.display()))
    }
}

fn encoding_named(label: Option<&str>) -> Result<&'static Encoding> {
    let Some(label) = label else { return Ok(UTF_8) };
    let advice = "common ones are utf-8, utf-16le and windows-1252";
    let unknown = || Error::fatal(format_args!("unknown encoding `{label}`; {advice}"));
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
}
