//! What is known of a column beyond its `DataType`, which plugins see and which therefore cannot grow.
//!
//! Long numbers, JSON and lists travel as text. A destination that has such types learns here which text they are.
//! A task stores this beside its rejects, so the fields and variants keep their stored names.

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};
use serde::{Deserialize, Serialize};

/// What is known of one column beyond its type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    pub content: Content,
    /// The column's type as PostgreSQL declares it, and then plainer ones for a database that lacks that type.
    pub postgres_types: Vec<String>,
}

/// What the text of a column stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// Ordinary text.
    #[default]
    Plain,
    /// An exact number that no `decimal(p,s)` is sure to hold.
    Number(Digits),
    /// Any JSON value.
    Json,
    /// The value of a key of JSON Lines, by its index among a chunk's cells. Each cell knows if it is a string.
    JsonMember(usize),
    /// A JSON array.
    List(Box<Item>),
    /// A JSON object, whose keys are strings that stand for the first item.
    Map(Box<[Item; 2]>),
    /// A JSON object with these members.
    Struct(Vec<(String, Item)>),
    /// An array as PostgreSQL writes it, such as `{1,2}`. Its column declares this many dimensions.
    Array(Box<Item>, usize),
}

/// The type of the values inside a list, a map, a struct or an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    #[serde(with = "type_name")]
    pub data_type: DataType,
    pub content: Content,
    /// Whether times of this type are counted in nanoseconds.
    pub has_nanos: bool,
}

impl Item {
    pub fn new(data_type: DataType, content: Content) -> Self {
        Self { data_type, content, has_nanos: false }
    }
}

impl Content {
    /// Whether nothing is known that holds for all of the column's values.
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Plain | Self::JsonMember(_))
    }

    /// Whether each value is JSON text.
    pub fn is_json(&self) -> bool {
        matches!(self, Self::Json | Self::List(_) | Self::Map(_) | Self::Struct(_))
    }

    /// Whether each value holds others.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_) | Self::Struct(_) | Self::Array(..))
    }

    /// The content of a column that has values of this content and of `other`.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Number(one), Self::Number(other)) => Self::Number(one.or(*other)),
            _ if self.is_json() && other.is_json() => Self::Json,
            _ => Self::Plain,
        }
    }
}

/// How many digits a column's numbers have before and after the point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Digits {
    pub whole: usize,
    pub scale: usize,
    /// Whether the column allows no more digits. Otherwise these are the most that have been seen.
    pub are_declared: bool,
}

impl Digits {
    /// PostgreSQL gives a quotient of ordinary size, and so an average, at most this many places.
    const USUAL_SCALE: usize = 20;

    pub fn declared(precision: i32, scale: i32) -> Self {
        let count = |digits: i32| usize::try_from(digits).unwrap_or(0);
        Self { whole: count(precision - scale), scale: count(scale), are_declared: true }
    }

    /// The digits that `number` needs, which is written with no exponent.
    pub fn of(number: &str) -> Self {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let whole = whole.trim_start_matches(['-', '0']).bytes().take_while(u8::is_ascii_digit).count();
        Self { whole, scale: fraction.trim_end_matches('0').len(), are_declared: false }
    }

    pub fn or(self, other: Self) -> Self {
        let (whole, scale) = (self.whole.max(other.whole), self.scale.max(other.scale));
        Self { whole, scale, are_declared: self.are_declared && other.are_declared }
    }

    /// The precision and scale for a destination whose decimals have at most `widest` digits.
    ///
    /// Undeclared numbers get the same type from run to run, unless those that were seen need another.
    pub fn decimal(self, widest: u8) -> (u8, u8) {
        let needed = self.whole + self.scale;
        if self.are_declared && needed <= widest.into() {
            return (needed.max(1) as u8, self.scale as u8);
        }
        let precision = if needed <= 38 { 38 } else { widest };
        let room = usize::from(precision).saturating_sub(self.whole);
        let scale = match self.are_declared {
            true => self.scale.min(usize::from(precision) / 2),
            // Later numbers may be a few digits longer.
            false => Self::USUAL_SCALE.min(room.saturating_sub(4)).max(self.scale).min(room),
        };
        (precision, scale as u8)
    }
}

/// The text of a [`Content::Number`] as a decimal with just the places that it needs, if one holds it.
pub fn decimal_of(number: &str) -> Option<Value<'static>> {
    let scale = u8::try_from(Digits::of(number).scale).ok().filter(|&scale| scale <= 38)?;
    let data_type = DataType::Decimal { precision: 38, scale };
    match convert(Value::Text(number), data_type, &Rules::default(), &mut Vec::new()) {
        Ok(Value::Decimal(decimal)) => Some(Value::Decimal(decimal)),
        _ => None,
    }
}

/// For `#[serde(with)]`: a `DataType` as a package spells it.
pub mod type_name {
    use dtspump_plugin::DataType;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(data_type)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
