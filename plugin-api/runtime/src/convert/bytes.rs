//! Conversions to text, bytes and UUIDs.

use dtspump_plugin::{DataType, TransformFlags, Value};

use super::{ConvertError, Rules, is_number, unsupported, write_text};

pub(super) fn to_text<'a>(
    value: Value<'a>,
    width: Option<u32>,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a str, ConvertError> {
    let text = if let Value::Text(text) = value {
        text
    } else {
        scratch.clear();
        write_text(value, &rules.spelling, scratch);
        str::from_utf8(scratch).expect("the text form is UTF-8")
    };
    let limit = width.map(|width| width as usize).filter(|&width| text.len() > width);
    let Some((end, _)) = limit.and_then(|width| text.char_indices().nth(width)) else { return Ok(text) };

    let to = DataType::Text { width };
    let (kept, cut) = text.split_at(end);
    if is_number(value) {
        let mark = rules.spelling.decimal.unwrap_or('.');
        if text.contains('e') || !(kept.contains(mark) || cut.starts_with(mark)) {
            return Err(ConvertError::NumberTooLong(to));
        }
    }
    check_cut(text.chars().count(), to, rules).map(|()| kept)
}

pub(super) fn to_binary<'a>(
    value: Value<'a>,
    width: Option<u32>,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8], ConvertError> {
    let to = DataType::Binary { width };
    scratch.clear();
    let bytes: &[u8] = match value {
        Value::Binary(bytes) => bytes,
        Value::Uuid(bytes) => {
            scratch.extend_from_slice(&bytes);
            scratch
        }
        Value::Text(text) => {
            let text = text.trim();
            let digits =
                ["0x", "0X", "\\x"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
            for pair in digits.as_bytes().chunks(2) {
                scratch.push(hex_byte(pair).ok_or(ConvertError::NotHex)?);
            }
            scratch
        }
        _ => return Err(unsupported(value, to)),
    };
    match width {
        Some(width) if bytes.len() > width as usize => {
            check_cut(bytes.len(), to, rules).map(|()| &bytes[..width as usize])
        }
        _ => Ok(bytes),
    }
}

fn check_cut(length: usize, to: DataType, rules: &Rules) -> Result<(), ConvertError> {
    if rules.flags.contains(TransformFlags::ALLOW_STRING_TRUNCATION) {
        Ok(())
    } else {
        Err(ConvertError::TooLong { length: length.try_into().unwrap_or(u32::MAX), to })
    }
}

/// How many bytes come between the hyphens of a UUID.
pub(super) const UUID_GROUPS: [usize; 5] = [4, 2, 2, 2, 6];

pub(super) fn to_uuid(value: Value<'_>) -> Result<[u8; 16], ConvertError> {
    match value {
        Value::Uuid(bytes) => Ok(bytes),
        Value::Binary(bytes) => bytes.try_into().map_err(|_| ConvertError::NotAUuid),
        Value::Text(text) => parse_uuid(text.trim()).ok_or(ConvertError::NotAUuid),
        _ => Err(unsupported(value, DataType::Uuid)),
    }
}

fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    let mut rest = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text).as_bytes();
    let mut uuid = [0; 16];
    let mut bytes = uuid.iter_mut();
    for (index, group) in UUID_GROUPS.into_iter().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix(b"-").unwrap_or(rest);
        }
        for byte in bytes.by_ref().take(group) {
            *byte = hex_byte(rest.split_off(..2)?)?;
        }
    }
    rest.is_empty().then_some(uuid)
}

fn hex_byte(pair: &[u8]) -> Option<u8> {
    let &[high, low] = pair else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
