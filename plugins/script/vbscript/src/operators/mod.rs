//! What the operators make of each pair of subtypes. Objects have been replaced by their values.

mod arithmetic;
mod comparison;
mod logic;

pub(crate) use arithmetic::{Arithmetic, as_number, negate};
pub(crate) use comparison::{Comparison, Relation};
pub(crate) use logic::{Logic, not};

use dtspump_automation::{Locale, Result, Text, Variant};

/// An operand of `&`, to which Null is no text at all.
pub(crate) fn concatenand(value: &Variant, locale: &'static Locale) -> Result<Text> {
    if value.is_null() { Ok(Text::new()) } else { value.to_text(locale) }
}

/// The subtypes of numbers. Of two operands, the later one here usually gives the result its subtype.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Byte,
    Integer,
    Long,
    LongLong,
    Single,
    Double,
    Currency,
    Decimal,
}

impl Rank {
    fn of(value: &Variant) -> Self {
        match value {
            Variant::Byte(_) => Self::Byte,
            Variant::Integer(_) | Variant::Boolean(_) | Variant::Empty => Self::Integer,
            Variant::Long(_) => Self::Long,
            Variant::LongLong(_) => Self::LongLong,
            Variant::Single(_) => Self::Single,
            Variant::Currency(_) => Self::Currency,
            Variant::Decimal(_) => Self::Decimal,
            _ => Self::Double,
        }
    }

    /// An integer in this subtype or, if it does not fit, in the next that holds it.
    fn integer(self, number: i64) -> Variant {
        match (u8::try_from(number), i16::try_from(number), i32::try_from(number)) {
            (Ok(number), ..) if self == Self::Byte => Variant::Byte(number),
            (_, Ok(number), _) if self <= Self::Integer => Variant::Integer(number),
            (.., Ok(number)) if self <= Self::Long => Variant::Long(number),
            _ if self <= Self::Long => Variant::Double(number as f64),
            _ => Variant::LongLong(number),
        }
    }
}

/// An operand of `\`, `Mod` or a logical operator, which round to a Long. The exact subtypes that
/// come from columns may use 64 bits.
fn whole_operand(value: &Variant, locale: &'static Locale) -> Result<(i64, Rank)> {
    let rank = Rank::of(value);
    match (value.as_integer(), rank) {
        (Some(number), _) => Ok((number, rank)),
        (None, Rank::Decimal) => {
            let number = value.to_i64(locale)?;
            Ok((number, if i32::try_from(number).is_ok() { Rank::Long } else { Rank::LongLong }))
        }
        (None, _) => Ok((value.to_long(locale)?.into(), Rank::Long)),
    }
}
