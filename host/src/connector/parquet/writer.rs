//! Writes rows to a Parquet file, a row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::backlog::Backlog;
use super::schema;
use crate::connector::arrow::Builders;
use crate::connector::file::OutputFile;
use crate::error::Error;

/// A row group is held in memory, compressed, until it is whole. It ends at this many rows.
const GROUP_ROWS: usize = 256 << 10;

/// It also ends when its values took this many bytes. Many columns get more, or the footer would grow fast.
fn group_bytes(columns: usize) -> usize {
    (columns * (256 << 10)).clamp(24 << 20, 256 << 20)
}

/// A column whose distinct values take more than this is not worth a dictionary.
const DICTIONARY_BYTES: usize = 256 << 10;

const PAGE_BYTES: usize = 256 << 10;

pub struct FileWriter {
    writer: SerializedFileWriter<Sink>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    backlog: Arc<Backlog>,
    /// These two measure the open row group.
    rows: usize,
    bytes: usize,
}

impl FileWriter {
    /// `sample` is the first rows, which are not written here.
    pub fn new(
        file: OutputFile,
        fields: Vec<Field>,
        sample: &Builders,
        backlog: Arc<Backlog>,
    ) -> Result<Self> {
        let schema = Arc::new(Schema::new(fields));
        let mut properties = WriterProperties::builder()
            .set_created_by(concat!("dtspump version ", env!("CARGO_PKG_VERSION")).into())
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_data_page_size_limit(PAGE_BYTES)
            // Indexes of pages would stay in memory to the end.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for (_, field) in schema.fields.iter().enumerate().filter(|(column, _)| sample.is_varied(*column)) {
            properties = properties.set_column_dictionary_enabled(vec![field.name().clone()].into(), false);
        }
        let properties = properties.build();
        let stored = schema::for_writing(&schema)?.root_schema_ptr();
        let writer = SerializedFileWriter::new(Sink { file, failure: None }, stored, Arc::new(properties))?;
        let factory = ArrowRowGroupWriterFactory::try_new(&writer, schema.clone())?;
        Ok(Self { writer, factory, schema, backlog, rows: 0, bytes: 0 })
    }

    pub fn write(&mut self, rows: &Builders) -> Result<(), Error> {
        if rows.len() == 0 { Ok(()) } else { self.attempt(|this| this.add(rows)) }
    }

    pub fn write_out(&mut self) -> Result<(), Error> {
        self.attempt(|this| this.close_row_group().and_then(|()| this.writer.finish()).map(drop))?;
        self.writer.inner_mut().file.write_out()
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.writer.inner_mut().file.finish()
    }

    fn add(&mut self, rows: &Builders) -> Result<()> {
        if self.rows >= GROUP_ROWS || self.bytes >= group_bytes(self.schema.fields.len()) {
            self.close_row_group()?;
        }
        if self.rows == 0 {
            self.backlog
                .open_row_group(self.factory.create_column_writers(self.writer.flushed_row_groups().len())?);
        }
        for (column, field) in self.schema.fields.iter().enumerate() {
            self.backlog.push(column, compute_leaves(field, &rows.to_array(column, field))?);
        }
        self.rows += rows.len();
        self.bytes += rows.size();
        Ok(())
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
            let Sink { file, failure } = self.writer.inner_mut();
            failure.take().unwrap_or_else(|| Error::file("write", &file.name)(io::Error::other(cause)))
        })
    }
}

/// Keeps the file's own error, which the library would wrap in one of its own.
struct Sink {
    file: OutputFile,
    failure: Option<Error>,
}

impl Write for Sink {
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
