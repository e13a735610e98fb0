//! Writing destination cells.

use std::slice;

use super::{Cell, Cells, FixedValue, SHORT_TEXT, no_cell};
use crate::sys::*;
use crate::{Error, Result, Value, cell, com_call};

/// The destination cells of a row.
pub struct Destination<'a>(pub(super) Cells<'a>);

impl Destination<'_> {
    /// Sets a cell to text, a number, a date, an `Option` of one, or any [`Value`].
    ///
    /// A value of the column's type is written in place. Any other goes through the host's converter,
    /// under the package's `flags`. If it does not fit, the error fails the row, and the cell is NULL.
    #[inline(always)]
    pub fn set<'v>(&mut self, index: usize, value: impl Into<Value<'v>>) -> Result<()> {
        let (cell, value) = (self.cell(index)?, value.into());
        let in_place = match value {
            Value::Null => {
                cell.finish(0, DBSTATUS_S_ISNULL);
                true
            }
            Value::Text(text) => cell.fill_text(text.len(), |place| {
                place.copy_from_slice(text.as_bytes());
                true
            }),
            _ => cell.put_fixed(value),
        };
        if in_place { Ok(()) } else { self.0.convert(index, cell, value) }
    }

    /// Sets a cell to `length` bytes of UTF-8 that `write` makes, all of them. Where it can,
    /// that is straight in the cell, which saves a copy. Bytes that are not UTF-8 are an error, here or in
    /// the host.
    #[inline(always)]
    pub fn write_text(&mut self, index: usize, length: usize, write: impl FnOnce(&mut [u8])) -> Result<()> {
        // One call of `write` for both cases, so that it is inlined.
        let (cell, mut spare) = (self.cell(index)?, Vec::new());
        let in_place = cell.has_room_for_text(length);
        write(if in_place {
            // SAFETY: the cell is inline, with room for `length` bytes.
            unsafe { cell.inline_bytes(length) }
        } else {
            spare = vec![0; length];
            &mut spare
        });
        if !in_place {
            return self.0.set_checked_text(index, spare);
        }
        cell.finish(length, DBSTATUS_S_OK);
        Ok(())
    }

    /// Sets a cell to `length` bytes of UTF-8 that `fill` makes in place. This short cut may not apply.
    ///
    /// Gives `false` if the cell cannot take the text in place, or if `fill` gives up by returning `false`.
    /// Then call [`set`](Self::set), since the cell may hold part of the text.
    #[inline(always)]
    pub fn fill_text(&mut self, index: usize, length: usize, fill: impl FnOnce(&mut [u8]) -> bool) -> bool {
        self.0.cell(index).is_some_and(|cell| cell.fill_text(length, fill))
    }

    /// What a cell holds now, in its column's type.
    pub fn value(&self, index: usize) -> Result<Value<'_>> {
        let cell = self.cell(index)?;
        // SAFETY: only a cell that is not NULL is read, and writing one needs `&mut self`.
        unsafe {
            match cell.db_type() {
                _ if cell.is_null() => Ok(Value::Null),
                DBTYPE_STR => Ok(Value::Text(cell::utf8(cell.variable_bytes())?)),
                _ => cell.other_value(),
            }
        }
    }

    #[inline(always)]
    fn cell(&self, index: usize) -> Result<Cell> {
        self.0.cell(index).ok_or_else(|| no_cell("destination", &self.0.schema.destination, index))
    }
}

impl Cells<'_> {
    #[cold]
    fn set_checked_text(self, index: usize, bytes: Vec<u8>) -> Result<()> {
        Destination(self).set(index, cell::utf8(&bytes)?)
    }

    #[inline(never)]
    fn convert(self, index: usize, cell: Cell, value: Value<'_>) -> Result<()> {
        let column = &self.schema.destination[index];
        let refuse =
            |reason: &str| format!("the value for column `{}` ({}) {reason}", column.name, column.data_type);
        let (from, mut fixed) = (cell::natural_type(&value), FixedValue::default());
        let bytes = match value {
            Value::Text(text) => Some(text.as_bytes()),
            Value::Binary(bytes) => Some(bytes),
            _ => cell::write_fixed(value, from, 38, &mut fixed.0).ok().map(|length| &fixed.0[..length]),
        };
        let result = match bytes.and_then(|bytes| Some((bytes.as_ptr(), ULONG::try_from(bytes.len()).ok()?)))
        {
            Some((start, length)) => {
                let (converter, flags) = (self.converter()?, self.schema.flags.bits());
                let DBCOLUMNINFO { dwFlags: column_flags, ulColumnSize: size, .. } = *cell.info();
                // SAFETY: the bytes are a value of type `from`, and the cell is the host's own.
                let code = unsafe {
                    com_call!(
                        converter,
                        ConvertToBinding(
                            from,
                            length,
                            DBSTATUS_S_OK,
                            start,
                            cell.binding,
                            cell.data,
                            column_flags,
                            size,
                            flags
                        )
                    )
                };
                if code >= 0 { Ok(()) } else { Err(Error::conversion(refuse("does not fit"))) }
            }
            None => Err(Error::row(refuse("has more than 38 digits, a year before 1, or 4 GiB of data"))),
        };
        // A transform may go on after the error, and a cell left marked as failed would end the task.
        result.inspect_err(|_| cell.finish(0, DBSTATUS_S_ISNULL))
    }
}

impl Cell {
    #[inline(always)]
    fn finish(self, length: usize, status: DBSTATUS) {
        let binding = self.binding();
        // SAFETY: both are bound, and a destination cell is ours to write.
        unsafe {
            self.word(binding.obLength).write(length as ULONG);
            self.word(binding.obStatus).write(status);
        }
    }

    /// # Safety
    /// The value is inline, and nothing else refers to it during `'a`.
    #[inline(always)]
    unsafe fn inline_bytes<'a>(self, length: usize) -> &'a mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.data.add(self.binding().obValue as usize), length) }
    }

    /// Text of more bytes than the column has characters may be too long, which the converter decides.
    #[inline(always)]
    fn has_room_for_text(self, length: usize) -> bool {
        let binding = self.binding();
        binding.wType == DBTYPE_STR
            && length < binding.cbMaxLen as usize
            && length <= self.info().ulColumnSize as usize / 4
    }

    #[inline(always)]
    fn fill_text(self, length: usize, fill: impl FnOnce(&mut [u8]) -> bool) -> bool {
        // SAFETY: the cell is inline, with room for `length` bytes.
        let filled = self.has_room_for_text(length) && fill(unsafe { self.inline_bytes(length) });
        if filled {
            self.finish(length, DBSTATUS_S_OK);
        }
        filled
    }

    #[inline(always)]
    fn has_room_for_block(self, length: usize) -> bool {
        self.has_room_for_text(length) && self.binding().cbMaxLen as usize >= SHORT_TEXT
    }

    /// Stores a whole block, of which `length` bytes are the text, if there is room.
    #[inline(always)]
    pub(super) fn put_short_text(self, block: &[u8; SHORT_TEXT], length: usize) -> bool {
        let has_room = self.has_room_for_block(length);
        if has_room {
            // SAFETY: the cell is inline, with room for a block.
            unsafe { self.inline_bytes(SHORT_TEXT) }.copy_from_slice(block);
            self.finish(length, DBSTATUS_S_OK);
        }
        has_room
    }

    /// Stores a whole block with each byte changed, if there is room and the text is ASCII.
    #[inline(always)]
    pub(super) fn map_short_ascii(
        self,
        block: [u8; SHORT_TEXT],
        length: usize,
        change: impl Fn(u8) -> u8,
    ) -> bool {
        if !self.has_room_for_block(length) {
            return false;
        }
        // SAFETY: the cell is inline, with room for a block.
        let (out, mut seen) = (unsafe { self.inline_bytes(SHORT_TEXT) }, 0u8);
        for index in 0..SHORT_TEXT {
            out[index] = change(block[index]);
            seen |= block[index];
        }
        self.finish(length, DBSTATUS_S_OK);
        if !seen.is_ascii() {
            std::hint::cold_path();
            self.finish(0, DBSTATUS_S_ISNULL);
        }
        seen.is_ascii()
    }

    #[inline]
    fn put_fixed(self, value: Value<'_>) -> bool {
        let (db_type, info) = (self.binding().wType, self.info());
        let Some(size) = cell::fixed_size(db_type) else { return false };
        if let Value::Decimal(number) = value {
            let limit = 10_u128.saturating_pow(info.bPrecision.into());
            if number.scale != info.bScale || number.units.unsigned_abs() >= limit {
                return false;
            }
        }
        // SAFETY: a type without DBTYPE_BYREF is inline, with room for its size.
        let written = cell::write_fixed(value, db_type, info.bPrecision, unsafe { self.inline_bytes(size) });
        written.map(|length| self.finish(length, DBSTATUS_S_OK)).is_ok()
    }
}
