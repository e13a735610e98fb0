//! The top of a text file: its compression, its byte order mark and the lines above its rows.

use std::sync::atomic::{AtomicBool, Ordering};

use dtspump_core::connector::Context;
use dtspump_core::error::Error;
use dtspump_core::rows::{CHUNK_BYTES, RECORD_LIMIT, Syntax};
use dtspump_package::{Compression, EndSpec, Located, Location, TextOptions};
use dtspump_runtime::keys::{ENCODING, FORMAT};
use encoding_rs::{Encoding, UTF_8};

use super::charset::{Utf8Reader, encode, explain_encoding};
use super::reader::LineReader;
use super::{count_lines, line_end_at, named_compression, next_line_end};
use crate::file::{Input, InputFile, compression_of, decompress};

/// How files start that get a text file's name by mistake, with what each is and what to do about it.
fn not_text() -> [(&'static [u8], String); 6] {
    [
        (b"PK\x03\x04", format!("a zip archive or an xlsx workbook; unpack it, or set {FORMAT}")),
        (b"\xD0\xCF\x11\xE0", format!("an xls workbook; set {FORMAT}")),
        (b"PAR1\x15", format!("a Parquet file; set {FORMAT}")),
        (b"SQLite format 3\0", "a SQLite database; give it a name that ends in .db".into()),
        (b"\xFD7zXZ\0", "compressed with xz; unpack it first".into()),
        (b"BZh91AY&SY", "compressed with bzip2; unpack it first".into()),
    ]
}

/// An open text file, of which the part before the rows is being read.
pub struct Top<'a> {
    pub file: InputFile,
    /// Where the package names the file.
    pub place: &'a Located<Location>,
    pub options: &'a TextOptions,
    pub syntax: Syntax,
    /// The line on which [`Self::held`] starts.
    pub line: u64,
    pub(super) encoding: &'static Encoding,
    pub(super) compression: Option<Compression>,
    /// The byte order mark, a `sep=` line and the header, as a file of some of these rows would need them.
    pub(super) preamble: Vec<u8>,
    pub(super) reader: LineReader,
    /// What `reader` reads from, below any decoders.
    pub(super) input: Input,
    cancel: &'a AtomicBool,
}

impl<'a> Top<'a> {
    pub fn of_source(file: &InputFile, syntax: Syntax, context: &Context<'a>) -> Result<Self, Error> {
        let spec = &context.task.spec.source;
        Self::open(file, &context.task.source, &spec.end, syntax, context.cancel)
    }

    pub(super) fn open(
        file: &InputFile,
        place: &'a Located<Location>,
        end: &'a EndSpec,
        syntax: Syntax,
        cancel: &'a AtomicBool,
    ) -> Result<Self, Error> {
        let (input, options) = (file.open(place)?, &end.text);
        let mut top = Self {
            file: file.clone(),
            place,
            options,
            syntax,
            line: 1,
            encoding: options.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0),
            compression: None,
            preamble: Vec::new(),
            reader: LineReader::new(Box::new(input.clone())),
            input,
            cancel,
        };
        top.unpack(named_compression(end, file.path.as_deref()).is_some())?;
        top.choose_encoding()?;
        if top.compression.is_none() {
            let line_ends = top.syntax.line_end.as_deref().map_or(vec!["\n", "\r"], |given| vec![given]);
            let encoded = |text| {
                let mut bytes = Vec::new();
                encode(text, top.encoding, &mut bytes).ok().map(|()| bytes)
            };
            top.input.end_with_a_line(line_ends.into_iter().filter_map(encoded).collect());
        }
        Ok(top)
    }

    /// The bytes that have been read and not yet passed, as UTF-8.
    pub fn held(&self) -> &[u8] {
        &self.reader.held
    }

    /// Whether [`Self::held`] is all that is left.
    pub fn holds_all(&self) -> bool {
        self.reader.at_end
    }

    /// Reads until `is_enough` says so, or the file ends.
    pub fn hold_until(&mut self, is_enough: impl Fn(&Self) -> bool) -> Result<(), Error> {
        while !self.holds_all() && !is_enough(self) {
            let held = self.held().len();
            if self.cancel.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            } else if held > RECORD_LIMIT {
                return Err(Error::RecordTooLong { file: self.file.name.clone(), line: self.line });
            }
            let more = held.clamp(CHUNK_BYTES / 4, RECORD_LIMIT / 8);
            self.reader.hold_more(more).map_err(Error::file("read", &self.file.name))?;
        }
        Ok(())
    }

    pub fn pass(&mut self, len: usize) {
        self.line += count_lines(&self.held()[..len]);
        self.reader.held.drain(..len);
    }

    /// Passes a part of the header, and keeps it for the rejects.
    pub fn pass_header(&mut self, len: usize) {
        self.preamble.extend_from_slice(&self.reader.held[..len]);
        self.pass(len);
    }

    /// Where the end of the next line starts and ends. `None` if nothing is left.
    pub fn first_line_end(&mut self) -> Result<Option<(usize, usize)>, Error> {
        let find = |top: &Self| next_line_end(top.held(), 0, &top.syntax);
        // One more byte shows whether a CR is half of a CRLF.
        self.hold_until(|top| {
            find(top).is_some_and(|(_, next)| next < top.held().len() || !top.held().ends_with(b"\r"))
        })?;
        let len = self.held().len();
        Ok(find(self).or((len > 0).then_some((len, len))))
    }

    pub fn skip_lines(&mut self, mut count: u64) -> Result<(), Error> {
        self.pass_lines_while(|_| count.checked_sub(1).map(|left| count = left).is_some())
    }

    /// Passes blank lines, and is then as [`Self::first_line_end`].
    pub fn first_filled_line(&mut self) -> Result<Option<(usize, usize)>, Error> {
        self.pass_lines_while(|line| line.trim_ascii().is_empty())?;
        self.first_line_end()
    }

    fn pass_lines_while(&mut self, mut is_passed: impl FnMut(&[u8]) -> bool) -> Result<(), Error> {
        while let Some(first) = self.first_line_end()? {
            // Passing moves all that is held, so it is done for many lines at once.
            let (held, mut start, mut line) = (self.held(), 0, Some(first));
            while let Some((_, next)) = line.filter(|&(end, _)| is_passed(&held[start..end])) {
                start = next;
                line = next_line_end(held, start, &self.syntax).filter(|&(_, next)| next < held.len());
            }
            self.pass(start);
            if line.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The first `len` bytes, as the text of a header.
    pub fn header_text(&self, len: usize) -> Result<&str, Error> {
        str::from_utf8(&self.held()[..len]).map_err(|error| {
            self.refuse(&explain_encoding(self.encoding.name(), self.held()[error.valid_up_to()]))
        })
    }

    /// The line end that starts at `at`, if there is one.
    pub fn line_end_at(&self, at: usize) -> Option<String> {
        let len = line_end_at(self.held(), at, &self.syntax)?;
        Some(String::from_utf8_lossy(&self.held()[at..at + len]).into_owned())
    }

    /// An error about the line in hand.
    pub fn refuse(&self, cause: &str) -> Error {
        self.place.error(format!("{}, line {}: {cause}", self.file.name, self.line)).into()
    }

    /// Goes on from `offset` in the file's own bytes, which is the start of a member if it is compressed.
    pub(super) fn jump_to(&mut self, offset: u64) -> Result<(), Error> {
        let mut input: Box<dyn std::io::Read + Send> = Box::new(self.input.at(offset));
        if let Some(compression) = self.compression {
            input = decompress(input, compression).map_err(Error::file("read", &self.file.name))?;
        }
        if self.encoding != UTF_8 {
            input = Box::new(Utf8Reader::new(input, self.encoding));
        }
        self.reader = LineReader::new(input);
        Ok(())
    }

    /// The file's first bytes say more than its name: a pipe has none, and browsers unpack what they save.
    fn unpack(&mut self, is_named_compressed: bool) -> Result<(), Error> {
        self.hold_until(|top| top.held().len() >= 4)?;
        self.compression = compression_of(self.held());
        let unpacked = match self.compression {
            Some(compression) => self.reader.wrap(|input| decompress(input, compression)),
            None if is_named_compressed && self.held().len() < 4 => {
                Err(std::io::Error::other("its compressed data is cut short; get a whole copy of the file"))
            }
            None => Ok(()),
        };
        unpacked.map_err(Error::file("read", &self.file.name))?;
        self.hold_until(|top| top.held().len() >= 4)?;
        match not_text().iter().find(|(start, _)| self.held().starts_with(start)) {
            Some((_, what)) => {
                Err(self.place.error(format!("{} is not text, but {what}", self.file.name)).into())
            }
            None => Ok(()),
        }
    }

    /// A byte order mark says more than the package does.
    fn choose_encoding(&mut self) -> Result<(), Error> {
        if let Some((encoding, len)) = Encoding::for_bom(self.held()) {
            self.encoding = encoding;
            self.preamble.extend_from_slice("\u{FEFF}".as_bytes());
            self.reader.held.drain(..len);
        }
        let encoding = self.encoding;
        if encoding != UTF_8 {
            let wrapped = self.reader.wrap(|input| Ok(Box::new(Utf8Reader::new(input, encoding))));
            wrapped.map_err(Error::file("read", &self.file.name))?;
        }
        self.hold_until(|top| top.held().len() >= 2)?;
        if self.held().iter().take(2).any(|&byte| byte == 0) {
            return Err(self.refuse(&format!(
                "it starts with a NUL byte; if this is text, name its {ENCODING}, such as \"utf-16le\""
            )));
        }
        Ok(())
    }
}
