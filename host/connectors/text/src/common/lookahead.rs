//! Finds out whether a quote that has long been open is ever closed, without holding what follows it in memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dtspump_core::files::in_temporary_folder;
use dtspump_core::os;
use dtspump_core::rows::{QuoteOutcome, Syntax};
use dtspump_file::Input;

use super::line_end_at;

/// The most bytes that are kept in a temporary file. A pipe may have no end.
const SPILL_LIMIT: u64 = 4 << 30;

/// The pieces of a file that were read in the search for a closing quote, and have yet to go into chunks.
#[derive(Default)]
pub struct Lookahead {
    /// The flag by which the pump asks for a search, while an unfinished record is very long.
    pub is_asked: Arc<AtomicBool>,
    /// The file itself, if pieces can be read from it again.
    input: Option<Input>,
    /// The temporary file that keeps the pieces, if there is no `input`.
    spill: Option<File>,
    /// The offset and the length of each piece.
    pieces: VecDeque<(u64, usize)>,
    /// Whether the search ended in the last piece.
    is_answered: bool,
}

impl Lookahead {
    pub fn new(input: Option<Input>) -> Self {
        Self { input, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.spill.is_some() && self.pieces.back().is_some_and(|&(offset, _)| offset > SPILL_LIMIT)
    }

    /// Whether the next piece of the file should go to [`Self::search`].
    pub fn wants_more(&mut self) -> bool {
        if self.is_answered || !self.is_asked.load(Ordering::Relaxed) {
            return false;
        }
        if self.input.is_none() && self.spill.is_none() {
            // With no temporary folder, the record is held in memory as far as its limit.
            self.spill = tempfile::tempfile().ok();
        }
        self.input.is_some() || self.spill.is_some()
    }

    /// Keeps a piece of whole lines, which starts at `offset` in a plain file, and looks for the quote's end.
    pub fn search(
        &mut self,
        piece: &[u8],
        offset: u64,
        is_last: bool,
        syntax: &Syntax,
    ) -> io::Result<QuoteOutcome> {
        let offset = match &self.spill {
            None => offset,
            Some(spill) => {
                let end = self.pieces.back().map_or(0, |&(offset, len)| offset + len as u64);
                os::write_at(spill, piece, end).map(|()| end).map_err(in_temporary_folder)?
            }
        };
        if is_last || !piece.is_empty() {
            self.pieces.push_back((offset, piece.len()));
        }
        let ends_field = |at: usize| {
            at == piece.len()
                || piece[at..].starts_with(syntax.delimiter.as_bytes())
                || line_end_at(piece, at, syntax).is_some()
        };
        let outcome = match syntax.closing_quote(piece, 0) {
            Some(closing) if ends_field(closing + 1) => QuoteOutcome::Unknown,
            Some(_) => QuoteOutcome::ClosedInField,
            None if is_last => QuoteOutcome::NeverClosed,
            None => QuoteOutcome::Sought,
        };
        self.is_answered = outcome != QuoteOutcome::Sought;
        Ok(outcome)
    }

    /// Fills `piece` with the oldest piece that was kept, and says whether there was any.
    pub fn take(&mut self, piece: &mut Vec<u8>) -> io::Result<bool> {
        let Some((offset, len)) = self.pieces.pop_front() else { return Ok(false) };
        match (&self.spill, &self.input) {
            (Some(spill), _) => *piece = os::read_range(spill, offset, len).map_err(in_temporary_folder)?,
            (None, input) => {
                piece.resize(len, 0);
                io::Read::read_exact(&mut input.as_ref().ok_or(ErrorKind::NotFound)?.at(offset), piece)?;
            }
        }
        if self.pieces.is_empty() {
            (self.spill, self.is_answered) = (None, false);
        }
        Ok(true)
    }
}
