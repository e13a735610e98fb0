//! Keeps each failed row as it came in and, beside it, the reason.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::connector::RejectFormat;
use crate::crash::{self, Note};
use crate::error::Error;
use crate::observer::Observer;
use crate::report::RowError;
use crate::rows::Chunk;

pub struct Rejects<'a> {
    /// `None` if failed rows are only reported.
    path: Option<PathBuf>,
    source_name: String,
    format: Box<dyn RejectFormat>,
    observer: &'a dyn Observer,
    /// Made on the first failure.
    files: Option<Files>,
    buffer: Vec<u8>,
}

struct Files {
    rows: BufWriter<File>,
    reasons: BufWriter<File>,
}

/// The file that explains the rows in `rejects`.
pub fn reasons_path(rejects: &Path) -> PathBuf {
    rejects.with_added_extension("errors.jsonl")
}

/// A path for the rejects of a task that names none.
pub fn default_path(folder: &Path, task: &str, extension: &str) -> PathBuf {
    let task =
        task.replace(|character: char| !character.is_alphanumeric() && !"-_.".contains(character), "_");
    let task: String = task.chars().take(48).collect();
    unused(|suffix| folder.join(format!("{task}.rejects-{suffix}.{extension}")))
}

/// The first path, made of the time and if need be a number, that neither rejects nor reasons have taken.
fn unused(path_with: impl Fn(&str) -> PathBuf) -> PathBuf {
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let numbered = (2..).map(|number| format!("{time}-{number}"));
    let mut paths = std::iter::once(time.clone()).chain(numbered).map(|suffix| path_with(&suffix));
    paths.find(|path| !path.exists() && !reasons_path(path).exists()).expect("the numbers do not run out")
}

impl<'a> Rejects<'a> {
    pub fn new(
        path: Option<PathBuf>,
        source_name: &str,
        format: Box<dyn RejectFormat>,
        observer: &'a dyn Observer,
    ) -> Self {
        Self { path, source_name: source_name.to_owned(), format, observer, files: None, buffer: Vec::new() }
    }

    /// The rejects file, once it has been made.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref().filter(|_| self.files.is_some())
    }

    /// Gives `error` its place in the source, and keeps it with its row.
    pub fn add(&mut self, error: &mut RowError, chunk: &Chunk, row: usize) -> Result<(), Error> {
        error.file = chunk.part.as_ref().map(|part| part.name.clone());
        error.source = error.file.clone().unwrap_or_else(|| self.source_name.clone());
        error.row = chunk.first_row + row as u64;
        error.line = self.format.line_of(chunk, row);
        self.keep(error, chunk, row).map_err(|cause| self.write_error(cause))
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        let Some(Files { rows, reasons }) = &mut self.files else { return Ok(()) };
        rows.flush().and(reasons.flush()).map_err(|cause| self.write_error(cause))
    }

    fn write_error(&self, cause: io::Error) -> Error {
        Error::file("write the rejects to", self.path.clone().unwrap_or_default().display())(cause)
    }

    fn keep(&mut self, error: &RowError, chunk: &Chunk, row: usize) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        self.buffer.clear();
        let files = match &mut self.files {
            Some(files) => files,
            empty => {
                self.format.write_header(&mut self.buffer)?;
                empty.insert(Files::create(path, self.observer)?)
            }
        };
        if error.keeps_row {
            self.format.write_row(chunk, row, &mut self.buffer)?;
        }
        files.rows.write_all(&self.buffer)?;
        serde_json::to_writer(&mut files.reasons, error)?;
        files.reasons.write_all(b"\n")
    }
}

impl Files {
    fn create(path: &Path, observer: &dyn Observer) -> io::Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let aside = unused(|suffix| path.with_extension(suffix).with_added_extension(extension));
        for (old, new) in [(path, aside.as_path()), (&reasons_path(path), &reasons_path(&aside))] {
            if old.is_file() {
                fs::rename(old, new)?;
                observer.notice(&format!("the older {} is now {}", old.display(), new.display()));
            }
        }
        crash::note(|| Note::RejectsMade(path.into()));
        let create =
            |path: &Path| File::create_new(path).map(|file| BufWriter::with_capacity(64 << 10, file));
        Ok(Self { rows: create(path)?, reasons: create(&reasons_path(path))? })
    }
}
