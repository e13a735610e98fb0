//! From a value of one `DBTYPE` to the bytes of another.

use std::{ptr, slice};

use dtspump_plugin::cell::{self, AUTOMATION_EPOCH, CellError, MAX_AUTOMATION_SCALE, MAX_DIGITS};
use dtspump_plugin::com::{Bstr, Contents, Variant};
use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, TransformFlags, Value};
use jiff::civil::Time;

use super::failure::ConverterError;
use super::source::RawValue;
use super::types::{BYTE_ARRAY, inline_size, is_opaque};
use crate::convert::{ConvertError, Rules, Spelling, convert, type_of};

/// The type that a plugin asks for, and what a value may lose on the way.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub db_type: DBTYPE,
    /// The column's width, as `ulColumnSize` gives it.
    pub size: DBLENGTH,
    pub precision: u8,
    pub scale: u8,
    pub flags: TransformFlags,
}

/// Turns values into the bytes of a cell. Its buffers last from call to call.
#[derive(Default)]
pub(super) struct Encoder {
    /// How the source spells numbers and dates, if the package says.
    spelling: Option<Spelling>,
    decoded: String,
    converted: Vec<u8>,
    wide: Vec<u8>,
    fixed: [u8; size_of::<VARIANT>()],
}

/// A value without its NUL, or `None` for NULL. The bytes of a `BSTR`, a `VARIANT` or an object own what they point at.
pub(super) type Encoded<'a> = Result<Option<&'a [u8]>, ConverterError>;

impl Encoder {
    pub fn new(spelling: &Spelling) -> Self {
        let is_given = spelling.date_format.is_some() || spelling.decimal.is_some();
        Self { spelling: is_given.then(|| spelling.clone()), ..Self::default() }
    }

    /// Converts `source` to `target`.
    ///
    /// # Safety
    /// If its status is OK, `source` points at a value of its type and length, which lasts for `'a`.
    #[inline(always)]
    pub unsafe fn encode<'a>(&'a mut self, source: RawValue, target: Target) -> Encoded<'a> {
        // Most calls copy text that fits its column, where each character may take four bytes of the size.
        if (source.base_type(), target.db_type, source.status) == (DBTYPE_STR, DBTYPE_STR, DBSTATUS_S_OK)
            && source.length <= target.size as usize / 4
        {
            // SAFETY: the caller's promise.
            let read =
                unsafe { cell::read_raw(source.db_type, source.value, source.length, &mut self.decoded) };
            if let Ok(Value::Text(text)) = read {
                // SAFETY: UTF-8 text is the source's own bytes, and borrows nothing from the encoder.
                return Ok(Some(unsafe { &*ptr::from_ref(text.as_bytes()) }));
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.encode_any(source, target) }
    }

    unsafe fn encode_any<'a>(&'a mut self, source: RawValue, target: Target) -> Encoded<'a> {
        match source.status {
            DBSTATUS_S_OK => {}
            DBSTATUS_S_ISNULL => return Ok(None),
            other => return Err(ConverterError::BadStatus(other)),
        }
        let (from, to) = (source.base_type(), target.db_type & !DBTYPE_BYREF);
        // SAFETY: the caller's promise, and a copy of an array lasts as long as the array.
        let value = unsafe {
            if to == DBTYPE_VARIANT && (from == to || is_opaque(from)) || is_opaque(to) && to != BYTE_ARRAY {
                return encode_as_it_is(source, to, &mut self.fixed);
            } else if from == BYTE_ARRAY {
                match source.as_variant().contents()? {
                    Contents::Value(Value::Binary(bytes)) => Value::Binary(&*ptr::from_ref(bytes)),
                    _ => return Err(CellError::NotOneValue.into()),
                }
            } else {
                cell::read_raw(source.db_type, source.value, source.length, &mut self.decoded)?
            }
        };
        if matches!(value, Value::Null) {
            return Ok(None);
        }

        let flags = target.flags;
        let rules = Rules { flags, spelling: Spelling::default() };
        let bytes = match to {
            DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES | DBTYPE_BSTR | BYTE_ARRAY => {
                let data_type =
                    cell::data_type(to, target.size, 0, 0).unwrap_or(DataType::Binary { width: None });
                match (to, convert(value, data_type, &rules, &mut self.converted)?) {
                    (DBTYPE_STR, Value::Text(text)) => text.as_bytes(),
                    (DBTYPE_BYTES, Value::Binary(bytes)) => bytes,
                    (DBTYPE_WSTR, Value::Text(text)) => {
                        self.wide.clear();
                        self.wide.extend(text.encode_utf16().flat_map(u16::to_ne_bytes));
                        &self.wide
                    }
                    (_, Value::Text(text)) => hand_out(Bstr::new(text).into(), to, &mut self.fixed),
                    (_, value) => hand_out(Variant::from_value(value), to, &mut self.fixed),
                }
            }
            DBTYPE_VARIANT => {
                let data_type = cell::data_type(from, 0, 0, 0).unwrap_or(type_of(value));
                hand_out(Variant::from_typed_value(value, data_type), to, &mut self.fixed)
            }
            _ => {
                let mut write_with = |rules: &Rules| {
                    let (value, precision) = to_fixed(value, from, target, rules, &mut self.converted)?;
                    Ok::<_, ConverterError>(cell::write_fixed(value, to, precision, &mut self.fixed)?)
                };
                let length = match (value, &self.spelling) {
                    // Text is spelt as the source spells it, unless the transform made it up.
                    (Value::Text(_), Some(spelling)) => {
                        write_with(&Rules { flags, spelling: spelling.clone() })
                            .or_else(|failure| write_with(&rules).map_err(|_| failure))?
                    }
                    _ => write_with(&rules)?,
                };
                &self.fixed[..length]
            }
        };
        if bytes.len() < u32::MAX as usize - 1 { Ok(Some(bytes)) } else { Err(ConverterError::TooLarge) }
    }
}

/// Copies a variant, an object, an array or an error code, into a variant or out of one.
#[cold]
unsafe fn encode_as_it_is(source: RawValue, to: DBTYPE, out: &mut [u8]) -> Encoded<'_> {
    let from = source.base_type();
    let unsupported = ConverterError::Unsupported { from, to };
    if from != DBTYPE_VARIANT && !is_opaque(from) {
        return if matches!(from, DBTYPE_EMPTY | DBTYPE_NULL) { Ok(None) } else { Err(unsupported) };
    }
    // SAFETY: the caller vouches for the source, and `contents` has found that its pointer is not null.
    let copy = unsafe {
        let view = source.as_variant();
        match view.contents()? {
            Contents::Value(Value::Null) => return Ok(None),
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
    Ok(Some(hand_out(copy, to, out)))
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
) -> Result<(Value<'a>, u8), ConverterError> {
    let to = target.db_type & !DBTYPE_BYREF;
    let (data_type, precision) = match to {
        DBTYPE_NUMERIC | DBTYPE_DECIMAL => decimal_type(value, to, target)?,
        DBTYPE_DATE if is_time_alone(value) => (DataType::Time, 0),
        _ => (cell::data_type(to, 0, 0, 0).ok_or(ConverterError::Unsupported { from, to })?, 0),
    };
    let value = match (value, data_type) {
        (Value::Timestamp(moment), DataType::Time)
            if matches!(from, DBTYPE_DATE | DBTYPE_VARIANT) && moment.date() == AUTOMATION_EPOCH =>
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
        let cut = time.with().subsec_nanosecond(fraction - fraction % step).build();
        Ok::<_, ConverterError>(cut.unwrap_or(time))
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
fn decimal_type(value: Value<'_>, to: DBTYPE, target: Target) -> Result<(DataType, u8), ConverterError> {
    let largest_scale = if to == DBTYPE_DECIMAL { MAX_AUTOMATION_SCALE } else { MAX_DIGITS };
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
    Ok((data_type.ok_or(ConverterError::BadPrecision { precision, scale })?, precision))
}

/// OLE DB has a status of its own for a negative number that is meant for an unsigned type.
#[cold]
fn blame_sign(error: ConvertError, value: Value<'_>) -> ConverterError {
    use DataType::{UInt8, UInt16, UInt32, UInt64};

    let rules = Rules { flags: TransformFlags::ALLOW_NUMERIC_TRUNCATION, ..Rules::default() };
    let is_negative =
        matches!(convert(value, DataType::Float64, &rules, &mut Vec::new()), Ok(Value::Float64(..0.0)));
    match error {
        ConvertError::Overflow(to @ (UInt8 | UInt16 | UInt32 | UInt64)) if is_negative => {
            ConverterError::Negative(to)
        }
        _ => error.into(),
    }
}
