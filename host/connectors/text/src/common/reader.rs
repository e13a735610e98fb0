//! Cuts a text file into pieces that end, almost always, with a record.

use std::io::{self, ErrorKind, Read};

use dtspump_core::rows::{CHUNK_BYTES, RECORD_LIMIT, Syntax};
use dtspump_file::ByteReader;
use memchr::memrchr;

use super::last_line_end;

pub struct LineReader {
    /// The file's text. Reading it gives `WouldBlock` when a pipe has been silent for a moment.
    input: ByteReader,
    /// Bytes that have been read and are in no piece yet.
    pub buffered: Vec<u8>,
    pub at_end: bool,
    /// The size that a piece aims for.
    pub piece_bytes: usize,
}

/// Why a piece ends where it does.
pub enum PieceEnd {
    Cut,
    Last,
    /// A line is longer than [`RECORD_LIMIT`].
    TooLong,
}

impl LineReader {
    pub fn new(input: ByteReader) -> Self {
        Self { input, buffered: Vec::new(), at_end: false, piece_bytes: CHUNK_BYTES }
    }

    /// Puts `decode` between the input and this reader, from the first byte that is buffered.
    pub fn wrap(&mut self, decode: impl FnOnce(ByteReader) -> io::Result<ByteReader>) -> io::Result<()> {
        let Self { input, buffered, at_end, .. } = std::mem::replace(self, Self::new(Box::new(io::empty())));
        let rest: ByteReader = if at_end { Box::new(io::empty()) } else { input };
        self.input = decode(Box::new(io::Cursor::new(buffered).chain(rest)))?;
        Ok(())
    }

    /// Reads up to `count` more bytes into `buffered`.
    pub fn buffer_more(&mut self, count: usize) -> io::Result<()> {
        let mut buffered = std::mem::take(&mut self.buffered);
        let filled = buffered.len();
        let result = self.fill(&mut buffered, filled, filled + count);
        self.buffered = buffered;
        result
    }

    /// Reads into `buffer[filled..wanted]`, and cuts `buffer` to what it then holds.
    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> io::Result<()> {
        // Only the bytes that are new to the buffer get zeroed, which after the first chunk are few.
        buffer.resize(wanted, 0);
        while filled < wanted && !self.at_end {
            match self.input.read(&mut buffer[filled..]) {
                Ok(0) => self.at_end = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        buffer.truncate(filled);
        Ok(())
    }

    /// Fills `piece` with whole lines, none of them among the file's last `footer_lines`.
    ///
    /// A silent pipe gives an empty piece, so that the caller can see whether the run goes on.
    pub fn read(&mut self, piece: &mut Vec<u8>, syntax: &Syntax, footer_lines: u64) -> io::Result<PieceEnd> {
        let mut filled = self.buffered.len();
        if filled >= self.piece_bytes {
            std::mem::swap(piece, &mut self.buffered);
        } else {
            piece.resize(piece.len().max(filled), 0);
            piece[..filled].copy_from_slice(&self.buffered);
        }
        self.buffered.clear();
        loop {
            // Growing by a share keeps the searches for a long line's end linear.
            let wanted = (filled + filled / 4).clamp(self.piece_bytes, RECORD_LIMIT + 2).max(filled);
            self.fill(piece, filled, wanted)?;
            filled = piece.len();
            let body = &piece[..before_footer(without_end_mark(piece, syntax), syntax, footer_lines)];
            if self.at_end {
                piece.truncate(body.len());
                return Ok(PieceEnd::Last);
            }
            // The LF of a CRLF may be still to come.
            let body =
                if syntax.line_end.is_none() { body.strip_suffix(b"\r").unwrap_or(body) } else { body };
            match likely_record_end(body, syntax) {
                Some(cut) => {
                    self.buffered.extend_from_slice(&piece[cut..]);
                    piece.truncate(cut);
                    return Ok(PieceEnd::Cut);
                }
                None if filled > RECORD_LIMIT => return Ok(PieceEnd::TooLong),
                None if filled < wanted => {
                    std::mem::swap(piece, &mut self.buffered);
                    return Ok(PieceEnd::Cut);
                }
                None => {}
            }
        }
    }
}

/// Leaves out the Ctrl-Z that DOS programs put after a file's last line end. It may be read before the end is known.
fn without_end_mark<'a>(bytes: &'a [u8], syntax: &Syntax) -> &'a [u8] {
    let starts_a_line = |rest: &&[u8]| last_line_end(rest, syntax).map_or(0, |(_, end)| end) == rest.len();
    bytes.strip_suffix(&[0x1A]).filter(starts_a_line).unwrap_or(bytes)
}

/// Where the last `lines` lines start. Blank lines at the very end do not count.
fn before_footer(bytes: &[u8], syntax: &Syntax, lines: u64) -> usize {
    if lines == 0 {
        return bytes.len();
    }
    let mut rest = bytes;
    while let Some((start, end)) = last_line_end(rest, syntax)
        && rest[end..].trim_ascii().is_empty()
    {
        rest = &rest[..start];
    }
    let mut footer = 0;
    for _ in 0..lines {
        let Some((start, end)) = last_line_end(rest, syntax) else { return 0 };
        (rest, footer) = (&rest[..start], end);
    }
    footer
}

/// The last line end that does not look quoted.
///
/// Being sure would take a scan from the file's start, on one thread. A wrong guess only costs time: the
/// decoder then finds an unfinished record, which is joined to the next chunk.
fn likely_record_end(bytes: &[u8], syntax: &Syntax) -> Option<usize> {
    let (_, last) = last_line_end(bytes, syntax)?;
    let Some(quote) = syntax.quote else { return Some(last) };
    let mut end = last;
    for _ in 0..16 {
        let Some(opening) = open_quote(&bytes[..end], quote, syntax) else { return Some(end) };
        let Some((_, earlier)) = last_line_end(&bytes[..opening], syntax) else { break };
        end = earlier;
    }
    Some(last)
}

/// Where the quoted field that seems open at the end of `bytes` starts.
fn open_quote(bytes: &[u8], quote: u8, syntax: &Syntax) -> Option<usize> {
    let is_separator =
        |byte: u8| byte == b'\n' || byte == b'\r' || syntax.delimiter.as_bytes().contains(&byte);
    let (mut end, mut quotes) = (bytes.len(), 0);
    while quotes < 1024 {
        let at = memrchr(quote, &bytes[..end])?;
        quotes += 1;
        let starts_field = at == 0 || is_separator(bytes[at - 1]);
        if starts_field && bytes.get(at + 1).is_some_and(|&next| !is_separator(next)) {
            return (quotes % 2 == 1).then_some(at);
        }
        end = at;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_footer_is_left_out_wherever_a_piece_ends() {
        for ending in ["", "\n", "\r\n\x1A", "\n \n\x1A"] {
            let file = format!("a,b\nc,d\nTOTAL 2{ending}");
            for piece_bytes in 4..file.len() + 2 {
                let mut reader =
                    LineReader { piece_bytes, ..LineReader::new(Box::new(io::Cursor::new(file.clone()))) };
                let (mut rows, mut piece) = (Vec::new(), Vec::new());
                while let PieceEnd::Cut = reader.read(&mut piece, &Syntax::default(), 1).unwrap() {
                    rows.append(&mut piece);
                }
                assert_eq!([rows, piece].concat(), b"a,b\nc,d\n", "{file:?} in pieces of {piece_bytes}");
            }
        }
    }
}
