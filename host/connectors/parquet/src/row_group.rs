//! Decodes one row group, a batch at a time, on several threads.
//!
//! A column's pages can only be read in order. So the columns are split into lanes, and the threads that
//! want neighbouring batches work in different lanes at any one moment. Memory is a page for each column,
//! however large the row group.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;
use dtspump_core::error::{Error, decoding};
use dtspump_core::mutex::lock;
use dtspump_core::rows::{CHUNK_BYTES, RECORD_LIMIT};
use dtspump_file::unreadable;
use dtspump_package::keys::SELECT;
use parquet::arrow::FieldLevels;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::basic::Type as Physical;
use parquet::column::page::{Page, PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::bytes::SharedFile;

/// The bytes of each column that a batch may take, however many the columns, so that it is worth a call.
const COLUMN_BYTES: u64 = 2 << 10;

/// The most threads that can decode one row group.
const MOST_LANES: usize = 32;

/// What the row groups of a file have in common.
pub struct FileLayout {
    /// The file's name, as messages show it.
    pub name: String,
    pub file: Arc<SharedFile>,
    pub metadata: ParquetMetaData,
    /// The columns that are read.
    pub fields: Vec<Field>,
    /// The stored columns that make up `fields`.
    pub leaves: Vec<usize>,
    pub lanes: Vec<FieldLevels>,
}

impl FileLayout {
    pub fn stored_size(&self, group: usize) -> u64 {
        let columns = self.metadata.row_group(group).columns().iter();
        columns.map(|it| u64::try_from(it.compressed_size()).unwrap_or(0)).fold(0, u64::saturating_add)
    }

    /// The error for the row group of this number, from 1.
    pub fn error_in(&self, number: usize, cause: &str) -> Error {
        unreadable(&self.name, format!("row group {number}: {cause}"))
    }

    /// Says which columns a lane could not decode, and why, less the library's labels.
    fn explain_failure(&self, lane: usize, cause: &str) -> String {
        let fields = self.fields.chunks(lane_width(self.fields.len())).nth(lane).unwrap_or_default();
        let names = Vec::from_iter(fields.iter().map(|it| format!("column `{}`", it.name()))).join(" or ");
        let labels = ["Parquet error: ", "External: "];
        let cause = labels.iter().fold(cause, |rest, label| rest.rsplit(label).next().unwrap_or(rest));
        format!("{names}: {cause}; get a sound copy of the file, or {SELECT} the other columns")
    }
}

/// How many of a file's columns each lane decodes.
pub fn lane_width(columns: usize) -> usize {
    columns.div_ceil(MOST_LANES)
}

#[derive(Default)]
struct Lane {
    reader: Option<ParquetRecordBatchReader>,
    /// The index of the batch that `reader` gives next.
    next: usize,
    /// Batches that a thread decoded on the way to its own.
    early: HashMap<usize, RecordBatch>,
    failure: Option<String>,
}

pub struct RowGroup {
    pub layout: Arc<FileLayout>,
    index: usize,
    rows: usize,
    batch_rows: usize,
    lanes: Vec<Mutex<Lane>>,
}

impl RowGroup {
    pub fn new(layout: Arc<FileLayout>, index: usize) -> Result<Self, String> {
        let rows = usize::try_from(layout.metadata.row_group(index).num_rows());
        let rows = rows.map_err(|_| "its number of rows is negative")?;
        let lanes = layout.lanes.iter().map(|_| Mutex::default()).collect();
        let mut group = Self { layout, index, rows, batch_rows: 1, lanes };
        if rows > 0 {
            let sizes = || group.layout.leaves.iter().map(|&leaf| group.decoded_size(leaf));
            let size =
                decoding(|| sizes().try_fold(0, |sum, size| size.map(|size| size.saturating_add(sum))))?;
            let row_size = (size / rows as u64).max(1);
            if row_size > RECORD_LIMIT as u64 {
                return Err(format!("its rows are longer than the limit of {} MiB", RECORD_LIMIT >> 20));
            }
            let room = (COLUMN_BYTES * group.layout.leaves.len() as u64).max(CHUNK_BYTES as u64);
            group.batch_rows = (room / row_size).max(1) as usize;
        }
        Ok(group)
    }

    pub fn batch_count(&self) -> usize {
        self.rows.div_ceil(self.batch_rows)
    }

    pub fn rows_in(&self, batch: usize) -> usize {
        self.batch_rows.min(self.rows - batch * self.batch_rows)
    }

    /// The arrays of a batch. Each batch is asked for once.
    pub fn decode(&self, batch: usize) -> Result<Vec<ArrayRef>, String> {
        let mut parts = vec![None; self.lanes.len()];
        // A lane that another thread is in waits until the free ones are done.
        for (index, lane) in self.lanes.iter().enumerate() {
            if let Ok(mut lane) = lane.try_lock() {
                parts[index] = Some(self.take(&mut lane, index, batch));
            }
        }
        let mut arrays = Vec::with_capacity(self.layout.fields.len());
        for (index, part) in parts.into_iter().enumerate() {
            let lane = || lock(&self.lanes[index]);
            arrays.extend_from_slice(part.unwrap_or_else(|| self.take(&mut lane(), index, batch))?.columns());
        }
        Ok(arrays)
    }

    fn take(&self, lane: &mut Lane, index: usize, batch: usize) -> Result<RecordBatch, String> {
        while lane.next <= batch && lane.failure.is_none() {
            let cause = decoding(|| self.advance(lane, index)).err();
            lane.failure = cause.map(|cause| self.layout.explain_failure(index, &cause));
        }
        lane.early.remove(&batch).ok_or_else(|| lane.failure.clone().expect("each batch is asked for once"))
    }

    fn advance(&self, lane: &mut Lane, index: usize) -> Result<()> {
        let levels = &self.layout.lanes[index];
        let open = || ParquetRecordBatchReader::try_new_with_row_groups(levels, self, self.batch_rows, None);
        let reader = match &mut lane.reader {
            Some(reader) => reader,
            none => none.insert(open()?),
        };
        let batch = reader.next().transpose()?.filter(|batch| batch.num_rows() == self.rows_in(lane.next));
        let is_last = lane.next + 1 == self.batch_count();
        let has_more = is_last && reader.next().transpose()?.is_some();
        let miscounted =
            || ParquetError::General(format!("a column does not have the {} rows that it should", self.rows));
        lane.early.insert(lane.next, batch.filter(|_| !has_more).ok_or_else(miscounted)?);
        lane.next += 1;
        if is_last {
            lane.reader = None;
        }
        Ok(())
    }

    fn stored(&self) -> &RowGroupMetaData {
        self.layout.metadata.row_group(self.index)
    }

    fn pages(&self, leaf: usize) -> Result<SerializedPageReader<SharedFile>> {
        SerializedPageReader::new(self.layout.file.clone(), self.stored().column(leaf), self.rows, None)
    }

    /// About how much memory all the values of a stored column would take.
    fn decoded_size(&self, leaf: usize) -> Result<u64> {
        let column = self.stored().column(leaf);
        let size = |number: i64| u64::try_from(number).unwrap_or(0);
        let count = size(column.num_values()).max(self.rows as u64);
        let bytes = match (column.column_type(), column.unencoded_byte_array_data_bytes()) {
            (Physical::BYTE_ARRAY, Some(bytes)) => size(bytes),
            (Physical::BYTE_ARRAY, None) => count.saturating_mul(self.dictionary_entry_size(leaf)?),
            (Physical::FIXED_LEN_BYTE_ARRAY, _) => {
                count.saturating_mul(size(column.column_descr().type_length().into()))
            }
            _ => 0,
        };
        Ok(bytes.max(size(column.uncompressed_size())).max(count.saturating_mul(8)))
    }

    /// About how long a value in the column's dictionary is. A few bytes in a page may stand for a long one.
    fn dictionary_entry_size(&self, leaf: usize) -> Result<u64> {
        let mut pages = self.pages(leaf)?;
        let has_dictionary = pages.peek_next_page()?.is_some_and(|page| page.is_dict);
        let page = if has_dictionary { pages.get_next_page()? } else { None };
        let Some(Page::DictionaryPage { buf, num_values, .. }) = page else { return Ok(0) };
        let (mut rest, mut longest) = (&buf[..], 0);
        while let Some((len, after)) = rest.split_first_chunk()
            && let Some((entry, after)) = after.split_at_checked(u32::from_le_bytes(*len) as usize)
        {
            (rest, longest) = (after, longest.max(entry.len()));
        }
        // If the longest is also the commonest, a batch is this many times the size that was meant.
        const WORST_EXCESS: usize = 64;
        Ok((buf.len() / num_values.max(1) as usize).max(longest / WORST_EXCESS) as u64)
    }
}

impl RowGroups for RowGroup {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(Box::new(self.pages(leaf)?)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.stored()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.layout.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
