//! A stream as a destination. It builds arrays for just the columns that the caller does not have already.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType as ArrowType, Field, Schema, TimeUnit};
use dtspump_core::arrow::{Resolution, with_wide_decimal};
use dtspump_core::caller::{Refusal, SourceLink, StreamReply, StreamRequest};
use dtspump_core::connector::{
    Context, Destination, DestinationResult, Durability, Encoder, Shape, WriteOutcome,
};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{
    Builders, ColumnMapping, ColumnOrigin, ColumnSchema, Encoded, NO_SOURCE, NameIndex, OutputRows, Slot,
    Syntax,
};

use super::Stream;

const SMALLEST_WINDOW: usize = 64;

pub fn open_destination(name: &str, context: &Context<'_>) -> DestinationResult {
    let (stream, reply) = Stream::open(name, StreamRequest::OpenDestination(name.into()), context)?;
    let StreamReply::Ready { may_refuse } = reply else { return Err(stream.unexpected(reply)) };
    let shape = Shape { name: stream.display_name(), is_typed: true, ..Shape::default() };
    let destination = StreamDestination {
        stream,
        may_refuse,
        typed: NameIndex::new(context.task.spec.destination.end.types.keys().map(|name| name.as_str())),
        source: Schema::empty(),
        built: BuiltColumns::default(),
        unsent: Builders::default(),
        unsent_rows: 0,
        unsent_sources: Vec::new(),
        window: usize::MAX,
        mark: None,
    };
    Ok((shape, Box::new(destination)))
}

struct StreamDestination {
    stream: Stream,
    may_refuse: bool,
    /// The columns to which the package gives a type.
    typed: NameIndex,
    /// The source's columns, if it is a stream.
    source: Schema,
    built: BuiltColumns,
    unsent: Builders,
    unsent_rows: usize,
    /// The source rows of the unsent rows, in runs.
    unsent_sources: Vec<Range<u64>>,
    /// The most rows to offer at once. It shrinks at a refusal, since the rows after that are built again.
    window: usize,
    /// Whether the caller has taken rows since the mark, or `None` if no mark is set.
    mark: Option<bool>,
}

/// The columns that the engine builds, which are those that are not passed through.
#[derive(Clone, Default)]
struct BuiltColumns {
    mappings: Vec<ColumnMapping>,
    fields: Vec<Field>,
    resolutions: Vec<(usize, Resolution)>,
    /// A column that is passed through and takes no NULL, so that there can be no header or footer row.
    required: Option<String>,
}

impl StreamDestination {
    fn field_and_link(&self, mapping: &ColumnMapping, source_names: &NameIndex) -> (Field, SourceLink) {
        let field = with_wide_decimal(mapping.target.to_field(Resolution::Micros));
        if let Some(column) = self.passed_column(mapping) {
            return (field, SourceLink::PassedThrough(column));
        }
        let is_alike = |&column: &usize| {
            ColumnSchema::from_field(self.source.field(column))
                .is_ok_and(|it| it.column.data_type == mapping.target.column.data_type)
        };
        let Some(column) = source_names.find(mapping.target.name()).filter(is_alike) else {
            return (field, SourceLink::None);
        };
        let data_type = match self.source.field(column).data_type() {
            kept @ (ArrowType::Timestamp(TimeUnit::Nanosecond, _) | ArrowType::Time64(_)) => kept.clone(),
            ArrowType::Timestamp(_, zone) => ArrowType::Timestamp(TimeUnit::Microsecond, zone.clone()),
            _ => field.data_type().clone(),
        };
        (field.with_data_type(data_type), SourceLink::SameName(column))
    }

    fn passed_column(&self, mapping: &ColumnMapping) -> Option<usize> {
        let ColumnOrigin::Source(Slot::Array(column)) = mapping.origin else { return None };
        let is_unchanged = mapping.conversion.is_none() && self.typed.find(mapping.target.name()).is_none();
        (is_unchanged && column < self.source.fields().len()).then_some(column)
    }

    fn add(&mut self, encoded: &Encoded, rows: Range<usize>) {
        self.unsent.append(&self.built.mappings, &encoded.builders, rows.clone());
        self.unsent_rows += rows.len();
        let runs = encoded.sources[rows.clone()].chunk_by(|&first, &second| first.wrapping_add(1) == second);
        for run in runs.filter(|run| run[0] != NO_SOURCE) {
            let first = encoded.first_row + u64::from(run[0]);
            self.unsent_sources.push(first..first + run.len() as u64);
        }
    }

    fn send(&mut self) -> Result<Option<Refusal>, Error> {
        let (sources, count) =
            (std::mem::take(&mut self.unsent_sources), std::mem::take(&mut self.unsent_rows));
        if count == 0 {
            return Ok(None);
        }
        let columns = self.unsent.columns.iter().zip(&self.built.fields);
        let arrays = columns.map(|(column, field)| column.to_array(field.data_type())).collect();
        self.unsent.truncate(0);
        let schema = Arc::new(Schema::new(self.built.fields.clone()));
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        let built = RecordBatch::try_new_with_options(schema, arrays, &options);
        let built = built.map_err(|cause| self.stream.error(cause))?;
        match self.stream.ask(StreamRequest::Write { built, sources })? {
            StreamReply::Done => Ok(None),
            StreamReply::Refused(refusal) if self.may_refuse && refusal.row < count => Ok(Some(refusal)),
            other => Err(self.stream.unexpected(other)),
        }
    }

    fn cannot_take_back(&self, cause: &str) -> Error {
        let taken = "the stream has taken some of the rows that it made";
        self.stream.error(format!("a source row failed{cause}, and {taken}"))
    }

    fn ask_expecting_done(&self, request: StreamRequest) -> Result<(), Error> {
        match self.stream.ask(request)? {
            StreamReply::Done => Ok(()),
            other => Err(self.stream.unexpected(other)),
        }
    }
}

impl Destination for StreamDestination {
    fn follow_stream(&mut self, source: Schema) {
        self.source = source;
    }

    fn reads(&self, mapping: &ColumnMapping) -> bool {
        self.passed_column(mapping).is_none()
    }

    fn prepare(&mut self, mappings: &[ColumnMapping], _: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        let source_names = NameIndex::new(self.source.fields().iter().map(|field| field.name().as_str()));
        let (fields, links): (Vec<_>, Vec<_>) =
            mappings.iter().map(|it| self.field_and_link(it, &source_names)).unzip();
        let mut built = BuiltColumns::default();
        for (mapping, field) in mappings.iter().zip(&fields) {
            if self.reads(mapping) {
                built.resolutions.extend(Resolution::of_field(field).map(|unit| (built.fields.len(), unit)));
                built.mappings.push(mapping.clone());
                built.fields.push(field.clone());
            } else if !field.is_nullable() {
                built.required.get_or_insert(field.name().clone());
            }
        }
        self.built = built.clone();
        self.ask_expecting_done(StreamRequest::Prepare(Arc::new(Schema::new(fields)), links))?;
        Ok(Box::new(built))
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::Write
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        if self.mark.is_some() && !self.may_refuse {
            self.add(encoded, rows);
            return Ok(WriteOutcome::All);
        }
        let mut start = rows.start;
        let (refused, message) = loop {
            let end = rows.end.min(start.saturating_add(self.window));
            self.add(encoded, start..end);
            if let Some(Refusal { row, message }) = self.send()? {
                self.window = (2 * (start + row - rows.start)).max(SMALLEST_WINDOW);
                break (start + row, message);
            }
            (start, self.window) = (end, self.window.saturating_mul(2));
            if end == rows.end {
                self.mark = self.mark.map(|_| true);
                return Ok(WriteOutcome::All);
            }
        };
        let row = refused - rows.start;
        if self.mark == Some(true) || row > 0 && encoded.sources[refused - 1] == encoded.sources[refused] {
            return Err(self.cannot_take_back(&format!(" ({message})")));
        }
        let error = RowError::new(Side::Destination, message);
        match row {
            0 => Ok(WriteOutcome::Refused(error, Some(refused))),
            _ => Ok(WriteOutcome::Before(refused, error)),
        }
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.mark = Some(false);
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        match (self.mark.take(), keep_rows) {
            (_, true) => self.send().map(drop),
            (Some(true), false) => Err(self.cannot_take_back("")),
            (_, false) => {
                self.unsent.truncate(0);
                (self.unsent_rows, self.unsent_sources) = (0, Vec::new());
                Ok(())
            }
        }
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.ask_expecting_done(StreamRequest::Finish)
    }

    fn abandon(&mut self) {}
}

impl Encoder for BuiltColumns {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        if let (Some(column), Some(&NO_SOURCE)) = (&self.required, rows.output.sources.get(first)) {
            return Err((first, RowError::null_in(Side::Destination, column)));
        }
        out.builders.add_rows(&self.mappings, &self.resolutions, rows, first)
    }
}
