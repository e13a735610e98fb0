//! Makes a destination stream's batches, from the columns that the engine built and those that were passed through.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use dtspump_core::caller::SourceLink;

use super::StreamError;
use super::layout::{from_plain, plain_type};
use super::pandas::{PandasIndex, RangeIndex, schema_after};
use super::selection::RowSelection;
use super::source_stream::SourceStream;

pub struct BatchAssembler {
    pub schema: SchemaRef,
    /// Where each of the schema's columns comes from, except the one for `labels`.
    origins: Vec<BatchColumn>,
    labels: Option<IndexLabels>,
}

#[derive(Clone, Copy)]
enum BatchColumn {
    /// A column that the engine built.
    Built(usize),
    /// A column of the source stream.
    PassedThrough(usize),
}

/// The last column of a batch, which has the labels of a source whose index is a range.
struct IndexLabels {
    range: RangeIndex,
    schema_without: SchemaRef,
    /// The number of source rows so far, as long as each has made one row.
    rows_in_place: Option<u64>,
}

impl BatchAssembler {
    pub fn new(
        plain: &Schema,
        links: Vec<SourceLink>,
        source: Option<&SourceStream<'_>>,
    ) -> Result<Self, StreamError> {
        let original =
            |column: usize| source.and_then(|it| it.schema.fields().get(column)).ok_or("no such column");
        let field = |(field, link): (&Arc<Field>, &SourceLink)| {
            use DataType::{BinaryView, LargeBinary, LargeUtf8, Utf8View};
            let field = Field::clone(field);
            Ok::<_, &str>(match *link {
                SourceLink::PassedThrough(column) => Field::clone(original(column)?).with_name(field.name()),
                SourceLink::SameName(column) => match original(column)?.data_type() {
                    layout if plain_type(layout) != *field.data_type() => field,
                    layout @ (LargeUtf8 | Utf8View | LargeBinary | BinaryView) => {
                        field.with_data_type(layout.clone())
                    }
                    _ => field,
                },
                SourceLink::None => field,
            })
        };
        let mut fields = plain.fields().iter().zip(&links).map(field).collect::<Result<Vec<_>, _>>()?;
        let mut built = 0..;
        let mut origins = Vec::from_iter(links.iter().map(|link| match *link {
            SourceLink::PassedThrough(column) => BatchColumn::PassedThrough(column),
            _ => BatchColumn::Built(built.next().unwrap_or_default()),
        }));
        let Some(source) = source else {
            return Ok(Self { schema: Arc::new(Schema::new(fields)), origins, labels: None });
        };

        for &column in &source.index.columns {
            let level = source.schema.field(column).clone().with_nullable(true);
            let same_name = SourceLink::SameName(column);
            match fields.iter().position(|field| field.name() == level.name()) {
                None => {
                    fields.push(level);
                    origins.push(BatchColumn::PassedThrough(column));
                }
                // A transform of whole rows is given this column too, and would leave it NULL.
                Some(at) if PandasIndex::is_unnamed(&level) && links.get(at) == Some(&same_name) => {
                    (fields[at], origins[at]) = (level, BatchColumn::PassedThrough(column));
                }
                Some(_) => {}
            }
        }
        let schema = Arc::new(schema_after(&source.schema, fields));
        let with_labels = source.index.range.as_ref().map(|it| Arc::new(it.add_to(&schema, origins.len())));
        let labels = |range| IndexLabels { range, schema_without: schema.clone(), rows_in_place: Some(0) };
        let labels = source.index.range.clone().map(labels);
        Ok(Self { schema: with_labels.unwrap_or(schema), origins, labels })
    }

    /// Makes the next batch. `is_pulled` says that the batch is handed on unread.
    pub fn join(
        &mut self,
        built: &RecordBatch,
        sources: &[Range<u64>],
        source: Option<&SourceStream<'_>>,
        is_pulled: bool,
    ) -> Result<RecordBatch, StreamError> {
        let passes_any = self.origins.iter().any(|origin| matches!(origin, BatchColumn::PassedThrough(_)));
        let selected = source.filter(|_| (passes_any || self.labels.is_some()) && !sources.is_empty());
        let selected =
            selected.map(|source| select_rows(sources, source).map(|it| (source, it))).transpose()?;
        let rows = built.num_rows();
        let column = |(field, origin): (&Arc<Field>, &BatchColumn)| match (*origin, &selected) {
            (BatchColumn::PassedThrough(column), Some((source, selection))) => {
                let is_read = !is_pulled || selection.needs_valid_array(field.data_type());
                let (_, piece) = source.piece_with(sources[0].start, is_read.then_some(column))?;
                Ok(selection.apply(piece.column(column))?)
            }
            (BatchColumn::PassedThrough(_), None) => Ok(new_null_array(field.data_type(), rows)),
            (BatchColumn::Built(column), _) => {
                Ok(from_plain(built.columns().get(column).ok_or("a column is missing")?, field.data_type())?)
            }
        };
        let columns = self.schema.fields().iter().zip(&self.origins).map(column);
        let mut columns = columns.collect::<Result<Vec<_>, StreamError>>()?;
        columns.extend(self.labels.as_mut().map(|labels| labels.of(sources, rows)));
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }

    /// Notes that the destination has not taken all of the last batch.
    pub fn note_dropped_rows(&mut self) {
        self.labels.iter_mut().for_each(|labels| labels.rows_in_place = None);
    }

    /// The schema that would have done, if it turns out that the source's range still holds.
    pub fn schema_without_labels(&self) -> Option<&SchemaRef> {
        let labels = self.labels.as_ref().filter(|labels| labels.rows_in_place == labels.range.length())?;
        Some(&labels.schema_without)
    }
}

impl IndexLabels {
    /// The labels of the next `rows`. A header or a footer row has none.
    fn of(&mut self, sources: &[Range<u64>], rows: usize) -> ArrayRef {
        if sources.is_empty() {
            self.rows_in_place = None;
            return new_null_array(&DataType::Int64, rows);
        }
        for run in sources {
            self.rows_in_place = self.rows_in_place.filter(|done| done + 1 == run.start).map(|_| run.end - 1);
        }
        self.range.labels(sources.iter().cloned().flatten())
    }
}

/// Selects these source rows from their piece.
fn select_rows(sources: &[Range<u64>], source: &SourceStream<'_>) -> Result<RowSelection, StreamError> {
    let (start, piece) = source.piece_with(sources[0].start, None)?;
    // An isolated engine may have been corrupted by a plugin, so its numbers are checked.
    let in_piece = |run: &Range<u64>| {
        let is_there = [start, run.start, run.end, start + piece.num_rows() as u64].is_sorted();
        is_there.then(|| (run.start - start) as usize..(run.end - start) as usize)
    };
    Ok(RowSelection::new(sources.iter().map(in_piece).collect::<Option<_>>().ok_or("a row is not at hand")?))
}
