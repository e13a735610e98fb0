//! Takes decoded chunks in order: checks that each starts where the last one ended, and numbers its rows.

use std::ops::Range;
use std::sync::atomic::Ordering;

use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, QuoteOutcome, RECORD_LIMIT};
use dtspump_package::PackageError;

use crate::checkpoint::{Checkpoint, SourceHash};
use crate::work::Work;

/// Once an unfinished record is this long, the reader is asked whether its quote is a stray one.
const LONG_RECORD: usize = 2 << 20;

#[derive(Default)]
pub struct Sequencer {
    source_name: String,
    /// The rows from the task's `first_row` to its `last_row`.
    wanted: Range<u64>,
    next_row: u64,
    next_line: u64,
    /// The start of a record that the last chunk did not finish.
    carry: Vec<u8>,
    /// The length at which `carry` is worth decoding again. Doubling it keeps a huge record linear.
    retry_at: usize,
    /// The length of `carry` when it was last decoded.
    decoded: usize,
    /// Whether the last chunk ended one of the source's files.
    is_between_files: bool,
    /// The committed rows of a resumed task, until they have all been read again.
    done: Option<DoneRows>,
}

/// The rows that a stopped run has committed.
struct DoneRows {
    last: u64,
    expected: SourceHash,
    so_far: SourceHash,
}

impl Sequencer {
    pub fn new(source_name: &str, next_line: u64, wanted: Range<u64>) -> Self {
        let source_name = source_name.to_owned();
        Self { source_name, wanted, next_row: 1, next_line, is_between_files: true, ..Self::default() }
    }

    /// Makes the sequencer pass over the rows that `checkpoint` covers, and end the task unless they are the same.
    pub fn resume(&mut self, checkpoint: &Checkpoint, first_hash: SourceHash) {
        let expected = SourceHash(checkpoint.source_hash);
        self.done = Some(DoneRows { last: checkpoint.last_row, expected, so_far: first_hash });
    }

    fn pass_done_rows(&mut self, Work { chunk, ends_task, read_error, .. }: &mut Work) {
        let Some(done) = &mut self.done else { return };
        let left = (done.last + 1).saturating_sub(chunk.first_row);
        let end = usize::try_from(left).unwrap_or(usize::MAX).clamp(chunk.wanted.start, chunk.wanted.end);
        done.so_far.add(&chunk.hashes[chunk.wanted.start..end]);
        chunk.wanted.start = end;
        let is_past = self.next_row > done.last;
        if is_past && done.so_far == done.expected {
            self.done = None;
        } else if is_past || *ends_task && read_error.is_none() {
            let message = format!(
                "the first {} rows of {} are not those that the stopped run read, so it cannot be resumed",
                done.last, self.source_name
            );
            let help = "put them back (a query needs an ORDER BY); or use --restart; or, for a new source, \
                        leave out --resume";
            chunk.wanted.end = end;
            (*ends_task, *read_error) = (true, Some(PackageError::new(message).help(help).into()));
        }
    }

    pub fn admit(&mut self, work: &mut Work, decode: impl FnOnce(&mut Chunk)) {
        let chunk = &mut work.chunk;
        if let Some(part) = chunk.part.as_ref().filter(|_| self.is_between_files) {
            (self.source_name, self.next_line) = (part.name.clone(), part.first_line);
        }
        self.is_between_files = chunk.is_last;
        if !self.carry.is_empty() {
            // The chunk was cut inside a quoted field, so its own decoding meant nothing.
            chunk.undecode();
            self.carry.append(&mut chunk.raw);
            let is_due = match chunk.records.open_quote.outcome {
                QuoteOutcome::Unknown => self.carry.len() >= self.retry_at,
                // The quote may have been closed already, and the search be needless.
                QuoteOutcome::Sought => self.carry.len() > self.decoded,
                QuoteOutcome::NeverClosed | QuoteOutcome::ClosedInField => true,
            };
            if is_due || chunk.is_last || work.ends_task {
                std::mem::swap(&mut self.carry, &mut chunk.raw);
                decode(chunk);
            }
        }
        if chunk.unfinished > 0 {
            let bytes = chunk.records.bytes();
            self.carry.extend_from_slice(&bytes[bytes.len() - chunk.unfinished..]);
            self.retry_at = (2 * chunk.unfinished).min(RECORD_LIMIT + 1);
            self.decoded = chunk.unfinished;
        }
        if let Some(is_long) = &chunk.records.open_quote.is_long {
            is_long.store(self.carry.len() >= LONG_RECORD, Ordering::Relaxed);
        }

        (chunk.first_row, chunk.first_line) = (self.next_row, self.next_line);
        self.next_row += chunk.len as u64;
        self.next_line += chunk.lines;
        let index_of = |row: u64| row.saturating_sub(chunk.first_row).min(chunk.len as u64) as usize;
        chunk.wanted = index_of(self.wanted.start)..index_of(self.wanted.end);

        let is_too_long = matches!(work.read_error, Some(Error::RecordTooLong { .. }));
        if self.next_row >= self.wanted.end {
            (work.ends_task, work.read_error) = (true, None);
        } else if is_too_long || chunk.unfinished > RECORD_LIMIT {
            // Only here is the line known.
            let error = Error::RecordTooLong { file: self.source_name.clone(), line: self.next_line };
            (work.ends_task, work.read_error) = (true, Some(error));
        }
        self.pass_done_rows(work);
    }
}
