//! Batches made from rows of values, and read as such, for a program that has no use for Arrow itself.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use dtspump_core::arrow::{ArrayBuilder, Resolution, field_for};
use dtspump_core::rows::{Arrays, ColumnSchema, Content};
use dtspump_plugin::{Column, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::StreamError;
use super::layout::{plain_field, to_plain};

/// Makes batches, a value at a time. Times are kept to the microsecond, and a `timestamptz` in UTC.
pub struct BatchBuilder {
    columns: Vec<Column>,
    schema: SchemaRef,
    builders: Vec<ArrayBuilder>,
    rules: Rules,
    scratch: Vec<u8>,
}

impl BatchBuilder {
    /// A builder with no rows yet.
    pub fn new(columns: Vec<Column>) -> Self {
        let field = |column: &Column| field_for(column, &Content::Plain, Resolution::Micros);
        let schema = Arc::new(Schema::new(Vec::from_iter(columns.iter().map(field))));
        let builders = columns.iter().map(|_| ArrayBuilder::default()).collect();
        Self { columns, schema, builders, rules: Rules::default(), scratch: Vec::new() }
    }

    /// The columns of the builder's batches.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Adds a column's next value, converted to its type. The error is why it does not fit.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: Value<'_>) -> Result<(), StreamError> {
        let Column { data_type, nullable, .. } = self.columns[column];
        let value = convert(value, data_type, &self.rules, &mut self.scratch)?;
        let nanos = match value {
            Value::Null if !nullable => return Err("the value is NULL and the column is NOT NULL".into()),
            Value::Time(time) => time.nanosecond(),
            Value::Timestamp(moment) | Value::TimestampTz(moment, _) => moment.nanosecond(),
            _ => 0,
        };
        if nanos != 0 {
            return Err("it has digits past the microsecond".into());
        } else if !self.builders[column].push(value, data_type) {
            return Err("in UTC it is outside the years 1 to 9999".into());
        }
        Ok(())
    }

    /// Hands over the rows so far. Each column must have been given as many values.
    pub fn take(&mut self) -> Result<RecordBatch, StreamError> {
        let fields = self.schema.fields().iter().zip(&self.builders);
        let arrays = fields.map(|(field, builder)| builder.to_array(field.data_type())).collect();
        self.builders.iter_mut().for_each(|builder| builder.truncate(0));
        Ok(RecordBatch::try_new(self.schema.clone(), arrays)?)
    }
}

/// Reads batches as values. A nested value is JSON text.
pub struct BatchValues {
    fields: Vec<Field>,
    columns: Vec<Column>,
    arrays: Arrays,
}

impl BatchValues {
    /// A reader for batches of this schema, with no rows yet.
    pub fn new(schema: &Schema) -> Result<Self, StreamError> {
        let fields = Vec::from_iter(schema.fields().iter().map(|field| plain_field(field)));
        let columns = fields.iter().map(|field| ColumnSchema::from_field(field).map(|end| end.column));
        Ok(Self { columns: columns.collect::<Result<_, _>>()?, fields, arrays: Arrays::default() })
    }

    /// The columns, with the types of the values that they give.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Moves on to `batch`. It gives the rows, in order, that have a value outside its type's range, and why.
    pub fn load(&mut self, batch: &RecordBatch) -> Result<Vec<(usize, String)>, StreamError> {
        let plain =
            batch.columns().iter().take(self.fields.len()).map(to_plain).collect::<Result<Vec<_>, _>>()?;
        let faults = self.arrays.fill(self.fields.iter().zip(&plain))?;
        Ok(faults.into_iter().map(|(row, error)| (row, error.to_string())).collect())
    }

    /// One value of the batch.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        self.arrays.get(row, column)
    }

    /// A short cut for [`get`](Self::get): the UTF-8 of a value that is text.
    #[inline(always)]
    pub fn text(&self, row: usize, column: usize) -> Option<&[u8]> {
        self.arrays.column(column).text_span(row).map(|(bytes, range)| &bytes[range])
    }
}
