//! Finds the fields of well-formed records, 64 bytes at a time.

use dtspump_core::rows::Positions;
use dtspump_core::simd::{BLOCK, Block, Kernel, Lanes};

const STEP: usize = 2 * BLOCK;

/// The bytes that are scanned between two checks for room in the lists.
const STRIDE: usize = 64 * STEP;

/// Scans from the start of a record until a quote breaks the common rules, or fewer than 64 bytes are left.
pub struct Scan<'a> {
    pub bytes: &'a [u8],
    pub from: usize,
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// The list that gets the end of each field.
    pub ends: &'a mut Positions,
    /// The list that gets, for each record, the length that `ends` has with its last field.
    pub breaks: &'a mut Positions,
}

pub struct Scanned {
    /// Where the scan stopped.
    pub end: usize,
    /// The number of line ends before `end`, quoted ones included.
    pub lines: u64,
    /// Whether some field before `end` has quotes which it does not need.
    pub has_needless_quotes: bool,
    /// Whether there is a CR before `end`.
    pub has_returns: bool,
}

impl Kernel for Scan<'_> {
    type Output = Scanned;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Scanned {
        let Self { bytes, from, delimiter, quote, ends, breaks } = self;
        let quote_bits = if quote.is_some() { u64::MAX } else { 0 };
        let quote = quote.unwrap_or_default();
        let (mut quoting, mut was_return) = (QuoteState { was_boundary: 1, ..QuoteState::default() }, 0);
        let mut scanned = Scanned { end: from, lines: 0, has_needless_quotes: false, has_returns: false };

        for stride in bytes[from..].chunks(STRIDE) {
            let ends_before = ends.count();
            let (new_ends, new_breaks) = (ends.spare(STRIDE + STEP), breaks.spare(STRIDE + STEP));
            let (mut end_count, mut break_count, mut irregular) = (0, 0, false);

            for step in stride.as_chunks::<BLOCK>().0.as_chunks::<2>().0 {
                let quotes = find(lanes, step, quote) & quote_bits;
                let returns = find(lanes, step, b'\r');
                let line_feeds = find(lanes, step, b'\n');
                let specials = find(lanes, step, delimiter) | returns | line_feeds;
                let Some(inside) = quoting.step(lanes, quotes, specials) else {
                    irregular = true;
                    break;
                };

                let second_of_crlf = line_feeds & ((returns << 1) | was_return);
                let line_ends = (returns | line_feeds) & !second_of_crlf;
                let field_ends = specials & !inside & !second_of_crlf;
                let (position, known) = (scanned.end as u32, (ends_before + end_count) as u32);
                break_count += flatten(line_ends & !inside, &mut new_breaks[break_count..], |bits| {
                    known + (field_ends & (bits ^ bits.wrapping_sub(1))).count_ones()
                });
                end_count += list_bits(lanes, field_ends, position, &mut new_ends[end_count..]);

                was_return = returns >> 63;
                scanned.has_returns |= returns != 0;
                scanned.lines += u64::from(line_ends.count_ones());
                scanned.end += STEP;
            }

            ends.set_len(ends_before + end_count);
            breaks.set_len(breaks.count() + break_count);
            if irregular {
                break;
            }
        }
        Scanned { has_needless_quotes: quoting.needless_quotes != 0, ..scanned }
    }
}

/// The state of the quotes after the last byte of the previous step. A record starts as if after a separator.
#[derive(Default)]
struct QuoteState {
    was_inside: u64,
    was_boundary: u64,
    was_closing: u64,
    was_starting: u64,
    was_needless: u64,
    was_bare: bool,
    /// Not 0 once a field has had quotes that it does not need.
    needless_quotes: u64,
}

impl QuoteState {
    /// The bytes of a step that are inside quotes, unless a quote breaks the common rules.
    #[inline(always)]
    fn step<L: Lanes>(&mut self, lanes: L, quotes: u64, specials: u64) -> Option<u64> {
        if quotes | self.was_inside | self.was_closing == 0 {
            self.was_boundary = specials >> 63;
            return Some(0);
        }
        // An opening quote is inside, and a closing one is not. `""` closes and opens again.
        let inside = lanes.prefix_xor(quotes) ^ self.was_inside;
        let separators = specials & !inside;
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let (boundaries, after_closing) = (separators | closing, (closing << 1) | self.was_closing);
        let opens_mid_field = opening & !((boundaries << 1) | self.was_boundary);
        if opens_mid_field | (after_closing & !(separators | opening)) != 0 {
            return None;
        }

        // Adding a field's opening quote to the bytes that need no quotes carries a bit to the first that
        // does. If that is the quote which ends a field that is not empty, the quotes are needless.
        let starting = opening & !after_closing;
        let (sum, was_bare) = (inside & !specials).carrying_add(starting, self.was_bare);
        let needless = sum & closing & !((starting << 1) | self.was_starting);
        *self = Self {
            was_inside: ((inside as i64) >> 63) as u64,
            was_boundary: boundaries >> 63,
            was_closing: closing >> 63,
            was_starting: starting >> 63,
            was_needless: needless >> 63,
            was_bare,
            needless_quotes: self.needless_quotes | (((needless << 1) | self.was_needless) & separators),
        };
        Some(inside)
    }
}

#[inline(always)]
fn find<L: Lanes>(lanes: L, step: &[Block; 2], byte: u8) -> u64 {
    u64::from(lanes.find(&step[0], byte)) | (u64::from(lanes.find(&step[1], byte)) << BLOCK)
}

/// Writes a number for each set bit, lowest first, and gives their count.
///
/// It always writes whole pairs: a branch on the exact count would be mispredicted at every step.
#[inline(always)]
fn flatten(mut bits: u64, out: &mut [u32], number: impl Fn(u64) -> u32) -> usize {
    let count = bits.count_ones() as usize;
    for group in out[..STEP].as_chunks_mut::<2>().0 {
        for slot in group {
            *slot = number(bits);
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

/// For each byte of a 64-bit word and each value that it may have, the places of its set bits in the word.
static PLACES: [[[u8; 8]; 256]; 8] = {
    let mut table = [[[0; 8]; 256]; 8];
    let mut index = 0;
    while index < 256 * 64 {
        let (byte, place) = (index / 64, index % 64);
        let bit = place % 8;
        if byte >> bit & 1 == 1 {
            table[place / 8][byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = place as u8;
        }
        index += 1;
    }
    table
};

/// Writes `base` plus the place of each set bit, lowest first, and gives their count. It has no branch.
#[inline(always)]
fn list_bits<L: Lanes>(lanes: L, bits: u64, base: u32, out: &mut [u32]) -> usize {
    let out = &mut out[..STEP];
    let mut count = 0;
    for (table, byte) in PLACES.iter().zip(bits.to_le_bytes()) {
        out[count..][..8].copy_from_slice(&lanes.widen(&table[usize::from(byte)], base));
        count += byte.count_ones() as usize;
    }
    count
}
