//! Keeps each failed row as it came in and, beside it, the reason.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use dtspump_core::caller::Listener;
use dtspump_core::connector::RejectFormat;
use dtspump_core::crash::{self, CrashNote};
use dtspump_core::error::{Error, FailedRow, RowError, Side, failed_value};
use dtspump_core::files::rejects::{RejectsFile, lock, reasons_path, rejects_paths, set_rejects_aside};
use dtspump_core::redact::Redact;
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_runtime::variables::Secrets;

use super::growing_file::GrowingFile;
use crate::checkpoint::SavedRejects;

/// Writes a task's rejects.
pub struct Rejects<'a> {
    /// Where the rejects go. `None` if failed rows are only reported.
    place: Option<RejectsFile>,
    source_name: String,
    format: Box<dyn RejectFormat>,
    listener: &'a dyn Listener,
    /// The source's columns, if errors are to come with their rows.
    pub shown_columns: Option<&'a [(ColumnSchema, Slot)]>,
    /// The open files, which are made on the first failure.
    files: Option<OpenRejects>,
    buffer: Vec<u8>,
}

pub struct OpenRejects {
    rows: GrowingFile,
    reasons: GrowingFile,
}

impl<'a> Rejects<'a> {
    pub fn new(
        place: Option<RejectsFile>,
        source_name: &str,
        format: Box<dyn RejectFormat>,
        listener: &'a dyn Listener,
    ) -> Self {
        Self {
            place,
            source_name: source_name.to_owned(),
            format,
            listener,
            shown_columns: None,
            files: None,
            buffer: Vec::new(),
        }
    }

    /// The rejects file, once it has been made.
    pub fn path(&self) -> Option<&Path> {
        self.files.as_ref().and(self.place.as_ref()).map(|place| &*place.path)
    }

    /// Gives `error` its place in the source, and keeps it with its row.
    pub fn add(
        &mut self,
        error: &mut RowError,
        chunk: &Chunk,
        row: usize,
        secrets: &Secrets,
    ) -> Result<(), Error> {
        error.file = chunk.part.as_ref().map(|part| part.name.clone());
        error.source = error.file.clone().unwrap_or_else(|| self.source_name.clone());
        error.row = chunk.first_row + row as u64;
        error.line = self.format.line_of(chunk, row);
        error.redact(secrets);
        self.keep(error, chunk, row).map_err(|cause| self.write_error(cause))?;
        if let Some(columns) = self.shown_columns.filter(|_| error.keeps_row) {
            error.failed_row = Some(self.show(columns, error.side, chunk, row));
        }
        Ok(())
    }

    fn show(&mut self, columns: &[(ColumnSchema, Slot)], side: Side, chunk: &Chunk, row: usize) -> FailedRow {
        if side == Side::Source {
            self.buffer.clear();
            let record = self.format.write_row(chunk, row, &mut self.buffer).ok();
            let text = |()| String::from_utf8_lossy(&self.buffer).trim_end_matches(['\r', '\n']).to_owned();
            return FailedRow { values: Vec::new(), record: record.map(text) };
        }
        let mut scratch = String::new();
        let value = |(end, slot): &(ColumnSchema, Slot)| {
            failed_value(end.name(), chunk.value(row, *slot, &mut scratch))
        };
        FailedRow { values: columns.iter().map(value).collect(), record: None }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        let Some(OpenRejects { rows, reasons }) = &mut self.files else { return Ok(()) };
        rows.flush().and(reasons.flush()).map_err(|cause| self.write_error(cause))
    }

    /// Puts all that has been kept safely on disk, and notes how much that is.
    pub fn sync(&mut self, saved: &mut SavedRejects) -> Result<(), Error> {
        let (Some(OpenRejects { rows, reasons }), Some(place)) = (&mut self.files, &self.place) else {
            (saved.rows, saved.reasons) = Default::default();
            return Ok(());
        };
        let synced = rows.sync(&place.path).and_then(|rows| Ok((rows, reasons.sync(&place.path)?)));
        (saved.rows, saved.reasons) = synced.map_err(|cause| self.write_error(cause))?;
        Ok(())
    }

    /// Takes the name that a stopped run made up, or else notes its own.
    pub fn settle_name(&mut self, saved: &mut SavedRejects) {
        let Some(RejectsFile { path, is_named: false, .. }) = &mut self.place else {
            return saved.name = None;
        };
        // The name comes from a database, so it is not trusted to be one of ours.
        let stem = |name: &str| name.rsplit_once(".rejects-").map(|(task, _)| task.to_owned());
        let own = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let old = saved.name.take().filter(|old| stem(old) == stem(&own) && !old.contains(['/', '\\']));
        path.set_file_name(saved.name.insert(old.unwrap_or(own)));
    }

    /// Opens a stopped run's files, and changes nothing. `None` if they do not start as they did then.
    pub fn reopen(&self, saved: &SavedRejects) -> Result<Option<OpenRejects>, Error> {
        let Some(RejectsFile { path, .. }) = &self.place else { return Ok(None) };
        let reopen = || {
            if saved.reasons.length == 0 {
                return File::open(path).map_or(Ok(()), |file| lock(&file)).map(|()| None);
            }
            let rows = GrowingFile::reopen(path, saved.rows)?;
            let both = rows.zip(GrowingFile::reopen(&reasons_path(path), saved.reasons)?);
            Ok(both.map(|(rows, reasons)| OpenRejects { rows, reasons }))
        };
        reopen().map_err(|cause| self.write_error(cause))
    }

    /// Drops the rejects that came after the checkpoint, since their rows will be read again.
    pub fn go_on_with(&mut self, reopened: Option<OpenRejects>, saved: &SavedRejects) -> Result<(), Error> {
        let Some(RejectsFile { path, is_named, .. }) = &self.place else { return Ok(()) };
        let cut = match &reopened {
            Some(files) => {
                note_made(path);
                files.rows.cut_back().and_then(|()| files.reasons.cut_back())
            }
            None if saved.reasons.length > 0 => {
                let path_shown = path.display();
                self.listener
                    .notice(&format!("{path_shown} has changed or gone since the stop, so it starts anew"));
                set_rejects_aside(path, self.listener)
            }
            // A file that the package names may be an older run's.
            None if *is_named => set_rejects_aside(path, self.listener),
            None => rejects_paths(path).iter().filter(|it| it.is_file()).try_for_each(fs::remove_file),
        };
        self.files = reopened;
        cut.map_err(|cause| self.write_error(cause))
    }

    /// If no row has failed, renames an earlier run's rejects, so that nobody takes them for this run's.
    pub fn set_stale_aside(&self) -> Result<(), Error> {
        let stale = self.place.as_ref().filter(|place| place.is_stale && self.files.is_none());
        let Some(place) = stale else { return Ok(()) };
        match set_rejects_aside(&place.path, self.listener) {
            // They belong to a run that is still going on.
            Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy => Ok(()),
            moved => moved.map_err(Error::file("rename the older rejects,", place.path.display())),
        }
    }

    fn write_error(&self, cause: io::Error) -> Error {
        let path = self.place.as_ref().map_or(Path::new(""), |place| &place.path);
        Error::file("write the rejects to", path.display())(cause)
    }

    fn keep(&mut self, error: &RowError, chunk: &Chunk, row: usize) -> io::Result<()> {
        let Some(place) = &self.place else { return Ok(()) };
        self.buffer.clear();
        let files = match &mut self.files {
            Some(files) => files,
            empty => {
                self.format.write_header(&mut self.buffer)?;
                let [rows, reasons] = place.create(self.listener)?;
                note_made(&place.path);
                empty.insert(OpenRejects { rows: GrowingFile::of(rows)?, reasons: GrowingFile::of(reasons)? })
            }
        };
        if error.keeps_row {
            self.format.write_row(chunk, row, &mut self.buffer)?;
        }
        files.rows.write_all(&self.buffer)?;
        // The file hashes each write, which is slow for many small ones.
        self.buffer.clear();
        serde_json::to_writer(&mut self.buffer, error)?;
        self.buffer.push(b'\n');
        files.reasons.write_all(&self.buffer)
    }
}

fn note_made(path: &Path) {
    crash::note(|| CrashNote::RejectsMade { rows: path.into(), reasons: reasons_path(path).into() });
}
