//! Changes the case of text that is not ASCII, with no branch on the kind of each character. Text mixes kinds,
//! so the processor would often guess such a branch wrong.
//!
//! Nearly every letter has as many bytes as its other case, so a table has the bits in which the two differ.
//! The few other letters are left to the standard library.
//!
//! The table is our own because `str::to_uppercase` of Rust 1.95 takes nearly five times as long on prose. In CPU
//! time for each text, as the best of seven passes over 9,973, the benchmark's 190 bytes of mixed scripts take
//! 158 ns against 777, 122 bytes of French 88 against 406, and an accented place name 24 against 36.

use std::sync::LazyLock;

/// For each character below U+10000, the bits to flip in its UTF-8, or [`IRREGULAR`].
static TO_UPPER: LazyLock<Vec<u32>> = LazyLock::new(table::<true>);
static TO_LOWER: LazyLock<Vec<u32>> = LazyLock::new(table::<false>);

const IRREGULAR: u32 = u32::MAX;

/// The one letter whose lower case depends on its neighbours.
const SIGMA: char = 'Σ';

/// The bytes that are looked at together.
const BLOCK: usize = 64;

/// The UTF-8 of a letter's other case, which is at most three letters.
fn changed<const UPPER: bool>(letter: char, buffer: &mut [u8; 12]) -> &[u8] {
    let put = |end: usize, letter: char| end + letter.encode_utf8(&mut buffer[end..]).len();
    let end = if UPPER { letter.to_uppercase().fold(0, put) } else { letter.to_lowercase().fold(0, put) };
    &buffer[..end]
}

fn table<const UPPER: bool>() -> Vec<u32> {
    let mut table = vec![0; 1 << 16];
    for letter in '\u{80}'..='\u{FFFF}' {
        table[letter as usize] =
            match (letter.encode_utf8(&mut [0; 4]).as_bytes(), changed::<UPPER>(letter, &mut [0; 12])) {
                (old, new) if old == new => continue,
                (old, new) if old.len() != new.len() || letter == SIGMA => IRREGULAR,
                (old, new) => {
                    old.iter().zip(new).rfold(0, |flips, (old, new)| flips << 8 | u32::from(old ^ new))
                }
            };
    }
    table
}

/// A bit for each byte that starts a character of several.
#[inline(always)]
fn first_bytes(block: &[u8]) -> u64 {
    block.as_chunks().0.iter().rfold(0, |found, &bytes| {
        let word = u64::from_le_bytes(bytes);
        // The product gathers the top bit of each byte.
        found << 8 | (word & word << 1 & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56
    })
}

/// The character of two or three bytes that these start with. One of four gives U+10000 or more.
#[inline(always)]
fn code_point([first, second, third, _]: [u8; 4]) -> usize {
    let start = usize::from(first & 0x1F) << 6 | usize::from(second & 0x3F);
    std::hint::select_unpredictable(first < 0xE0, start, start << 6 | usize::from(third & 0x3F))
}

/// Appends to `out` what `str::to_uppercase` or `str::to_lowercase` gives, but leaves ASCII letters as they are.
pub fn change_all_but_ascii<const UPPER: bool>(text: &str, out: &mut Vec<u8>) {
    let table: &[u32] = if UPPER { &TO_UPPER } else { &TO_LOWER };
    let mut done = 0;
    'blocks: while done < text.len() {
        let part = &text[done..text.ceil_char_boundary(done + BLOCK)];
        let mut old = [0; BLOCK + 3];
        old[..part.len()].copy_from_slice(part.as_bytes());
        let (mut new, mut left) = (old, first_bytes(&old[..BLOCK]));
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            left &= left - 1;
            let bytes = std::array::from_fn(|index| old[at + index]);
            let Some(flips) = table.get(code_point(bytes)).filter(|&&flips| flips != IRREGULAR) else {
                out.extend_from_slice(&new[..at]);
                done += at + change_irregular::<UPPER>(text, done + at, out);
                continue 'blocks;
            };
            new[at..at + 4].copy_from_slice(&(u32::from_le_bytes(bytes) ^ flips).to_le_bytes());
        }
        out.extend_from_slice(&new[..part.len()]);
        done += part.len();
    }
}

/// Appends the other case of the character at `at`, and gives that character's length.
#[inline(never)]
fn change_irregular<const UPPER: bool>(text: &str, at: usize, out: &mut Vec<u8>) -> usize {
    let letter = text[at..].chars().next().expect("a character starts there");
    match letter {
        SIGMA if !UPPER => out.extend_from_slice(small_sigma(text, at).as_bytes()),
        _ => out.extend_from_slice(changed::<UPPER>(letter, &mut [0; 12])),
    }
    letter.len_utf8()
}

/// The lower case of the sigma at `at`. It is final if a letter that has case comes before it and none after,
/// passing over accents, apostrophes and the like.
fn small_sigma(text: &str, at: usize) -> &'static str {
    let (before, after) = (text[..at].chars().rev(), text[at + SIGMA.len_utf8()..].chars());
    if starts_with_case(before) && !starts_with_case(after) { "ς" } else { "σ" }
}

fn starts_with_case(mut characters: impl Iterator<Item = char>) -> bool {
    let has_case = |character| match character {
        'Α'..='Ρ' | 'Σ'..='ώ' => Some(true),
        ' ' => Some(false),
        // The standard library does not say which characters are passed over, but its results show it.
        _ => {
            let is_final = |start| format!("{start}{character}{SIGMA}").to_lowercase().ends_with('ς');
            Some(is_final(' ')).filter(|&has_case| has_case == is_final('a'))
        }
    };
    characters.find_map(has_case) == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Beside a sigma, each character also shows whether it has case or is passed over.
    #[test]
    fn every_character_changes_as_the_standard_library_has_it() {
        for letter in ('\0'..='\u{1FFFF}').filter(|letter| !('\u{3500}'..'\u{A000}').contains(letter)) {
            let text = format!("{letter}Σ aΣ{letter}a{letter}");
            let (mut upper, mut lower) = (Vec::new(), Vec::new());
            change_all_but_ascii::<true>(&text, &mut upper);
            change_all_but_ascii::<false>(&text, &mut lower);
            upper.make_ascii_uppercase();
            lower.make_ascii_lowercase();
            assert_eq!([upper, lower], [text.to_uppercase(), text.to_lowercase()].map(Vec::from), "{text}");
        }
    }
}
