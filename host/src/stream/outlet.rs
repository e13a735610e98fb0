//! A destination stream: joins the engine's columns to those that went round it.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::filter::{FilterBuilder, FilterPredicate};
use arrow_select::take::take;

use super::inlet::Inlet;
use super::plain::recast;
use super::{Kin, StreamError};

pub struct Outlet {
    pub schema: SchemaRef,
    kin: Vec<Kin>,
}

impl Outlet {
    pub fn new(plain: &Schema, kin: Vec<Kin>, inlet: Option<&Inlet<'_>>) -> Result<Self, StreamError> {
        let original =
            |column: usize| inlet.and_then(|it| it.schema.fields().get(column)).ok_or("no such column");
        let field = |(field, kin): (&Arc<Field>, &Kin)| {
            use DataType::{BinaryView, LargeBinary, LargeUtf8, Utf8View};
            let field = Field::clone(field);
            Ok::<_, &str>(match *kin {
                Kin::Passed(column) => Field::clone(original(column)?).with_name(field.name()),
                Kin::Namesake(column) => match original(column)?.data_type() {
                    layout @ (LargeUtf8 | Utf8View | LargeBinary | BinaryView) => {
                        field.with_data_type(layout.clone())
                    }
                    _ => field,
                },
                Kin::None => field,
            })
        };
        let fields = plain.fields().iter().zip(&kin).map(field).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { schema: Arc::new(Schema::new(fields)), kin })
    }

    /// `is_pulled` says that the batch is handed on unread.
    pub fn join(
        &self,
        own: &RecordBatch,
        sources: &[Range<u64>],
        inlet: Option<&Inlet<'_>>,
        is_pulled: bool,
    ) -> Result<RecordBatch, StreamError> {
        let (rows, mut own) = (own.num_rows(), own.columns().iter());
        let passes_any = self.kin.iter().any(|kin| matches!(kin, Kin::Passed(_)));
        let read = self.kin.iter().filter_map(|kin| match *kin {
            Kin::Passed(column) if !is_pulled || sources.len() > 1 => Some(column),
            _ => None,
        });
        let passed =
            inlet.filter(|_| passes_any).map(|inlet| Passed::new(inlet, sources, rows, read)).transpose()?;
        let column = |(field, kin): (&Arc<Field>, &Kin)| match (kin, &passed) {
            (Kin::Passed(column), Some(passed)) => passed.column(*column, field),
            _ => Ok(recast(own.next().ok_or("a column is missing")?, field.data_type())?),
        };
        let columns = self.schema.fields().iter().zip(&self.kin).map(column).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// The source's own rows for some destination rows.
enum Passed<'a> {
    Nulls(usize),
    Slice(RecordBatch),
    Filtered(&'a RecordBatch, FilterPredicate),
    Repeated(&'a RecordBatch, UInt32Array),
}

impl<'a> Passed<'a> {
    fn new(
        inlet: &'a Inlet<'_>,
        sources: &[Range<u64>],
        rows: usize,
        read: impl Iterator<Item = usize>,
    ) -> Result<Self, StreamError> {
        let Some(first) = sources.first() else { return Ok(Self::Nulls(rows)) };
        let (start, piece) = inlet.piece_with(first.start, read)?;
        // An isolated engine may have been spoilt by a plugin, so its numbers are checked.
        let is_in_piece =
            |run: &Range<u64>| [start, run.start, run.end, start + piece.num_rows() as u64].is_sorted();
        if !sources.iter().all(is_in_piece) {
            return Err("a row is not at hand".into());
        }
        let runs = Vec::from_iter(
            sources.iter().map(|run| (run.start - start) as usize..(run.end - start) as usize),
        );
        Ok(match &runs[..] {
            [only] => Self::Slice(piece.slice(only.start, only.len())),
            _ if runs.is_sorted_by(|first, second| first.end <= second.start) => {
                let mut kept = BooleanBufferBuilder::new(piece.num_rows());
                for run in runs {
                    kept.append_n(run.start - kept.len(), false);
                    kept.append_n(run.len(), true);
                }
                Self::Filtered(
                    piece,
                    FilterBuilder::new(&BooleanArray::new(kept.finish(), None)).optimize().build(),
                )
            }
            _ => Self::Repeated(
                piece,
                UInt32Array::from_iter_values(runs.into_iter().flatten().map(|row| row as u32)),
            ),
        })
    }

    fn column(&self, column: usize, field: &Field) -> Result<ArrayRef, StreamError> {
        Ok(match self {
            Self::Nulls(rows) => new_null_array(field.data_type(), *rows),
            Self::Slice(batch) => batch.column(column).clone(),
            Self::Filtered(batch, kept) => kept.filter(batch.column(column))?,
            Self::Repeated(batch, indexes) => take(batch.column(column), indexes, None)?,
        })
    }
}
