//! Opens a new workbook of one sheet as a destination.
//!
//! The writer is our own because rust_xlsxwriter 0.108 takes over four times as long. For 200,000 rows like the
//! benchmark's orders, on one thread, ours takes 0.22 s of CPU time. The library takes 0.96 s in its constant-memory
//! mode, and otherwise 1.05 s and 215 MiB. Its files are a sixth smaller, since it compresses harder.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::ops::Range;
use std::path::Path;

use dtspump_core::connector::{
    Context, Destination, DestinationResult, Durability, Encoder, Shape, WriteOutcome,
};
use dtspump_core::error::Error;
use dtspump_core::files::in_temporary_folder;
use dtspump_core::rows::{ColumnMapping, Encoded, Syntax};
use dtspump_file::{MARKED_BYTES, OutputFile, cannot_take_back, file_error};
use dtspump_package::{Format, Located, Mode, PackageError};
use dtspump_runtime::keys::{LAST_ROW, MODE, SELECT};
use dtspump_text::delimited::has_header;
use tempfile::SpooledTempFile;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::encode::{ROW_NUMBER, SheetEncoder};
use super::parts::{SHEET_END, SHEET_PATH, fixed_parts, sheet_start};
use super::workbook::{Workbook, is_same_name, listed};
use super::{COLUMN_LIMIT, ROW_LIMIT};

const DEFAULT_SHEET: &str = "Sheet1";

/// XML is gathered to this size before it is compressed.
const BUFFER_BYTES: usize = 64 << 10;

/// The most XML in a sheet. A larger part needs a kind of zip file that not every spreadsheet program opens.
const SHEET_BYTES: u64 = u32::MAX as u64 - 1;

/// The deflate level. Higher levels take twice the time to save a tenth.
const COMPRESSION_LEVEL: i64 = 2;

/// Opens the file at `path`, or standard output for `None`.
pub fn open_destination(path: Option<&Path>, format: Format, context: &Context<'_>) -> DestinationResult {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let is_macro_file = path.and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case("xlsm"));
    if format == Format::Xls || is_macro_file {
        let refusal = place.error("xls and xlsm workbooks can only be read");
        return Err(refusal.help("write an .xlsx file").into());
    }
    let mut file = OutputFile::new(path, context)?;
    let sheet = spec.end.sheet.as_ref().map_or(Ok(DEFAULT_SHEET), check_sheet_name)?;
    if let Some(path) = path.filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)) {
        check_old_workbook(path, sheet, context)?;
    }
    file.spares_other_runs = spec.mode.as_deref() != Some(&Mode::Replace);
    let shape = Shape { name: file.name.clone(), is_typed: true, ..Shape::default() };
    let has_header = has_header(&spec.end.text);
    let destination = SheetDestination { file, sheet: sheet.to_owned(), has_header, ..Default::default() };
    Ok((shape, Box::new(destination)))
}

fn check_sheet_name(name: &Located<String>) -> Result<&str, PackageError> {
    let is_good = (1..=31).contains(&name.encode_utf16().count())
        && !name.contains(|character: char| character.is_control() || "[]:*?/\\".contains(character))
        && name.trim_matches('\'') == name.as_str();
    is_good.then_some(name.as_str()).ok_or_else(|| {
        name.error(format!("a sheet cannot be named `{name}`"))
            .help("use 1 to 31 characters, none of [ ] : * ? / \\, and no apostrophe at either end")
    })
}

/// Refuses to replace a workbook that has other sheets, unless the mode allows it. The file is written anew, so
/// any other sheet in it would be lost.
fn check_old_workbook(path: &Path, sheet: &str, context: &Context<'_>) -> Result<(), PackageError> {
    let (name, mode) = (path.display(), &context.task.spec.destination.mode);
    if let Some(mode) = mode.as_ref().filter(|mode| mode.value == Mode::Append) {
        let message = format!("{name} exists, and rows cannot be appended to a workbook");
        return Err(mode.error(message).help("write to a new file"));
    }
    let loss = match File::open(path).map_err(|cause| cause.to_string()).and_then(Workbook::open) {
        Ok(book) => match listed(book.sheets.iter().filter(|old| !is_same_name(&old.name, sheet))) {
            others if others.is_empty() => return Ok(()),
            others => {
                format!("a new workbook with just the sheet `{sheet}` replaces {name}, which has {others}")
            }
        },
        Err(cause) => format!("a new workbook replaces {name}, whose sheets cannot be listed: {cause}"),
    };
    if mode.as_deref() == Some(&Mode::Replace) {
        context.listener.notice(&loss);
        return Ok(());
    }
    let refusal = context.task.destination.error(format!("sheets would be lost if {loss}"));
    Err(refusal.help(format!("write to another file, or set {MODE} to \"replace\" to let them go")))
}

#[derive(Default)]
struct SheetDestination {
    file: OutputFile,
    sheet: String,
    has_header: bool,
    /// The archive. It is built in a temporary file, since each part's size goes before the part.
    zip: Option<ZipWriter<SpooledTempFile>>,
    /// The XML that is not yet compressed.
    held: Vec<u8>,
    rows: u32,
    /// The size of the XML before `held`.
    bytes: u64,
    /// The length of `held` at the mark, and the number of rows.
    mark: Option<(usize, u32)>,
}

impl SheetDestination {
    fn add_row(&mut self, xml: &[u8]) {
        self.rows += 1;
        let (mut digits, mut start) = (itoa::Buffer::new(), 0);
        let number = digits.format(self.rows).as_bytes();
        for at in memchr::memchr_iter(ROW_NUMBER, xml) {
            self.held.extend_from_slice(&xml[start..at]);
            self.held.extend_from_slice(number);
            start = at + 1;
        }
        self.held.extend_from_slice(&xml[start..]);
    }

    fn compress(&mut self) -> Result<(), Error> {
        self.bytes += self.held.len() as u64;
        if self.bytes > SHEET_BYTES {
            return Err(self.too_much("4 GiB of XML".into()));
        }
        let written =
            self.zip.as_mut().expect("the pump writes only between begin and finish").write_all(&self.held);
        self.held.clear();
        self.mark = None;
        written.map_err(|cause| self.archive_failed(cause))
    }

    fn too_much(&self, limit: String) -> Error {
        let cause = format!("a sheet holds at most {limit}; write a CSV or Parquet file, or set {LAST_ROW}");
        file_error("write", &self.file.name, cause)
    }

    fn archive_failed(&self, cause: io::Error) -> Error {
        Error::file("write", &self.file.name)(in_temporary_folder(cause))
    }

    fn start_archive(&self) -> io::Result<ZipWriter<SpooledTempFile>> {
        let mut zip = ZipWriter::new(SpooledTempFile::new(2 << 20));
        let options = SimpleFileOptions::default().compression_level(Some(COMPRESSION_LEVEL));
        for (path, text) in fixed_parts(&self.sheet) {
            zip.start_file(path, options)?;
            zip.write_all(text.as_bytes())?;
        }
        zip.start_file(SHEET_PATH, options)?;
        Ok(zip)
    }

    fn end_archive(&mut self) -> io::Result<BufReader<SpooledTempFile>> {
        let mut archive = self.zip.take().expect("the pump finishes once").finish()?;
        archive.rewind()?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, archive))
    }
}

impl Destination for SheetDestination {
    fn prepare(&mut self, mappings: &[ColumnMapping], _: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        if mappings.len() > COLUMN_LIMIT {
            let message = format!("there are {} columns, and a sheet holds {COLUMN_LIMIT}", mappings.len());
            let help = format!("take fewer with the source's {SELECT}");
            return Err(self.file.place.error(message).help(help).into());
        }
        let encoder = SheetEncoder::new(mappings);
        self.held = sheet_start(mappings).into_bytes();
        if self.has_header {
            let mut header = Vec::new();
            let written = encoder.header(&mut header);
            written.map_err(|it| self.file.place.error(format!("a column name cannot be written: {it}")))?;
            self.add_row(&header);
        }
        Ok(Box::new(encoder))
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.zip = Some(self.start_archive().map_err(|cause| self.archive_failed(cause))?);
        self.file.begin()
    }

    fn durability(&self) -> Durability {
        Durability::Finish
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        if self.rows as usize + rows.len() > ROW_LIMIT as usize {
            return Err(self.too_much(format!("{ROW_LIMIT} rows")));
        }
        rows.for_each(|row| self.add_row(encoded.bytes_of(row..row + 1)));
        if self.held.len() >= self.mark.map_or(BUFFER_BYTES, |(start, _)| start + MARKED_BYTES) {
            self.compress()?;
        }
        Ok(WriteOutcome::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        if self.held.len() >= BUFFER_BYTES {
            self.compress()?;
        }
        self.mark = Some((self.held.len(), self.rows));
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        match self.mark.take() {
            _ if keep_rows => {}
            Some((len, rows)) => {
                self.held.truncate(len);
                self.rows = rows;
            }
            None => return Err(cannot_take_back(&self.file.name)),
        }
        Ok(())
    }

    fn write_out(&mut self) -> Result<(), Error> {
        self.held.extend_from_slice(SHEET_END.as_bytes());
        self.compress()?;
        let mut archive = self.end_archive().map_err(|cause| self.archive_failed(cause))?;
        while let bytes @ [_, ..] = archive.fill_buf().map_err(|cause| self.archive_failed(cause))? {
            let len = bytes.len();
            self.file.write(bytes)?;
            archive.consume(len);
        }
        self.file.write_out()
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.file.finish()
    }

    fn abandon(&mut self) {
        if let Some(mut zip) = self.zip.take() {
            // Dropping it ends the archive, and prints a complaint unless there is room for that.
            let _ = zip.abort_file();
        }
        self.file.abandon();
    }
}
