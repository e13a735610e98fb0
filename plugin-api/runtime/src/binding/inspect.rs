//! Looks at cells before and after a call, for `plugin check`. No run comes here.

use std::slice;

use dtspump_plugin::cell::{self, fixed_size};
use dtspump_plugin::sys::*;

use super::{BLOCK, Cell, VALUE};

/// What the block past a cell's `cbMaxLen` is filled with.
const GUARD: u8 = 0xA5;

/// What stands for stale bytes in a cell. No UTF-8 text has this byte.
const POISON: u8 = 0xFF;

impl Cell {
    pub(super) fn set_guard(&mut self) {
        // SAFETY: a block follows the inline bytes, and no call into the plugin is under way.
        unsafe { self.memory.add(VALUE + self.capacity).write_bytes(GUARD, BLOCK) };
    }

    /// How the guard was overwritten, if it was.
    pub(super) fn overrun(&self) -> Option<String> {
        let past = 1 + self.inline()[self.capacity..].iter().rposition(|&byte| byte != GUARD)?;
        let amount = match past {
            1 => "1 byte".into(),
            BLOCK => format!("{BLOCK} bytes or more"),
            _ => format!("{past} bytes"),
        };
        Some(format!("it wrote {amount} past the cbMaxLen of {}", self.capacity))
    }

    /// Fills a NULL cell of inline text with what an earlier row might have left, up to a last NUL.
    pub(super) fn poison(&mut self) {
        if self.binding.wType == DBTYPE_STR
            && self.state().1 == DBSTATUS_S_ISNULL
            && let [bytes @ .., last] = self.inline_mut()
        {
            bytes.fill(POISON);
            *last = 0;
        }
    }

    /// Whether the plugin has changed any part of the binding but `wType`.
    pub(super) fn has_edited_binding(&self) -> bool {
        let parts =
            |it: &DBBINDING| (it.iOrdinal, it.obValue, it.obLength, it.obStatus, it.dwPart, it.cbMaxLen);
        // SAFETY: both point into the live `ColumnTable`, and no call into the plugin is under way.
        let (shown, data) = unsafe { (&*self.shown, &*self.data) };
        parts(shown) != parts(&self.binding)
            || data.pvData != self.memory.as_ptr()
            || data.pDBBinding != self.shown.cast_const()
    }

    /// The cell's length, its status and its inline bytes.
    pub(super) fn image(&self) -> &[u8] {
        // SAFETY: as in `inline`.
        unsafe { slice::from_raw_parts(self.memory.as_ptr(), VALUE + self.capacity) }
    }

    /// Why `bytes` are no value of the cell's type.
    pub(super) fn malformation(&self, bytes: &[u8]) -> Option<String> {
        let is_text = fixed_size(self.db_type()).is_none();
        let cause = cell::read(self.db_type(), bytes, &mut String::new()).err()?;
        let hint =
            if is_text && bytes.contains(&POISON) { "; it may count bytes that it never wrote" } else { "" };
        Some(format!("{cause}{hint}"))
    }
}
