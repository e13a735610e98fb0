//! Excel workbooks: xlsx in and out, and xls in.
//!
//! A column's type depends on all of its cells. So a sheet is first read into a `spool`, from which
//! `table` learns the columns and `source` then takes the rows.

mod cell;
mod destination;
mod encode;
mod parts;
mod source;
mod spool;
mod table;
mod workbook;
mod xls;
mod xlsx;

pub use destination::open_destination;
pub use source::open_source;

/// The most rows and columns that a sheet holds.
const ROW_LIMIT: u32 = 1 << 20;
const COLUMN_LIMIT: usize = 1 << 14;

/// A sheet as its workbook lists it.
struct Sheet {
    name: String,
    is_visible: bool,
    /// Whether it is a worksheet. A chart, for one, has no cells.
    has_cells: bool,
}

/// A column's letters, by its index from 0.
fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letters(column / 26 - 1)) }
}
