//! The files of a task's source: one, or all that a pattern matches.

mod series;

use std::path::{Path, PathBuf};

use dtspump_core::connector::{Context, Source, destination_file};
use dtspump_core::error::Error;
use dtspump_core::feature::with_feature;
use dtspump_core::files::is_same_file;
use dtspump_core::files::rejects::reasons_path;
use dtspump_file::{InputFile, matching_files};
use dtspump_package::{Compression, Format, Location};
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
    format: Format,
    /// The columns, if the format is JSON Lines.
    keys: Keys,
}

impl SourceFiles {
    /// Finds the files that `path` stands for. `None` is standard input.
    pub(crate) fn find(path: Option<&Path>, format: Format, context: &Context<'_>) -> Result<Self, Error> {
        let single = InputFile::new(path);
        let matched =
            path.map(matching_files).transpose().map_err(Error::file("list", &single.name))?.flatten();
        let name = single.name.clone();
        let files = match matched {
            Some(paths) => choose(paths, &name, format, context)?,
            None => vec![single],
        };
        let keys = match format {
            Format::JsonLines => json_lines::find_keys(&files, context)?,
            _ => Keys::default(),
        };
        Ok(Self { name, files, format, keys })
    }

    /// The files of the task's source, so that [`Self::open`] may be called again. `None` if it is not text.
    pub fn find_text_to_reread(context: &Context<'_>) -> Result<Option<Self>, Error> {
        let found = match &*context.task.source {
            Location::File(path, format) if format.is_text() => Self::find(Some(path), *format, context)?,
            Location::Standard(format) if format.is_text() => Self::find(None, *format, context)?,
            _ => return Ok(None),
        };
        found.files.iter().try_for_each(|file| file.make_rereadable(context))?;
        Ok(Some(found))
    }

    /// The keys of the task's source, if that is JSON Lines in regular files and they can be read.
    pub fn json_keys(context: &Context<'_>) -> Option<Vec<String>> {
        Some(Self::find_regular(&[Format::JsonLines], context)?.keys.names().to_vec())
    }

    /// The task's source, if that is delimited text in regular files and they can be read.
    pub fn open_delimited(context: &Context<'_>) -> Option<Source> {
        Self::find_regular(&[Format::Csv, Format::Tsv], context)?.open(context).ok()
    }

    fn find_regular(formats: &[Format], context: &Context<'_>) -> Option<Self> {
        let Location::File(path, format) = &*context.task.source else { return None };
        let is_pipe = path.exists() && !path.is_file();
        (formats.contains(format) && !is_pipe).then(|| Self::find(Some(path), *format, context).ok())?
    }

    pub fn format(&self) -> Format {
        self.format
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

/// The matches that hold rows to read.
fn choose(
    mut paths: Vec<PathBuf>,
    pattern: &str,
    format: Format,
    context: &Context<'_>,
) -> Result<Vec<InputFile>, Error> {
    let task = context.task;
    if paths.is_empty() {
        return Err(task.source.error(format!("no file matches {pattern}")).into());
    }
    // Leaving it out would lose its rows, if it is meant as a source too.
    if let Some(path) = paths.iter().find(|path| is_same_file(path, destination_file(task))) {
        let message = format!("the destination {} is among the files that match {pattern}", path.display());
        return Err(task
            .destination
            .error(message)
            .help("write to another folder, or narrow the pattern")
            .into());
    }

    let mut leave_out = |what: &str, is_such: &dyn Fn(&Path) -> bool| {
        let (such, others): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| is_such(path));
        // A pattern that matches nothing else is meant for them.
        if !others.is_empty() {
            such.iter()
                .for_each(|path| context.listener.notice(&format!("{} is left out: {what}", path.display())));
            paths = others;
        }
    };
    leave_out("it explains rejects", &|path| {
        reasons_path(&path.with_extension("").with_extension("")) == path
    });
    leave_out("it holds the rejects of an earlier run", &|path| reasons_path(path).exists());
    leave_out("it is empty", &|path| {
        format.is_text()
            && Compression::of_file(path).is_none()
            && path.metadata().is_ok_and(|it| it.len() == 0)
    });
    if let Some(rejects) = &task.spec.rejects
        && paths.iter().any(|path| is_same_file(path, rejects))
    {
        let message = format!("the rejects file is among the files that match {pattern}");
        return Err(rejects.error(message).help("name another file").into());
    }
    let mut files: Vec<_> = paths.iter().map(|path| InputFile::new(Some(path))).collect();
    files.iter_mut().skip(OPEN_FILES).for_each(|file| file.stays_open = false);
    Ok(files)
}
