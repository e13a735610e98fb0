//! The functions that see a string, or a binary column, as the bytes in its memory.

use std::ops::Range;

use dtspump_automation::{Arguments, Fault, Result, Text, Variant};

use super::search::{position, text_and_start};
use super::strings::{left, mid, right};
use super::{Builtin, pure};

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("lenb", 1..=1, |it| Ok(Raw::of(it, 0)?.map_or(Variant::Null, |raw| Variant::count(raw.len())))),
    pure("leftb", 2..=2, |it| cut(it, left(it)?)),
    pure("rightb", 2..=2, |it| cut(it, right(it)?)),
    pure("midb", 2..=3, |it| cut(it, mid(it)?)),
    pure("chrb", 1..=1, |it| Ok(Text::from_raw_bytes(&[it.value(0)?.to_byte(it.locale)?]).into())),
    pure("ascb", 1..=1, |it| {
        let first = Raw::of(it, 0)?.ok_or(Fault::InvalidUseOfNull)?.get(0);
        first.map(Variant::Byte).ok_or_else(|| Fault::InvalidArgument.because("the string is empty"))
    }),
    pure("instrb", 2..=4, in_bytes),
];

/// Bytes that are read where they are, so that a loop over them takes linear time.
enum Raw<'a> {
    Bytes(&'a [u8]),
    Text(Text),
}

impl<'a> Raw<'a> {
    /// An argument's bytes, or `None` for Null.
    fn of(arguments: Arguments<'a>, index: usize) -> Result<Option<Self>> {
        Ok(match arguments.value(index)? {
            Variant::Null => None,
            Variant::Bytes(bytes) => Some(Self::Bytes(bytes)),
            other => Some(Self::Text(other.to_text(arguments.locale)?)),
        })
    }

    fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Text(text) => 2 * text.len() + usize::from(text.odd_byte().is_some()),
        }
    }

    fn get(&self, index: usize) -> Option<u8> {
        match self {
            Self::Bytes(bytes) => bytes.get(index).copied(),
            Self::Text(text) if index == 2 * text.len() => text.odd_byte(),
            Self::Text(text) => text.get(index / 2).map(|unit| unit.to_le_bytes()[index % 2]),
        }
    }
}

fn cut(arguments: Arguments<'_>, part: impl FnOnce(usize) -> Range<usize>) -> Result<Variant> {
    let Some(raw) = Raw::of(arguments, 0)? else { return Ok(Variant::Null) };
    let bytes: Vec<u8> = part(raw.len()).map_while(|index| raw.get(index)).collect();
    Ok(Text::from_raw_bytes(&bytes).into())
}

fn in_bytes(arguments: Arguments<'_>) -> Result<Variant> {
    let (first, from) = text_and_start(arguments)?;
    let (Some(text), Some(needle)) = (Raw::of(arguments, first)?, Raw::of(arguments, first + 1)?) else {
        return Ok(Variant::Null);
    };
    let is_at = |at: &usize| (0..needle.len()).all(|index| text.get(at + index) == needle.get(index));
    Ok(position((from..text.len()).find(is_at)))
}
