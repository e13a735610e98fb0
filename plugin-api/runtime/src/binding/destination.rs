//! Takes the values out of a transform's destination cells, and trusts none of them.

use dtspump_plugin::cell::{self, fixed_size};
use dtspump_plugin::sys::*;
use dtspump_plugin::{Column, DataType, TransformFlags, Value};

use super::{BLOCK, BoundColumn, Cell, ColumnTable, TextBlock};
use crate::convert::{Rules, convert};
use crate::row_error::{RowError, Side};

/// The most bytes that one value from a transform may have.
const VALUE_LIMIT: usize = 256 << 20;

/// Takes copies of the values that a transform wrote, in the order of its columns.
pub trait ValueSink {
    /// Adds a value.
    fn push(&mut self, value: Value<'_>);

    /// Adds the first `length` bytes of `block` as text and says so, if they are ASCII and that is quicker.
    fn push_ascii(&mut self, _block: &TextBlock, _length: usize) -> bool {
        false
    }
}

/// A transform's destination cells.
pub struct DestinationRow {
    cells: Vec<DestinationCell>,
    rules: Rules,
    scratch: (String, Vec<u8>),
    pub(crate) columns: ColumnTable,
}

struct DestinationCell {
    cell: Cell,
    /// Inline UTF-8 text shorter than this is copied as one block. It is 0 for a cell that never is.
    short: usize,
    /// A value by reference that must outlast `OnRowComplete`.
    kept: Option<Vec<u8>>,
    column: Column,
}

/// Why the host will not take a destination cell.
pub enum BadCell {
    /// The value is wrong, and its row fails.
    Value(RowError),
    /// The plugin broke the contract, and may have spoilt memory.
    Breach(String),
}

impl DestinationRow {
    pub(crate) fn new(columns: &[BoundColumn], utf16: bool, flags: TransformFlags) -> Self {
        let rules = Rules { flags, ..Rules::default() };
        let columns = ColumnTable::new(columns, utf16, false);
        Self { cells: Vec::new(), rules, scratch: Default::default(), columns }
    }

    pub(crate) fn bind(&mut self, columns: &[BoundColumn], utf16: bool) -> Result<(), String> {
        for (position, BoundColumn { column, .. }) in columns.iter().enumerate() {
            let cell = self.columns.bind(position, column, utf16)?;
            let short = match column.data_type {
                DataType::Text { width } if cell.binding.wType == DBTYPE_STR => {
                    1 + width.map_or(BLOCK, |width| BLOCK.min(width as usize))
                }
                _ => 0,
            };
            self.cells.push(DestinationCell { cell, short, kept: None, column: column.clone() });
        }
        Ok(())
    }

    /// The name of the column that has this binding.
    pub(crate) fn column_of(&self, binding: *const DBBINDING) -> Option<&str> {
        let found = self.cells.iter().find(|target| std::ptr::eq(target.cell.shown, binding))?;
        Some(&found.column.name)
    }

    /// The number of cells.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Whether any cell is not NULL.
    pub fn has_any_value(&self) -> bool {
        self.cells.iter().any(|target| target.cell.state().1 != DBSTATUS_S_ISNULL)
    }

    /// Makes every cell NULL. The inline bytes stay: blanking them would take longer than all else.
    #[inline(always)]
    pub fn reset(&mut self) {
        for DestinationCell { cell, .. } in &mut self.cells {
            cell.set_state(0, DBSTATUS_S_ISNULL);
            cell.restore_type();
            if cell.is_by_reference() {
                cell.clear_pointer();
            }
        }
    }

    /// Makes NULL the cells that are marked as failed, for a row that has been recovered.
    pub(crate) fn reset_failed(&mut self) {
        for DestinationCell { cell, .. } in &mut self.cells {
            if ![DBSTATUS_S_OK, DBSTATUS_S_TRUNCATED].contains(&cell.state().1) {
                cell.set_state(0, DBSTATUS_S_ISNULL);
            }
        }
    }

    /// Appends a copy of each value to `out`.
    #[inline(always)]
    pub fn copy_to(&mut self, out: &mut impl ValueSink) -> Result<(), BadCell> {
        for target in &self.cells {
            let (length, status) = target.cell.state();
            let is_short_text =
                status == DBSTATUS_S_OK && length < target.short && target.cell.shown_type() == DBTYPE_STR;
            if !(is_short_text && out.push_ascii(target.cell.first_block(), length)) {
                target.copy_to(&self.rules, &mut self.scratch, out)?;
            }
        }
        Ok(())
    }

    /// Copies the values that are held by reference, before the plugin frees them.
    pub(crate) fn save_referenced(&mut self) -> Result<(), String> {
        for target in &mut self.cells {
            if target.cell.state().1 == DBSTATUS_S_OK && target.cell.shown_type() & DBTYPE_BYREF != 0 {
                target.kept = Some(target.bytes()?.to_vec());
            }
        }
        Ok(())
    }

    /// Sets the cells, which are all NULL, as if the plugin had left these values in them.
    pub(crate) fn fill<'a>(
        &mut self,
        values: impl Iterator<Item = Value<'a>>,
        converter: *mut IDTSDataConvert,
    ) {
        for (target, value) in self.cells.iter_mut().zip(values).filter(|(_, value)| *value != Value::Null) {
            let (db_type, precision) = (target.cell.db_type(), target.cell.binding.bPrecision);
            target.kept = match convert(value, target.column.data_type, &self.rules, &mut self.scratch.1) {
                Ok(Value::Text(text)) if db_type == DBTYPE_WSTR => {
                    Some(text.encode_utf16().flat_map(u16::to_ne_bytes).collect())
                }
                Ok(Value::Text(text)) => Some(text.into()),
                Ok(Value::Binary(bytes)) => Some(bytes.into()),
                Ok(value) => {
                    let mut bytes = vec![0; fixed_size(db_type).unwrap_or(0)];
                    cell::write(value, db_type, precision, &mut bytes).ok().map(|_| bytes)
                }
                Err(_) => None,
            };
            if target.kept.is_none() {
                target.cell.set_state(0, DBSTATUS_E_CANTCONVERTVALUE);
            }
        }
        self.restore_referenced(converter);
    }

    /// Puts the saved values back.
    pub(crate) fn restore_referenced(&mut self, converter: *mut IDTSDataConvert) {
        for DestinationCell { cell, kept, .. } in &mut self.cells {
            cell.restore_type();
            let Some(bytes) = kept.take() else { continue };
            if cell.is_by_reference() {
                cell.store_by_reference(&bytes, converter);
            } else {
                let nul = if fixed_size(cell.db_type()).is_some() { 0 } else { 2 };
                if bytes.len() + nul > cell.capacity {
                    cell.allocate(2 * (bytes.len() + nul));
                }
                cell.inline_mut()[..bytes.len()].copy_from_slice(&bytes);
                cell.inline_mut()[bytes.len()..][..nul].fill(0);
                cell.set_state(bytes.len(), DBSTATUS_S_OK);
            }
        }
    }
}

impl Cell {
    /// Has `converter` keep the value, since a plugin may hand a cell that is bound by reference to `ClearBindingData`.
    fn store_by_reference(&mut self, bytes: &[u8], converter: *mut IDTSDataConvert) {
        self.clear_pointer();
        let (db_type, length, value) = (self.db_type(), bytes.len() as ULONG, bytes.as_ptr());
        let (binding, data) = (self.shown, self.memory.as_ptr());
        let (nullable, size, flags) = (DBCOLUMNFLAGS_ISNULLABLE, cell::NO_WIDTH, DTSTransformFlag_Strict);
        // SAFETY: the converter is the host's, the bytes are a value of that type, and the binding describes
        // the cell. If the value is bad, the cell is marked as failed for `copy_to` to find.
        unsafe {
            let store = (*(*converter).lpVtbl).ConvertToBinding.expect("the host fills every slot");
            store(converter, db_type, length, DBSTATUS_S_OK, value, binding, data, nullable, size, flags);
        }
    }
}

/// What `plugin check` does to the cells, and sees in them.
impl DestinationRow {
    /// Puts a guard past each cell and, if asked to `poison`, stale bytes in the NULL text cells.
    pub fn set_guards(&mut self, poison: bool) {
        for DestinationCell { cell, .. } in &mut self.cells {
            cell.set_guard();
            if poison {
                cell.poison();
            }
        }
    }

    /// Describes a write past the end of a cell, since the guards were set.
    pub fn overrun(&self) -> Option<String> {
        self.cells.iter().find_map(|it| Some(format!("{} in column {}", it.cell.overrun()?, it.column.name)))
    }

    /// The name of a column whose binding the plugin has changed.
    pub fn edited_binding(&self) -> Option<&str> {
        Some(&self.cells.iter().find(|it| it.cell.has_edited_binding())?.column.name)
    }

    /// Describes a cell that is marked as good, and holds no value of its type.
    pub fn malformation(&self) -> Option<String> {
        self.cells.iter().filter(|it| it.cell.state().1 == DBSTATUS_S_OK).find_map(|it| {
            let cause = it.cell.malformation(it.bytes().ok()?)?;
            Some(format!("it gave column {} a bad value: {cause}", it.column.name))
        })
    }
}

impl DestinationCell {
    /// The bytes of a value that is not NULL, or how the plugin broke the contract.
    #[inline]
    fn bytes(&self) -> Result<&[u8], String> {
        let (cell, name) = (&self.cell, &self.column.name);
        let length = fixed_size(cell.db_type()).unwrap_or(cell.state().0);
        if cell.shown_type() & !DBTYPE_BYREF != cell.db_type() {
            Err(format!("it changed the type of column {name}'s binding; only DBTYPE_BYREF may be added"))
        } else if cell.shown_type() & DBTYPE_BYREF == 0 {
            let too_long = || {
                format!("it gave column {name} a length of {length}, past its cbMaxLen of {}", cell.capacity)
            };
            cell.inline()[..cell.capacity].get(..length).ok_or_else(too_long)
        } else if length > VALUE_LIMIT {
            let mebibytes = VALUE_LIMIT >> 20;
            Err(format!("it gave column {name} a length of {length}, past the limit of {mebibytes} MiB"))
        } else if length == 0 {
            Ok(&[])
        } else if cell.pointer().is_null() {
            Err(format!("it left a null pointer in column {name}, which is bound by reference"))
        } else {
            // SAFETY: the contract has the plugin keep this many bytes there until `OnRowComplete`.
            Ok(unsafe { std::slice::from_raw_parts(cell.pointer(), length) })
        }
    }

    #[inline(never)]
    fn copy_to(
        &self,
        rules: &Rules,
        (text, converted): &mut (String, Vec<u8>),
        out: &mut impl ValueSink,
    ) -> Result<(), BadCell> {
        let fail = |value: Value<'_>, cause: &dyn std::fmt::Display| {
            let error = RowError::new(Side::Transform, cause).in_column(&self.column.name);
            BadCell::Value(error.with_value(value))
        };
        let marked_as = |mark: &str| fail(Value::Null, &format!("the transform marked the value as {mark}"));
        let may_be_cut = TransformFlags::ALLOW_STRING_TRUNCATION | TransformFlags::ALLOW_NUMERIC_TRUNCATION;
        match self.cell.state().1 {
            DBSTATUS_S_OK => {}
            DBSTATUS_S_TRUNCATED if rules.flags.intersects(may_be_cut) => {}
            DBSTATUS_S_ISNULL => {
                out.push(Value::Null);
                return Ok(());
            }
            DBSTATUS_S_TRUNCATED => return Err(marked_as("truncated")),
            status => return Err(marked_as(&format!("failed (status {status})"))),
        }

        let bytes = self.bytes().map_err(BadCell::Breach)?;
        // Text with no width needs only to be valid.
        if self.cell.db_type() == DBTYPE_STR
            && self.column.data_type == DataType::TEXT
            && let Ok(text) = simdutf8::basic::from_utf8(bytes)
        {
            out.push(Value::Text(text));
            return Ok(());
        }
        let value = cell::read(self.cell.db_type(), bytes, text)
            .map_err(|cause| fail(Value::Null, &format!("the transform gave a bad value: {cause}")))?;
        // The ABI's types do not hold a value to its column's width, precision or scale.
        let value = match self.column.data_type {
            to @ (DataType::Text { width: Some(_) }
            | DataType::Binary { width: Some(_) }
            | DataType::Decimal { .. }) => {
                convert(value, to, rules, converted).map_err(|cause| fail(value, &cause))?
            }
            _ => value,
        };
        out.push(value);
        Ok(())
    }
}
