//! Functions that cut, build and recode strings.

use std::ops::Range;

use dtspump_automation::{Arguments, Fault, Result, Text, Variant};
use encoding_rs::WINDOWS_1252;

use super::{Builtin, has_null, integer_in, length, pure, start};

const SPACE: u16 = b' ' as u16;

pub(super) const FUNCTIONS: &[Builtin] = &[
    pure("len", 1..=1, |it| of_text(it, |text| Variant::count(text.len()))),
    pure("left", 2..=2, |it| cut(it, left(it)?)),
    pure("right", 2..=2, |it| cut(it, right(it)?)),
    pure("mid", 2..=3, |it| cut(it, mid(it)?)),
    pure("ucase", 1..=1, |it| of_text(it, Text::to_uppercase)),
    pure("lcase", 1..=1, |it| of_text(it, Text::to_lowercase)),
    pure("trim", 1..=1, |it| of_text(it, |text| text.slice(first_kept(text)..kept_end(text)))),
    pure("ltrim", 1..=1, |it| of_text(it, |text| text.slice(first_kept(text)..text.len()))),
    pure("rtrim", 1..=1, |it| of_text(it, |text| text.slice(0..kept_end(text)))),
    pure("space", 1..=1, |it| Text::repeat(SPACE, length(it, 0, None)?).map(Variant::String)),
    pure("string", 2..=2, string),
    pure("strreverse", 1..=1, |it| Ok(it.text(0)?.iter().rev().collect::<Text>().into())),
    pure("ascw", 1..=1, |it| Ok(first_unit(it, 0)?.cast_signed().into())),
    pure("asc", 1..=1, |it| Ok(i16::from(to_ansi(first_unit(it, 0)?)).into())),
    pure("chrw", 1..=1, |it| Ok(Text::from_unit(integer_in(it, 0, -32768..=65535, None)? as u16).into())),
    pure("chr", 1..=1, |it| Ok(Text::from_unit(from_ansi(integer_in(it, 0, 0..=255, None)? as u8)).into())),
    pure("escape", 1..=1, escape),
    pure("unescape", 1..=1, unescape),
];

/// A function of the first argument as text, and Null of Null.
#[inline]
fn of_text<T: Into<Variant>>(arguments: Arguments<'_>, function: impl FnOnce(&Text) -> T) -> Result<Variant> {
    Ok(match arguments.value(0)? {
        Variant::String(text) => function(text).into(),
        Variant::Null => Variant::Null,
        other => function(&other.to_text(arguments.locale)?).into(),
    })
}

#[inline]
fn cut(arguments: Arguments<'_>, part: impl FnOnce(usize) -> Range<usize>) -> Result<Variant> {
    of_text(arguments, |text| text.slice(part(text.len())))
}

// These three give the part to keep of a string of any length, for `LeftB` and its kin too.

#[inline]
pub(super) fn left(arguments: Arguments<'_>) -> Result<impl FnOnce(usize) -> Range<usize>> {
    let count = length(arguments, 1, None)?;
    Ok(move |_| 0..count)
}

#[inline]
pub(super) fn right(arguments: Arguments<'_>) -> Result<impl FnOnce(usize) -> Range<usize>> {
    let count = length(arguments, 1, None)?;
    Ok(move |whole: usize| whole.saturating_sub(count)..whole)
}

#[inline]
pub(super) fn mid(arguments: Arguments<'_>) -> Result<impl FnOnce(usize) -> Range<usize>> {
    let count = length(arguments, 2, Some(i32::MAX))?;
    let first = start(arguments, 1, None)?;
    Ok(move |_| first..first + count)
}

fn first_kept(text: &Text) -> usize {
    text.iter().take_while(|&unit| unit == SPACE).count()
}

fn kept_end(text: &Text) -> usize {
    text.len() - text.iter().rev().take_while(|&unit| unit == SPACE).count()
}

#[inline]
fn first_unit(arguments: Arguments<'_>, index: usize) -> Result<u16> {
    arguments.text(index)?.get(0).ok_or_else(|| Fault::InvalidArgument.because("the string is empty"))
}

/// The bytes at which Windows-1252 differs from Latin-1.
const ANSI_EXTRAS: Range<u8> = 0x80..0xA0;

fn from_ansi(byte: u8) -> u16 {
    if !ANSI_EXTRAS.contains(&byte) {
        return byte.into();
    }
    WINDOWS_1252.decode_without_bom_handling(&[byte]).0.encode_utf16().next().unwrap_or_default()
}

fn to_ansi(unit: u16) -> u8 {
    match u8::try_from(unit) {
        Ok(byte) if !ANSI_EXTRAS.contains(&byte) => byte,
        _ => { ANSI_EXTRAS }.find(|&byte| from_ansi(byte) == unit).unwrap_or(b'?'),
    }
}

fn string(arguments: Arguments<'_>) -> Result<Variant> {
    if has_null(arguments.values) {
        return Ok(Variant::Null);
    }
    let count = length(arguments, 0, None)?;
    let unit = match arguments.value(1)? {
        Variant::String(_) => first_unit(arguments, 1)?,
        _ => from_ansi(arguments.long(1)? as u8),
    };
    Text::repeat(unit, count).map(Variant::String)
}

fn escape(arguments: Arguments<'_>) -> Result<Variant> {
    let mut escaped = Text::new();
    for unit in arguments.text(0)?.iter() {
        escaped.push(&match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b"@*_+-./".contains(&byte) => Text::from_unit(unit),
            Ok(byte) => format!("%{byte:02X}").as_str().into(),
            Err(_) => format!("%u{unit:04X}").as_str().into(),
        })?;
    }
    Ok(escaped.into())
}

fn unescape(arguments: Arguments<'_>) -> Result<Variant> {
    let (text, mut index) = (arguments.text(0)?, 0);
    let is = |index, symbol: u8| text.get(index) == Some(symbol.into());
    let hex = |mut digits: Range<usize>| {
        let digit = |index| char::from_u32(text.get(index)?.into())?.to_digit(16);
        digits.try_fold(0, |unit: u16, index| Some(unit << 4 | digit(index)? as u16)).zip(Some(digits.end))
    };
    let units = std::iter::from_fn(|| {
        let escaped = match (is(index, b'%'), is(index + 1, b'u')) {
            (true, true) => hex(index + 2..index + 6),
            (true, false) => hex(index + 1..index + 3),
            _ => None,
        };
        let (unit, next) = escaped.or(text.get(index).zip(Some(index + 1)))?;
        index = next;
        Some(unit)
    });
    Ok(units.collect::<Text>().into())
}
