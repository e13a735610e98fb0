//! Finds the table in a sheet: its header, its columns and their types.

use std::collections::BTreeSet;
use std::io;

use bitflags::bitflags;
use dtspump_package::SourceSpec;
use dtspump_plugin::DataType;
use dtspump_runtime::convert::{Spelling, write_text};
use dtspump_text::delimited::{Ambiguity, SAMPLE_RECORDS, SampleLine, find_title, has_header};

use super::COLUMN_LIMIT;
use super::cell::{Cell, EXACT_BELOW};
use super::spool::{Spool, SpooledRow};

/// The characters of a cell that count in telling a title from a header.
const SAMPLE_CHARACTERS: usize = 100;

bitflags! {
    /// The kinds of cell that a column has.
    #[derive(Clone, Copy, Default, PartialEq)]
    struct CellKinds: u16 {
        const TEXT = 1;
        const INT = 2;
        /// A whole number that a float may not hold.
        const LONG_INT = 4;
        const FLOAT = 8;
        const BOOL = 16;
        const DATE = 32;
        const TIME = 64;
        const TIMESTAMP = 128;
        /// Empty text and invalid cells say nothing of the column's type.
        const EMPTY_TEXT = 256;
        const INVALID = 512;
    }
}

impl CellKinds {
    fn of(cell: Cell<'_>) -> Self {
        match cell {
            Cell::Text("") => Self::EMPTY_TEXT,
            Cell::Text(_) => Self::TEXT,
            Cell::Int(number) if number.unsigned_abs() < EXACT_BELOW => Self::INT,
            Cell::Int(_) => Self::LONG_INT,
            Cell::Float(_) => Self::FLOAT,
            Cell::Bool(_) => Self::BOOL,
            Cell::Date(_) => Self::DATE,
            Cell::Time(_) => Self::TIME,
            Cell::Timestamp(_) => Self::TIMESTAMP,
            Cell::Invalid(..) => Self::INVALID,
        }
    }

    fn data_type(self) -> DataType {
        let kinds = self - Self::EMPTY_TEXT - Self::INVALID;
        let types = [
            (Self::INT | Self::LONG_INT, DataType::Int64),
            (Self::INT | Self::FLOAT, DataType::Float64),
            (Self::BOOL, DataType::Bool),
            (Self::DATE, DataType::Date),
            (Self::TIME, DataType::Time),
            (Self::DATE | Self::TIMESTAMP, DataType::Timestamp),
        ];
        let fitting = types.into_iter().find(|(holds, _)| !kinds.is_empty() && holds.contains(kinds));
        fitting.map_or(DataType::TEXT, |(_, data_type)| data_type)
    }
}

pub struct TableColumn {
    /// The column's index in the sheet.
    pub index: usize,
    /// The column's name in the header, or empty if it has none.
    pub name: String,
    pub data_type: DataType,
}

pub struct Table {
    pub columns: Vec<TableColumn>,
    pub row_count: u32,
    /// The number of the header's row, if a title was found above it.
    pub header_under_title: Option<u32>,
}

impl Table {
    /// Finds the table, and leaves the spool at its first row. `skip` counts empty rows, and `skip_footer` does not.
    pub fn find(spool: &mut Spool, spec: &SourceSpec) -> io::Result<Result<Self, Ambiguity>> {
        let has_header = has_header(&spec.end.text);
        let footer_rows = spec.skip_footer.as_deref().copied().unwrap_or(0);
        let end = u64::from(spool.rows).saturating_sub(footer_rows) as u32;
        let (mut start, mut header_under_title) = (0, None);
        if let Some(&skip) = spec.skip.as_deref() {
            while spool.next_row()?.is_some_and(|row| u64::from(row.number) <= skip) {
                start += 1;
            }
        } else if has_header {
            let mut sample = Vec::new();
            while sample.len() < SAMPLE_RECORDS.min(end as usize)
                && let Some(row) = spool.next_row()?
            {
                sample.push(SampleRow::of(row));
            }
            match find_title(&lines_of(&sample)) {
                None => {}
                Some((index, true)) => {
                    (start, header_under_title) = (index as u32, Some(sample[index].number))
                }
                Some((_, false)) => return Ok(Err(Ambiguity::Title)),
            }
        }

        let mut columns = vec![(String::new(), CellKinds::empty()); COLUMN_LIMIT];
        spool.seek_row(start)?;
        if has_header && let Some(header) = spool.next_row()? {
            header.cells().for_each(|(index, cell)| columns[index].0 = text_of(cell));
            start += 1;
        }
        for _ in start..end {
            for (index, cell) in spool.next_row()?.into_iter().flat_map(SpooledRow::cells) {
                columns[index].1 |= CellKinds::of(cell);
            }
        }
        spool.seek_row(start)?;

        // Under a header, a column with no name and no cells is a margin. Without one, its place counts.
        let is_used = |(name, kinds): &(String, CellKinds)| {
            !name.is_empty() || !(*kinds - CellKinds::EMPTY_TEXT).is_empty()
        };
        columns.truncate(columns.iter().rposition(is_used).map_or(0, |last| last + 1));
        let used = columns.into_iter().enumerate().filter(|(_, column)| is_used(column) || !has_header);
        let columns =
            used.map(|(index, (name, kinds))| TableColumn { index, name, data_type: kinds.data_type() });
        Ok(Ok(Self { columns: columns.collect(), row_count: end.saturating_sub(start), header_under_title }))
    }
}

fn text_of(cell: Cell<'_>) -> String {
    let mut text = Vec::new();
    write_text(cell.value(), &Spelling::default(), &mut text);
    String::from_utf8_lossy(&text).trim().to_owned()
}

struct SampleRow {
    number: u32,
    /// The cells that are not blank, with their columns.
    cells: Vec<(usize, String)>,
}

impl SampleRow {
    fn of(row: &SpooledRow) -> Self {
        let start_of = |cell| text_of(cell).chars().take(SAMPLE_CHARACTERS).collect::<String>();
        let cells = row.cells().map(|(index, cell)| (index, start_of(cell)));
        Self { number: row.number, cells: cells.filter(|(_, text)| !text.is_empty()).collect() }
    }
}

/// The rows as the lines of a text file, in which a title starts at the left and the table has no margins.
fn lines_of(sample: &[SampleRow]) -> Vec<SampleLine> {
    let several = sample.iter().filter(|row| row.cells.len() > 1);
    let used =
        Vec::from_iter(several.flat_map(|row| &row.cells).map(|(index, _)| *index).collect::<BTreeSet<_>>());
    let fullest = sample.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let first_full = sample.iter().position(|row| 2 * row.cells.len() > fullest).unwrap_or(0);
    let line = |(at, row): (usize, &SampleRow)| {
        let mut cells = vec![String::new(); used.len().max(1)];
        for (order, (index, text)) in row.cells.iter().enumerate() {
            cells[if at < first_full { order } else { used.binary_search(index).unwrap_or(0) }]
                .clone_from(text);
        }
        SampleLine::of_cells(cells, at > 0 && sample[at - 1].number + 1 < row.number)
    };
    sample.iter().enumerate().map(line).collect()
}
