//! Writes rows to a Parquet file, a row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field, Schema, SchemaRef};
use dtspump_core::error::Error;
use dtspump_core::rows::Builders;
use dtspump_file::{OutputFile, file_error};
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::backlog::Backlog;
use super::schema;

/// The rows at which a row group ends. It is held in memory, compressed, until it is whole.
const GROUP_ROWS: usize = 256 << 10;

/// The most bytes in a row group. Many columns get more, or the footer would grow fast.
fn group_bytes(columns: usize) -> usize {
    (columns * (256 << 10)).clamp(24 << 20, 256 << 20)
}

const PAGE_BYTES: usize = 256 << 10;

/// A dictionary is worth its time if a row group is likely to use each entry this often.
const LEAST_USES: usize = 4;

/// Passes text as bytes, which spares a second check of its UTF-8. The file's schema still says text.
fn text_as_bytes(field: &Field) -> Field {
    let field = field.clone();
    if *field.data_type() == ArrowType::Utf8 { field.with_data_type(ArrowType::Binary) } else { field }
}

pub struct FileWriter {
    writer: SerializedFileWriter<FileSink>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    backlog: Arc<Backlog>,
    /// The rows in the open row group.
    rows: usize,
    /// The most bytes that the open row group can take: its size when it was last measured, and that of the
    /// values since.
    bytes: usize,
}

impl FileWriter {
    /// Starts a file. `sample` is its first rows, which choose the encodings and are not written here.
    pub fn new(file: OutputFile, schema: &Schema, sample: &Builders, backlog: Arc<Backlog>) -> Result<Self> {
        let stored = schema::for_writing(schema)?.root_schema_ptr();
        let schema = Arc::new(Schema::new(Vec::from_iter(schema.fields.iter().map(|it| text_as_bytes(it)))));
        let columns = schema.fields.len().max(1);
        let dictionary_bytes = PAGE_BYTES.max(group_bytes(columns) / 2 / columns);
        let mut properties = WriterProperties::builder()
            .set_created_by(concat!("dtspump version ", env!("CARGO_PKG_VERSION")).into())
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(dictionary_bytes)
            .set_data_page_size_limit(PAGE_BYTES)
            // Indexes of pages would stay in memory to the end.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for (column, field) in schema.fields.iter().enumerate() {
            let values = sample.columns.get(column);
            let value_size = values.and_then(|it| it.size().checked_div(it.len())).unwrap_or(1);
            let most_entries = (GROUP_ROWS / LEAST_USES).min(dictionary_bytes / value_size);
            let has_dictionary = values.is_none_or(|it| it.estimate_distinct() <= most_entries);
            let path = vec![field.name().clone()].into();
            properties = properties.set_column_dictionary_enabled(path, has_dictionary);
        }
        let sink = FileSink { file, failure: None };
        let writer = SerializedFileWriter::new(sink, stored, Arc::new(properties.build()))?;
        let factory = ArrowRowGroupWriterFactory::try_new(&writer, schema.clone())?;
        Ok(Self { writer, factory, schema, backlog, rows: 0, bytes: 0 })
    }

    pub fn write(&mut self, rows: &Builders) -> Result<(), Error> {
        if rows.row_count() == 0 { Ok(()) } else { self.attempt(|this| this.add(rows)) }
    }

    pub fn write_out(&mut self) -> Result<(), Error> {
        self.attempt(|this| this.close_row_group().and_then(|()| this.writer.finish()).map(drop))?;
        self.writer.inner_mut().file.write_out()
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.writer.inner_mut().file.finish()
    }

    fn add(&mut self, rows: &Builders) -> Result<()> {
        if self.is_group_full() {
            self.close_row_group()?;
        }
        if self.rows == 0 {
            self.backlog
                .open_row_group(self.factory.create_column_writers(self.writer.flushed_row_groups().len())?);
        }
        let mut stored = 0..;
        for (column, field) in self.schema.fields.iter().enumerate() {
            let leaves = compute_leaves(field, &rows.columns[column].to_array(field.data_type()))?;
            leaves.into_iter().zip(&mut stored).for_each(|(leaf, stored)| self.backlog.push(stored, leaf));
        }
        self.rows += rows.row_count();
        self.bytes += rows.size();
        Ok(())
    }

    fn is_group_full(&mut self) -> bool {
        let room = group_bytes(self.schema.fields.len());
        if self.rows >= GROUP_ROWS || self.bytes < room {
            return self.rows >= GROUP_ROWS;
        }
        // Measuring waits for every column, so it is not done again for a last few rows.
        self.bytes = self.backlog.encoded_size();
        self.bytes > room / 4 * 3
    }

    fn close_row_group(&mut self) -> Result<()> {
        if self.rows > 0 {
            let mut group = self.writer.next_row_group()?;
            self.backlog.close_row_group().try_for_each(|column| column?.append_to_row_group(&mut group))?;
            group.close()?;
        }
        (self.rows, self.bytes) = (0, 0);
        Ok(())
    }

    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<(), Error> {
        step(self).map_err(|cause| {
            let FileSink { file, failure } = self.writer.inner_mut();
            failure.take().unwrap_or_else(|| file_error("write", &file.name, cause))
        })
    }
}

/// Writes to the file, and keeps the file's own error, which the library would wrap in one of its own.
struct FileSink {
    file: OutputFile,
    failure: Option<Error>,
}

impl Write for FileSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map(|()| bytes.len()).map_err(|error| {
            self.failure.get_or_insert(error);
            io::ErrorKind::Other.into()
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
