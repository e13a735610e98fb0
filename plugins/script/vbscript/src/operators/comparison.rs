//! `= <> < > <= >=`.

use std::cmp::Ordering;

use dtspump_automation::{Fault, Locale, Result, Text, Variant};

use super::Rank;

/// A comparison operator. The bits say whether it holds for less (1), equal (2) and greater (4).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Less = 1,
    Equal = 2,
    AtMost = 3,
    Greater = 4,
    Unequal = 5,
    AtLeast = 6,
}

/// A relation, and which of its sides are literals. Between text and a number, the side that is no
/// literal takes the other's type; with no literal, any text is greater than any number.
#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    pub relation: Relation,
    pub literals: [bool; 2],
}

impl Comparison {
    #[inline(always)]
    pub fn holds_for(self, ordering: Ordering) -> bool {
        self.relation as u8 & (1 << (ordering as i8 + 1)) != 0
    }

    /// Whether the comparison holds for these values. `None` is Null.
    pub fn apply(self, left: &Variant, right: &Variant, locale: &'static Locale) -> Result<Option<bool>> {
        let [left_is_literal, right_is_literal] = self.literals;
        let ordering = match (left, right) {
            (Variant::Array(_) | Variant::Bytes(_), _) | (_, Variant::Array(_) | Variant::Bytes(_)) => {
                return Err(Fault::TypeMismatch.because("an array cannot be compared"));
            }
            (Variant::Null, _) | (_, Variant::Null) => return Ok(None),
            (Variant::String(left), Variant::String(right)) => left.cmp(right),
            (Variant::String(text), other) => order_text(text, other, self.literals, locale)?,
            (other, Variant::String(text)) => {
                order_text(text, other, [right_is_literal, left_is_literal], locale)?.reverse()
            }
            _ => order_numbers(left, right, locale)?,
        };
        Ok(Some(self.holds_for(ordering)))
    }
}

fn order_text(
    text: &Text,
    other: &Variant,
    literals: [bool; 2],
    locale: &'static Locale,
) -> Result<Ordering> {
    let string = Variant::String(text.clone());
    match (other, literals) {
        (Variant::Empty, _) | (Variant::Boolean(_), [_, true]) | (_, [true, false]) => {
            Ok(text.cmp(&other.to_text(locale)?))
        }
        (Variant::Date(date), [_, true]) => Ok(string.to_date(locale)?.compare(*date)),
        (_, [_, true]) => order_numbers(&string, other, locale),
        (_, [false, false]) => Ok(Ordering::Greater),
    }
}

fn order_numbers(left: &Variant, right: &Variant, locale: &'static Locale) -> Result<Ordering> {
    if let (Variant::Date(left), Variant::Date(right)) = (left, right) {
        return Ok(left.compare(*right));
    }
    if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
        return Ok(left.cmp(&right));
    }
    let ranks = [Rank::of(left), Rank::of(right)];
    if !ranks.contains(&Rank::Single) && !ranks.contains(&Rank::Double) {
        return Ok(left.to_decimal(locale)?.cmp(&right.to_decimal(locale)?));
    }
    let (left, right) = (left.to_double(locale)?, right.to_double(locale)?);
    // A Single equals the Double that it was made from.
    let is_mixed = ranks.contains(&Rank::Single) && ranks.contains(&Rank::Double);
    let ordering =
        if is_mixed { (left as f32).partial_cmp(&(right as f32)) } else { left.partial_cmp(&right) };
    ordering.ok_or_else(|| Fault::Overflow.refusal("NaN cannot be compared"))
}
