//! The files of a task's source: one, or all that a pattern matches.

mod series;

use std::path::{Path, PathBuf};

use dtspump_core::caller::Listener;
use dtspump_core::connector::{Context, Source, destination_file};
use dtspump_core::error::Error;
use dtspump_core::feature::with_feature;
use dtspump_core::files::is_same_file;
use dtspump_core::files::rejects::{explained_rejects, rejects_paths};
use dtspump_file::{InputFile, matching_files};
use dtspump_package::{Compression, Format, Location, ResolvedTask};
use dtspump_text::json_lines::{self, Keys};
use dtspump_text::{delimited, fixed};

/// This many of a pattern's files stay open through the task. A process may have only a limited number open.
const OPEN_FILES: usize = 64;

#[derive(Clone)]
pub struct SourceFiles {
    /// The file's name or the pattern, as messages show it.
    name: String,
    /// The files, of which there is at least one.
    files: Vec<InputFile>,
    /// The path of each file. Standard input has none.
    pub paths: Vec<PathBuf>,
    format: Format,
    /// The columns, if the format is JSON Lines.
    keys: Keys,
}

impl SourceFiles {
    /// Finds the files of the task's source. `None` if the source is a database or a stream.
    pub fn of_task(context: &Context<'_>) -> Result<Option<Self>, Error> {
        let (path, format) = match &*context.task.source {
            Location::File(path, format) => (Some(path.as_path()), *format),
            Location::Standard(format) => (None, *format),
            _ => return Ok(None),
        };
        let single = InputFile::new(path);
        let name = single.name.clone();
        let matched = path.map(matching_files).transpose().map_err(Error::file("list", &name))?.flatten();
        let (files, paths) = match matched {
            Some(mut paths) => {
                sift(&mut paths, &name, format, context)?;
                let mut files: Vec<_> = paths.iter().map(|path| InputFile::new(Some(path))).collect();
                files.iter_mut().skip(OPEN_FILES).for_each(|file| file.stays_open = false);
                (files, paths)
            }
            None => (vec![single], Vec::from_iter(path.map(Path::to_owned))),
        };
        let keys = match format {
            Format::JsonLines => json_lines::find_keys(&files, context)?,
            _ => Keys::default(),
        };
        Ok(Some(Self { name, files, paths, format, keys }))
    }

    /// The paths of the files that a task would read now. It opens none of them.
    pub fn paths_of(task: &ResolvedTask) -> Vec<PathBuf> {
        let Location::File(path, format) = &*task.source else { return Vec::new() };
        let Ok(Some(mut paths)) = matching_files(path) else { return vec![path.clone()] };
        keep_with_rows(&mut paths, path, *format, &());
        paths
    }

    /// Lets [`Self::open`] be called more than once, even for a pipe.
    pub fn make_rereadable(&self, context: &Context<'_>) -> Result<(), Error> {
        self.files.iter().try_for_each(|file| file.make_rereadable(context))
    }

    /// The keys that the files have, if they are JSON Lines.
    pub fn json_keys(&self) -> &[String] {
        self.keys.names()
    }

    pub fn open(&self, context: &Context<'_>) -> Result<Source, Error> {
        if self.files.len() == 1 { self.open_file(0, context) } else { series::open_source(self, context) }
    }

    fn open_file(&self, index: usize, context: &Context<'_>) -> Result<Source, Error> {
        let file = &self.files[index];
        match self.format {
            Format::Csv | Format::Tsv => delimited::open_source(file, self.format, context),
            Format::Fixed => fixed::open_source(file, context),
            Format::JsonLines => json_lines::open_source(file, &self.keys, context),
            Format::Parquet => {
                with_feature!("parquet", context.task.source, dtspump_parquet::open_source(file, context))
            }
            Format::Xlsx | Format::Xls => {
                with_feature!("excel", context.task.source, dtspump_excel::open_source(file, context))
            }
        }
    }
}

/// Keeps the matches that hold rows to read, and refuses a pattern that matches what the task writes.
fn sift(paths: &mut Vec<PathBuf>, pattern: &str, format: Format, context: &Context<'_>) -> Result<(), Error> {
    let task = context.task;
    // Leaving it out would lose its rows, if it is meant as a source too.
    if let Some(path) = paths.iter().find(|path| is_same_file(path, destination_file(task))) {
        let message = format!("the destination {} is among the files that match {pattern}", path.display());
        let help = "write to another folder, or narrow the pattern";
        return Err(task.destination.error(message).help(help).into());
    }

    keep_with_rows(paths, pattern.as_ref(), format, context.listener);
    if paths.is_empty() {
        return Err(task.source.error(format!("no file matches {pattern}")).into());
    }
    if let Some(rejects) = &task.spec.rejects
        && paths.iter().any(|path| is_same_file(path, rejects))
    {
        let message = format!("the rejects file is among the files that match {pattern}");
        return Err(rejects.error(message).help("name another file").into());
    }
    Ok(())
}

/// Leaves out of a pattern's matches the empty files, and what earlier runs have rejected.
fn keep_with_rows(paths: &mut Vec<PathBuf>, pattern: &Path, format: Format, listener: &dyn Listener) {
    let leave_out = |paths: &mut Vec<PathBuf>, what: &str, is_such: &dyn Fn(&Path) -> bool| {
        for path in paths.extract_if(.., |path| is_such(path)) {
            listener.notice(&format!("{} is left out: {what}", path.display()));
        }
    };
    // A pattern such as `*.errors.jsonl` asks for them.
    if explained_rejects(pattern).is_none() {
        leave_out(paths, "it explains rejects", &|path| explained_rejects(path).is_some());
    }
    let is_explained = |path: &Path| rejects_paths(path)[1..].iter().any(|beside| beside.exists());
    leave_out(paths, "it holds the rejects of an earlier run", &is_explained);
    let is_plain_text = |path: &Path| format.is_text() && Compression::of_file(path).is_none();
    let is_empty = |path: &Path| is_plain_text(path) && path.metadata().is_ok_and(|it| it.len() == 0);
    // Files that are all empty are a source with no rows.
    if !paths.iter().all(|path| is_empty(path)) {
        leave_out(paths, "it is empty", &is_empty);
    }
}
