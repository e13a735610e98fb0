//! Inspects a text file that rows are appended to. Only its start and its end are read, if that end is well formed.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::error::Error;
use dtspump_core::rows::Syntax;
use dtspump_file::{Input, InputFile};
use dtspump_package::{Compression, EndSpec, Located, Location};
use dtspump_runtime::keys::for_destination;
use encoding_rs::Encoding;

use super::{TextFormat, TextInput, charset, count_lines};

/// The bytes at the end of a plain file that are searched for a quote that is still open.
const TAIL_BYTES: u64 = 1 << 20;

/// What a format finds above a file's rows.
pub struct ExistingHeader {
    /// The line end of the first line.
    pub line_end: Option<String>,
    pub names: Option<Vec<String>>,
    /// The number of columns, if the file decides that.
    pub width: Option<usize>,
}

/// How a file ends, which decides what must come between its last row and a new one.
#[derive(Clone, Copy, PartialEq)]
pub enum FileEnding {
    Whole,
    LacksLineEnd,
    /// The file ends in a DOS Ctrl-Z of this many bytes, which must be removed.
    EndMark(u64),
}

/// The contents of a file that rows are appended to.
pub struct ExistingFile {
    pub header: ExistingHeader,
    pub syntax: Syntax,
    pub encoding: &'static Encoding,
    pub compression: Option<Compression>,
    pub ending: FileEnding,
}

/// How the package describes a file to append to. It is kept, since another run may change the file before this one ends.
pub struct AppendTarget {
    pub path: PathBuf,
    pub place: Located<Location>,
    pub end: EndSpec,
    pub syntax: Syntax,
    pub cancel: Arc<AtomicBool>,
}

impl AppendTarget {
    /// Reads what the file holds now. `None` if there is no file, or nothing in it to keep.
    pub fn inspect(&self, format: &dyn TextFormat) -> Result<Option<ExistingFile>, Error> {
        for_destination(|| self.read(format))
    }

    fn read(&self, format: &dyn TextFormat) -> Result<Option<ExistingFile>, Error> {
        if !self.path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
            return Ok(None);
        }
        let file = InputFile::new(Some(&self.path));
        let open = |syntax| TextInput::open(&file, &self.place, &self.end, syntax, &self.cancel);
        let mut old = open(self.syntax.clone())?;
        let Some(header) = format.read_existing_header(&mut old)? else { return Ok(None) };
        let mut syntax = old.syntax.clone();
        syntax.line_end = syntax.line_end.or(header.line_end.clone());
        let line_end = syntax.written_line_end();

        let mut ending = None;
        if let Some(start) = tail_start(&old.raw, old.compression).map_err(Error::file("read", &file.name))? {
            // The tail may start inside quotes, or at what only looks like a member. So the whole file decides
            // any doubt.
            let mut tail = open(old.syntax.clone())?;
            ending =
                tail.jump_to(start).and_then(|()| read_ending(&mut tail, format, line_end)).ok().flatten();
        }
        if ending.is_none() {
            let preamble = old.preamble.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&old.preamble);
            old.line -= count_lines(preamble);
            old.reader.buffered.splice(..0, preamble.iter().copied());
            ending = read_ending(&mut old, format, line_end)?;
        }
        let ending = ending.unwrap_or(FileEnding::Whole);
        let TextInput { encoding, compression, .. } = old;
        Ok(Some(ExistingFile { header, syntax, encoding, compression, ending }))
    }
}

/// Where the last member of a compressed file seems to start, or the tail of a plain one. `None` is offset 0.
fn tail_start(input: &Input, compression: Option<Compression>) -> io::Result<Option<u64>> {
    let mut end = input.size.unwrap_or(0);
    let magic = match compression {
        // An even offset suits UTF-16.
        None => return Ok(end.checked_sub(TAIL_BYTES).map(|start| start & !1).filter(|&start| start > 0)),
        Some(Compression::Gzip) => [0x1F, 0x8B, 8, 0],
        Some(Compression::Zstd) => [0x28, 0xB5, 0x2F, 0xFD],
    };
    while end > 1 {
        let (start, mut block) = (end.saturating_sub(TAIL_BYTES).max(1), Vec::new());
        input.at(start).take(end - start + magic.len() as u64 - 1).read_to_end(&mut block)?;
        if let Some(at) = memchr::memmem::rfind(&block, &magic) {
            return Ok(Some(start + at as u64));
        }
        end = start;
    }
    Ok(None)
}

/// Reads the rest of the file, which also shows that compressed data is whole. `None` if nothing is left.
fn read_ending(
    old: &mut TextInput<'_>,
    format: &dyn TextFormat,
    line_end: &str,
) -> Result<Option<FileEnding>, Error> {
    let mut last_byte = None;
    loop {
        last_byte = old.buffered().last().copied().or(last_byte);
        old.consume(format.whole_rows_len(old.buffered(), &old.syntax));
        if old.is_fully_buffered() {
            break;
        }
        let left = old.buffered().len();
        old.fill_until(|old| old.buffered().len() > left)?;
    }
    let is_utf16 = !charset::required_mark(old.encoding).is_empty();
    if is_utf16 && old.compression.is_none() && old.raw.size.is_some_and(|size| size % 2 == 1) {
        return Err(old.refuse("the file ends in half a character; mend that before appending"));
    }
    let ended = [old.buffered(), line_end.as_bytes()].concat();
    Ok(Some(match old.buffered() {
        [] if last_byte.is_none() => return Ok(None),
        // The LF of an empty line would become part of this line end.
        [] if last_byte == Some(b'\r') && line_end == "\n" => FileEnding::LacksLineEnd,
        [] => FileEnding::Whole,
        [0x1A] if old.compression.is_none() => FileEnding::EndMark(if is_utf16 { 2 } else { 1 }),
        [0x1A] => {
            return Err(old.refuse("a Ctrl-Z ends the file; unpack it and take that out before appending"));
        }
        _ if format.whole_rows_len(&ended, &old.syntax) == ended.len() => FileEnding::LacksLineEnd,
        _ => {
            let cause = "this record would swallow new rows, since it has a quote that is never closed, or ends \
                         in an escape or in part of a line end; mend it before appending";
            return Err(old.refuse(cause));
        }
    }))
}
