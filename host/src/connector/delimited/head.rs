//! The top of a text file: its byte order mark, the lines to pass over, its dialect and its header.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs::{Encoding, UTF_8};

use super::charset::Utf8Reader;
use super::decode::{explain, explain_encoding};
use super::parse::{Parsed, count_lines, line_end_at, next_line_end, parse_record};
use super::reader::Reader;
use super::sniff::{DELIMITERS, SAMPLE_RECORDS, sniff};
use super::syntax_of;
use crate::connector::file::Input;
use crate::error::Error;
use crate::package::{Format, Located, Location, TextOptions};
use crate::rows::{CHUNK_BYTES, Positions, RECORD_LIMIT, Syntax};

/// With this many bytes, the sample for the dialect is large enough however few its lines.
const SAMPLE_BYTES: usize = 1 << 20;

pub struct HeadOptions<'a> {
    /// The file, as messages show it.
    pub name: &'a str,
    /// Where the package names the file.
    pub place: &'a Located<Location>,
    pub format: Format,
    pub text: &'a TextOptions,
    pub skip: Option<u64>,
    pub cancel: &'a AtomicBool,
}

pub struct Head {
    /// It holds the bytes from the first row on.
    pub reader: Reader,
    pub encoding: &'static Encoding,
    pub syntax: Syntax,
    /// The fields of the first record, which is the header if there is one. Empty if the file is.
    pub first_record: Vec<String>,
    /// The byte order mark and the header, as a file of some of these rows would need them.
    pub preamble: Vec<u8>,
    /// The line end of the first record.
    pub line_end: Option<String>,
    /// The line on which the rows start.
    pub first_line: u64,
    /// What was worked out that the user may not expect.
    pub notices: Vec<String>,
}

impl Head {
    pub fn read(input: Input, options: &HeadOptions<'_>) -> Result<Self, Error> {
        let mut head = Self {
            reader: Reader::new(Box::new(input)),
            encoding: options.text.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0),
            syntax: syntax_of(options.text, options.format)?,
            first_record: Vec::new(),
            preamble: Vec::new(),
            line_end: None,
            first_line: 1,
            notices: Vec::new(),
        };
        head.hold_until(options, |head| head.reader.held.len() >= 3)?;
        head.choose_encoding();

        let declared = head.take_sep_line(options)?;
        for _ in u64::from(declared.is_some())..options.skip.unwrap_or(0) {
            let Some((_, next)) = head.first_line_end(options)? else { break };
            head.pass(next);
        }
        head.choose_layout(declared, options)?;
        head.read_first_record(options)?;
        Ok(head)
    }

    /// Reads until `is_enough` says so, or the file ends.
    fn hold_until(
        &mut self,
        options: &HeadOptions<'_>,
        is_enough: impl Fn(&Self) -> bool,
    ) -> Result<(), Error> {
        while !self.reader.at_end && !is_enough(self) {
            let held = self.reader.held.len();
            if options.cancel.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            } else if held > RECORD_LIMIT {
                return Err(Error::RecordTooLong { file: options.name.into(), line: self.first_line });
            }
            let more = held.clamp(CHUNK_BYTES / 4, RECORD_LIMIT / 8);
            self.reader.hold_more(more).map_err(Error::file("read", options.name))?;
        }
        Ok(())
    }

    fn pass(&mut self, len: usize) {
        self.first_line += count_lines(&self.reader.held[..len]);
        self.reader.held.drain(..len);
    }

    /// A byte order mark says more than the package does.
    fn choose_encoding(&mut self) {
        if let Some((encoding, len)) = Encoding::for_bom(&self.reader.held) {
            self.encoding = encoding;
            self.preamble.extend_from_slice("\u{FEFF}".as_bytes());
            self.reader.held.drain(..len);
        }
        if self.encoding != UTF_8 {
            let Reader { input, held, at_end } =
                std::mem::replace(&mut self.reader, Reader::new(Box::new(io::empty())));
            let rest: Box<dyn Read + Send> = if at_end { Box::new(io::empty()) } else { input };
            self.reader =
                Reader::new(Box::new(Utf8Reader::new(Cursor::new(held).chain(rest), self.encoding)));
        }
    }

    /// Where the first line's end starts and ends. `None` if nothing is left.
    fn first_line_end(&mut self, options: &HeadOptions<'_>) -> Result<Option<(usize, usize)>, Error> {
        let find = |head: &Self| next_line_end(&head.reader.held, 0, &head.syntax);
        // One more byte shows whether a CR is half of a CRLF.
        self.hold_until(options, |head| find(head).is_some_and(|(_, next)| next < head.reader.held.len()))?;
        let len = self.reader.held.len();
        Ok(find(self).or((len > 0).then_some((len, len))))
    }

    /// The delimiter that a first line such as `sep=;` gives, as spreadsheets read it.
    fn take_sep_line(&mut self, options: &HeadOptions<'_>) -> Result<Option<String>, Error> {
        let Some((end, next)) = self.first_line_end(options)? else { return Ok(None) };
        let line = &self.reader.held[..end];
        let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
        let Some((key, &[delimiter])) = line.split_at_checked(4) else { return Ok(None) };
        if !key.eq_ignore_ascii_case(b"sep=") || !delimiter.is_ascii() {
            return Ok(None);
        }
        self.pass(next);
        Ok(Some(char::from(delimiter).into()))
    }

    fn choose_layout(&mut self, declared: Option<String>, options: &HeadOptions<'_>) -> Result<(), Error> {
        let default = self.syntax.delimiter.clone();
        let mut delimiters = vec![default.as_str()];
        match &declared {
            _ if options.text.delimiter.is_some() => {}
            Some(declared) => delimiters = vec![declared],
            None if options.format == Format::Csv => delimiters = DELIMITERS.to_vec(),
            None => {}
        }
        let seek_title = options.skip.is_none() && has_header(options.text);
        self.hold_until(options, |head| {
            head.reader.held.len() >= SAMPLE_BYTES || count_lines(&head.reader.held) > SAMPLE_RECORDS as u64
        })?;
        let layout = sniff(&self.reader.held, self.reader.at_end, &self.syntax, &delimiters, seek_title)
            .map_err(|unclear| options.place.error(format!("{}: {unclear}", options.name)))?;

        if layout.delimiter != default {
            self.notices.push(format!("{} is separated by {:?}", options.name, layout.delimiter));
        }
        self.syntax.delimiter = layout.delimiter;
        self.pass(layout.title_len);
        if layout.title_len > 0 {
            let (name, line) = (options.name, self.first_line);
            self.notices
                .push(format!("{name} has a title above its header on line {line}; `skip` overrides this"));
        }
        Ok(())
    }

    fn read_first_record(&mut self, options: &HeadOptions<'_>) -> Result<(), Error> {
        let mut ends = Positions::default();
        let mut start = 0;
        let parsed = loop {
            let parse = |head: &Self, ends: &mut Positions| {
                parse_record(&head.reader.held, start, &head.syntax, head.reader.at_end, ends)
            };
            let is_whole = |head: &Self, parsed: Parsed| parsed.next < head.reader.held.len();
            self.hold_until(options, |head| {
                parse(head, &mut Positions::default()).is_some_and(|it| is_whole(head, it))
            })?;
            ends.set_len(0);
            let Some(parsed) = parse(self, &mut ends).filter(|parsed| parsed.next > start) else {
                return Ok(());
            };
            if !self.reader.held[start..parsed.end].trim_ascii().is_empty() {
                break parsed;
            }
            start = parsed.next;
        };

        let held = &self.reader.held;
        let refuse = |cause: &str| {
            let line = self.first_line + count_lines(&held[..start]);
            Err(options.place.error(format!("{}, line {line}: {cause}", options.name)).into())
        };
        if let Some(flaw) = parsed.flaw {
            return refuse(explain(flaw));
        }
        let line_end = line_end_at(held, parsed.end, &self.syntax).map(|len| &held[parsed.end..][..len]);
        self.line_end = line_end.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        if !has_header(options.text) {
            self.first_record = vec![String::new(); ends.len()];
            return Ok(());
        }

        let header = match str::from_utf8(&held[start..parsed.end]) {
            Ok(header) if header.contains('\0') => {
                return refuse(
                    "the header holds a NUL byte; if this is text, name its `encoding`, such as \"utf-16le\"",
                );
            }
            Ok(header) => header,
            Err(error) => {
                return refuse(&explain_encoding(self.encoding.name(), held[start + error.valid_up_to()]));
            }
        };
        let (mut field_start, mut scratch) = (0, String::new());
        for &end in ends.as_slice() {
            let field = &header[field_start..end as usize - start];
            field_start = end as usize - start + self.syntax.delimiter.len();
            // Blanks round a name are layout, unless they are quoted.
            let is_quoted = field.bytes().next() == self.syntax.quote;
            let name = self.syntax.unquote(field, &mut scratch).unwrap_or(field);
            self.first_record.push(if is_quoted { name } else { name.trim() }.to_owned());
        }
        self.preamble.extend_from_slice(&held[start..parsed.next]);
        self.pass(parsed.next);
        Ok(())
    }
}

pub fn has_header(options: &TextOptions) -> bool {
    options.header.as_deref() != Some(&false)
}
