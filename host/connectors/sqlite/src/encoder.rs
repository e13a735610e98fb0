//! Turns values into the four kinds that SQLite stores, and refuses any that it would change.

use std::collections::HashMap;

use dtspump_core::database::TableColumn;
use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::{Cells, ColumnMapping, Content, NameIndex, OutputRows, Scratch, fit};
use dtspump_database::{Load, ValueEncoder, has_zone};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, text_to_float, write_text};
use rusqlite::types::ValueRef;

use super::layout::ValueLayout;
use super::types::{Affinity, DeclaredType, FLOAT_DIGITS, Meaning, declare};

struct StoredColumn {
    mapping: ColumnMapping,
    declared: DeclaredType,
    /// The column's type, if the table and the package agree on it.
    short_cut: Option<DataType>,
    layout: ValueLayout,
    /// Whether the column can hold what a conversion to its type would change: bytes among text, and a time's zone.
    holds_more: bool,
}

impl StoredColumn {
    /// What to store for a value that is not yet converted, if the column holds more of it than its type does.
    #[inline]
    fn keep_whole<'a>(&self, raw: Value<'a>, room: &'a mut Vec<u8>) -> Option<Value<'a>> {
        let read_as = |to, room| convert(raw, to, self.mapping.conversion.as_ref()?, room).ok();
        match (raw, self.mapping.target.column.data_type) {
            (Value::Binary(_), DataType::Text { .. }) | (Value::TimestampTz(..), DataType::Timestamp) => {
                Some(raw)
            }
            (Value::Text(text), DataType::Timestamp) if has_zone(text) => {
                read_as(DataType::TimestampTz, room)
            }
            (Value::Text(text), DataType::Time) if has_zone(text) => {
                read_as(DataType::Time, room).and(Some(raw))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn put(&self, value: Value<'_>, buffer: &mut Vec<u8>, out: &mut Cells) -> Result<(), &'static str> {
        match value {
            Value::Date(_)
            | Value::Time(_)
            | Value::Timestamp(_)
            | Value::TimestampTz(..)
            | Value::Uuid(_)
                if !matches!(self.layout, ValueLayout::Own) =>
            {
                out.push(value_of(&self.layout.spell(value)));
            }
            _ => out.push(storable(value, self.declared.affinity, buffer)?),
        }
        Ok(())
    }

    /// Stores a text file's field in the commonest columns, or says that it needs the long way.
    #[inline(always)]
    fn take_short_cut(&self, text: &str, out: &mut Cells) -> bool {
        match (self.short_cut, &self.mapping.conversion) {
            (Some(DataType::Text { width: None }), _) => out.push(Value::Text(text)),
            (Some(DataType::Int64), _) if let Ok(number) = text.parse() => out.push(Value::Int(number)),
            (Some(DataType::Float64), Some(rules))
                if let Ok(number) = text_to_float(text, rules)
                    && !number.is_nan() =>
            {
                out.push(Value::Float64(number));
            }
            _ => return false,
        }
        true
    }
}

pub struct SqliteEncoder {
    columns: Vec<StoredColumn>,
    /// How the source spells numbers, for columns that take any number.
    rules: Rules,
}

impl ValueEncoder for SqliteEncoder {
    #[inline(always)]
    fn encode_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        column: usize,
        (scratch, buffer): &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError> {
        let column = &self.columns[column];
        if rows.plain_text(row, column.mapping.origin).is_some_and(|text| column.take_short_cut(text, out)) {
            return Ok(());
        }
        if column.holds_more {
            let raw = rows.raw_value(row, column.mapping.origin, &mut scratch.unquoted);
            if let Some(whole) = column.keep_whole(raw, &mut scratch.converted) {
                return column.put(whole, buffer, out).map_err(|cause| column.mapping.refuse(whole, cause));
            }
        }
        self.push(rows.value(row, &column.mapping, scratch)?, column, buffer, out)
    }
}

impl SqliteEncoder {
    /// The encoder for a load. `layouts` has the layout of each column of the existing table, by name.
    pub fn new(load: &Load, layouts: &HashMap<String, ValueLayout>) -> Self {
        let given_types = NameIndex::new(load.typed.iter().map(String::as_str));
        let stored = |(mapping, kept): (&ColumnMapping, Option<&TableColumn>)| {
            let declaration = kept.map_or_else(|| declare(&mapping.target), |it| it.native.name.clone());
            let mut declared = DeclaredType::parse(&declaration);
            // A new column has the type that it was made for, whatever its declaration would be read as.
            declared.meaning = if kept.is_some() { declared.meaning } else { Meaning::Any };
            if let (Meaning::Any, Content::Number(_)) = (declared.meaning, mapping.target.content()) {
                declared.meaning = Meaning::Number;
            }
            let data_type = mapping.target.column.data_type;
            let agrees = kept.is_none() || declared.meaning == Meaning::Typed(data_type);
            let may_lose = matches!(data_type, DataType::Text { .. } | DataType::Time | DataType::Timestamp);
            let is_given = given_types.find(mapping.target.name()).is_some();
            let holds_more = may_lose && agrees && mapping.conversion.is_some() && !is_given;
            let layout = layouts.get(mapping.target.name()).cloned().unwrap_or_default();
            let short_cut = agrees.then_some(data_type);
            StoredColumn { mapping: mapping.clone(), declared, short_cut, layout, holds_more }
        };
        Self { columns: load.written().map(stored).collect(), rules: load.source_rules() }
    }

    #[inline(always)]
    fn push(
        &self,
        value: Value<'_>,
        column: &StoredColumn,
        buffer: &mut Vec<u8>,
        out: &mut Cells,
    ) -> Result<(), RowError> {
        let (target, meaning) = (&column.mapping.target, column.declared.meaning);
        let refuse = |cause: &str| column.mapping.refuse(value, cause);
        let mut room = Vec::new();
        let value = match (meaning, value) {
            (Meaning::Number, Value::Text(_)) => {
                let mut as_type =
                    |data_type| convert(value, data_type, &self.rules, buffer).map(plain_number);
                match as_type(DataType::Int64) {
                    _ if value == Value::Text("") => Value::Null,
                    Ok(integer) => integer,
                    Err(_) => as_type(DataType::Float64).map_err(|cause| match target.content() {
                        Content::Number(_) => refuse(
                            "SQLite has no number with just these digits; round it in the query, cast it to a \
                             float there, or load it into a text column",
                        ),
                        _ => refuse(&cause.to_string()),
                    })?,
                }
            }
            // The package's `types` gave the column another type than the table does.
            (Meaning::Typed(data_type), _) if data_type != target.column.data_type => {
                let mut target = target.clone();
                target.column.data_type = data_type;
                fit(value, &target, &Rules::default(), &mut room, Side::Destination)?
            }
            _ => value,
        };
        column.put(value, buffer, out).map_err(refuse)
    }
}

/// A converted number, free of the scratch space that it never used.
fn plain_number(value: Value<'_>) -> Value<'static> {
    match value {
        Value::Int(number) => Value::Int(number),
        Value::Float64(number) => Value::Float64(number),
        _ => Value::Null,
    }
}

/// The value as NULL, an integer, a float, text or bytes.
#[inline(always)]
fn storable<'a>(
    value: Value<'a>,
    affinity: Affinity,
    buffer: &'a mut Vec<u8>,
) -> Result<Value<'a>, &'static str> {
    let makes_numbers = matches!(affinity, Affinity::Numeric | Affinity::Real);
    match value {
        Value::Float64(number) if number.is_nan() => Err("SQLite would store NaN as NULL; use a text column"),
        Value::Text(text) if makes_numbers && would_change(text) => Err(
            "SQLite would store this text as a number, which reads back differently; declare the column TEXT",
        ),
        Value::Null | Value::Int(_) | Value::Float64(_) | Value::Text(_) | Value::Binary(_) => Ok(value),
        Value::Bool(flag) => Ok(Value::Int(flag.into())),
        _ => {
            buffer.clear();
            write_text(value, &Spelling::default(), buffer);
            let text = str::from_utf8(buffer).expect("values are written as UTF-8");
            match value {
                Value::Float32(_) => text.parse().ok().filter(|number: &f64| !number.is_nan()).map(Value::Float64),
                Value::UInt(_) | Value::Decimal(_) if makes_numbers => exact_number(text),
                _ => Some(Value::Text(text)),
            }
            .ok_or("SQLite would not store this number exactly; declare the column TEXT, or as DECIMAL_TEXT(p,s)")
        }
    }
}

fn exact_number(text: &str) -> Option<Value<'static>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    if let (Ok(integer), "") = (whole.parse(), fraction) {
        return Some(Value::Int(integer));
    }
    let digits = whole.bytes().chain(fraction.bytes()).skip_while(|byte| matches!(byte, b'-' | b'0')).count();
    fast_float2::parse(text).ok().filter(|_| digits <= usize::from(FLOAT_DIGITS)).map(Value::Float64)
}

fn would_change(text: &str) -> bool {
    let is_number = text.bytes().any(|byte| byte.is_ascii_digit()) && text.trim().parse::<f64>().is_ok();
    let reads_back = || match text.parse::<i64>() {
        Ok(integer) => integer.to_string() == text,
        Err(_) => text.parse::<f64>().is_ok_and(|number| number.to_string() == text),
    };
    is_number && !reads_back()
}

/// A value for a `?` mark. A number must be bound as one to compare as one. Text is bound as it is.
#[inline]
pub fn parameter<'a>(value: Value<'a>, buffer: &'a mut Vec<u8>) -> Result<Value<'a>, &'static str> {
    let is_number = match value {
        Value::UInt(_) | Value::Decimal(_) => storable(value, Affinity::Numeric, buffer).is_ok(),
        _ => false,
    };
    storable(value, if is_number { Affinity::Numeric } else { Affinity::Text }, buffer)
}

/// A value as the pump holds it. Text that is not UTF-8 spells nothing.
pub fn value_of<'a>(stored: impl Into<ValueRef<'a>>) -> Value<'a> {
    match stored.into() {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Real(number) => Value::Float64(number),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or(Value::Null, Value::Text),
        ValueRef::Blob(bytes) => Value::Binary(bytes),
    }
}

/// A value from [`storable`], for binding.
#[inline(always)]
pub fn bindable(value: Value<'_>) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Int(number) => ValueRef::Integer(number),
        Value::Float64(number) => ValueRef::Real(number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Binary(bytes) => ValueRef::Blob(bytes),
        _ => unreachable!("only storable values are bound"),
    }
}
