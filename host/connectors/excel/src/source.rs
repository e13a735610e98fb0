//! Opens a sheet of a workbook as a source.

use std::io;

use dtspump_core::connector::names::{self, needed_columns};
use dtspump_core::connector::{Context, Reader, Source, check_cancel};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::{CHUNK_BYTES, Chunk, ColumnSchema, Slot};
use dtspump_file::{InputFile, unreadable};
use dtspump_package::PackageError;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::keys::{SHEET, SKIP};
use dtspump_text::delimited::{check_is_header, has_header, typed_source};

use super::cell::Cell;
use super::letters;
use super::spool::Spool;
use super::table::Table;
use super::workbook::{Workbook, is_same_name, listed};

pub fn open_source(input: &InputFile, context: &Context<'_>) -> Result<Source, Error> {
    let (place, spec, file) = (&context.task.source, &*context.task.spec.source, input.name.clone());
    let read = input.open_seekable(context)?.lend(|opened| {
        let mut book =
            Workbook::open(opened).map_err(|cause| place.error(format!("cannot read {file}: {cause}")))?;
        read_sheet(&mut book, &file, context).map(|sheet| (book, sheet))
    });
    let (book, (index, mut spool)) = read.map_err(Error::file("read", &file))??;
    let name = format!("sheet {} in {file}", book.sheets[index].name);

    let table = Table::find(&mut spool, spec).map_err(Error::file("read", &name))?;
    let table = table.map_err(|unclear| place.error(format!("{name}: {unclear}")))?;
    if table.columns.is_empty() {
        return Err(place.error(format!("{name} has no cells to read, so it has no columns")).into());
    }
    if let Some(row) = table.header_under_title {
        let notice = format!("{name} has a title above its header in row {row}; {SKIP} overrides this");
        context.listener.notice(&notice);
    }
    let found: Vec<_> = if has_header(&spec.end.text) {
        table.columns.iter().map(|column| column.name.clone()).collect()
    } else {
        (0..table.columns.len()).map(names::numbered).collect()
    };
    check_is_header(&found, spec, &name)?;
    let names = names::of_source(&found, &name, context)?;

    let needed = needed_columns(&names, spec).into_iter();
    let needed: Vec<_> = needed
        .map(|at| (table.columns[at].index, ColumnSchema::new(&names[at], table.columns[at].data_type)))
        .collect();
    let columns: Vec<_> =
        needed.iter().enumerate().map(|(at, (_, column))| (column.clone(), Slot::Cell(at))).collect();
    let reader = SheetRows { name: name.clone(), spool, rows_left: table.row_count, columns: needed };
    Ok(typed_source(name, columns, Box::new(reader), &spec.end.text))
}

/// Reads the sheet that the task names, or else the first that is visible and not empty. Gives its index.
fn read_sheet(book: &mut Workbook, file: &str, context: &Context<'_>) -> Result<(usize, Spool), Error> {
    let given = &context.task.spec.source.end.sheet;
    let mut candidates: Vec<_> =
        (0..book.sheets.len()).filter(|&index| book.sheets[index].has_cells).collect();
    let all = listed(candidates.iter().map(|&index| &book.sheets[index]));
    let is_choice = given.is_none() && candidates.len() > 1;
    let refuse = |error: PackageError| error.help(format!("set {SHEET} to one of its sheets: {all}")).into();
    candidates.retain(|&index| match given {
        Some(name) => is_same_name(name, &book.sheets[index].name),
        None => book.sheets[index].is_visible,
    });

    for (tried, &index) in candidates.iter().enumerate() {
        let spool = book.read(index, context.cancel);
        let name = &book.sheets[index].name;
        check_cancel(context.cancel)?;
        let spool = spool.map_err(|cause| unreadable(&format!("sheet {name} in {file}"), cause))?;
        if spool.rows > 0 || tried + 1 == candidates.len() {
            if is_choice {
                let choice = format!("only `{name}` is read, and {SHEET} picks another");
                context.listener.notice(&format!("{file} has the sheets {all}; {choice}"));
            }
            return Ok((index, spool));
        }
    }
    Err(match given {
        Some(name) => refuse(name.error(format!("{file} has no sheet `{name}`"))),
        None if all.is_empty() => context.task.source.error(format!("{file} has no sheet with cells")).into(),
        None => refuse(context.task.source.error(format!("the sheets of {file} are all hidden"))),
    })
}

struct SheetRows {
    name: String,
    spool: Spool,
    rows_left: u32,
    /// The columns that are read, in order, each with its index in the sheet.
    columns: Vec<(usize, ColumnSchema)>,
}

impl SheetRows {
    fn add_row(&mut self, chunk: &mut Chunk) -> io::Result<()> {
        let row = self.spool.next_row()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let (mut columns, mut fault) = (self.columns.iter().peekable(), None);
        for (at, cell) in row.cells() {
            while columns.next_if(|(index, _)| *index < at).is_some() {
                chunk.cells.push(Value::Null);
            }
            let Some((_, column)) = columns.next_if(|(index, _)| *index == at) else { continue };
            if let Cell::Invalid(problem, shown) = cell {
                let error =
                    RowError::new(Side::Source, format!("cell {}{} {problem}", letters(at), row.number));
                fault.get_or_insert(error.in_column(column.name()).with_value(Value::Text(shown)));
            }
            // Other cells stay as they are, so that a whole number among fractions gets no `.0` in a text file.
            chunk.cells.push(match (cell, column.column.data_type) {
                (Cell::Date(moment), DataType::Timestamp) => Value::Timestamp(moment),
                (Cell::Text(""), data_type) if data_type != DataType::TEXT => Value::Null,
                (cell, _) => cell.value(),
            });
        }
        columns.for_each(|_| chunk.cells.push(Value::Null));
        chunk.sheet_rows.push(row.number);
        chunk.faults.extend(fault.map(|error| (chunk.len, error)));
        chunk.len += 1;
        Ok(())
    }
}

impl Reader for SheetRows {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        chunk.cells.reset(self.columns.len());
        chunk.sheet_rows.clear();
        while self.rows_left > 0 && chunk.cells.size() < CHUNK_BYTES {
            self.add_row(chunk).map_err(|cause| unreadable(&self.name, cause))?;
            self.rows_left -= 1;
        }
        chunk.is_last = self.rows_left == 0;
        Ok(())
    }
}
