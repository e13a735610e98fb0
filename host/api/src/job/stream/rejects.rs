//! The failed rows of a source stream, as data.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, SchemaRef};
use arrow_select::take::take;
use dtspump_core::error::{FailedRow, RowError, failed_value};
use dtspump_core::rows::Arrays;

use super::pandas::schema_after;
use super::source_stream::SourceStream;
use super::{Destination, StreamError};

/// The columns that follow a rejected row's own: its number from 1, the side at which it failed, the transform
/// and the column at fault, and the cause. A name that the source has too gets underscores in front.
pub const REASON_COLUMNS: [&str; 5] =
    ["dtspump_row", "dtspump_side", "dtspump_transform", "dtspump_column", "dtspump_message"];

pub struct RejectsStream<'a> {
    pub destination: Box<dyn Destination + 'a>,
    schema: SchemaRef,
}

impl<'a> RejectsStream<'a> {
    pub fn new(
        mut destination: Box<dyn Destination + 'a>,
        source: &SourceStream<'_>,
    ) -> Result<Self, StreamError> {
        let original = &source.schema;
        // A transform may ask that its row is left out.
        let mut fields =
            Vec::from_iter(original.fields().iter().map(|it| Field::clone(it).with_nullable(true)));
        for (index, name) in REASON_COLUMNS.into_iter().enumerate() {
            let mut name = name.to_owned();
            while fields.iter().any(|field| field.name().eq_ignore_ascii_case(&name)) {
                name.insert(0, '_');
            }
            fields.push(Field::new(name, if index == 0 { DataType::Int64 } else { DataType::Utf8 }, true));
        }
        let schema = schema_after(original, fields);
        let with_labels =
            source.index.range.as_ref().map(|range| range.add_to(&schema, original.fields().len()));
        let schema = Arc::new(with_labels.unwrap_or(schema));
        destination.prepare(&schema)?;
        Ok(Self { destination, schema })
    }

    pub fn add(&mut self, mut errors: &[&RowError], source: &SourceStream<'_>) -> Result<(), StreamError> {
        while let Some(first) = errors.first() {
            let (start, piece) = source.piece_with(first.row, 0..source.schema.fields().len())?;
            let in_piece = start..start + piece.num_rows() as u64;
            let count = errors.iter().take_while(|error| in_piece.contains(&error.row)).count();
            let these = errors.split_off(..count).unwrap_or_default();

            let indexes =
                UInt32Array::from_iter(these.iter().map(|it| it.keeps_row.then(|| (it.row - start) as u32)));
            let texts = |of: fn(&RowError) -> Option<&str>| {
                Arc::new(StringArray::from_iter(these.iter().map(|error| of(error)))) as ArrayRef
            };
            // A row that is left out still has its place in pandas's index.
            let all = UInt32Array::from_iter_values(these.iter().map(|it| (it.row - start) as u32));
            let pick = |(column, array)| {
                take(array, if source.index.columns.contains(&column) { &all } else { &indexes }, None)
            };
            let columns = piece.columns().iter().map(AsRef::as_ref).enumerate();
            let mut columns = columns.map(pick).collect::<Result<Vec<_>, _>>()?;
            columns
                .extend(source.index.range.as_ref().map(|range| range.labels(these.iter().map(|it| it.row))));
            columns.extend([
                Arc::new(Int64Array::from_iter_values(these.iter().map(|error| error.row as i64))),
                texts(|error| Some(error.side.name())),
                texts(|error| error.transform.as_deref()),
                texts(|error| error.column.as_deref()),
                texts(|error| Some(&error.message)),
            ]);
            self.destination.write(RecordBatch::try_new(self.schema.clone(), columns)?)?;
        }
        Ok(())
    }
}

/// Source row `row` as text. A column that has no text form is left out.
pub fn failed_row(row: u64, source: &SourceStream<'_>) -> Result<FailedRow, StreamError> {
    let (start, piece) = source.piece_with(row, 0..source.schema.fields().len())?;
    let (row, mut arrays) = (piece.slice((row - start) as usize, 1), Arrays::default());
    let value = |(column, field): (usize, &Arc<Field>)| {
        let array = super::layout::to_plain(row.column(column)).ok()?;
        arrays.fill([(&**field, &array)]).ok()?;
        Some(failed_value(field.name(), arrays.get(0, 0)))
    };
    let values = source.plain.fields().iter().enumerate().filter_map(value).collect();
    Ok(FailedRow { values, record: None })
}
