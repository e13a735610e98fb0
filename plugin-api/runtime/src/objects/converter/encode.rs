//! From a value of one `DBTYPE` to the bytes of another.

use std::ffi::CStr;
use std::{ptr, slice};

use dtspump_plugin::cell::{self, CellError};
use dtspump_plugin::com::{Bstr, Contents, Variant, wide_units};
use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, TransformFlags, Value};
use jiff::civil::{Date, Time, date};

use super::failure::Failure;
use crate::convert::{ConvertError, Rules, Spelling, can_convert, convert, is_number, type_of, write_text};

/// The day on which a `DATE` holds a time alone.
const DAY_ZERO: Date = date(1899, 12, 30);

/// A value as a plugin passes it.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub db_type: DBTYPE,
    pub value: *const u8,
    pub length: usize,
    pub status: DBSTATUS,
}

/// The type that a plugin asks for.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub db_type: DBTYPE,
    /// As `ulColumnSize`.
    pub size: DBLENGTH,
    pub precision: u8,
    pub scale: u8,
}

/// Buffers that last from call to call.
#[derive(Default)]
pub(super) struct Scratch {
    decoded: String,
    converted: Vec<u8>,
    wide: Vec<u8>,
    fixed: [u8; size_of::<VARIANT>()],
}

pub(super) enum Encoded<'a> {
    Null,
    /// The value, without a NUL. Those of a `BSTR`, a `VARIANT` or an object own what they point at.
    Bytes(&'a [u8]),
}

/// Whether a value's length is given apart from it.
#[inline]
pub(super) fn is_variable(db_type: DBTYPE) -> bool {
    matches!(db_type & !DBTYPE_BYREF, DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES)
}

/// The bytes of the NUL that follows a value.
#[inline]
pub(super) fn terminator(db_type: DBTYPE) -> usize {
    match db_type & !DBTYPE_BYREF {
        DBTYPE_STR => 1,
        DBTYPE_WSTR => 2,
        _ => 0,
    }
}

/// The bytes that a cell of this type takes, unless they depend on the value.
pub(super) fn inline_size(db_type: DBTYPE) -> Option<usize> {
    match db_type {
        DBTYPE_EMPTY | DBTYPE_NULL => Some(0),
        DBTYPE_ERROR => Some(size_of::<SCODE>()),
        DBTYPE_VARIANT => Some(size_of::<VARIANT>()),
        _ if db_type & DBTYPE_BYREF != 0 || db_type == DBTYPE_BSTR || is_opaque(db_type) => {
            Some(size_of::<*const u8>())
        }
        _ => cell::fixed_size(db_type),
    }
}

const BYTE_ARRAY: DBTYPE = DBTYPE_ARRAY | DBTYPE_UI1;
const VARIANT_ARRAY: DBTYPE = DBTYPE_ARRAY | DBTYPE_VARIANT;

/// Whether it is a type that no column has, and that only a `VARIANT` can also hold.
#[inline]
fn is_opaque(db_type: DBTYPE) -> bool {
    matches!(db_type, DBTYPE_ERROR | DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH | BYTE_ARRAY | VARIANT_ARRAY)
}

/// The type of column that holds the most of what `db_type` holds.
fn widest_type(db_type: DBTYPE) -> Option<DataType> {
    cell::data_type(if db_type == BYTE_ARRAY { DBTYPE_BYTES } else { db_type }, cell::NO_WIDTH, 38, 0)
}

/// Whether any value of the one type can become one of the other.
pub(super) fn is_supported(from: DBTYPE, to: DBTYPE) -> bool {
    let is_known = |db_type| {
        matches!(db_type, DBTYPE_EMPTY | DBTYPE_NULL | DBTYPE_VARIANT)
            || is_opaque(db_type)
            || widest_type(db_type).is_some()
    };
    match (from & !DBTYPE_BYREF, to & !DBTYPE_BYREF) {
        (from, to) if !is_known(from) || !is_known(to) => false,
        (DBTYPE_EMPTY | DBTYPE_NULL | DBTYPE_VARIANT, _) | (_, DBTYPE_VARIANT) => true,
        (DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH, DBTYPE_IUNKNOWN | DBTYPE_IDISPATCH) => true,
        (DBTYPE_DBTIME | DBTYPE_DBTIME2, DBTYPE_DATE) => true,
        (from, to) => {
            from == to
                || widest_type(from).zip(widest_type(to)).is_some_and(|(from, to)| can_convert(from, to))
        }
    }
}

impl Source {
    fn base_type(self) -> DBTYPE {
        self.db_type & !DBTYPE_BYREF
    }

    /// Whether cutting its text short would make it another number.
    pub unsafe fn is_number(self) -> bool {
        let mut decoded = String::new();
        // SAFETY: the caller vouches for the source.
        unsafe { cell::read_raw(self.db_type, self.value, self.length, &mut decoded) }.is_ok_and(is_number)
    }

    /// Where the value itself lies.
    unsafe fn place(self) -> *const u8 {
        let by_reference = self.db_type & DBTYPE_BYREF != 0 && !self.value.is_null();
        // SAFETY: the caller vouches for the source.
        if by_reference { unsafe { self.value.cast::<*const u8>().read_unaligned() } } else { self.value }
    }

    /// The same source, with text that ends at its NUL.
    pub unsafe fn up_to_nul(self) -> Self {
        if self.status != DBSTATUS_S_OK {
            return self;
        }
        // SAFETY: the caller vouches for the source and its NUL.
        let length = unsafe {
            match (self.base_type(), self.place()) {
                (DBTYPE_STR, text) if !text.is_null() => CStr::from_ptr(text.cast()).count_bytes(),
                (DBTYPE_WSTR, text) => size_of_val(wide_units(text.cast())),
                _ => self.length,
            }
        };
        Self { length, ..self }
    }

    /// A variant that refers to the value, and so owns nothing.
    unsafe fn as_variant(self) -> Variant {
        let mut raw = VARIANT::default();
        raw.u1.u1.vt = self.base_type() | VT_BYREF;
        // SAFETY: the caller vouches for the source, and `VT_` agrees with `DBTYPE_` on these types.
        unsafe {
            raw.u1.u1.u1.byref = self.place().cast_mut().cast();
            Variant::from_raw(raw)
        }
    }

    /// The start of the value's text, for a message.
    pub unsafe fn excerpt(self) -> Option<String> {
        const MOST: usize = 200;

        if self.status != DBSTATUS_S_OK {
            return None;
        }
        let (mut decoded, mut text) = (String::new(), Vec::new());
        // SAFETY: the caller vouches for the source.
        let value =
            match unsafe { cell::read_raw(self.db_type, self.value, self.length, &mut decoded) }.ok()? {
                Value::Null => return None,
                Value::Text(text) => Value::Text(&text[..text.floor_char_boundary(MOST)]),
                Value::Binary(bytes) => Value::Binary(&bytes[..bytes.len().min(MOST / 2)]),
                other => other,
            };
        write_text(value, &Spelling::default(), &mut text);
        String::from_utf8(text).ok()
    }
}

/// Converts `source` to `target`.
///
/// # Safety
/// If its status is OK, `source` points at a value of its type and length, which lasts for `'a`.
#[inline(always)]
pub(super) unsafe fn encode<'a>(
    source: Source,
    target: Target,
    flags: TransformFlags,
    spelling: Option<&Spelling>,
    scratch: &'a mut Scratch,
) -> Result<Encoded<'a>, Failure> {
    // Most calls copy text that fits its column, where each character may take four bytes of the size.
    if (source.base_type(), target.db_type, source.status) == (DBTYPE_STR, DBTYPE_STR, DBSTATUS_S_OK)
        && source.length <= target.size as usize / 4
    {
        // SAFETY: the caller's promise.
        let read =
            unsafe { cell::read_raw(source.db_type, source.value, source.length, &mut scratch.decoded) };
        if let Ok(Value::Text(text)) = read {
            // SAFETY: UTF-8 text is the source's own bytes, and borrows nothing from the scratch.
            return Ok(Encoded::Bytes(unsafe { &*ptr::from_ref(text.as_bytes()) }));
        }
    }
    // SAFETY: the caller's promise.
    unsafe { encode_any(source, target, flags, spelling, scratch) }
}

unsafe fn encode_any<'a>(
    source: Source,
    target: Target,
    flags: TransformFlags,
    spelling: Option<&Spelling>,
    scratch: &'a mut Scratch,
) -> Result<Encoded<'a>, Failure> {
    match source.status {
        DBSTATUS_S_OK => {}
        DBSTATUS_S_ISNULL => return Ok(Encoded::Null),
        other => return Err(Failure::BadStatus(other)),
    }
    let (from, to) = (source.base_type(), target.db_type & !DBTYPE_BYREF);
    // SAFETY: the caller's promise, and a copy of an array lasts as long as the array.
    let value = unsafe {
        if to == DBTYPE_VARIANT && (from == to || is_opaque(from)) || is_opaque(to) && to != BYTE_ARRAY {
            return encode_as_it_is(source, to, &mut scratch.fixed);
        } else if from == BYTE_ARRAY {
            match source.as_variant().contents()? {
                Contents::Value(Value::Binary(bytes)) => Value::Binary(&*ptr::from_ref(bytes)),
                _ => return Err(CellError::NotOneValue.into()),
            }
        } else {
            cell::read_raw(source.db_type, source.value, source.length, &mut scratch.decoded)?
        }
    };
    if matches!(value, Value::Null) {
        return Ok(Encoded::Null);
    }

    let rules = Rules { flags, spelling: Spelling::default() };
    let bytes = match to {
        DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES | DBTYPE_BSTR | BYTE_ARRAY => {
            let data_type =
                cell::data_type(to, target.size, 0, 0).unwrap_or(DataType::Binary { width: None });
            match (to, convert(value, data_type, &rules, &mut scratch.converted)?) {
                (DBTYPE_STR, Value::Text(text)) => text.as_bytes(),
                (DBTYPE_BYTES, Value::Binary(bytes)) => bytes,
                (DBTYPE_WSTR, Value::Text(text)) => {
                    scratch.wide.clear();
                    scratch.wide.extend(text.encode_utf16().flat_map(u16::to_ne_bytes));
                    &scratch.wide
                }
                (_, Value::Text(text)) => hand_out(Bstr::new(text).into(), to, &mut scratch.fixed),
                (_, value) => hand_out(Variant::from_value(value), to, &mut scratch.fixed),
            }
        }
        DBTYPE_VARIANT => {
            let data_type = cell::data_type(from, 0, 0, 0).unwrap_or(type_of(value));
            hand_out(Variant::from_typed_value(value, data_type), to, &mut scratch.fixed)
        }
        _ => {
            let mut write_with = |rules: &Rules| {
                let (value, precision) = to_fixed(value, from, target, rules, &mut scratch.converted)?;
                Ok::<_, Failure>(cell::write_fixed(value, to, precision, &mut scratch.fixed)?)
            };
            let length = match (value, spelling) {
                // Text is spelt as the source spells it, unless the transform made it up.
                (Value::Text(_), Some(spelling)) => write_with(&Rules { flags, spelling: spelling.clone() })
                    .or_else(|failure| write_with(&rules).map_err(|_| failure))?,
                _ => write_with(&rules)?,
            };
            &scratch.fixed[..length]
        }
    };
    if bytes.len() < u32::MAX as usize - 1 { Ok(Encoded::Bytes(bytes)) } else { Err(Failure::TooLarge) }
}

/// Copies a variant, an object, an array or an error code, into a variant or out of one.
#[cold]
unsafe fn encode_as_it_is(source: Source, to: DBTYPE, out: &mut [u8]) -> Result<Encoded<'_>, Failure> {
    let from = source.base_type();
    let unsupported = Failure::Unsupported { from, to };
    if from != DBTYPE_VARIANT && !is_opaque(from) {
        return if matches!(from, DBTYPE_EMPTY | DBTYPE_NULL) { Ok(Encoded::Null) } else { Err(unsupported) };
    }
    // SAFETY: the caller vouches for the source, and `contents` has found that its pointer is not null.
    let copy = unsafe {
        let view = source.as_variant();
        match view.contents()? {
            Contents::Value(Value::Null) => return Ok(Encoded::Null),
            _ if from == DBTYPE_VARIANT => Variant::borrow(&*source.place().cast()).clone(),
            _ => view.clone(),
        }
    };
    let copy = match to {
        _ if to == DBTYPE_VARIANT || to == copy.vt() => copy,
        DBTYPE_IUNKNOWN => copy.query::<IUnknown>().ok_or(unsupported)?.into(),
        DBTYPE_IDISPATCH => copy.query::<IDispatch>().ok_or(unsupported)?.into(),
        _ => return Err(unsupported),
    };
    Ok(Encoded::Bytes(hand_out(copy, to, out)))
}

/// The bytes of `variant`, or of just its value if that is of type `to`. They now own what it did.
fn hand_out(variant: Variant, to: DBTYPE, out: &mut [u8]) -> &[u8] {
    let raw = variant.into_raw();
    let size = inline_size(to).unwrap_or(0);
    // SAFETY: those bytes lie within the variant, and `out` has room for a whole one.
    unsafe {
        let start =
            if to == DBTYPE_VARIANT { (&raw const raw).cast() } else { (&raw const raw.u1.u1.u1).cast() };
        out[..size].copy_from_slice(slice::from_raw_parts(start, size));
    }
    &out[..size]
}

/// Converts to a type of plain bytes. Also gives the precision, which a `DB_NUMERIC` carries.
#[inline]
fn to_fixed<'a>(
    value: Value<'a>,
    from: DBTYPE,
    target: Target,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
) -> Result<(Value<'a>, u8), Failure> {
    let to = target.db_type & !DBTYPE_BYREF;
    let (data_type, precision) = match to {
        DBTYPE_NUMERIC | DBTYPE_DECIMAL => decimal_type(value, to, target)?,
        DBTYPE_DATE if is_time_alone(value) => (DataType::Time, 0),
        _ => (cell::data_type(to, 0, 0, 0).ok_or(Failure::Unsupported { from, to })?, 0),
    };
    let value = match (value, data_type) {
        (Value::Timestamp(moment), DataType::Time)
            if matches!(from, DBTYPE_DATE | DBTYPE_VARIANT) && moment.date() == DAY_ZERO =>
        {
            Value::Time(moment.time())
        }
        _ => value,
    };
    let converted = convert(value, data_type, rules, scratch).map_err(|error| blame_sign(error, value))?;

    // These two types count whole milliseconds and whole seconds.
    let step = match to {
        DBTYPE_DATE => 1_000_000,
        DBTYPE_DBTIME => 1_000_000_000,
        _ => return Ok((converted, precision)),
    };
    let coarse = |time: Time| {
        let fraction = time.subsec_nanosecond();
        rules.check_loss(fraction % step != 0, ConvertError::DigitsLost(data_type))?;
        Ok::<_, Failure>(time.with().subsec_nanosecond(fraction - fraction % step).build().unwrap_or(time))
    };
    Ok(match converted {
        Value::Time(time) => (Value::Time(coarse(time)?), 0),
        Value::Timestamp(moment) => (Value::Timestamp(moment.date().to_datetime(coarse(moment.time())?)), 0),
        other => (other, 0),
    })
}

fn is_time_alone(value: Value<'_>) -> bool {
    convert(value, DataType::Time, &Rules::default(), &mut Vec::new()).is_ok()
}

/// A precision of 0 asks for no limit, and with a scale of 0 for as many digits as the value has.
fn decimal_type(value: Value<'_>, to: DBTYPE, target: Target) -> Result<(DataType, u8), Failure> {
    let largest_scale = if to == DBTYPE_DECIMAL { 28 } else { 38 };
    let keeps_all = |&scale: &u8| {
        let to = DataType::Decimal { precision: 38, scale };
        !matches!(convert(value, to, &Rules::default(), &mut Vec::new()), Err(ConvertError::DigitsLost(_)))
    };
    let (precision, scale) = match (target.precision, target.scale, value) {
        (0, 0, Value::Decimal(decimal)) => (38, decimal.scale.min(largest_scale)),
        (0, 0, _) => (38, (0..largest_scale).find(keeps_all).unwrap_or(largest_scale)),
        (0, scale, _) => (38, scale),
        (precision, scale, _) => (precision, scale),
    };
    let data_type = cell::data_type(to, 0, precision, scale).filter(|_| scale <= largest_scale);
    Ok((data_type.ok_or(Failure::BadPrecision { precision, scale })?, precision))
}

/// OLE DB has a status of its own for a negative number that is meant for an unsigned type.
#[cold]
fn blame_sign(error: ConvertError, value: Value<'_>) -> Failure {
    let rules = Rules { flags: TransformFlags::ALLOW_NUMERIC_TRUNCATION, ..Rules::default() };
    match (error, convert(value, DataType::Float64, &rules, &mut Vec::new())) {
        (
            ConvertError::Overflow(
                to @ (DataType::UInt8 | DataType::UInt16 | DataType::UInt32 | DataType::UInt64),
            ),
            Ok(Value::Float64(..0.0)),
        ) => Failure::Negative(to),
        _ => error.into(),
    }
}

/// The longest start of `bytes` that fits `room` and ends between characters. They are longer than that.
pub(super) fn cut(bytes: &[u8], db_type: DBTYPE, room: usize) -> &[u8] {
    let starts_character = |&end: &usize| match db_type {
        DBTYPE_STR => bytes[end] & 0xC0 != 0x80,
        DBTYPE_WSTR => end % 2 == 0 && u16::from_ne_bytes([bytes[end], bytes[end + 1]]) & 0xFC00 != 0xDC00,
        _ => true,
    };
    &bytes[..(0..=room).rfind(starts_character).unwrap_or(0)]
}
