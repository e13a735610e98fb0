//! Opens a Parquet file as a destination.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::Schema;
use dtspump_core::arrow::Resolution;
use dtspump_core::connector::{
    Context, Destination, DestinationResult, Durability, Encoder, Shape, WriteOutcome,
};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{Builders, ColumnMapping, Encoded, OutputRows, Syntax};
use dtspump_file::{MARKED_BYTES, OutputFile, cannot_take_back, file_error};
use dtspump_package::Mode;
use dtspump_plugin::DataType;

use super::backlog::Backlog;
use super::schema::leaves_of;
use super::writer::FileWriter;

/// The rows in this many bytes choose between microseconds and nanoseconds, which the schema must name.
const FIRST_BYTES: usize = 4 << 20;

/// Later rows are handed to the writer when there are this many bytes of them in an average column.
const COLUMN_BYTES: usize = 32 << 10;

/// Opens the file at `path`, or standard output for `None`.
pub fn open_destination(path: Option<&Path>, context: &Context<'_>) -> DestinationResult {
    let mut file = OutputFile::new(path, context)?;
    let (name, mode) = (file.name.clone(), &context.task.spec.destination.mode);
    if let Some(mode) = mode.as_ref().filter(|mode| mode.value == Mode::Append) {
        if path.is_some_and(Path::is_file) {
            let refusal = mode.error(format!("{name} exists, and rows cannot be appended to a Parquet file"));
            let help = "write a new file beside it; a pattern such as \"*.parquet\" reads them all";
            return Err(refusal.help(help).into());
        }
        file.spares_other_runs = true;
    }
    let destination = ParquetDestination { name: name.clone(), file: Some(file), ..Default::default() };
    Ok((Shape { name, is_typed: true, ..Shape::default() }, Box::new(destination)))
}

/// A column of times or timestamps.
#[derive(Clone, Copy)]
struct TimeColumn {
    column: usize,
    /// The column's unit, or `None` while either would do.
    resolution: Option<Resolution>,
    had_offset: bool,
}

impl TimeColumn {
    /// The column's state after some more rows, or why it cannot take them.
    fn with(self, builders: &Builders, rows: Range<usize>) -> Result<Self, &'static str> {
        let needs = builders.columns[self.column].time_needs(rows);
        let resolution = match (needs.needs_nanos, needs.needs_micros, self.resolution) {
            (false, false, chosen) => chosen,
            (true, false, None | Some(Resolution::Nanos)) => Some(Resolution::Nanos),
            (false, true, None | Some(Resolution::Micros)) => Some(Resolution::Micros),
            (true, true, _) => return Err("Parquet keeps nanoseconds only in the years 1678 to 2261"),
            (true, false, _) => {
                return Err("it has nanoseconds, but earlier rows set the column to microseconds");
            }
            (false, true, _) => {
                return Err("earlier rows set the column to nanoseconds, which reach only from 1678 to 2261");
            }
        };
        Ok(Self { resolution, had_offset: self.had_offset || needs.had_offset, ..self })
    }
}

#[derive(Default)]
struct ParquetDestination {
    name: String,
    /// The output file. The writer takes it once the schema is known.
    file: Option<OutputFile>,
    writer: Option<FileWriter>,
    mappings: Vec<ColumnMapping>,
    time_columns: Vec<TimeColumn>,
    backlog: Arc<Backlog>,
    /// Rows that the writer has not had yet.
    held: Builders,
    /// The number of held rows at the mark, and the time columns as they were.
    mark: Option<(usize, Vec<TimeColumn>)>,
}

impl ParquetDestination {
    fn flush_held(&mut self) -> Result<&mut FileWriter, Error> {
        if let Some(file) = self.file.take() {
            let mut resolutions = vec![Resolution::Micros; self.mappings.len()];
            for times in &mut self.time_columns {
                resolutions[times.column] = *times.resolution.get_or_insert(Resolution::Micros);
            }
            let fields = self.mappings.iter().zip(resolutions).map(|(it, unit)| it.target.to_field(unit));
            let schema = Schema::new(Vec::from_iter(fields));
            let writer = FileWriter::new(file, &schema, &self.held, self.backlog.clone());
            self.writer = Some(writer.map_err(|cause| file_error("write", &self.name, cause))?);
        }
        let writer = self.writer.as_mut().expect("the pump writes only between begin and finish");
        writer.write(&self.held)?;
        self.held.truncate(0);
        self.mark = None;
        Ok(writer)
    }
}

impl Destination for ParquetDestination {
    fn prepare(&mut self, mappings: &[ColumnMapping], _: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        let has_times = |&column: &usize| {
            let data_type = mappings[column].target.column.data_type;
            matches!(data_type, DataType::Time | DataType::Timestamp | DataType::TimestampTz)
        };
        let times = |column| TimeColumn { column, resolution: None, had_offset: false };
        self.time_columns = (0..mappings.len()).filter(has_times).map(times).collect();
        self.mappings = mappings.to_vec();
        let stored_columns =
            |mapping: &ColumnMapping| leaves_of(&mapping.target.to_field(Resolution::Micros)).len();
        self.backlog = Arc::new(Backlog::new(mappings.iter().map(stored_columns).sum()));
        Ok(Box::new(ParquetEncoder { mappings: mappings.to_vec(), backlog: self.backlog.clone() }))
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.file.as_mut().expect("nothing is written before this").begin()
    }

    fn durability(&self) -> Durability {
        // Not even a pipe's reader can use rows that have no footer.
        Durability::Finish
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        let with_rows = |times: &TimeColumn| {
            times.with(&encoded.builders, rows.clone()).map_err(|cause| {
                let message = format!("{cause}; give the column the type text, which holds every value");
                RowError::new(Side::Destination, message).in_column(self.mappings[times.column].target.name())
            })
        };
        match self.time_columns.iter().map(with_rows).collect() {
            Ok(time_columns) => self.time_columns = time_columns,
            Err(refusal) => return Ok(WriteOutcome::Refused(refusal, None)),
        }
        self.held.append(&self.mappings, &encoded.builders, rows);
        let room = match (&self.mark, &self.writer) {
            (Some(_), _) => FIRST_BYTES + MARKED_BYTES,
            (None, None) => FIRST_BYTES,
            (None, Some(_)) => FIRST_BYTES.min(COLUMN_BYTES * self.mappings.len()),
        };
        if self.held.size() >= room {
            self.flush_held()?;
        }
        Ok(WriteOutcome::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        // Under `bulk = false` each row has a mark, so this is the one moment at which none is set.
        if self.held.size() >= FIRST_BYTES {
            self.flush_held()?;
        }
        self.mark = Some((self.held.row_count(), self.time_columns.clone()));
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        match self.mark.take() {
            _ if keep_rows => {}
            Some((len, time_columns)) => {
                self.held.truncate(len);
                self.time_columns = time_columns;
            }
            None => return Err(cannot_take_back(&self.name)),
        }
        Ok(())
    }

    fn write_out(&mut self) -> Result<(), Error> {
        self.flush_held()?.write_out()
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.writer.as_mut().expect("it has been written out").finish()
    }

    fn notices(&self) -> Vec<String> {
        let notice = |times: &TimeColumn| {
            let column = format!("column `{}` of {}", self.mappings[times.column].target.name(), self.name);
            let help = "the type text keeps them as they were";
            format!("Parquet keeps no offsets, so {column} has the same moments in UTC; {help}")
        };
        self.time_columns.iter().filter(|times| times.had_offset).map(notice).collect()
    }

    fn abandon(&mut self) {
        (self.file, self.writer) = (None, None);
    }
}

struct ParquetEncoder {
    mappings: Vec<ColumnMapping>,
    backlog: Arc<Backlog>,
}

impl Encoder for ParquetEncoder {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        out.builders.add_rows(&self.mappings, &[], rows, first)?;
        self.backlog.help();
        Ok(())
    }
}
