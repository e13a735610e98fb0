//! What may happen to values between two columns, and whether a transform's flags allow it.

use bitflags::bitflags;

use crate::{Column, DataType, TransformFlags};

bitflags! {
    /// How two columns differ (`DTSConvertFlag_*`). None set means that they are of one type.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ConvertFlags: u32 {
        /// The destination type holds every value of the source type.
        const PROMOTION = 0x1;
        /// A value may be outside the destination's range.
        const DEMOTION = 0x2;
        /// Text or bytes may be too long.
        const STRING_TRUNCATION = 0x4;
        /// Digits, or a part of a timestamp, may be lost.
        const NUMERIC_TRUNCATION = 0x8;
        /// Only the source may hold NULL.
        const NULL_CHANGE = 0x10;
        /// One is a signed type and the other an unsigned one.
        const SIGN_CHANGE = 0x20;
        /// The destination has the smaller width.
        const DEST_TOO_SHORT = 0x40;
        /// The source has the smaller width.
        const SOURCE_TOO_SHORT = 0x80;
        /// No value of the source type converts to the destination type.
        const UNSUPPORTED = 0x1000;
    }
}

/// Whether values of type `from` can be converted to `to` at all. Any one value may still not fit.
pub fn can_convert(from: DataType, to: DataType) -> bool {
    !ConvertFlags::between_types(from, to).contains(ConvertFlags::UNSUPPORTED)
}

/// A pair of columns that a transform's flags do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column `{}` ({}) cannot go into `{}` ({}): {reason}", from.name, from.data_type, to.name, to.data_type)]
pub struct SchemaMismatch {
    from: Column,
    to: Column,
    reason: &'static str,
}

/// Checks that `flags` let `from` feed `to`.
///
/// The default flags accept every pair that converts at all. A value that does not fit then fails its row.
pub fn check_schema(from: &Column, to: &Column, flags: TransformFlags) -> Result<(), SchemaMismatch> {
    refusal(from, to, flags)
        .map_or(Ok(()), |reason| Err(SchemaMismatch { from: from.clone(), to: to.clone(), reason }))
}

fn refusal(from: &Column, to: &Column, flags: TransformFlags) -> Option<&'static str> {
    use {ConvertFlags as Change, TransformFlags as Allow};

    let mut changes = Change::between(from, to);
    if changes.contains(Change::UNSUPPORTED) {
        return Some("there is no conversion between these types; change one of them");
    }
    if flags.contains(Allow::REQUIRE_EXACT_TYPE) {
        let same = from.data_type == to.data_type && from.nullable == to.nullable;
        return (!same).then_some("`require_exact_type` asks for the same type and the same rule for NULL");
    }
    if flags.contains(Allow::FORCE_CONVERT) {
        return None;
    }
    // As in DTS, even the strict flags let values be read from text and written as text.
    let is_text = |column: &Column| matches!(column.data_type, DataType::Text { .. });
    if is_text(from) != is_text(to) {
        changes -= Change::PROMOTION | Change::DEMOTION;
    }
    if changes.contains(Change::PROMOTION) && flags.contains(Allow::ALLOW_LOSSLESS_CONVERSION) {
        changes -= Change::PROMOTION | Change::SIGN_CHANGE;
    }
    let is_barred = |change, allow| changes.contains(change) && !flags.intersects(allow);
    if is_barred(Change::DEMOTION, Allow::ALLOW_DEMOTION) {
        Some("its range is larger; add `allow_demotion` to `flags`")
    } else if is_barred(Change::PROMOTION, Allow::ALLOW_PROMOTION) {
        Some("its range is smaller; add `allow_promotion` to `flags`")
    } else if is_barred(Change::SIGN_CHANGE, Allow::ALLOW_SIGN_CHANGE) {
        Some("only one has a sign; add `allow_sign_change` to `flags`")
    } else if is_barred(Change::NULL_CHANGE, Allow::ALLOW_NULL_CHANGE) {
        Some("it may hold NULL; add `allow_null_change` to `flags`")
    } else if is_barred(Change::STRING_TRUNCATION, Allow::ALLOW_DEMOTION | Allow::ALLOW_STRING_TRUNCATION) {
        Some("a value may be too long; add `allow_demotion` to `flags` to fail just those rows")
    } else if is_barred(Change::NUMERIC_TRUNCATION, Allow::ALLOW_DEMOTION | Allow::ALLOW_NUMERIC_TRUNCATION) {
        Some("digits may be lost; add `allow_demotion` to `flags` to fail just those rows")
    } else {
        None
    }
}

impl ConvertFlags {
    /// What may happen to a value on its way from `from` to `to`.
    pub fn between(from: &Column, to: &Column) -> Self {
        let mut changes = Self::between_types(from.data_type, to.data_type);
        changes.set(Self::NULL_CHANGE, from.nullable && !to.nullable);
        changes
    }

    fn between_types(from: DataType, to: DataType) -> Self {
        use DataType::*;

        let too_short = Self::STRING_TRUNCATION | Self::DEST_TOO_SHORT;
        let is_cut = |needs: Option<u32>, width: Option<u32>| {
            width.is_some_and(|width| needs.is_none_or(|needs| needs > width))
        };
        let widen = |needs, width| if is_cut(needs, width) { too_short } else { Self::PROMOTION };
        match (from, to) {
            _ if from == to => Self::empty(),
            (Text { width: from }, Text { width: to }) | (Binary { width: from }, Binary { width: to }) => {
                if is_cut(from, to) {
                    too_short
                } else {
                    Self::SOURCE_TOO_SHORT
                }
            }
            (Text { .. }, _) | (Binary { .. }, Uuid) => Self::DEMOTION,
            (_, Text { width }) => widen(longest_text(from), width),
            (Uuid, Binary { width }) => widen(Some(16), width),
            (Date, Timestamp | TimestampTz) | (Timestamp, TimestampTz) => Self::PROMOTION,
            (Timestamp | TimestampTz, Date | Time | Timestamp) => Self::NUMERIC_TRUNCATION,
            _ => match (Numbers::of(from), Numbers::of(to)) {
                (Some(from), Some(to)) => from.compare(to),
                _ => Self::UNSUPPORTED,
            },
        }
    }
}

/// The most characters in the text form of a value.
fn longest_text(data_type: DataType) -> Option<u32> {
    Some(match data_type {
        DataType::Text { width } => width?,
        DataType::Binary { width } => width?.checked_mul(2)?,
        DataType::UInt8 => 3,
        DataType::Int8 => 4,
        DataType::Bool | DataType::UInt16 => 5,
        DataType::Int16 => 6,
        DataType::UInt32 | DataType::Date => 10,
        DataType::Int32 => 11,
        DataType::Time => 18,
        DataType::Int64 | DataType::UInt64 => 20,
        DataType::Money => 21,
        DataType::Float32 | DataType::Float64 => 24,
        DataType::Decimal { precision, scale } => {
            u32::from(precision) + 1 + u32::from(scale > 0) + u32::from(scale == precision)
        }
        DataType::Timestamp => 29,
        DataType::TimestampTz => 35,
        DataType::Uuid => 36,
    })
}

/// The values that a numeric type holds.
#[derive(Clone, Copy)]
struct Numbers {
    largest: f64,
    signed: bool,
    /// How many significant digits it has; for a float, how many it is sure to keep.
    digits: u8,
    /// The digits after the point, or none for a float.
    scale: Option<u8>,
}

impl Numbers {
    fn of(data_type: DataType) -> Option<Self> {
        let exact = |largest, signed, digits, scale| Self { largest, signed, digits, scale: Some(scale) };
        let float = |largest, digits| Self { largest, signed: true, digits, scale: None };
        Some(match data_type {
            DataType::Bool => exact(1.0, false, 1, 0),
            DataType::Int8 => exact(i8::MAX.into(), true, 3, 0),
            DataType::Int16 => exact(i16::MAX.into(), true, 5, 0),
            DataType::Int32 => exact(i32::MAX.into(), true, 10, 0),
            DataType::Int64 => exact(i64::MAX as f64, true, 19, 0),
            DataType::UInt8 => exact(u8::MAX.into(), false, 3, 0),
            DataType::UInt16 => exact(u16::MAX.into(), false, 5, 0),
            DataType::UInt32 => exact(u32::MAX.into(), false, 10, 0),
            DataType::UInt64 => exact(u64::MAX as f64, false, 20, 0),
            DataType::Money => exact(i64::MAX as f64 / 1e4, true, 19, 4),
            DataType::Decimal { precision, scale } => {
                let limit = 10_f64.powi(i32::from(precision) - i32::from(scale));
                exact(limit.next_down(), true, precision, scale)
            }
            DataType::Float32 => float(f32::MAX.into(), 6),
            DataType::Float64 => float(f64::MAX, 15),
            _ => return None,
        })
    }

    fn compare(self, to: Self) -> ConvertFlags {
        let loses_digits = match to.scale {
            Some(room) => self.scale.is_none_or(|scale| scale > room),
            None => self.digits > to.digits,
        };
        let mut changes = ConvertFlags::empty();
        changes.set(ConvertFlags::DEMOTION, self.largest > to.largest);
        changes.set(ConvertFlags::NUMERIC_TRUNCATION, loses_digits);
        changes.set(ConvertFlags::PROMOTION, changes.is_empty() && (to.signed || !self.signed));
        changes.set(ConvertFlags::SIGN_CHANGE, self.signed != to.signed);
        changes
    }
}
