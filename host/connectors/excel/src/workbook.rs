//! A workbook of either kind. Its first bytes tell which, since many are saved under the other's extension.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::atomic::AtomicBool;

use dtspump_core::error::decoding;

use super::Sheet;
use super::spool::{Spool, SpoolWriter};
use super::xls::Xls;
use super::xlsx::Xlsx;

enum FormatReader {
    Xlsx(Box<Xlsx>),
    Xls(Box<Xls>),
}

pub struct Workbook {
    pub sheets: Vec<Sheet>,
    reader: FormatReader,
}

impl Workbook {
    pub fn open(mut file: File) -> Result<Self, String> {
        decoding(|| {
            let mut start = Vec::new();
            file.by_ref().take(4).read_to_end(&mut start)?;
            file.rewind()?;
            match &start[..] {
                [b'P', b'K', ..] => Xlsx::open(file)
                    .map(|(it, sheets)| Self { sheets, reader: FormatReader::Xlsx(it.into()) }),
                [0xD0, 0xCF, 0x11, 0xE0] => {
                    Xls::open(file).map(|(it, sheets)| Self { sheets, reader: FormatReader::Xls(it.into()) })
                }
                [] => Err(io::Error::other("it is empty")),
                [b'<', ..] | [0xEF, 0xBB, 0xBF, b'<'] => Err(io::Error::other(
                    "it is HTML or XML; open it in a spreadsheet program, and save it as xlsx",
                )),
                _ => Err(io::Error::other("it is not an Excel workbook; name its real format, such as csv")),
            }
        })
    }

    /// The cells of a sheet. Once `cancel` is set, it stops with an error.
    pub fn read(&mut self, index: usize, cancel: &AtomicBool) -> Result<Spool, String> {
        decoding(|| {
            let mut spool = SpoolWriter::new();
            match &mut self.reader {
                FormatReader::Xlsx(book) => book.read(index, &mut spool, cancel)?,
                FormatReader::Xls(book) => book.read(&self.sheets[index].name, &mut spool)?,
            }
            spool.finish()
        })
    }
}

/// Whether two names mean one sheet. Excel ignores letter case in them.
pub fn is_same_name(first: &str, second: &str) -> bool {
    first.to_lowercase() == second.to_lowercase()
}

/// Sheets' names, as a message lists them.
pub fn listed<'a>(sheets: impl IntoIterator<Item = &'a Sheet>) -> String {
    sheets.into_iter().map(|sheet| format!("`{}`", sheet.name)).collect::<Vec<_>>().join(", ")
}
