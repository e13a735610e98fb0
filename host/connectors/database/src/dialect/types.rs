//! The types that a dialect gives to new columns, and the values that it cannot hold.

use dtspump_core::database::NativeType;
use dtspump_core::rows::Digits;
use dtspump_plugin::{DataType, Value};

use super::limits::{ValueLimit, WIDE_NUMBER};

pub struct TypeRules {
    /// Gives the type for a new column, where that is not the standard one.
    pub(super) own_type: fn(DataType) -> Option<String>,
    /// Gives the type for text of this width in a new key, where the usual one cannot be indexed or takes `a`
    /// for `A`. It is also told the database's name for itself.
    pub key_type: Option<fn(u32, &str) -> String>,
    /// Gives the limit of a type that only this dialect has.
    pub(super) own_limit: fn(&NativeType, DataType) -> Option<ValueLimit>,
    /// The greatest precision and scale of an exact number. There are none where a number needs no size.
    pub(super) most_digits: Option<(u8, u8)>,
    /// The digits of a second that a new column keeps.
    pub(super) second_digits: i32,
    pub(super) has_infinity: bool,
    /// Why text with a NUL in it is refused, if it is.
    pub(super) nul_refusal: Option<&'static str>,
}

impl TypeRules {
    pub(super) const STANDARD: Self = Self {
        own_type: |_| None,
        key_type: None,
        own_limit: |_, _| None,
        most_digits: Some((38, 38)),
        second_digits: 6,
        has_infinity: true,
        nul_refusal: None,
    };

    /// The type for a new column. What a driver has `offered` comes before the standard's names.
    pub fn declare(&self, data_type: DataType, offered: &dyn Fn(DataType) -> Option<String>) -> String {
        use DataType::*;
        let name = match data_type {
            _ if let Some(own) = (self.own_type)(data_type) => return own,
            Money => return self.declare(Decimal { precision: 19, scale: 4 }, offered),
            UInt64 => return self.declare(Decimal { precision: 20, scale: 0 }, offered),
            Uuid => return self.declare(Text { width: Some(36) }, offered),
            // Nothing else keeps the offset.
            TimestampTz => return self.declare(Text { width: Some(35) }, offered),
            _ if let Some(name) = offered(data_type) => return name,
            Decimal { precision, scale } => return format!("DECIMAL({precision},{scale})"),
            Bool => "BOOLEAN",
            Int8 | UInt8 | Int16 => "SMALLINT",
            UInt16 | Int32 => "INTEGER",
            UInt32 | Int64 => "BIGINT",
            Float32 => "REAL",
            Float64 => "DOUBLE PRECISION",
            Date => "DATE",
            Time | Timestamp | Text { .. } | Binary { .. } => "CLOB",
        };
        name.into()
    }

    /// The precision and scale of a new column for numbers of any size. `None` where it needs no limit.
    pub fn number_size(&self, digits: Digits) -> Option<(u8, u8)> {
        let (most_precision, most_scale) = self.most_digits?;
        let (precision, scale) = digits.decimal(most_precision);
        Some((precision, scale.min(most_scale)))
    }

    /// The limit of a column. The `code` of its type is its code page, and the `modifier` its decimal places, or
    /// -1.
    pub fn limit(&self, native: &NativeType, data_type: DataType) -> ValueLimit {
        let places = usize::try_from(native.modifier).ok();
        match data_type {
            _ if native.name == WIDE_NUMBER => ValueLimit::Number(places),
            _ if let Some(own) = (self.own_limit)(native, data_type) => own,
            DataType::Time | DataType::Timestamp | DataType::TimestampTz => {
                ValueLimit::SecondDigits(places.unwrap_or(0).min(9) as u32)
            }
            _ => ValueLimit::None,
        }
    }

    /// Why a driver or its database would change a value, whatever column it is for.
    #[inline]
    pub fn objection(&self, value: Value<'_>) -> Option<&'static str> {
        let is_finite = match value {
            Value::Text(text) => return self.nul_refusal.filter(|_| text.contains('\0')),
            Value::Float32(number) => number.is_finite(),
            Value::Float64(number) => number.is_finite(),
            _ => true,
        };
        (!is_finite && !self.has_infinity).then_some("the database has no NaN or infinity; use a text column")
    }
}
