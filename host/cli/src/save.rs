//! `copy --save`: the copy's package, as a file that is fit to keep.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use dtspump::Report;
use dtspump::catalog::is_path;
use dtspump::package::{
    ConnectionString, FileFormat, Format, Package, PackageError, literal_path, passwords_in_connection,
    replace_passwords,
};
use dtspump::sdk::ColumnType;
use dtspump::variables::Parameter;

use super::Exit;
use super::terminal::{Label, say};

/// A package that is written once its copy has succeeded.
pub struct PendingSave {
    path: PathBuf,
    package: Package,
    /// The environment variables that stand for the package's passwords.
    passwords: Vec<String>,
}

impl PendingSave {
    /// Finds what would keep the package from being saved, before any row moves.
    pub fn prepare(package: &Package, path: &Path) -> Result<Self, PackageError> {
        let refuse = |cause: &dyn std::fmt::Display| {
            PackageError::new(format!("cannot save the package as {}: {cause}", path.display()))
        };
        if path.as_os_str() == "-" {
            return Err(refuse(&"--save takes a file's name"));
        }
        if path.symlink_metadata().is_ok() {
            return Err(refuse(&"that file exists").help("give --save another name, or delete the file"));
        }
        let folders = BaseFolders::new(path).map_err(|cause| refuse(&cause))?;

        let (mut package, mut passwords) = (package.clone(), Vec::new());
        for (name, connection) in &mut package.connections {
            let variable = || new_variable(name, &mut passwords);
            connection.value = match connection.server()? {
                Some(_) => replace_passwords(&connection.reveal().to_string_lossy(), variable).into(),
                None => folders.relative(connection.reveal()).into(),
            };
        }
        let own_name = folders.relative(&literal_path(path));
        for task in &mut package.tasks {
            let task = &mut task.value;
            for end in [&mut task.source.value.end, &mut task.destination.value.end] {
                // A package is tidier without what the file's name says.
                let named = end.file.as_ref().and_then(|file| Format::of_file(file));
                end.format.take_if(|given| Some(given.value) == named.map(FileFormat::from));
            }
            let files =
                [&mut task.source.value.end.file, &mut task.destination.value.end.file, &mut task.rejects];
            for file in files.into_iter().flatten().filter(|file| file.as_os_str() != "-") {
                file.value = folders.relative(file);
                if file.value == own_name {
                    return Err(refuse(&"the copy writes that file").help("give --save another name"));
                }
            }
            for transform in &mut task.transforms {
                folders.move_transform(&mut transform.value.plugin, &mut transform.value.parameters);
                replace_in_parameters(&mut transform.value.parameters, &mut passwords);
            }
        }
        package.to_toml()?;
        Ok(Self { path: path.to_owned(), package, passwords })
    }

    pub fn finish(mut self, report: &Report, copy: Exit, quiet: bool) -> Exit {
        // A package infers nothing.
        for (task, done) in self.package.tasks.iter_mut().zip(&report.tasks) {
            for (column, data_type) in &done.inferred_types {
                let inferred = ColumnType { data_type: *data_type, nullable: true };
                task.destination.end.types.insert(column.as_str().into(), inferred.into());
            }
        }
        let path = self.path.display();
        if copy != Exit::Done {
            say(Label::NOTE, &format!("{path} was not saved"));
            return copy;
        }
        if let Err(cause) = self.write() {
            say(Label::ERROR, &format!("the copy succeeded, but {path} cannot be saved: {cause}"));
            return Exit::TaskFailed;
        }
        if !quiet {
            say(Label::DONE, &format!("saved {path}; repeat the copy with: dtspump run {path}"));
        }
        for variable in &self.passwords {
            let advice = format!("set the environment variable {variable} to it, as you spelled it here");
            say(Label::NOTE, &format!("{path} holds no password; {advice}"));
        }
        Exit::Done
    }

    fn write(&self) -> io::Result<()> {
        let text = self.package.to_toml().map_err(io::Error::other)?;
        let mut file = File::create_new(&self.path)?;
        file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(&self.path))
    }
}

/// Adds a name for a password of `owner` to those that are `taken`.
fn new_variable(owner: &str, taken: &mut Vec<String>) -> String {
    let plain = format!("{}_PASSWORD", owner.to_uppercase());
    let name = if taken.contains(&plain) { format!("{plain}_{}", taken.len() + 1) } else { plain };
    taken.push_mut(name).clone()
}

/// Puts variables in place of the passwords in parameters. One may be a password, or a connection string with one.
fn replace_in_parameters(parameters: &mut Parameter, taken: &mut Vec<String>) {
    let Parameter::Table(entries) = parameters else { return };
    for (key, value) in entries {
        let Parameter::Text(text) = value else { continue };
        if !passwords_in_connection(&format!("{key}=")).is_empty() {
            *text = format!("${{{}}}", new_variable("parameter", taken));
        } else if !matches!(ConnectionString::from(&*text).server(), Ok(None)) && !text.contains('\n') {
            *text = replace_passwords(text, || new_variable("parameter", taken));
        }
    }
}

/// Where the copy's paths start, and where the package's do. Like those paths, both have `${` escaped.
struct BaseFolders {
    current: PathBuf,
    package: PathBuf,
}

impl BaseFolders {
    fn new(package: &Path) -> io::Result<Self> {
        // With no symbolic links in them, `..` is sure to lead to the folder that their names show.
        let real = |folder: &Path| Path::new(".").join(folder).canonicalize().map(|it| literal_path(&it));
        Ok(Self { current: real(Path::new(""))?, package: real(package.parent().unwrap_or(package))? })
    }

    /// A path of the copy, as the package says it. An absolute one outside its folder stays absolute.
    fn relative(&self, path: &Path) -> PathBuf {
        if path.is_absolute() && !path.starts_with(&self.package) {
            return path.to_owned();
        }
        let mut whole = self.current.clone();
        let mut parts = path.components().filter(|part| *part != Component::CurDir).peekable();
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            whole.pop();
        }
        whole.extend(parts);

        let shared = whole.components().zip(self.package.components()).take_while(|(a, b)| a == b).count();
        let up = self.package.components().skip(shared).map(|_| Component::ParentDir);
        let relative: PathBuf = up.chain(whole.components().skip(shared)).collect();
        // Such a name would be taken for standard input, or for a server.
        let is_special =
            relative.to_str().is_some_and(|text| text.is_empty() || text == "-" || text.contains(':'));
        if is_special { Path::new(".").join(relative) } else { relative }
    }

    /// Changes `plugin` if it is a path, and the parameter that is one, if a built-in plugin has such.
    fn move_transform(&self, plugin: &mut String, parameters: &mut Parameter) {
        let moved = |text: &str| self.relative(Path::new(text)).to_string_lossy().into_owned();
        if is_path(plugin) {
            let path = moved(plugin);
            *plugin = if is_path(&path) { path } else { format!("./{path}") };
        }
        let path_key = match plugin.as_str() {
            "read_file" | "write_file" => "directory",
            "vbscript" | "jscript" => "file",
            _ => return,
        };
        if let Parameter::Table(entries) = parameters
            && let Some((_, Parameter::Text(path))) = entries.iter_mut().find(|(key, _)| key == path_key)
        {
            *path = moved(path);
        }
    }
}
