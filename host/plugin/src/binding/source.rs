//! Puts a source row's values in a transform's source cells.

use std::ops::Range;

use dtspump_core::report::{RowError, Side};
use dtspump_core::rows::{Chunk, EndColumn, Scratch, Slot, fit};
use dtspump_core::simd::{BLOCK, Block};
use dtspump_plugin::cell::{self, MAX_FIXED_SIZE, column_info};
use dtspump_plugin::com::{task_alloc, task_free};
use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::Rules;

use super::{Cell, Columns};

/// Values are copied, never lent: a plugin that writes to one cannot spoil the row or its reject.
pub struct SourceRow {
    cells: Vec<SourceCell>,
    /// Whether any cell's data is on the C heap, where the plugin may free it.
    has_client_data: bool,
    /// The source row at the start of the cells' strips, and those of their rows that are still to be lent.
    first_staged: u64,
    staged: Range<u64>,
    scratch: Scratch,
    columns: Columns,
}

struct SourceCell {
    cell: Cell,
    slot: Slot,
    /// Text shorter than this takes the short cut. It is 0 for a cell that has none.
    short: usize,
    strip: Box<Strip>,
    /// What a provider-owned cell points to. Words keep it aligned for any type.
    value: Vec<u64>,
    column: EndColumn,
}

/// The rows whose short text is made ready at once.
const STRIP: usize = 32;

/// One column's short text, padded with NULs, for some rows. Any other value has a length of `u8::MAX`.
#[repr(align(64))]
struct Strip {
    blocks: [Block; STRIP],
    lengths: [u8; STRIP],
}

impl SourceRow {
    pub fn new(columns: &[(EndColumn, Slot)], utf16: bool) -> Self {
        let columns = Columns::new(columns.iter().map(|(end, _)| end), utf16, true);
        Self {
            cells: Vec::new(),
            has_client_data: false,
            first_staged: 0,
            staged: 0..0,
            scratch: Scratch::default(),
            columns,
        }
    }

    pub fn metadata(&mut self) -> DTSTransformColumnMetadata {
        self.columns.infos.metadata()
    }

    /// The columns, with their cells once they are bound.
    #[inline(always)]
    pub fn row(&self) -> *mut DTSTransformColumnInfo {
        self.columns.row.0.as_ptr()
    }

    /// The columns with no cells.
    pub fn schema(&self) -> *mut DTSTransformColumnInfo {
        self.columns.schema.0.as_ptr()
    }

    pub fn bind(&mut self, columns: &[(EndColumn, Slot)], utf16: bool) -> Result<(), String> {
        for (index, (column, slot)) in columns.iter().enumerate() {
            let info = DBCOLUMNINFO {
                iOrdinal: index as u32 + 1,
                ..column_info(column.column.column_type(), utf16)
            };
            let cell = self
                .columns
                .bind(index, &info)
                .map_err(|cause| format!("column {}: {cause}", column.name()))?;
            let is_lent_text = cell.binding.wType == DBTYPE_STR | DBTYPE_BYREF && !is_client_data(&cell);
            let short = match column.column.data_type {
                DataType::Text { width } if is_lent_text => {
                    width.map_or(BLOCK, |width| BLOCK.min(width as usize + 1))
                }
                _ => 0,
            };
            self.has_client_data |= is_client_data(&cell);
            self.cells.push(SourceCell {
                cell,
                slot: *slot,
                short,
                strip: Box::new(Strip { blocks: [[0; BLOCK]; STRIP], lengths: [u8::MAX; STRIP] }),
                value: vec![0; BLOCK / 8],
                column: column.clone(),
            });
        }
        Ok(())
    }

    #[inline(always)]
    pub fn load(&mut self, chunk: &Chunk, row: usize) -> Result<(), RowError> {
        let number = chunk.first_row + row as u64;
        if !self.staged.contains(&number) {
            self.stage(chunk, row);
        }
        // A block is lent once, since the plugin may have written to it.
        self.staged.start = number + 1;
        let place = (number - self.first_staged) as usize % STRIP;
        for source in &mut self.cells {
            let length = usize::from(source.strip.lengths[place]);
            if length < source.short {
                source.cell.lend(source.strip.blocks[place].as_mut_ptr(), length);
            } else {
                source.load(chunk, row, &mut self.scratch)?;
            }
        }
        Ok(())
    }

    /// Copies the short text of the next rows. In one loop the loads overlap; between calls into a plugin,
    /// each would be waited for.
    #[inline(never)]
    fn stage(&mut self, chunk: &Chunk, first: usize) {
        let count = STRIP.min(chunk.len - first);
        self.first_staged = chunk.first_row + first as u64;
        self.staged = self.first_staged..self.first_staged + count as u64;
        for source in self.cells.iter_mut().filter(|source| source.short > 0) {
            let Strip { blocks, lengths } = &mut *source.strip;
            chunk.short_texts(first, source.slot, blocks, lengths);
        }
    }

    /// Frees the client-owned data that the plugin has not cleared.
    #[inline(always)]
    pub fn unload(&mut self) {
        if !self.has_client_data {
            return;
        }
        for SourceCell { cell, .. } in self.cells.iter_mut().filter(|source| is_client_data(&source.cell)) {
            if cell.state().1 != DBSTATUS_S_ISNULL {
                // SAFETY: `load` allocated it, and a plugin that frees it leaves the cell NULL or null.
                unsafe { task_free(cell.pointer().cast()) };
            }
            cell.clear_pointer();
            cell.set_state(0, DBSTATUS_S_ISNULL);
        }
    }
}

/// For `plugin check`.
impl SourceRow {
    /// The name and all the bytes of each cell, but for those that the plugin owns.
    pub fn images(&self) -> Vec<(String, Vec<u8>)> {
        let image = |source: &SourceCell| {
            let words = source.value.iter().flat_map(|word| word.to_ne_bytes());
            let bytes = source.cell.image().iter().chain(source.strip.blocks.as_flattened()).copied();
            (source.column.name().to_owned(), bytes.chain(words).collect())
        };
        self.cells.iter().filter(|source| !is_client_data(&source.cell)).map(image).collect()
    }

    pub fn edited_binding(&self) -> Option<&str> {
        Some(self.cells.iter().find(|source| source.cell.has_edited_binding())?.column.name())
    }
}

fn is_client_data(cell: &Cell) -> bool {
    cell.is_by_reference() && cell.binding.dwMemOwner == DBMEMOWNER_CLIENTOWNED
}

impl SourceCell {
    #[inline(never)]
    fn load(&mut self, chunk: &Chunk, row: usize, scratch: &mut Scratch) -> Result<(), RowError> {
        let Self { cell, column, .. } = self;
        let mut value = chunk.value(row, self.slot, &mut scratch.unquoted);
        if matches!(self.slot, Slot::Cell(_)) {
            // A database's cells need not be of the type that their column declares.
            value = fit(value, column, &Rules::default(), &mut scratch.converted, Side::Source)?;
        }
        let room = match value {
            Value::Null => {
                cell.set_state(0, DBSTATUS_S_ISNULL);
                return Ok(());
            }
            Value::Text(text) if cell.db_type() == DBTYPE_WSTR => 2 * text.len() + 2,
            Value::Text(text) => text.len() + 1,
            Value::Binary(bytes) => bytes.len(),
            _ if cell.is_by_reference() => MAX_FIXED_SIZE,
            _ => 0,
        };

        let (db_type, precision) = (cell.db_type(), cell.binding.bPrecision);
        let out = if cell.is_by_reference() {
            if self.value.len() * 8 < room {
                self.value = vec![0; room.div_ceil(8)];
            }
            // The contract pads short text with NULs.
            self.value[..BLOCK / 8].fill(0);
            // SAFETY: the words are that many bytes, and any bytes are valid in them.
            unsafe { std::slice::from_raw_parts_mut(self.value.as_mut_ptr().cast(), self.value.len() * 8) }
        } else {
            cell.reserve(room);
            cell.inline_mut()
        };
        let written = cell::write(value, db_type, precision, out);
        let length = written
            .map_err(|cause| RowError::new(Side::Source, cause).in_column(column.name()).with_value(value))?;

        if is_client_data(cell) {
            let copy = task_alloc(room).cast::<u8>();
            // SAFETY: both have `room` bytes.
            unsafe { copy.copy_from_nonoverlapping(self.value.as_ptr().cast(), room) };
            cell.set_pointer(copy);
        } else if cell.is_by_reference() {
            cell.set_pointer(self.value.as_mut_ptr().cast());
        }
        cell.set_state(length, DBSTATUS_S_OK);
        Ok(())
    }
}
