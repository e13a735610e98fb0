//! A destination stream: joins the engine's columns to those that went round it.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::StreamError;
use super::inlet::Inlet;
use super::metadata::schema_after;
use super::picking::Picking;
use super::plain::recast;
use crate::caller::Kin;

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
        let schema =
            inlet.map_or_else(|| Schema::new(fields.clone()), |it| schema_after(&it.schema, fields.clone()));
        Ok(Self { schema: Arc::new(schema), kin })
    }

    /// `is_pulled` says that the batch is handed on unread.
    pub fn join(
        &self,
        own: &RecordBatch,
        sources: &[Range<u64>],
        inlet: Option<&Inlet<'_>>,
        is_pulled: bool,
    ) -> Result<RecordBatch, StreamError> {
        let passes_any = self.kin.iter().any(|kin| matches!(kin, Kin::Passed(_)));
        let picked = inlet.filter(|_| passes_any && !sources.is_empty());
        let picked = picked.map(|inlet| picking_of(sources, inlet).map(|it| (inlet, it))).transpose()?;
        let (rows, mut own) = (own.num_rows(), own.columns().iter());
        let column = |(field, kin): (&Arc<Field>, &Kin)| match (*kin, &picked) {
            (Kin::Passed(column), Some((inlet, picking))) => {
                let is_read = !is_pulled || picking.trusts(field.data_type());
                let (_, piece) = inlet.piece_with(sources[0].start, is_read.then_some(column))?;
                Ok(picking.pick(piece.column(column))?)
            }
            (Kin::Passed(_), None) => Ok(new_null_array(field.data_type(), rows)),
            _ => Ok(recast(own.next().ok_or("a column is missing")?, field.data_type())?),
        };
        let columns =
            self.schema.fields().iter().zip(&self.kin).map(column).collect::<Result<_, StreamError>>()?;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// Where some source rows are in their piece.
fn picking_of(sources: &[Range<u64>], inlet: &Inlet<'_>) -> Result<Picking, StreamError> {
    let (start, piece) = inlet.piece_with(sources[0].start, None)?;
    // An isolated engine may have been spoilt by a plugin, so its numbers are checked.
    let in_piece = |run: &Range<u64>| {
        let is_there = [start, run.start, run.end, start + piece.num_rows() as u64].is_sorted();
        is_there.then(|| (run.start - start) as usize..(run.end - start) as usize)
    };
    Ok(Picking::new(sources.iter().map(in_piece).collect::<Option<_>>().ok_or("a row is not at hand")?))
}
