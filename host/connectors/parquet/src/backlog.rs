//! Arrays that wait to be made into pages, by whichever of the pump's threads comes by.
//!
//! A column's writer must see its rows in order, but the columns have nothing to do with each other.

use std::collections::VecDeque;
use std::sync::Mutex;

use dtspump_core::mutex::lock;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowLeafColumn};
use parquet::errors::Result;

/// The most arrays that wait in a column. The thread that brings another must encode them.
const MOST_WAITING: usize = 3;

#[derive(Default)]
struct ColumnQueue {
    waiting: Mutex<VecDeque<ArrowLeafColumn>>,
    /// The column's writer, or `None` between row groups. An error stays until the row group is closed.
    writer: Mutex<Option<Result<ArrowColumnWriter>>>,
}

impl ColumnQueue {
    fn drain(&self, writer: &mut Option<Result<ArrowColumnWriter>>) {
        let next = || lock(&self.waiting).pop_front();
        while let Some(array) = next() {
            if let Some(Ok(open)) = writer
                && let Err(error) = open.write(&array)
            {
                *writer = Some(Err(error));
            }
        }
    }
}

#[derive(Default)]
pub struct Backlog {
    columns: Vec<ColumnQueue>,
}

impl Backlog {
    pub fn new(width: usize) -> Self {
        Self { columns: (0..width).map(|_| ColumnQueue::default()).collect() }
    }

    pub fn open_row_group(&self, writers: Vec<ArrowColumnWriter>) {
        for (column, writer) in self.columns.iter().zip(writers) {
            *lock(&column.writer) = Some(Ok(writer));
        }
    }

    pub fn push(&self, column: usize, array: ArrowLeafColumn) {
        let column = &self.columns[column];
        if lock(&column.waiting).len() >= MOST_WAITING {
            column.drain(&mut lock(&column.writer));
        }
        lock(&column.waiting).push_back(array);
    }

    /// Drains the columns that no other thread is at.
    pub fn help(&self) {
        for column in &self.columns {
            if let Ok(mut writer) = column.writer.try_lock() {
                column.drain(&mut writer);
            }
        }
    }

    /// The size of the open row group with all its rows, which does not depend on who did the work.
    pub fn encoded_size(&self) -> usize {
        self.help();
        let size = |column: &ColumnQueue| {
            let mut writer = lock(&column.writer);
            column.drain(&mut writer);
            writer.iter().flatten().map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>()
        };
        self.columns.iter().map(size).sum()
    }

    pub fn close_row_group(&self) -> impl Iterator<Item = Result<ArrowColumnChunk>> {
        self.help();
        self.columns.iter().map(|column| {
            let mut writer = lock(&column.writer);
            column.drain(&mut writer);
            writer.take().expect("a row group is open")?.close()
        })
    }
}
