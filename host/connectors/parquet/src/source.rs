//! Opens a Parquet file as a source.

use std::sync::Arc;

use arrow_schema::Field;
use dtspump_core::connector::names::{self, needed_columns};
use dtspump_core::connector::{Context, Reader, Source};
use dtspump_core::error::{Error, decoding};
use dtspump_core::rows::{Chunk, ColumnSchema, Slot};
use dtspump_file::InputFile;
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
    let metadata = decoding(|| footer::read(&file)).map_err(refuse)?;
    let (schema, fields) =
        decoding(|| schema::for_reading(metadata.file_metadata().schema_descr())).map_err(refuse)?;
    if fields.is_empty() || fields.len() != schema.root_schema().get_fields().len() {
        return Err(refuse("it has no columns, or a column that holds nothing".into()).into());
    }

    let names = names::of_source(&Vec::from_iter(fields.iter().map(|it| it.name().clone())), &name, context)?;
    let needed = needed_columns(&names, spec);
    let fields: Vec<Field> =
        needed.iter().map(|&index| fields[index].clone().with_name(&names[index])).collect();
    let column = |(index, field)| ColumnSchema::from_field(field).map(|column| (column, Slot::Array(index)));
    let columns: Vec<_> = decoding(|| fields.iter().enumerate().map(column).collect()).map_err(refuse)?;
    let is_needed = |&leaf: &usize| needed.binary_search(&schema.get_column_root_idx(leaf)).is_ok();
    let leaves = (0..schema.num_columns()).filter(is_needed).collect();
    let lanes = decoding(|| lanes(&schema, &needed)).map_err(refuse)?;
    let layout =
        Arc::new(FileLayout { name: name.clone(), file: Arc::new(file), metadata, fields, leaves, lanes });

    let mut groups = 0..layout.metadata.num_row_groups();
    let bytes_total = groups.try_fold(0, |sum, index| layout.stored_size(index).checked_add(sum));
    let reader = ParquetReader { layout, group: None, next_group: 0, next_batch: 0, bytes_read: 0 };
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
    layout: Arc<FileLayout>,
    group: Option<Arc<RowGroup>>,
    next_group: usize,
    next_batch: usize,
    bytes_read: u64,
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
                Some(Arc::new(group.map_err(|cause| self.layout.error_in(self.next_group, &cause))?));
        };

        let (number, batch) = (self.next_group, self.next_batch);
        self.next_batch += 1;
        let batch_bytes = self.layout.stored_size(number - 1) / group.batch_count() as u64;
        self.bytes_read = self.bytes_read.saturating_add(batch_bytes);
        chunk.bytes_read = self.bytes_read;
        chunk.is_last = number == group_count && self.next_batch == group.batch_count();
        chunk.pending = Some(Box::new(move |chunk| {
            let arrays = group.decode(batch);
            let filled =
                arrays.and_then(|it| decoding(|| chunk.arrays.fill(group.layout.fields.iter().zip(&it))));
            chunk.faults = filled.map_err(|cause| group.layout.error_in(number, &cause))?;
            chunk.len = group.rows_in(batch);
            Ok(())
        }));
        Ok(())
    }
}
