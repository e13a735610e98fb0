//! Opens a Parquet file as a source.

use std::sync::Arc;

use arrow_schema::Field;
use dtspump_core::connector::names::{self, needed_columns};
use dtspump_core::connector::{Context, Reader, Source};
use dtspump_core::error::Error;
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_file::{InputFile, guarded, unreadable};
use dtspump_text::delimited::typed_source;
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::errors::ParquetError;
use parquet::schema::types::SchemaDescriptor;

use super::bytes::SharedFile;
use super::row_group::{FileLayout, RowGroup, lane_width};
use super::{footer, schema};

pub fn open_source(input: &InputFile, context: &Context<'_>) -> Result<Source, Error> {
    let (name, spec) = (input.name.clone(), &context.task.spec.source);
    let refuse = |cause: String| context.task.source.error(format!("cannot read {name}: {cause}"));
    let file = SharedFile(input.open_seekable(context)?);
    let metadata = guarded(|| footer::read(&file)).map_err(refuse)?;
    let (schema, fields) =
        guarded(|| schema::for_reading(metadata.file_metadata().schema_descr())).map_err(refuse)?;
    if fields.is_empty() || fields.len() != schema.root_schema().get_fields().len() {
        return Err(refuse("it has no columns, or a column that holds nothing".into()).into());
    }

    let names = names::of_source(fields.iter().map(|field| field.name().clone()).collect(), &name, context)?;
    let needed = needed_columns(&names, spec);
    let fields: Vec<Field> =
        needed.iter().map(|&index| fields[index].clone().with_name(&names[index])).collect();
    let column = |(index, field)| ColumnSchema::from_field(field).map(|column| (column, Slot::Array(index)));
    let columns: Vec<_> = guarded(|| fields.iter().enumerate().map(column).collect()).map_err(refuse)?;
    let is_needed = |&leaf: &usize| needed.binary_search(&schema.get_column_root_idx(leaf)).is_ok();
    let layout = FileLayout {
        file: Arc::new(file),
        metadata,
        fields,
        leaves: (0..schema.num_columns()).filter(is_needed).collect(),
        lanes: guarded(|| lanes(&schema, &needed)).map_err(refuse)?,
    };

    let reader = ParquetReader {
        name: name.as_str().into(),
        layout: Arc::new(layout),
        group: None,
        next_group: 0,
        next_batch: 0,
        bytes_read: 0,
    };
    let mut groups = 0..reader.layout.metadata.num_row_groups();
    let bytes_total = groups.try_fold(0, |sum, index| reader.stored_size(index).checked_add(sum));
    Ok(Source { bytes_total, ..typed_source(name, columns, Box::new(reader), &spec.end.text) })
}

fn lanes(schema: &SchemaDescriptor, columns: &[usize]) -> Result<Vec<FieldLevels>, ParquetError> {
    let lane = |columns: &[usize]| {
        parquet_to_arrow_field_levels(schema, ProjectionMask::roots(schema, columns.iter().copied()), None)
    };
    columns.chunks(lane_width(columns.len())).map(lane).collect()
}

/// Deals out batches. Their pages are read and decoded later, by any thread.
struct ParquetReader {
    name: Arc<str>,
    layout: Arc<FileLayout>,
    group: Option<Arc<RowGroup>>,
    next_group: usize,
    next_batch: usize,
    bytes_read: u64,
}

impl ParquetReader {
    fn stored_size(&self, group: usize) -> u64 {
        let columns = self.layout.metadata.row_group(group).columns().iter();
        columns.map(|it| u64::try_from(it.compressed_size()).unwrap_or(0)).fold(0, u64::saturating_add)
    }
}

impl Reader for ParquetReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let group_count = self.layout.metadata.num_row_groups();
        let group = loop {
            match &self.group {
                Some(group) if self.next_batch < group.batch_count() => break group.clone(),
                _ if self.next_group == group_count => {
                    chunk.is_last = true;
                    return Ok(());
                }
                _ => {}
            }
            let group = RowGroup::new(self.layout.clone(), self.next_group);
            (self.next_group, self.next_batch) = (self.next_group + 1, 0);
            self.group =
                Some(Arc::new(group.map_err(|cause| in_group(&self.name, self.next_group, &cause))?));
        };

        let (name, number, batch) = (self.name.clone(), self.next_group, self.next_batch);
        self.next_batch += 1;
        self.bytes_read =
            self.bytes_read.saturating_add(self.stored_size(number - 1) / group.batch_count() as u64);
        chunk.bytes_read = self.bytes_read;
        chunk.is_last = number == group_count && self.next_batch == group.batch_count();
        chunk.pending = Some(Box::new(move |chunk| {
            let filled = group
                .decode(batch)
                .and_then(|arrays| guarded(|| chunk.arrays.fill(group.layout.fields.iter().zip(&arrays))));
            chunk.faults = filled.map_err(|cause| in_group(&name, number, &cause))?;
            chunk.len = group.rows_in(batch);
            Ok(())
        }));
        Ok(())
    }
}

fn in_group(name: &str, number: usize, cause: &str) -> Error {
    unreadable(name, format!("row group {number}: {cause}"))
}
