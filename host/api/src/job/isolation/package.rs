//! A package on its way to a child process.

use std::ffi::OsString;
use std::path::PathBuf;

use dtspump_package::{Package, PackageError};
use serde::{Deserialize, Serialize};

/// A [`Package`] as plain data.
#[derive(Clone, Serialize, Deserialize)]
pub struct PortablePackage {
    text: String,
    /// The file that `text` was read from, into which errors then point.
    file: Option<OsString>,
    /// Each path in the package, exactly. In TOML, a path must be Unicode.
    paths: Vec<OsString>,
}

impl PortablePackage {
    pub fn new(package: &Package) -> Result<Self, PackageError> {
        package.validate()?;
        let (mut unicode, mut paths) = (package.clone(), Vec::new());
        visit_paths(&mut unicode, |path| {
            *path = paths.push_mut(OsString::from(&*path)).display().to_string().into()
        });
        let text = unicode.to_toml()?;
        // Errors can point into the first text only if the caller has changed nothing since.
        let is_unchanged = |first: Package| first.to_toml().is_ok_and(|first| first == text);
        let origin =
            package.origin.as_ref().filter(|it| Package::from_toml(&it.text, "").is_ok_and(is_unchanged));
        Ok(match origin {
            Some(origin) => Self { text: origin.text.clone(), file: Some(origin.path.clone().into()), paths },
            None => Self { text, file: None, paths },
        })
    }

    pub fn into_package(self) -> Result<Package, PackageError> {
        let mut package = Package::from_toml(&self.text, self.file.clone().unwrap_or_default())?;
        package.origin.take_if(|_| self.file.is_none());
        let mut paths = self.paths.into_iter();
        visit_paths(&mut package, |path| *path = paths.next().unwrap_or_default().into());
        Ok(package)
    }
}

fn visit_paths(package: &mut Package, mut visit: impl FnMut(&mut PathBuf)) {
    visit(&mut package.folder);
    for connection in package.connections.values_mut() {
        let mut path = connection.reveal().to_owned();
        visit(&mut path);
        connection.value = path.into();
    }
    for task in package.tasks.iter_mut().map(|task| &mut task.value) {
        let files =
            [&mut task.source.value.end.file, &mut task.destination.value.end.file, &mut task.rejects];
        files.into_iter().flatten().for_each(|file| visit(file));
    }
}
