//! Files with the same columns, read one after another as one source.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use dtspump_core::caller::Listener;
use dtspump_core::connector::{ChunkFile, Context, Decoder, Reader, Source, check_cancel};
use dtspump_core::error::Error;
use dtspump_core::mutex::lock;
use dtspump_core::rows::{Chunk, ColumnSchema, NameIndex, Slot};
use dtspump_file::file_error;
use dtspump_package::{PackageError, ResolvedTask};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::variables::Variables;
use dtspump_text::delimited::CsvRejects;

use super::SourceFiles;

/// Opens the files as one source. Each is inspected now, so that one which does not fit is refused before
/// anything is written.
pub fn open_source(files: &SourceFiles, context: &Context<'_>) -> Result<Source, Error> {
    let notices = DistinctNotices { listener: context.listener, state: Mutex::default() };
    let open = |index: usize| {
        lock(&notices.state).0.clone_from(&files.files[index].name);
        files.open_file(index, &Context { listener: &notices, ..*context })
    };
    let mut first = open(0)?;
    let is_delimited = first.syntax.is_some();
    let (mut bytes_total, mut are_alike) = (first.bytes_total, true);
    for index in 1..files.files.len() {
        check_cancel(context.cancel)?;
        let other = open(index)?;
        let matched = match_columns(&first.columns, &first.name, &other, context.task)?;
        for ((column, slot), (found, found_slot)) in first.columns.iter_mut().zip(matched) {
            column.column.nullable |= found.column.nullable;
            column.column.data_type = common_type(column.column.data_type, found.column.data_type);
            column.detail.content = column.content().or(found.content());
            are_alike &= slot == found_slot;
        }
        are_alike &= other.syntax == first.syntax && (!is_delimited || other.encoding == first.encoding);
        bytes_total = bytes_total.zip(other.bytes_total).map(|(so_far, more)| so_far + more);
    }

    if !are_alike {
        // Each chunk's values are copied into one order, which costs time that alike files are spared.
        first.columns.iter_mut().enumerate().for_each(|(index, (_, slot))| *slot = Slot::Cell(index));
        let options = &context.task.spec.source.end.text;
        let values = CsvRejects::new(&first.columns, options);
        let mut values = if is_delimited { values.in_dialect(files.format, options)? } else { values };
        values.replaced = Some(first.rejects);
        first.rejects = Box::new(values);
        first.syntax = None;
    }
    let reader = SeriesReader {
        files: files.clone(),
        columns: first.columns.clone(),
        task: context.task.clone(),
        variables: context.variables.clone(),
        cancel: context.cancel.clone(),
        threads: context.threads,
        next: 0,
        open: None,
        bytes_before: 0,
    };
    let decoder = Some(Box::new(SeriesDecoder { are_alike }) as _);
    Ok(Source { name: files.name.clone(), bytes_total, reader: Box::new(reader), decoder, ..first })
}

/// The column of `other` for each of `columns`, which are those of the file `first`.
fn match_columns<'a>(
    columns: &[(ColumnSchema, Slot)],
    first: &str,
    other: &'a Source,
    task: &ResolvedTask,
) -> Result<Vec<&'a (ColumnSchema, Slot)>, PackageError> {
    let refuse = |difference: String| {
        let message = format!("{} does not have the same columns as {first}: {difference}", other.name);
        task.source.error(message).help("narrow the pattern, or read that file in a task of its own")
    };
    let names = NameIndex::new(other.columns.iter().map(|(column, _)| column.name()));
    let mut unmatched: Vec<_> = other.columns.iter().map(Some).collect();
    let matched = columns.iter().map(|(column, _)| {
        let name = column.name();
        let found = names.find(name).and_then(|index| unmatched[index].take());
        let found = found.ok_or_else(|| refuse(format!("it lacks `{name}`")))?;
        let (wanted, has) = (column.column.data_type, found.0.column.data_type);
        // A sheet's cells keep their own types, whatever their column's.
        let fits = has == wanted || matches!(found.1, Slot::Cell(_));
        if fits { Ok(found) } else { Err(refuse(format!("`{name}` is {has}, not {wanted}"))) }
    });
    let matched = matched.collect::<Result<_, _>>()?;
    match unmatched.into_iter().flatten().next() {
        Some((extra, _)) => Err(refuse(format!("it also has `{}`", extra.name()))),
        None => Ok(matched),
    }
}

/// The type of a column that has values of both types.
fn common_type(one: DataType, other: DataType) -> DataType {
    match (one, other) {
        _ if one == other => one,
        (DataType::Int64 | DataType::Float64, DataType::Int64 | DataType::Float64) => DataType::Float64,
        (DataType::Date | DataType::Timestamp, DataType::Date | DataType::Timestamp) => DataType::Timestamp,
        _ => DataType::TEXT,
    }
}

/// Passes on a notice unless it was given for an earlier file.
struct DistinctNotices<'a> {
    listener: &'a dyn Listener,
    /// The name of the current file, and the notices so far without their files' names.
    state: Mutex<(String, HashSet<String>)>,
}

impl Listener for DistinctNotices<'_> {
    fn notice(&self, text: &str) {
        let (name, given) = &mut *lock(&self.state);
        if given.insert(text.replacen(&*name, "", 1)) {
            self.listener.notice(text);
        }
    }
}

/// Reads the files in order, with one open at a time.
struct SeriesReader {
    files: SourceFiles,
    columns: Vec<(ColumnSchema, Slot)>,
    task: ResolvedTask,
    variables: Variables,
    cancel: Arc<AtomicBool>,
    threads: usize,
    /// The index of the next file to open.
    next: usize,
    open: Option<(Box<dyn Reader>, Arc<ChunkFile>)>,
    bytes_before: u64,
}

impl SeriesReader {
    fn open_next(&mut self) -> Result<(Box<dyn Reader>, Arc<ChunkFile>), Error> {
        let Self { task, variables, cancel, threads, files, .. } = self;
        let context =
            Context { threads: *threads, ..Context::quiet(crate::CONNECTORS, task, variables, cancel) };
        let source = files.open_file(self.next, &context)?;
        let matched = match_columns(&self.columns, &files.files[0].name, &source, task)?;
        let slots = matched.into_iter().map(|(_, slot)| *slot).collect();
        self.next += 1;
        let Source { name, first_line, decoder, reader, .. } = source;
        let is_last = self.next == files.files.len();
        Ok((reader, Arc::new(ChunkFile { name, first_line, is_last, decoder, slots })))
    }
}

impl Reader for SeriesReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        (chunk.part, chunk.is_last) = (None, false);
        let (mut reader, part) = match self.open.take() {
            Some(open) => open,
            // Rows may have been written by now, so this is no longer a fault of the package.
            None => self.open_next().map_err(|error| match error {
                Error::Package(error) => file_error("go on reading", &self.files.name, error.message),
                other => other,
            })?,
        };
        chunk.part = Some(part.clone());
        reader.read(chunk)?;
        chunk.bytes_read += self.bytes_before;
        match chunk.is_last {
            true => self.bytes_before = chunk.bytes_read,
            false => self.open = Some((reader, part)),
        }
        Ok(())
    }
}

struct SeriesDecoder {
    /// Whether all the files have one dialect, and keep each column in the same place.
    are_alike: bool,
}

impl Decoder for SeriesDecoder {
    fn decode(&self, chunk: &mut Chunk) {
        let Some(part) = chunk.part.clone() else { return };
        if let Some(decoder) = &part.decoder {
            decoder.decode(chunk);
        }
        if self.are_alike {
            return;
        }
        // `typed` is filled only after this, so its memory is free to use.
        let (mut cells, mut scratch) = (std::mem::take(&mut chunk.typed), String::new());
        cells.reset(part.slots.len());
        let mut faults = chunk.faults.iter().peekable();
        for row in 0..chunk.len {
            let is_malformed = faults.next_if(|(failed, _)| *failed == row).is_some();
            for &slot in &part.slots {
                let is_unread = is_malformed && matches!(slot, Slot::Field(_));
                cells.push(if is_unread { Value::Null } else { chunk.value(row, slot, &mut scratch) });
            }
        }
        chunk.typed = std::mem::replace(&mut chunk.cells, cells);
    }
}
