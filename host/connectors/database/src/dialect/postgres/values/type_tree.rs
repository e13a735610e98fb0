//! A PostgreSQL type, taken apart down to its single values as the catalog describes it.

use dtspump_core::error::Error;
use dtspump_core::rows::{Content, Digits, Item};
use dtspump_plugin::DataType;

use super::types::{ScalarType, second_digits};
use crate::runner::{SqlRunner, ask};

#[derive(Clone, Debug, PartialEq)]
pub enum TypeTree {
    Single(ScalarType),
    Json,
    /// `jsonb`, which keeps only the last value of a key that an object has twice.
    Jsonb,
    /// An interval with its column's modifier, which has its last field and its digits.
    Interval(i32),
    TimeTz {
        digits: u8,
    },
    /// Text that is cut at this many bytes.
    Bytes(usize),
    /// An `oid` or the like, which wraps round.
    Id,
    /// Floats between brackets and commas.
    Geometry,
    /// `money`, whose text is read by the server's locale. `mark` is that locale's decimal mark.
    Money {
        scale: u8,
        mark: char,
    },
    Array(Box<TypeTree>),
    Range(Box<TypeTree>),
    /// A multirange, with the type of its bounds.
    Multirange(Box<TypeTree>),
    Composite(Vec<(String, TypeTree)>),
}

/// The parts of a type: how it holds each, and that part's name, type and modifier.
///
/// An array passes its own modifier on. PostgreSQL 12 and 13 have no column `rngmultitypid`.
const PARTS: &str = "
    SELECT part.how, part.name, part.id::int8, part.modifier FROM pg_type t, LATERAL (
        SELECT 'domain' AS how, '' AS name, t.typbasetype AS id, t.typtypmod AS modifier, 0 AS place
            WHERE t.typtype = 'd'
        UNION ALL SELECT 'array', '', t.typelem, -1, 0 WHERE t.typinput = 'array_in'::regproc AND t.typdelim = ','
        UNION ALL SELECT 'range', '', rngsubtype, -1, 0 FROM pg_range WHERE rngtypid = t.oid
        UNION ALL SELECT 'multirange', '', rngsubtype, -1, 0 FROM pg_range r
            WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text
        UNION ALL SELECT 'composite', attname::text, atttypid, atttypmod, attnum FROM pg_attribute
            WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) part
    WHERE t.oid = ?::int8::oid ORDER BY part.place";

impl TypeTree {
    /// The type that has this id in `pg_type`, with a column's `atttypmod`.
    pub fn of(server: &mut dyn SqlRunner, id: i64, modifier: i32) -> Result<Self, Error> {
        Ok(match (id, ScalarType::of(id, modifier, 0)) {
            // `"char"` and `name`.
            (18, _) => Self::Bytes(1),
            (19, _) => Self::Bytes(63),
            (26 | 28 | 29, _) => Self::Id,
            (114, _) => Self::Json,
            (3802, _) => Self::Jsonb,
            (600..=604 | 628 | 718, _) => Self::Geometry,
            (1186, _) => Self::Interval(modifier),
            (1266, _) => Self::TimeTz { digits: second_digits(modifier) },
            (_, ScalarType::Money { .. }) => {
                let sql = "SELECT 0::money::text, scale(0::money::numeric)";
                let [zero, scale] = ask(server, sql, &[])?.pop().unwrap_or_default();
                let mark = if zero.contains("0,0") { ',' } else { '.' };
                Self::Money { scale: scale.parse().unwrap_or(2), mark }
            }
            (_, ScalarType::Other) => Self::of_parts(server, id, modifier)?,
            (_, kind) => Self::Single(kind),
        })
    }

    fn of_parts(server: &mut dyn SqlRunner, id: i64, modifier: i32) -> Result<Self, Error> {
        let mut fields = Vec::new();
        for [how, name, id, own_modifier] in ask(server, PARTS, &[&id.to_string()])? {
            let modifier = if how == "array" { modifier } else { own_modifier.parse().unwrap_or(-1) };
            let part = Self::of(server, id.parse().unwrap_or(0), modifier)?;
            match &*how {
                "domain" => return Ok(part),
                "array" => return Ok(Self::Array(Box::new(part))),
                "range" => return Ok(Self::Range(Box::new(part))),
                "multirange" => return Ok(Self::Multirange(Box::new(part))),
                _ => fields.push((name, part)),
            }
        }
        Ok(if fields.is_empty() { Self::Single(ScalarType::Other) } else { Self::Composite(fields) })
    }

    /// Whether the server takes any text of this type for just what it says, or else refuses it.
    pub fn is_exact(&self) -> bool {
        use ScalarType::{Bool, Bytea, Int2, Int4, Int8, LongNumeric, Other, Text, Uuid};
        match self {
            Self::Single(Bool | Int2 | Int4 | Int8 | Bytea | Uuid | Other) | Self::Json => true,
            Self::Single(LongNumeric { size: None } | Text { width: None }) => true,
            Self::Array(part) | Self::Range(part) | Self::Multirange(part) => part.is_exact(),
            Self::Composite(fields) => fields.iter().all(|(_, field)| field.is_exact()),
            _ => false,
        }
    }

    /// What a source's text of this type stands for. `dimensions` are those that an array's column declares.
    pub fn content(&self, dimensions: usize) -> Content {
        match self {
            Self::Single(ScalarType::LongNumeric { size: None }) => Content::Number(Digits::default()),
            Self::Single(ScalarType::LongNumeric { size: Some((precision, scale)) }) => {
                Content::Number(Digits::declared((*precision).into(), (*scale).into()))
            }
            Self::Json | Self::Jsonb => Content::Json,
            Self::Array(item) => {
                let data_type =
                    if let Self::Single(kind) = **item { kind.data_type() } else { DataType::TEXT };
                Content::Array(Box::new(Item::new(data_type, item.content(1))), dimensions.max(1))
            }
            _ => Content::Plain,
        }
    }
}
