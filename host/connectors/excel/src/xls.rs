//! The workbooks of Excel 97 to 2003. The library reads one whole, and a sheet has at most 65,536 rows.

use std::fs::File;
use std::io::{self, BufReader};

use calamine::{Data, Reader, SheetType, SheetVisible, XlsError};

use super::cell::{Cell, CellError, Epoch, NumberFormat};
use super::spool::SpoolWriter;
use super::{COLUMN_LIMIT, Sheet};

pub struct Xls(calamine::Xls<BufReader<File>>);

impl Xls {
    pub fn open(file: File) -> io::Result<(Self, Vec<Sheet>)> {
        let book = calamine::Xls::new(BufReader::new(file)).map_err(|cause| match cause {
            XlsError::Password => io::Error::other("it has a password; save a copy without one"),
            // An xlsx workbook with a password is wrapped in the same kind of file.
            _ => io::Error::other(format!("it is damaged, or it has a password ({cause})")),
        })?;
        let sheet = |sheet: &calamine::Sheet| Sheet {
            name: sheet.name.clone(),
            is_visible: sheet.visible == SheetVisible::Visible,
            has_cells: sheet.typ == SheetType::WorkSheet,
        };
        let sheets = book.sheets_metadata().iter().map(sheet).collect();
        Ok((Self(book), sheets))
    }

    pub fn read(&mut self, name: &str, spool: &mut SpoolWriter) -> io::Result<()> {
        let epoch = if self.0.has_1904_epoch() { Epoch::Year1904 } else { Epoch::Year1900 };
        let range = self.0.worksheet_range(name).map_err(io::Error::other)?;
        let (top, left) = range.start().unwrap_or_default();
        if left as usize + range.width() > COLUMN_LIMIT {
            return Err(io::Error::other("it has a cell outside the sheet"));
        }
        let mut scratch = String::new();
        for (row, column, data) in range.used_cells() {
            let cell = match data {
                Data::Empty => continue,
                Data::Int(number) => Cell::Int(*number),
                Data::Float(number) => Cell::of_float(*number),
                Data::Bool(flag) => Cell::Bool(*flag),
                Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Cell::Text(text),
                Data::DateTime(it) => {
                    // The library does not say which parts of a moment its format shows.
                    let is_elapsed = it.is_duration() || (0.0..1.0).contains(&it.as_f64());
                    let style = if is_elapsed { NumberFormat::Elapsed } else { NumberFormat::Date };
                    style.apply(it.as_f64(), epoch, &mut scratch)
                }
                Data::Error(error) => {
                    scratch = error.to_string();
                    Cell::Invalid(CellError::Error, &scratch)
                }
            };
            spool.push(top + row as u32 + 1, left as usize + column, cell)?;
        }
        Ok(())
    }
}
