//! Makes a source of a text file whose header has been read: its reader and its rejects.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dtspump_core::connector::{Context, Decoder, Reader, RejectFormat, Source, spelling_of};
use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, ColumnSchema, OpenQuote, QuoteOutcome, Slot, Syntax};
use dtspump_package::{Compression, Format};
use dtspump_plugin::DataType;
use encoding_rs::{Encoding, UTF_8};

use super::charset::restore;
use super::lookahead::Lookahead;
use super::reader::{LineReader, PieceEnd};
use super::{TextInput, count_lines, line_end_at, next_line_end};

/// The most cells in a chunk. A short line may stand for a row of thousands of NULLs.
const CHUNK_CELLS: usize = 256 << 10;

/// The pieces that a search for a closing quote reads before the pump may stop it.
const SEARCHED_PIECES: usize = 16;

impl TextInput<'_> {
    pub fn into_source(
        self,
        format: Format,
        names: &[String],
        decoder: Box<dyn Decoder>,
        context: &Context<'_>,
    ) -> Source {
        let is_delimited = matches!(format, Format::Csv | Format::Tsv);
        let slot = if is_delimited { Slot::Field } else { Slot::Cell };
        let column = |(index, name)| (ColumnSchema::new(name, DataType::TEXT), slot(index));
        let own_extension = self.file.path.as_deref().map(Compression::strip).and_then(Path::extension);
        let extension = own_extension.and_then(|it| it.to_str()).unwrap_or(format.name()).to_owned();
        let (preamble, encoding) = (self.preamble.clone(), self.encoding);
        let most_lines = (!is_delimited).then(|| (CHUNK_CELLS / names.len().max(1)).max(1));
        Source {
            name: self.file.name.clone(),
            columns: names.iter().enumerate().map(column).collect(),
            syntax: is_delimited.then(|| self.syntax.clone()),
            encoding: Some(encoding.name()),
            spelling: spelling_of(self.options),
            first_line: self.line,
            bytes_total: self.raw.size,
            rejects: Box::new(RecordRejects { extension, preamble, encoding, cursor: (0, 0, 0) }),
            decoder: Some(decoder),
            reader: self.into_reader(most_lines, context),
        }
    }

    /// The rest of the file, less its footer, in chunks of up to `most_lines` lines.
    pub fn into_reader(mut self, most_lines: Option<usize>, context: &Context<'_>) -> Box<dyn Reader> {
        self.reader.piece_bytes = context.chunk_bytes();
        let is_plain = self.compression.is_none() && self.encoding == UTF_8 && self.raw.can_reread();
        Box::new(TextReader {
            name: self.file.name,
            reader: self.reader,
            syntax: self.syntax,
            footer_lines: context.task.spec.source.skip_footer.as_deref().copied().unwrap_or(0),
            position: self.raw.position.clone(),
            ahead: Lookahead::new(is_plain.then_some(self.raw)),
            most_lines,
            waiting: VecDeque::new(),
            is_all_read: false,
        })
    }
}

struct TextReader {
    name: String,
    reader: LineReader,
    syntax: Syntax,
    footer_lines: u64,
    position: Arc<AtomicU64>,
    most_lines: Option<usize>,
    /// The later parts of a piece that had too many lines.
    waiting: VecDeque<Vec<u8>>,
    ahead: Lookahead,
    is_all_read: bool,
}

impl Reader for TextReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let is_long = self.syntax.quote.map(|_| self.ahead.is_asked.clone());
        chunk.records.open_quote = OpenQuote { is_long, outcome: QuoteOutcome::Unknown };
        if let Some(part) = self.waiting.pop_front() {
            chunk.raw = part;
        } else if self.ahead.wants_more() {
            chunk.records.open_quote.outcome = self.look_ahead(&mut chunk.raw)?;
            chunk.raw.clear();
        } else if !self.ahead.take(&mut chunk.raw).map_err(Error::file("read", &self.name))? {
            self.read_piece(&mut chunk.raw)?;
            self.split_long(&mut chunk.raw);
        }
        chunk.bytes_read = self.position.load(Ordering::Relaxed);
        chunk.is_last = self.is_all_read && self.waiting.is_empty() && self.ahead.is_empty();
        Ok(())
    }
}

impl TextReader {
    fn read_piece(&mut self, piece: &mut Vec<u8>) -> Result<(), Error> {
        let read = self.reader.read(piece, &self.syntax, self.footer_lines);
        self.is_all_read = match read.map_err(Error::file("read", &self.name))? {
            PieceEnd::Cut if !self.ahead.is_full() => false,
            PieceEnd::Last => true,
            PieceEnd::Cut | PieceEnd::TooLong => {
                return Err(Error::RecordTooLong { file: self.name.clone(), line: 0 });
            }
        };
        Ok(())
    }

    fn look_ahead(&mut self, piece: &mut Vec<u8>) -> Result<QuoteOutcome, Error> {
        for _ in 0..SEARCHED_PIECES {
            let offset =
                self.position.load(Ordering::Relaxed).saturating_sub(self.reader.buffered.len() as u64);
            self.read_piece(piece)?;
            let outcome = self.ahead.search(piece, offset, self.is_all_read, &self.syntax);
            let outcome = outcome.map_err(Error::file("read", &self.name))?;
            if outcome != QuoteOutcome::Sought || piece.is_empty() {
                return Ok(outcome);
            }
        }
        Ok(QuoteOutcome::Sought)
    }

    /// Leaves `most_lines` in `piece`, and keeps the rest waiting.
    fn split_long(&mut self, piece: &mut Vec<u8>) {
        let Some(most_lines) = self.most_lines else { return };
        let count_of = |byte| memchr::memchr_iter(byte, piece).count();
        if self.syntax.line_end.is_none() && count_of(b'\n') + count_of(b'\r') <= most_lines {
            return;
        }
        let line_after = |&start: &usize| next_line_end(piece, start, &self.syntax).map(|(_, next)| next);
        let mut cuts: Vec<_> = std::iter::successors(Some(0), line_after).step_by(most_lines).collect();
        cuts.push(piece.len());
        self.waiting.extend(cuts[1..].windows(2).map(|cut| piece[cut[0]..cut[1]].to_vec()));
        piece.truncate(cuts[1]);
    }
}

/// Writes each rejected record's own bytes, under the source's header.
struct RecordRejects {
    extension: String,
    preamble: Vec<u8>,
    encoding: &'static Encoding,
    /// The last row asked about: its chunk's first row, its start and its line.
    cursor: (u64, usize, u64),
}

impl RejectFormat for RecordRejects {
    fn extension(&self) -> &str {
        &self.extension
    }

    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        restore(&self.preamble, self.encoding, out)
    }

    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let (bytes, record, syntax) = (chunk.records.bytes(), chunk.records.list[row], &chunk.records.syntax);
        let (start, end) = (record.start as usize, record.end as usize);
        restore(&bytes[start..end], self.encoding, out)?;
        let own_line_end = line_end_at(bytes, end, syntax).map(|len| &bytes[end..end + len]);
        restore(own_line_end.unwrap_or(syntax.written_line_end().as_bytes()), self.encoding, out)
    }

    fn line_of(&mut self, chunk: &Chunk, row: usize) -> Option<u64> {
        if self.cursor.0 != chunk.first_row {
            self.cursor = (chunk.first_row, 0, chunk.first_line);
        }
        let start = chunk.records.list[row].start as usize;
        let line = self.cursor.2 + count_lines(&chunk.records.bytes()[self.cursor.1..start]);
        self.cursor = (chunk.first_row, start, line);
        Some(line)
    }
}
