//! Reads a result a page at a time from a copy on the server, for a driver that cannot stream one.

use dtspump_core::database::{RowSink, SqlError, SqlResult};
use dtspump_core::error::RowError;
use dtspump_core::rows::Cells;
use dtspump_plugin::Value;

use super::connection::OdbcConnection;

/// The temporary table that holds the result.
const COPY: &str = "dtspump_source";

/// About how much of the copy is read at once.
const PAGE_BYTES: usize = 2 << 20;

impl OdbcConnection {
    /// Has a MySQL server copy the result of a query to the table [`COPY`].
    pub fn copy_result(&self, sql: &str, values: &[Value<'_>]) -> SqlResult<()> {
        // Otherwise it would lock the rows that it reads.
        self.outcome(self.try_command("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"))?;
        let numbering = "SET SESSION auto_increment_increment = 1, auto_increment_offset = 1";
        self.outcome(self.try_command(numbering))?;
        // This engine numbers rows with no gaps.
        let number = "dtspump_row BIGINT INVISIBLE AUTO_INCREMENT PRIMARY KEY";
        let mut copy =
            self.prepare(&format!("CREATE TEMPORARY TABLE {COPY} ({number}) ENGINE = MyISAM AS {sql}"))?;
        self.run(&mut copy, values, &mut Cells::default())?;
        let gaps = format!("SELECT 1 FROM {COPY} HAVING max(dtspump_row) <> count(*)");
        if !self.text_rows(&gaps, &[])?.is_empty() {
            return Err(SqlError::refused("the copy's rows are not numbered in turn"));
        }
        Ok(())
    }

    /// Reads the copy of a result, a page at a time.
    pub fn read_copy(&self, sink: &mut dyn RowSink) -> SqlResult<()> {
        let mut page = Page { sink, rows: 0, bytes: 0, size_before: 0, has_started: false };
        let (mut done, mut limit) = (0, 1);
        loop {
            (page.rows, page.bytes) = (0, 0);
            let rows = format!("dtspump_row BETWEEN {} AND {}", done + 1, done + limit);
            self.run_direct(&format!("SELECT * FROM {COPY} WHERE {rows} ORDER BY dtspump_row"), &mut page)?;
            done += page.rows;
            if page.rows < limit {
                return Ok(());
            }
            limit = (PAGE_BYTES * page.rows / page.bytes.max(1)).clamp(1, (limit * 2).min(4096));
        }
    }
}

/// Measures the rows that pass, and makes many results look like one.
struct Page<'a> {
    sink: &'a mut dyn RowSink,
    rows: usize,
    bytes: usize,
    size_before: usize,
    has_started: bool,
}

impl RowSink for Page<'_> {
    fn start(&mut self, width: usize) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.sink.start(width);
        }
    }

    fn cells(&mut self) -> &mut Cells {
        let cells = self.sink.cells();
        self.size_before = cells.size();
        cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        self.rows += 1;
        self.bytes += self.sink.cells().size() - self.size_before;
        self.sink.end_row(fault)
    }
}
