//! Text files that are not UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::RowResult;
use dtspump_runtime::keys::{ENCODING, TO_ENCODING};
use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// In decoded text, this byte and two hex digits stand for a byte that the encoding does not allow. It is
/// not UTF-8, so its row fails, and [`restore`] can still give the rejects file the bytes as they came.
const BAD_BYTE: u8 = 0xFF;

/// Reads a file in another encoding as UTF-8.
pub struct Utf8Reader<R> {
    input: BufReader<R>,
    decoder: encoding_rs::Decoder,
    /// The last bytes that the decoder took: a malformed sequence may have begun in an earlier read.
    recent: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
    finished: bool,
}

impl<R: Read> Utf8Reader<R> {
    pub fn new(input: R, encoding: &'static Encoding) -> Self {
        let input = BufReader::with_capacity(64 << 10, input);
        let decoder = encoding.new_decoder_without_bom_handling();
        Self { input, decoder, recent: Vec::new(), decoded: io::Cursor::default(), finished: false }
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let input = self.input.fill_buf()?;
        let is_last = input.is_empty();
        let out = self.decoded.get_mut();
        out.resize(3 * input.len() + 16, 0);
        let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(input, out, is_last);
        out.truncate(written);
        self.recent.extend_from_slice(&input[read.saturating_sub(8)..read]);
        self.recent.drain(..self.recent.len().saturating_sub(8));
        match result {
            DecoderResult::Malformed(len, read_after) => {
                let end = self.recent.len() - usize::from(read_after);
                for byte in &self.recent[end - usize::from(len)..end] {
                    out.push(BAD_BYTE);
                    out.extend_from_slice(format!("{byte:02X}").as_bytes());
                }
            }
            DecoderResult::InputEmpty => self.finished = is_last,
            DecoderResult::OutputFull => {}
        }
        self.input.consume(read);
        self.decoded.set_position(0);
        Ok(())
    }
}

impl<R: Read> Read for Utf8Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.decoded.read(buffer)?;
            if count > 0 || self.finished {
                return Ok(count);
            }
            self.decode_more()?;
        }
    }
}

/// An encoding, and a character that it lacks.
#[derive(Debug, thiserror::Error)]
#[error("{} has no {:?}; choose an {TO_ENCODING} that has, such as \"utf-8\"", .0.name(), .1)]
pub struct Unmappable(&'static Encoding, char);

/// The bytes of `text` in `encoding`.
pub fn encoded(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>, Unmappable> {
    let mut bytes = Vec::new();
    encode(text, encoding, &mut bytes).map(|()| bytes)
}

/// Appends `text` in `encoding`, and fails at the first character that the encoding lacks.
fn encode(text: &str, encoding: &'static Encoding, out: &mut Vec<u8>) -> Result<(), Unmappable> {
    // encoding_rs decodes UTF-16, and by design does not encode it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        out.extend(text.encode_utf16().flat_map(to_bytes));
        return Ok(());
    }
    let mut encoder = encoding.new_encoder();
    let start = out.len();
    out.resize(start + encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(0), 0);
    let (result, _, written) = encoder.encode_from_utf8_without_replacement(text, &mut out[start..], true);
    out.truncate(start + written);
    match result {
        EncoderResult::Unmappable(character) => Err(Unmappable(encoding, character)),
        _ if encoding.is_single_byte() || encoding == UTF_8 => Ok(()),
        // The East Asian encoders put a look-alike for some characters, such as a backslash for a yen sign.
        _ => {
            let (back, _) = encoding.decode_without_bom_handling(&out[start..]);
            let changed = text.chars().zip(back.chars()).find(|(one, other)| one != other);
            changed.map_or(Ok(()), |(character, _)| Err(Unmappable(encoding, character)))
        }
    }
}

/// The byte order mark that a new file needs to be readable.
pub fn required_mark(encoding: &'static Encoding) -> &'static str {
    if encoding == UTF_16LE || encoding == UTF_16BE { "\u{FEFF}" } else { "" }
}

/// Appends bytes that were read from a file in `encoding`, as they were in that file.
pub fn restore(decoded: &[u8], encoding: &'static Encoding, out: &mut Vec<u8>) -> io::Result<()> {
    if encoding == UTF_8 {
        out.extend_from_slice(decoded);
        return Ok(());
    }
    for (index, piece) in decoded.split(|&byte| byte == BAD_BYTE).enumerate() {
        let mut text = str::from_utf8(piece).map_err(io::Error::other)?;
        if index > 0
            && let Some((digits, rest)) = text.split_at_checked(2)
        {
            out.push(u8::from_str_radix(digits, 16).map_err(io::Error::other)?);
            text = rest;
        }
        encode(text, encoding, out).map_err(io::Error::other)?;
    }
    Ok(())
}

pub fn explain_encoding(encoding: &str, byte: u8) -> String {
    if encoding == "UTF-8" {
        format!("byte 0x{byte:02X} is not UTF-8; name the file's {ENCODING}, such as \"windows-1252\"")
    } else {
        format!("some bytes are not {encoding}; check the file's {ENCODING}")
    }
}

/// Turns the row in `out[start..]` from UTF-8 into the encoding `to`.
pub fn transcode(out: &mut Vec<u8>, start: usize, to: &'static Encoding, scratch: &mut Vec<u8>) -> RowResult {
    scratch.clear();
    scratch.extend(out.drain(start..));
    encode(&String::from_utf8_lossy(scratch), to, out).map_err(|it| RowError::new(Side::Destination, it))
}
