//! `Not And Or Xor Eqv Imp`, which work on bits and know Null as "unknown".

use dtspump_automation::{Locale, Result, Variant};

use super::{Rank, whole_operand};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Logic {
    And,
    Or,
    Xor,
    Eqv,
    Imp,
}

/// An operand's bits, and its subtype, where `None` is Boolean.
fn operand(value: &Variant, locale: &'static Locale) -> Result<(i64, Option<Rank>)> {
    match value {
        Variant::Boolean(truth) => Ok((-i64::from(*truth), None)),
        Variant::Empty => Ok((0, Some(Rank::Long))),
        Variant::String(_) if !value.is_numeric(locale) => Ok((-i64::from(value.to_bool(locale)?), None)),
        _ => whole_operand(value, locale).map(|(bits, rank)| (bits, Some(rank))),
    }
}

fn result(bits: i64, rank: Option<Rank>) -> Variant {
    match rank {
        None => Variant::Boolean(bits != 0),
        Some(Rank::Byte) => Variant::Byte(bits as u8),
        Some(rank) => rank.integer(bits),
    }
}

impl Logic {
    #[inline(always)]
    pub fn on_bits(self, left: i64, right: i64) -> i64 {
        match self {
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Eqv => !(left ^ right),
            Self::Imp => !left | right,
        }
    }

    pub fn apply(self, left: &Variant, right: &Variant, locale: &'static Locale) -> Result<Variant> {
        let known = match (left, right) {
            (Variant::Null, Variant::Null) => return Ok(Variant::Null),
            (Variant::Null, known) | (known, Variant::Null) => known,
            _ => {
                let (left, right) = (operand(left, locale)?, operand(right, locale)?);
                let rank = match (left.1, right.1) {
                    (None, None) => None,
                    (left, right) => Some(left.unwrap_or(Rank::Integer).max(right.unwrap_or(Rank::Integer))),
                };
                return Ok(result(self.on_bits(left.0, right.0), rank));
            }
        };
        let (bits, rank) = operand(known, locale)?;
        Ok(match (self, left.is_null()) {
            (Self::And, _) if bits == 0 => result(0, rank),
            (Self::Or, _) | (Self::Imp, true) if bits != 0 => result(bits, rank),
            (Self::Imp, false) if bits != -1 => result(!bits, rank),
            _ => Variant::Null,
        })
    }
}

pub(crate) fn not(value: &Variant, locale: &'static Locale) -> Result<Variant> {
    if value.is_null() {
        return Ok(Variant::Null);
    }
    operand(value, locale).map(|(bits, rank)| result(!bits, rank))
}
