//! A source stream: cuts its batches into pieces for the engine, and keeps each until its rows are settled.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::{Array, RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use dtspump_core::arrow::size_of_values;
use dtspump_core::rows::CHUNK_BYTES;

use super::layout::{plain_field, to_plain};
use super::pandas::PandasIndex;
use super::validation::LazyValidation;
use super::{Source, StreamError};

/// The size of a piece. Each wakes the calling thread twice, so it is larger than a chunk of a file.
const PIECE_BYTES: usize = 2 * CHUNK_BYTES;
const MOST_ROWS: usize = 16 << 10;

pub struct SourceStream<'a> {
    source: Box<dyn Source + 'a>,
    pub schema: SchemaRef,
    /// The schema in plain layouts, as the engine gets it.
    pub plain: SchemaRef,
    pub index: PandasIndex,
    /// What is left of the last batch.
    rest: RecordBatch,
    validation: Rc<LazyValidation>,
    /// The pieces that the engine has, each with the number of its first row.
    in_flight: VecDeque<(u64, RecordBatch, Rc<LazyValidation>)>,
    next_row: u64,
    piece_rows: usize,
}

impl<'a> SourceStream<'a> {
    pub fn new(source: Box<dyn Source + 'a>) -> Self {
        let schema = source.schema();
        let rest = RecordBatch::new_empty(schema.clone());
        let index = source.table_length().and_then(|length| PandasIndex::of(&schema, length));
        let plain = Arc::new(Schema::new(Vec::from_iter(schema.fields().iter().map(|it| plain_field(it)))));
        let validation = Rc::new(LazyValidation::new(rest.clone(), 1, true));
        let (index, in_flight) = (index.unwrap_or_default(), VecDeque::new());
        Self { source, schema, plain, index, rest, validation, in_flight, next_row: 1, piece_rows: 1024 }
    }

    /// The next piece, with just `columns`.
    pub fn read(&mut self, columns: &[usize]) -> Result<Option<RecordBatch>, StreamError> {
        if self.rest.num_rows() == 0 {
            let Some(batch) = self.source.next_batch()? else { return Ok(None) };
            self.check(&batch)?;
            self.validation =
                Rc::new(LazyValidation::new(batch.clone(), self.next_row, !self.source.is_unchecked()));
            self.rest = batch;
        }
        self.validation.require(columns.iter().copied())?;
        loop {
            let rows = self.piece_rows.min(self.rest.num_rows());
            let piece = self.rest.slice(0, rows);
            let plain = self.plain_columns(&piece, columns);
            // Text past 2 GiB does not fit the plain layout.
            let size = plain.as_ref().map_or(usize::MAX, |it| it.columns().iter().map(size_of_values).sum());
            self.piece_rows = (rows.max(1) * PIECE_BYTES / size.max(1)).clamp(1, MOST_ROWS);
            if size > 8 * PIECE_BYTES && rows > 1 {
                continue;
            }
            let plain = plain?;
            self.rest = self.rest.slice(rows, self.rest.num_rows() - rows);
            if rows > 0 {
                self.in_flight.push_back((self.next_row, piece, self.validation.clone()));
            }
            self.next_row += rows as u64;
            return Ok(Some(plain));
        }
    }

    fn check(&self, batch: &RecordBatch) -> Result<(), String> {
        let (fields, row) = (self.schema.fields(), self.next_row);
        let (count, expected) = (batch.num_columns(), fields.len());
        if count != expected {
            return Err(format!("the batch at row {row} has {count} columns, and the schema {expected}"));
        }
        for ((field, given), array) in fields.iter().zip(batch.schema_ref().fields()).zip(batch.columns()) {
            let (name, declared, found) = (field.name(), field.data_type(), array.data_type());
            let fault = if given.name() != name {
                format!("is named `{}`", given.name())
            } else if found != declared {
                format!("is {found}, not {declared}")
            } else if !field.is_nullable() && array.null_count() > 0 {
                "has NULLs, which the schema rules out".to_owned()
            } else {
                continue;
            };
            return Err(format!("in the batch at row {row}, column `{name}` {fault}"));
        }
        Ok(())
    }

    fn plain_columns(&self, piece: &RecordBatch, columns: &[usize]) -> Result<RecordBatch, StreamError> {
        let plain = |&column: &usize| {
            let field = self.plain.field(column);
            to_plain(piece.column(column))
                .map_err(|cause| format!("column `{}` cannot be read: {cause}", field.name()))
        };
        let arrays = columns.iter().map(plain).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(piece.num_rows()));
        Ok(RecordBatch::try_new_with_options(Arc::new(self.plain.project(columns)?), arrays, &options)?)
    }

    /// Drops the pieces that end before `row`.
    pub fn release_before(&mut self, row: u64) {
        self.in_flight.retain(|(first, piece, _)| first + piece.num_rows() as u64 > row);
    }

    /// The piece that has source row `row`, and the number of its first row. Its `columns` are validated.
    pub fn piece_with(
        &self,
        row: u64,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<(u64, &RecordBatch), StreamError> {
        let rows_of = |first: u64, piece: &RecordBatch| first..first + piece.num_rows() as u64;
        let found = self.in_flight.iter().find(|(first, piece, _)| rows_of(*first, piece).contains(&row));
        let (first, piece, validation) = found.ok_or_else(|| format!("row {row} is not at hand"))?;
        validation.require(columns)?;
        Ok((*first, piece))
    }
}
