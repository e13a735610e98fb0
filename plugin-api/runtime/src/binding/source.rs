//! Puts a source row's values in a transform's source cells.

use std::ops::Range;

use dtspump_plugin::cell::{self, MAX_FIXED_SIZE};
use dtspump_plugin::com::{task_alloc, task_free};
use dtspump_plugin::sys::*;
use dtspump_plugin::{DataType, Value};

use super::{BLOCK, BoundColumn, Cell, ColumnTable, TextBlock};
use crate::row_error::{RowError, Side};

/// A run of source rows, from which a transform's source cells are filled.
pub trait SourceRows {
    /// The numbers of the rows. No two rows that one instance is given have the same number, unless they are
    /// the same row.
    fn numbers(&self) -> Range<u64>;

    /// A value in its column's type. The two buffers are room for a value that has to be unquoted or converted.
    fn value<'a>(
        &'a self,
        row: usize,
        column: usize,
        text: &'a mut String,
        bytes: &'a mut Vec<u8>,
    ) -> Result<Value<'a>, RowError>;

    /// Copies a column's values from row `first` on, padded with NULs, if they are text shorter than a block. Any
    /// other value gets a length of `u8::MAX`, and is then asked for with [`value`](Self::value).
    fn short_texts(&self, _first: usize, _column: usize, _blocks: &mut [TextBlock], lengths: &mut [u8]) {
        lengths.fill(u8::MAX);
    }
}

/// A transform's source cells. Values are copied into them, never lent, so a plugin that writes to one cannot
/// spoil the row or its reject.
pub struct SourceRow {
    cells: Vec<SourceCell>,
    /// Whether any cell's data is on the C heap, where the plugin may free it.
    has_client_data: bool,
    /// The first source row whose text is staged, and the staged rows that are still to be lent.
    first_staged: u64,
    staged: Range<u64>,
    scratch: (String, Vec<u8>),
    pub(crate) columns: ColumnTable,
}

struct SourceCell {
    cell: Cell,
    /// The column's number in [`SourceRows`].
    index: usize,
    /// Text shorter than this is lent from `texts`. It is 0 for a cell that never is.
    short: usize,
    texts: Box<StagedTexts>,
    /// What a provider-owned cell points to. Words keep it aligned for any type.
    value: Vec<u64>,
    name: String,
}

/// The number of rows whose short text is made ready at once.
const STAGED_ROWS: usize = 32;

/// One column's short text, padded with NULs, for some rows. Any other value has a length of `u8::MAX`.
#[repr(align(64))]
struct StagedTexts {
    blocks: [TextBlock; STAGED_ROWS],
    lengths: [u8; STAGED_ROWS],
}

impl SourceRow {
    pub(crate) fn new(columns: &[BoundColumn], utf16: bool) -> Self {
        let columns = ColumnTable::new(columns, utf16, true);
        Self {
            cells: Vec::new(),
            has_client_data: false,
            first_staged: 0,
            staged: 0..0,
            scratch: Default::default(),
            columns,
        }
    }

    pub(crate) fn bind(&mut self, columns: &[BoundColumn], utf16: bool) -> Result<(), String> {
        for (position, BoundColumn { column, index, .. }) in columns.iter().enumerate() {
            let cell = self.columns.bind(position, column, utf16)?;
            let is_lent_text = cell.binding.wType == DBTYPE_STR | DBTYPE_BYREF && !is_client_data(&cell);
            let short = match column.data_type {
                DataType::Text { width } if is_lent_text => {
                    width.map_or(BLOCK, |width| BLOCK.min(width as usize + 1))
                }
                _ => 0,
            };
            self.has_client_data |= is_client_data(&cell);
            let texts =
                Box::new(StagedTexts { blocks: [[0; BLOCK]; STAGED_ROWS], lengths: [u8::MAX; STAGED_ROWS] });
            let (name, value) = (column.name.clone(), vec![0; BLOCK / 8]);
            self.cells.push(SourceCell { cell, index: *index, short, texts, value, name });
        }
        Ok(())
    }

    /// Fills the cells with row `row` of `rows`.
    #[inline(always)]
    pub fn load(&mut self, rows: &impl SourceRows, row: usize) -> Result<(), RowError> {
        let number = rows.numbers().start + row as u64;
        if !self.staged.contains(&number) {
            self.stage(rows, row);
        }
        // A block is lent once, since the plugin may have written to it.
        self.staged.start = number + 1;
        let offset = (number - self.first_staged) as usize % STAGED_ROWS;
        for source in &mut self.cells {
            let length = usize::from(source.texts.lengths[offset]);
            if length < source.short {
                source.cell.lend(source.texts.blocks[offset].as_mut_ptr(), length);
            } else {
                source.load(rows, row, &mut self.scratch)?;
            }
        }
        Ok(())
    }

    /// Copies the short text of the next rows. In one loop the loads overlap; between calls into a plugin,
    /// each would be waited for.
    #[inline(never)]
    fn stage(&mut self, rows: &impl SourceRows, first: usize) {
        self.first_staged = rows.numbers().start + first as u64;
        self.staged = self.first_staged..rows.numbers().end.min(self.first_staged + STAGED_ROWS as u64);
        for source in self.cells.iter_mut().filter(|source| source.short > 0) {
            let StagedTexts { blocks, lengths } = &mut *source.texts;
            rows.short_texts(first, source.index, blocks, lengths);
        }
    }

    /// Frees the client-owned data that the plugin has not cleared.
    #[inline(always)]
    pub(crate) fn unload(&mut self) {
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

/// What `plugin check` sees in the cells.
impl SourceRow {
    /// The name and all the bytes of each cell, but for those that the plugin owns.
    pub fn images(&self) -> Vec<(String, Vec<u8>)> {
        let image = |source: &SourceCell| {
            let words = source.value.iter().flat_map(|word| word.to_ne_bytes());
            let bytes = source.cell.image().iter().chain(source.texts.blocks.as_flattened()).copied();
            (source.name.clone(), bytes.chain(words).collect())
        };
        self.cells.iter().filter(|source| !is_client_data(&source.cell)).map(image).collect()
    }

    /// The name of a column whose binding the plugin has changed.
    pub fn edited_binding(&self) -> Option<&str> {
        Some(&self.cells.iter().find(|source| source.cell.has_edited_binding())?.name)
    }
}

#[inline]
fn is_client_data(cell: &Cell) -> bool {
    cell.is_by_reference() && cell.binding.dwMemOwner == DBMEMOWNER_CLIENTOWNED
}

impl SourceCell {
    #[inline(never)]
    fn load(
        &mut self,
        rows: &impl SourceRows,
        row: usize,
        (text, bytes): &mut (String, Vec<u8>),
    ) -> Result<(), RowError> {
        let Self { cell, name, .. } = self;
        let value = rows.value(row, self.index, text, bytes)?;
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
            if room > cell.capacity {
                cell.allocate(room);
            }
            cell.inline_mut()
        };
        let written = cell::write(value, db_type, precision, out);
        let length =
            written.map_err(|cause| RowError::new(Side::Source, cause).in_column(name).with_value(value))?;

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
