//! A destination stream: joins the engine's columns to those that went round it.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;

use super::inlet::Inlet;
use super::plain::recast;
use super::{Kin, Sources, StreamError};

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

    pub fn join(
        &self,
        own: &RecordBatch,
        sources: &Sources,
        inlet: Option<&Inlet<'_>>,
    ) -> Result<RecordBatch, StreamError> {
        let (rows, mut own) = (own.num_rows(), own.columns().iter());
        let passes_any = self.kin.iter().any(|kin| matches!(kin, Kin::Passed(_)));
        let passed =
            inlet.filter(|_| passes_any).map(|inlet| Passed::new(inlet, sources, rows)).transpose()?;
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
    Picked(&'a RecordBatch, UInt32Array),
}

impl<'a> Passed<'a> {
    fn new(inlet: &'a Inlet<'_>, sources: &Sources, rows: usize) -> Result<Self, StreamError> {
        let first_row = match sources {
            Sources::None => return Ok(Self::Nulls(rows)),
            Sources::From(row) => *row,
            Sources::Listed(rows) => rows.first().copied().unwrap_or_default(),
        };
        let (start, piece) = inlet.piece_with(first_row)?;
        // An isolated engine may have been spoilt by a plugin, so its numbers are checked.
        let index = |row: u64| {
            let index = row.wrapping_sub(start);
            (index < piece.num_rows() as u64).then_some(index as u32).ok_or("a row is not at hand")
        };
        Ok(match sources {
            Sources::Listed(rows) => {
                Self::Picked(piece, rows.iter().map(|&row| index(row)).collect::<Result<Vec<_>, _>>()?.into())
            }
            _ => {
                index(first_row + rows.saturating_sub(1) as u64)?;
                Self::Slice(piece.slice(index(first_row)? as usize, rows))
            }
        })
    }

    fn column(&self, column: usize, field: &Field) -> Result<ArrayRef, StreamError> {
        Ok(match self {
            Self::Nulls(rows) => new_null_array(field.data_type(), *rows),
            Self::Slice(batch) => batch.column(column).clone(),
            Self::Picked(batch, indexes) => take(batch.column(column), indexes, None)?,
        })
    }
}
