//! A stream as a source. It asks the caller for just the columns that the engine will read.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use dtspump_core::caller::{StreamReply, StreamRequest};
use dtspump_core::connector::{Context, Reader, Source, names};
use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_package::Location;
use dtspump_plugin::DataType;
use dtspump_text::delimited::typed_source;

use super::Stream;

pub fn open_source(name: &str, context: &Context<'_>) -> Result<Source, Error> {
    let (place, spec) = (&context.task.source, &context.task.spec.source);
    let (stream, reply) = Stream::open(name, StreamRequest::OpenSource(name.into()), context)?;
    let StreamReply::Schema(schema) = reply else { return Err(stream.unexpected(reply)) };
    let name = stream.display_name();
    if schema.fields().is_empty() {
        return Err(place.error(format!("{name} has no columns")).into());
    }
    let names = Vec::from_iter(schema.fields().iter().map(|field| field.name().clone()));
    // Arrow has names that are blank or differ only by case, so another stream can take them as they are.
    let keeps_names = matches!(*context.task.destination, Location::Stream(_))
        && spec.end.columns.is_none()
        && names.iter().collect::<HashSet<_>>().len() == names.len();
    names::check_count(names.len(), &name, place)?;
    let names = if keeps_names { names } else { names::of_source(&names, &name, context)? };
    let fields: Arc<[Field]> =
        schema.fields().iter().zip(&names).map(|(field, name)| Field::clone(field).with_name(name)).collect();
    let needed = names::needed_columns(&names, spec);
    let column = |&index: &usize| {
        // A column of a type that cannot be read may still be passed through.
        let unreadable = |_| ColumnSchema::new(&names[index], DataType::TEXT);
        (ColumnSchema::from_field(&fields[index]).unwrap_or_else(unreadable), Slot::Array(index))
    };
    let columns = Vec::from_iter(needed.iter().map(column));
    let reader = StreamReader { stream, fields, needed: needed.into() };
    Ok(typed_source(name, columns, Box::new(reader), &spec.end.text))
}

struct StreamReader {
    stream: Stream,
    fields: Arc<[Field]>,
    needed: Arc<[usize]>,
}

impl Reader for StreamReader {
    fn stream_schema(&self) -> Option<Schema> {
        Some(Schema::new(self.fields.to_vec()))
    }

    fn narrow(&mut self, is_read: &dyn Fn(Slot) -> bool) -> Result<(), Error> {
        self.needed = self.needed.iter().copied().filter(|&index| is_read(Slot::Array(index))).collect();
        let readable =
            self.needed.iter().try_for_each(|&index| ColumnSchema::from_field(&self.fields[index]).map(drop));
        readable.map_err(|cause| self.stream.error(cause))
    }

    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let batch = match self.stream.ask(StreamRequest::Read(self.needed.to_vec()))? {
            StreamReply::Rows(batch) => batch,
            StreamReply::End => {
                chunk.is_last = true;
                return Ok(());
            }
            other => return Err(self.stream.unexpected(other)),
        };
        let (stream, fields, needed) = (self.stream.name.clone(), self.fields.clone(), self.needed.clone());
        chunk.pending = Some(Box::new(move |chunk| {
            let filled = chunk.arrays.fill(needed.iter().map(|&index| &fields[index]).zip(batch.columns()));
            chunk.faults = filled.map_err(|cause| Error::Stream { stream, message: cause.to_string() })?;
            chunk.arrays.spread(&needed);
            chunk.len = batch.num_rows();
            Ok(())
        }));
        Ok(())
    }
}
