//! A text file as a destination.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use dtspump_core::connector::{
    Context, Destination, DestinationResult, Durability, Encoder, Shape, WriteOutcome, names, spelling_of,
};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{CHUNK_BYTES, ColumnMapping, ColumnSchema, Encoded, Syntax};
use dtspump_file::{ByteReader, OutputFile, decompress, file_error, require_compression};
use dtspump_package::{Compression, Mode};
use dtspump_plugin::DataType;
use dtspump_runtime::convert::Spelling;
use dtspump_runtime::keys::TO_ENCODING;
use encoding_rs::{Encoding, UTF_8};

use super::append::{AppendTarget, ExistingFile, ExistingHeader, FileEnding};
use super::{TextInput, charset, last_line_end, named_compression};

/// How often an append starts over because a program that takes no lock has changed the file.
const APPEND_TRIES: usize = 8;

/// The columns of a file, and how they are to be written.
#[derive(Clone)]
pub struct TextStyle {
    /// The columns, which are known once the destination is prepared.
    pub mappings: Vec<ColumnMapping>,
    pub compression: Option<Compression>,
    pub syntax: Syntax,
    pub spelling: Spelling,
    pub encoding: &'static Encoding,
    /// Whether empty text may be written as NULL is, where the format has no other way.
    pub empty_may_be_null: bool,
}

/// How a format lays out rows. Errors say why these columns cannot be written.
pub trait TextFormat: Send + 'static {
    fn encoder(&self, style: &TextStyle, source: Option<&Syntax>) -> Result<Box<dyn Encoder>, String>;

    /// Appends what a new file has above its rows, as UTF-8.
    fn header(&self, _style: &TextStyle, _out: &mut Vec<u8>) -> Result<(), String> {
        Ok(())
    }

    /// Says why a file may not start with `_text`, if a reader would take that for something else.
    fn check_start(&self, _text: &[u8], _style: &TextStyle) -> Result<(), String> {
        Ok(())
    }

    /// Reads the start of a file that is appended to. `None` if the file has nothing to keep.
    fn read_existing_header(&self, old: &mut TextInput<'_>) -> Result<Option<ExistingHeader>, Error>;

    /// The length of the whole rows at the start of `bytes`, with their line ends.
    fn whole_rows_len(&self, bytes: &[u8], syntax: &Syntax) -> usize {
        last_line_end(bytes, syntax).map_or(0, |(_, end)| end)
    }
}

/// Opens a text destination, which is standard output if `path` is `None`. Appended rows take the file's dialect, and
/// the order of its header.
pub fn open_destination(
    path: Option<&Path>,
    syntax: Syntax,
    format: impl TextFormat,
    context: &Context<'_>,
) -> DestinationResult {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let options = &spec.end.text;
    let compression = named_compression(&spec.end, path);
    if compression.is_some() {
        require_compression().map_err(|cause| place.error(cause.to_string()))?;
    }
    let file = OutputFile::new(path, context)?;
    let appends = spec.mode.as_deref() == Some(&Mode::Append) && file.durability() == Durability::Finish;
    let appended = path.filter(|_| appends).map(|path| AppendTarget {
        path: path.to_owned(),
        place: place.clone(),
        end: spec.end.clone(),
        syntax: syntax.clone(),
        cancel: context.cancel.clone(),
    });
    let old = appended.as_ref().map(|it| it.inspect(&format)).transpose()?.flatten();

    let mut style = TextStyle {
        mappings: Vec::new(),
        compression,
        syntax,
        spelling: spelling_of(options),
        encoding: options.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0),
        empty_may_be_null: options.null.as_ref().is_some_and(|null| null.is_empty()),
    };
    if let Some(old) = &old {
        style.syntax.clone_from(&old.syntax);
        (style.encoding, style.compression) = (old.encoding, old.compression);
    }
    let column = |name| ColumnSchema { untyped: true, ..ColumnSchema::new(name, DataType::TEXT) };
    let header = old.as_ref().and_then(|old| old.header.names.as_deref());
    let existing = header.map(|found| names::distinct(found).into_iter().map(column).collect());
    let shape =
        Shape { name: file.name.clone(), existing, spelling: style.spelling.clone(), ..Shape::default() };
    let (format, prefix) = (Box::new(format), Vec::new());
    let destination = TextDestination { file, format, style, appended, old, prefix, first_line_at: None };
    Ok((shape, Box::new(destination)))
}

struct TextDestination {
    /// The file, which gets only the new bytes.
    file: OutputFile,
    format: Box<dyn TextFormat>,
    style: TextStyle,
    appended: Option<AppendTarget>,
    /// What the file holds already, if rows are appended to it.
    old: Option<ExistingFile>,
    /// The bytes that come before the first row: a byte order mark and a header, or a missing line end.
    prefix: Vec<u8>,
    /// Where the first row starts, if it is the file's first line.
    first_line_at: Option<usize>,
}

impl TextDestination {
    fn choose_prefix(&mut self) -> Result<(), String> {
        let encode = |text: &str| charset::encoded(text, self.style.encoding).map_err(|it| it.to_string());
        (self.prefix, self.first_line_at) = match self.old.as_ref().map(|old| old.ending) {
            Some(FileEnding::LacksLineEnd) => (encode(self.style.syntax.written_line_end())?, None),
            Some(_) => (Vec::new(), None),
            None => {
                let mut header = Vec::new();
                self.format.header(&self.style, &mut header)?;
                let header = encode(&String::from_utf8_lossy(&header))?;
                let mark = encode(charset::required_mark(self.style.encoding))?;
                let first_line_at = header.is_empty().then_some(mark.len());
                ([&mark, self.mark_before(&header)?, &header].concat(), first_line_at)
            }
        };
        Ok(())
    }

    /// The byte order mark, if any, that must stand before the file's first line for that to be read back as it is.
    fn mark_before(&self, line: &[u8]) -> Result<&'static [u8], String> {
        let encoding = self.style.encoding;
        let (start, _) = encoding.decode_without_bom_handling(&line[..line.len().min(256)]);
        self.format.check_start(start.as_bytes(), &self.style)?;
        match Encoding::for_bom(line).filter(|_| charset::required_mark(encoding).is_empty()) {
            None => Ok(&[]),
            Some(_) if encoding == UTF_8 => Ok("\u{FEFF}".as_bytes()),
            Some(_) => Err(format!(
                "the file would start as with a byte order mark; choose the {TO_ENCODING} \"utf-8\""
            )),
        }
    }

    /// Whether the rows, as they have been encoded, can follow those of `old`.
    fn fits(&self, old: &ExistingFile) -> bool {
        let own_names = Vec::from_iter(self.style.mappings.iter().map(|it| it.target.name().to_owned()));
        let ExistingHeader { names: found, width, .. } = &old.header;
        // Line ends may be mixed.
        Syntax { line_end: self.style.syntax.line_end.clone(), ..old.syntax.clone() } == self.style.syntax
            && old.encoding == self.style.encoding
            && width.is_none_or(|width| width == own_names.len())
            && found.as_ref().is_none_or(|found| names::distinct(found) == names::distinct(&own_names))
    }

    fn failure(&self, cause: &str) -> Error {
        file_error("append to", &self.file.name, cause)
    }

    /// Stages the rows again, to follow what the file holds now.
    fn restage(&mut self, appended: &AppendTarget) -> Result<(), Error> {
        // The rows have been read by now, so this is no longer a fault of the package.
        self.old = appended.inspect(&*self.format).map_err(|error| match error {
            Error::Package(error) => self.failure(&error.message),
            other => other,
        })?;
        if self.old.as_ref().is_some_and(|old| !self.fits(old)) {
            let cause = "it got other columns, or another dialect, while this task ran; run it again";
            return Err(self.failure(cause));
        }
        let mut rows: ByteReader = Box::new(self.file.take_written()?);
        let name = self.file.name.clone();
        let unreadable = || Error::file("append to", &name);
        if let Some(compression) = self.style.compression {
            rows = decompress(rows, compression).map_err(unreadable())?;
        }
        io::copy(&mut rows.by_ref().take(self.prefix.len() as u64), &mut io::sink()).map_err(unreadable())?;

        self.style.compression = self.old.as_ref().map_or(self.style.compression, |old| old.compression);
        self.choose_prefix().map_err(|cause| self.failure(&cause))?;
        self.begin()?;
        let mut block = vec![0; CHUNK_BYTES];
        while let count @ 1.. = rows.read(&mut block).map_err(unreadable())? {
            self.file.write(&block[..count])?;
        }
        self.file.write_out()
    }

    fn append(&mut self, appended: &AppendTarget) -> Result<(), Error> {
        for tries in 0..APPEND_TRIES {
            let locked = self.file.lock()?;
            let stamp = locked.as_ref().map(|locked| locked.stamp);
            if tries > 0 || stamp != self.file.first_stamp {
                self.restage(appended)?;
            }
            if self.old.is_some() && self.file.position() <= self.prefix.len() as u64 {
                self.file.abandon();
                return Ok(());
            }
            let kept = match self.old.as_ref().map(|old| old.ending).zip(stamp) {
                Some((FileEnding::EndMark(mark), stamp)) => stamp.len.saturating_sub(mark),
                Some((_, stamp)) => stamp.len,
                None => 0,
            };
            if self.file.finish_after(locked.as_ref(), kept)? {
                return Ok(());
            }
        }
        Err(self.failure("another program keeps changing it; run the task again when that has ended"))
    }
}

impl Destination for TextDestination {
    fn prepare(
        &mut self,
        mappings: &[ColumnMapping],
        source: Option<&Syntax>,
    ) -> Result<Box<dyn Encoder>, Error> {
        self.style.mappings = mappings.to_vec();
        let encoder = match self.old.as_ref().and_then(|old| old.header.width) {
            Some(width) if width != mappings.len() => {
                Err(format!("it has {width} columns, so rows of {} cannot be appended", mappings.len()))
            }
            _ => self.format.encoder(&self.style, source),
        };
        let encoder = encoder.and_then(|encoder| self.choose_prefix().map(|()| encoder));
        Ok(encoder.map_err(|cause| self.file.place.error(format!("{}: {cause}", self.file.name)))?)
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.file.begin()?;
        if let Some(compression) = self.style.compression {
            self.file.compress(compression)?;
        }
        self.file.write(&self.prefix)
    }

    fn durability(&self) -> Durability {
        self.file.durability()
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        let bytes = encoded.bytes_of(rows.clone());
        if let Some(start) = self.first_line_at.filter(|&start| self.file.position() == start as u64) {
            let mark = match self.mark_before(bytes) {
                Ok(mark) => mark,
                Err(cause) => {
                    let error = RowError::new(Side::Destination, cause);
                    return Ok(WriteOutcome::Refused(error, Some(rows.start)));
                }
            };
            self.prefix.splice(start.., mark.iter().copied());
            self.file.write(mark)?;
        }
        self.file.write(bytes).map(|()| WriteOutcome::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.file.mark();
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        self.file.release_mark(keep_rows)
    }

    fn write_out(&mut self) -> Result<(), Error> {
        self.file.write_out()
    }

    fn finish(&mut self) -> Result<(), Error> {
        match self.appended.take() {
            Some(appended) => self.append(&appended),
            None => self.file.finish(),
        }
    }

    fn abandon(&mut self) {
        self.file.abandon();
    }
}
