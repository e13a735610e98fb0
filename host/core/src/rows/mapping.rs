//! Where each destination column gets its values.

use std::fmt::Display;
use std::ops::Range;

use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::{Chunk, ColumnSchema, Content, NO_SOURCE, Output, Slot};
use crate::error::{RowError, Side};

/// Where a destination column's values are read from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnOrigin {
    /// A source column, copied.
    Source(Slot),
    /// A column of [`Output::cells`].
    Transform(usize),
    /// Nothing writes the column.
    Nothing,
}

/// A destination column, and how it gets its values.
#[derive(Clone, Debug)]
pub struct ColumnMapping {
    pub target: ColumnSchema,
    pub origin: ColumnOrigin,
    /// How values are converted, unless they are known to fit the target as they are.
    pub conversion: Option<Rules>,
    /// The source column that the values are made from, if there is one.
    pub input: Option<Slot>,
    /// Whether a transform is known to write just the values of `input`.
    pub is_passed_on: bool,
}

impl ColumnMapping {
    /// Whether the column's values go to the destination with no check at all.
    pub fn is_direct(&self) -> bool {
        self.conversion.is_none() && self.target.column.nullable
    }

    /// The error for a value that the destination column cannot take.
    #[cold]
    pub fn refuse(&self, value: Value<'_>, cause: impl Display) -> RowError {
        RowError::new(Side::Destination, cause).in_column(self.target.name()).with_value(value)
    }

    /// The error for a value that the destination's kind of number, JSON or list cannot hold.
    pub fn refuse_content(&self, value: Value<'_>, cause: &str) -> RowError {
        self.refuse(value, format!("{cause}; give the column the type text, which holds every value"))
    }
}

/// Buffers for a value that must be unquoted or converted before it is read.
#[derive(Default)]
pub struct Scratch {
    pub unquoted: String,
    pub converted: Vec<u8>,
}

/// The destination rows of an output, as an encoder reads them.
#[derive(Clone, Copy)]
pub struct OutputRows<'a> {
    pub chunk: &'a Chunk,
    pub output: &'a Output,
}

impl<'a> OutputRows<'a> {
    /// The value of one column in destination row `row`, if it is plain text, as a range of a longer buffer.
    #[inline(always)]
    pub fn text_span(&self, row: usize, origin: ColumnOrigin) -> Option<(&'a [u8], Range<usize>)> {
        match (origin, self.output.sources[row]) {
            (ColumnOrigin::Transform(column), _) => self.output.cells.text_span(row, column),
            (ColumnOrigin::Nothing, _) | (_, NO_SOURCE) => None,
            (ColumnOrigin::Source(slot), source) => self.chunk.text_span(source as usize, slot),
        }
    }

    /// The value of one column in a row, if it is a field of a delimited source that stands for its own text.
    #[inline(always)]
    pub fn plain_text(&self, row: usize, origin: ColumnOrigin) -> Option<&'a str> {
        match (origin, self.output.sources[row]) {
            (ColumnOrigin::Source(Slot::Field(field)), source) if source != NO_SOURCE => {
                let records = &self.chunk.records;
                records.text.get(records.plain_field(source as usize, field)?)
            }
            _ => None,
        }
    }

    /// Whether the value of one column in a row is a NULL in a source's array.
    #[inline(always)]
    pub fn is_null_array_value(&self, row: usize, origin: ColumnOrigin) -> bool {
        let source = self.output.sources[row];
        matches!(origin, ColumnOrigin::Source(Slot::Array(column))
            if source != NO_SOURCE && self.chunk.arrays.column(column).is_null(source as usize))
    }

    /// Whether the value of one column in a row is a JSON number, array or object, as its source had it.
    #[inline(always)]
    pub fn is_json(&self, row: usize, origin: ColumnOrigin) -> bool {
        let source = self.output.sources[row];
        matches!(origin, ColumnOrigin::Source(Slot::Cell(column))
            if source != NO_SOURCE && self.chunk.cells.is_json(source as usize, column))
    }

    /// Whether `text` is what a source of JSON Lines has in `cell`, and that is a string.
    pub fn is_json_string(&self, row: usize, cell: usize, text: &str) -> bool {
        let origin = ColumnOrigin::Source(Slot::Cell(cell));
        self.raw_value(row, origin, &mut String::new()) == Value::Text(text) && !self.is_json(row, origin)
    }

    /// Whether `text` is what a source of JSON Lines has in `cell`, and that is not a string.
    pub fn is_bare_json(&self, row: usize, cell: usize, text: &str) -> bool {
        let origin = ColumnOrigin::Source(Slot::Cell(cell));
        match self.raw_value(row, origin, &mut String::new()) {
            Value::Bool(flag) => text.parse() == Ok(flag),
            value => value == Value::Text(text) && self.is_json(row, origin),
        }
    }

    /// `value` with a decimal comma, if it is a number that travels as text.
    pub fn with_comma(&self, row: usize, mapping: &ColumnMapping, value: Value<'_>) -> Option<String> {
        let Value::Text(text) = value else { return None };
        let is_number = match *mapping.target.content() {
            Content::Number(_) => true,
            Content::JsonMember(cell) => !text.starts_with(['[', '{']) && self.is_bare_json(row, cell, text),
            _ => false,
        };
        is_number.then(|| text.replace('.', ","))
    }

    /// Whether a row's source leaves out the column behind `mapping`, and no transform has filled it in.
    #[inline]
    pub fn is_absent(&self, row: usize, mapping: &ColumnMapping) -> bool {
        let source = self.output.sources[row];
        source != NO_SOURCE
            && matches!(mapping.input, Some(Slot::Cell(column)) if self.chunk.cells.is_absent(source as usize, column))
            && self.raw_value(row, mapping.origin, &mut String::new()) == Value::Null
    }

    /// The value of one column in destination row `row`, before any conversion.
    #[inline(always)]
    pub fn raw_value<'s>(&self, row: usize, origin: ColumnOrigin, scratch: &'s mut String) -> Value<'s>
    where
        'a: 's,
    {
        match (origin, self.output.sources[row]) {
            (ColumnOrigin::Transform(column), _) => self.output.cells.get(row, column),
            (ColumnOrigin::Nothing, _) | (_, NO_SOURCE) => Value::Null,
            (ColumnOrigin::Source(slot), source) => self.chunk.value(source as usize, slot, scratch),
        }
    }

    /// The value of one column in destination row `row`, in the column's type.
    #[inline(always)]
    pub fn value<'s>(
        &self,
        row: usize,
        mapping: &ColumnMapping,
        scratch: &'s mut Scratch,
    ) -> Result<Value<'s>, RowError>
    where
        'a: 's,
    {
        let mut value = self.raw_value(row, mapping.origin, &mut scratch.unquoted);
        if let Some(rules) = &mapping.conversion {
            value = fit(value, &mapping.target, rules, &mut scratch.converted, Side::Destination)?;
        }
        if matches!(value, Value::Null) && !mapping.target.column.nullable {
            return Err(RowError::null_in(Side::Destination, mapping.target.name()));
        }
        Ok(value)
    }
}

/// Converts a source's value to a column's type.
#[inline(always)]
pub fn fit<'a>(
    value: Value<'a>,
    target: &ColumnSchema,
    rules: &Rules,
    scratch: &'a mut Vec<u8>,
    side: Side,
) -> Result<Value<'a>, RowError> {
    let data_type = target.column.data_type;
    // Programs that quote every field write a missing number or date as "", and those that pad, as blanks.
    if matches!(value, Value::Text(text) if text.bytes().all(|byte| byte == b' '))
        && !matches!(data_type, DataType::Text { .. } | DataType::Binary { .. })
    {
        return Ok(Value::Null);
    }
    convert(value, data_type, rules, scratch)
        .map_err(|cause| RowError::new(side, cause).in_column(target.name()).with_value(value))
}
