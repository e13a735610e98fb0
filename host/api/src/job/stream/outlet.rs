//! A destination stream: joins the engine's columns to those that went round it.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use dtspump_core::caller::Kin;

use super::StreamError;
use super::index::{Index, RangeIndex};
use super::inlet::Inlet;
use super::metadata::schema_after;
use super::picking::Picking;
use super::plain::recast;

pub struct Outlet {
    pub schema: SchemaRef,
    /// One for each of its columns, but for that of the `labels`.
    origins: Vec<Origin>,
    labels: Option<Labels>,
}

#[derive(Clone, Copy)]
enum Origin {
    /// One of the engine's columns.
    Own(usize),
    /// One of the source's.
    Passed(usize),
}

/// The last column, if the source has a range as its index.
struct Labels {
    range: RangeIndex,
    schema_without: SchemaRef,
    /// The source rows so far, as long as each has made one row.
    rows_in_place: Option<u64>,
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
        let mut fields = plain.fields().iter().zip(&kin).map(field).collect::<Result<Vec<_>, _>>()?;
        let mut own = 0..;
        let mut origins = Vec::from_iter(kin.iter().map(|kin| match *kin {
            Kin::Passed(column) => Origin::Passed(column),
            _ => Origin::Own(own.next().unwrap_or_default()),
        }));
        let Some(inlet) = inlet else {
            return Ok(Self { schema: Arc::new(Schema::new(fields)), origins, labels: None });
        };

        for &column in &inlet.index.columns {
            let level = inlet.schema.field(column).clone().with_nullable(true);
            match fields.iter().position(|field| field.name() == level.name()) {
                None => {
                    fields.push(level);
                    origins.push(Origin::Passed(column));
                }
                // A transform of whole rows is given this column too, and would leave it NULL.
                Some(at) if Index::is_unnamed(&level) && kin.get(at) == Some(&Kin::Namesake(column)) => {
                    (fields[at], origins[at]) = (level, Origin::Passed(column));
                }
                Some(_) => {}
            }
        }
        let schema = Arc::new(schema_after(&inlet.schema, fields));
        let Some(range) = inlet.index.range.clone() else {
            return Ok(Self { schema, origins, labels: None });
        };
        Ok(Self {
            schema: Arc::new(range.add_to(&schema, origins.len())),
            origins,
            labels: Some(Labels { range, schema_without: schema, rows_in_place: Some(0) }),
        })
    }

    /// `is_pulled` says that the batch is handed on unread.
    pub fn join(
        &mut self,
        own: &RecordBatch,
        sources: &[Range<u64>],
        inlet: Option<&Inlet<'_>>,
        is_pulled: bool,
    ) -> Result<RecordBatch, StreamError> {
        let passes_any = self.origins.iter().any(|origin| matches!(origin, Origin::Passed(_)));
        let picked = inlet.filter(|_| (passes_any || self.labels.is_some()) && !sources.is_empty());
        let picked = picked.map(|inlet| picking_of(sources, inlet).map(|it| (inlet, it))).transpose()?;
        let rows = own.num_rows();
        let column = |(field, origin): (&Arc<Field>, &Origin)| match (*origin, &picked) {
            (Origin::Passed(column), Some((inlet, picking))) => {
                let is_read = !is_pulled || picking.trusts(field.data_type());
                let (_, piece) = inlet.piece_with(sources[0].start, is_read.then_some(column))?;
                Ok(picking.pick(piece.column(column))?)
            }
            (Origin::Passed(_), None) => Ok(new_null_array(field.data_type(), rows)),
            (Origin::Own(column), _) => {
                Ok(recast(own.columns().get(column).ok_or("a column is missing")?, field.data_type())?)
            }
        };
        let columns = self.schema.fields().iter().zip(&self.origins).map(column);
        let mut columns = columns.collect::<Result<Vec<_>, StreamError>>()?;
        columns.extend(self.labels.as_mut().map(|labels| labels.of(sources, rows)));
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }

    /// Notes that the destination has not taken all of the last batch.
    pub fn note_a_gap(&mut self) {
        self.labels.iter_mut().for_each(|labels| labels.rows_in_place = None);
    }

    /// The schema that would have done, if it turns out that the source's range still holds.
    pub fn schema_without_labels(&self) -> Option<&SchemaRef> {
        let labels = self.labels.as_ref().filter(|labels| labels.rows_in_place == labels.range.length())?;
        Some(&labels.schema_without)
    }
}

impl Labels {
    /// Those of the next `rows`. A header or a footer row has none.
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
