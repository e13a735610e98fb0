//! The start of a text file: its compression, its byte order mark and the lines above its rows.

use std::sync::atomic::AtomicBool;

use dtspump_core::connector::{Context, check_cancel};
use dtspump_core::error::Error;
use dtspump_core::rows::{CHUNK_BYTES, RECORD_LIMIT, Syntax};
use dtspump_file::{ByteReader, Input, InputFile, compression_of, decompress};
use dtspump_package::{Compression, EndSpec, Located, Location, TextOptions};
use dtspump_runtime::keys::{ENCODING, FORMAT};
use encoding_rs::{Encoding, UTF_8};

use super::charset::{Utf8Reader, encoded, explain_encoding};
use super::reader::LineReader;
use super::{count_lines, line_end_at, named_compression, next_line_end};

/// The first bytes of files that get a text file's name by mistake, with what each is and what to do about it.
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
pub struct TextInput<'a> {
    pub file: InputFile,
    /// Where the package names the file.
    pub place: &'a Located<Location>,
    pub options: &'a TextOptions,
    pub syntax: Syntax,
    /// The line on which [`Self::buffered`] starts.
    pub line: u64,
    pub encoding: &'static Encoding,
    pub(super) compression: Option<Compression>,
    /// The byte order mark, a `sep=` line and the header, as a file of some of these rows would need them.
    pub(super) preamble: Vec<u8>,
    pub(super) reader: LineReader,
    /// What `reader` reads from, below any decoders.
    pub(super) raw: Input,
    cancel: &'a AtomicBool,
}

impl<'a> TextInput<'a> {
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
        let (raw, options) = (file.open(place)?, &end.text);
        let mut input = Self {
            file: file.clone(),
            place,
            options,
            syntax,
            line: 1,
            encoding: options.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0),
            compression: None,
            preamble: Vec::new(),
            reader: LineReader::new(Box::new(raw.clone())),
            raw,
            cancel,
        };
        input.unpack(named_compression(end, file.path.as_deref()).is_some())?;
        input.choose_encoding()?;
        if input.compression.is_none() {
            let line_ends = input.syntax.line_end.as_deref().map_or(vec!["\n", "\r"], |given| vec![given]);
            let line_ends = line_ends.into_iter().filter_map(|text| encoded(text, input.encoding).ok());
            input.raw.end_with_a_line(line_ends.collect());
        }
        Ok(input)
    }

    /// The bytes that have been read and not yet consumed, as UTF-8.
    pub fn buffered(&self) -> &[u8] {
        &self.reader.buffered
    }

    /// Whether [`Self::buffered`] is all that is left.
    pub fn is_fully_buffered(&self) -> bool {
        self.reader.at_end
    }

    /// Reads until `is_enough` says so, or the file ends.
    pub fn fill_until(&mut self, is_enough: impl Fn(&Self) -> bool) -> Result<(), Error> {
        while !self.is_fully_buffered() && !is_enough(self) {
            check_cancel(self.cancel)?;
            let buffered = self.buffered().len();
            if buffered > RECORD_LIMIT {
                return Err(Error::RecordTooLong { file: self.file.name.clone(), line: self.line });
            }
            let more = buffered.clamp(CHUNK_BYTES / 4, RECORD_LIMIT / 8);
            self.reader.buffer_more(more).map_err(Error::file("read", &self.file.name))?;
        }
        Ok(())
    }

    pub fn consume(&mut self, len: usize) {
        self.line += count_lines(&self.buffered()[..len]);
        self.reader.buffered.drain(..len);
    }

    /// Consumes a part of the header, and keeps it for the rejects.
    pub fn consume_header(&mut self, len: usize) {
        self.preamble.extend_from_slice(&self.reader.buffered[..len]);
        self.consume(len);
    }

    /// Where the end of the next line starts and ends. `None` if nothing is left.
    pub fn first_line_end(&mut self) -> Result<Option<(usize, usize)>, Error> {
        let find = |input: &Self| next_line_end(input.buffered(), 0, &input.syntax);
        // One more byte shows whether a CR is half of a CRLF.
        let is_whole = |bytes: &[u8], next: usize| next < bytes.len() || !bytes.ends_with(b"\r");
        self.fill_until(|input| find(input).is_some_and(|(_, next)| is_whole(input.buffered(), next)))?;
        let len = self.buffered().len();
        Ok(find(self).or((len > 0).then_some((len, len))))
    }

    pub fn skip_lines(&mut self, mut count: u64) -> Result<(), Error> {
        self.consume_lines_while(|_| count.checked_sub(1).map(|left| count = left).is_some())
    }

    /// Consumes blank lines, and gives where the end of the next line starts and ends. `None` if nothing is left.
    pub fn first_filled_line(&mut self) -> Result<Option<(usize, usize)>, Error> {
        self.consume_lines_while(|line| line.trim_ascii().is_empty())?;
        self.first_line_end()
    }

    fn consume_lines_while(&mut self, mut is_consumed: impl FnMut(&[u8]) -> bool) -> Result<(), Error> {
        while let Some(first) = self.first_line_end()? {
            // Consuming moves the whole buffer, so it is done for many lines at once.
            let (buffered, mut start, mut line) = (self.buffered(), 0, Some(first));
            while let Some((_, next)) = line.filter(|&(end, _)| is_consumed(&buffered[start..end])) {
                start = next;
                line =
                    next_line_end(buffered, start, &self.syntax).filter(|&(_, next)| next < buffered.len());
            }
            self.consume(start);
            if line.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The first `len` bytes, as the text of a header.
    pub fn header_text(&self, len: usize) -> Result<&str, Error> {
        str::from_utf8(&self.buffered()[..len]).map_err(|error| {
            self.refuse(&explain_encoding(self.encoding.name(), self.buffered()[error.valid_up_to()]))
        })
    }

    /// The line end that starts at `at`, if there is one.
    pub fn line_end_at(&self, at: usize) -> Option<String> {
        let len = line_end_at(self.buffered(), at, &self.syntax)?;
        Some(String::from_utf8_lossy(&self.buffered()[at..at + len]).into_owned())
    }

    /// An error about the current line.
    pub fn refuse(&self, cause: &str) -> Error {
        self.place.error(format!("{}, line {}: {cause}", self.file.name, self.line)).into()
    }

    /// Goes on from `offset` in the file's own bytes, which is the start of a member if it is compressed.
    pub(super) fn jump_to(&mut self, offset: u64) -> Result<(), Error> {
        let mut text: ByteReader = Box::new(self.raw.at(offset));
        if let Some(compression) = self.compression {
            text = decompress(text, compression).map_err(Error::file("read", &self.file.name))?;
        }
        if self.encoding != UTF_8 {
            text = Box::new(Utf8Reader::new(text, self.encoding));
        }
        self.reader = LineReader::new(text);
        Ok(())
    }

    /// Starts to decompress, if the file's first bytes call for it. Its name cannot be trusted: a pipe has none, and
    /// browsers unpack what they save.
    fn unpack(&mut self, is_named_compressed: bool) -> Result<(), Error> {
        self.fill_until(|input| input.buffered().len() >= 4)?;
        self.compression = compression_of(self.buffered());
        let unpacked = match self.compression {
            Some(compression) => self.reader.wrap(|input| decompress(input, compression)),
            None if is_named_compressed && self.buffered().len() < 4 => {
                Err(std::io::Error::other("its compressed data is cut short; get a whole copy of the file"))
            }
            None => Ok(()),
        };
        unpacked.map_err(Error::file("read", &self.file.name))?;
        self.fill_until(|input| input.buffered().len() >= 4)?;
        let Some((_, what)) = not_text().into_iter().find(|it| self.buffered().starts_with(it.0)) else {
            return Ok(());
        };
        Err(self.place.error(format!("{} is not text, but {what}", self.file.name)).into())
    }

    /// Starts to decode the file's encoding. A byte order mark overrides the package's `encoding`.
    fn choose_encoding(&mut self) -> Result<(), Error> {
        if let Some((encoding, len)) = Encoding::for_bom(self.buffered()) {
            self.encoding = encoding;
            self.preamble.extend_from_slice("\u{FEFF}".as_bytes());
            self.reader.buffered.drain(..len);
        }
        let encoding = self.encoding;
        if encoding != UTF_8 {
            let wrapped = self.reader.wrap(|input| Ok(Box::new(Utf8Reader::new(input, encoding))));
            wrapped.map_err(Error::file("read", &self.file.name))?;
        }
        self.fill_until(|input| input.buffered().len() >= 2)?;
        if self.buffered().iter().take(2).any(|&byte| byte == 0) {
            return Err(self.refuse(&format!(
                "it starts with a NUL byte; if this is text, name its {ENCODING}, such as \"utf-16le\""
            )));
        }
        Ok(())
    }
}
