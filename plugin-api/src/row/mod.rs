//! The row in hand.

mod destination;
mod source;

pub use destination::Destination;
pub use source::{FromCell, Source};

use std::slice;

use crate::com::Com;
use crate::sys::*;
use crate::{Column, Error, Host, Phases, Result, Schema, Status, Value, cell};

/// The bytes to which the host pads short source text.
const SHORT_TEXT: usize = 32;

/// A transform's own cells for one call. A column's index is its position in the [`Schema`].
pub struct Row<'a> {
    /// The cells to read.
    pub source: Source<'a>,
    /// The cells to write. Each starts NULL, except after `SKIP_INSERT` or `SKIP_FETCH`.
    pub destination: Destination<'a>,
    host: &'a Host,
    phase: &'a DTSTransformPhaseInfo,
    status: DTSTransformStatus,
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PhaseInfo {
    /// The phase of this call.
    pub phase: Phases,
    /// The source row in hand, from 1. It is 0 before the first, and the total after the last.
    pub source_row: u64,
    /// The destination rows so far.
    pub destination_rows: u64,
    /// The failed rows so far. In a failure phase, that includes the row in hand.
    pub error_rows: u32,
    /// The `HRESULT` of the step just before, which is negative if it failed.
    pub result: HRESULT,
    /// The status that led to this phase.
    pub status: Status,
}

/// The arguments of `ProcessPhase`.
pub(crate) struct RawRow {
    pub source: *const DTSTransformColumnInfo,
    pub destination: *const DTSTransformColumnInfo,
    pub converter: *mut IDTSDataConvert,
    pub phase: *const DTSTransformPhaseInfo,
    pub status: DTSTransformStatus,
}

impl<'a> Row<'a> {
    /// # Safety
    /// The pointers are the host's, for a call that lasts for `'a`, on the columns of `schema`.
    #[inline(always)]
    pub(crate) unsafe fn new(raw: RawRow, schema: &'a Schema, host: &'a Host) -> Self {
        let cells = |row| Cells { row, converter: raw.converter, schema };
        Self {
            source: Source(cells(raw.source)),
            destination: Destination(cells(raw.destination)),
            host,
            // SAFETY: the caller's promise.
            phase: unsafe { &*raw.phase },
            status: raw.status,
        }
    }

    /// Copies a source cell to a destination cell, converting it if their types differ.
    #[inline(always)]
    pub fn copy(&mut self, source: usize, destination: usize) -> Result<()> {
        if let (Some(from), Some(to)) = (self.source.0.cell(source), self.destination.0.cell(destination))
            && from.short_text().is_some_and(|(block, length)| to.put_short_text(block, length))
        {
            return Ok(());
        }
        self.copy_value(source, destination)
    }

    #[inline(never)]
    fn copy_value(&mut self, source: usize, destination: usize) -> Result<()> {
        self.destination.set(destination, self.source.value(source)?)
    }

    /// Copies short ASCII text with each byte changed by `change`, in one step that has no branch on the
    /// length. For any other value it gives `false`, and the destination cell is still to be set.
    ///
    /// `change` must keep ASCII as ASCII. It is also called on the NULs that pad the text.
    #[inline(always)]
    pub fn map_short_ascii(&mut self, source: usize, destination: usize, change: impl Fn(u8) -> u8) -> bool {
        let cells = (self.source.0.cell(source), self.destination.0.cell(destination));
        let (Some(from), Some(to)) = cells else { return false };
        from.short_text().is_some_and(|(block, length)| to.map_short_ascii(*block, length, change))
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &'a Schema {
        self.source.0.schema
    }

    /// The log, the error records and the variables.
    pub fn host(&self) -> &'a Host {
        self.host
    }

    /// The row's status so far, from the transforms before this one.
    pub fn status(&self) -> Status {
        Status::from_bits_retain(self.status)
    }

    /// The phase, and the counts so far.
    pub fn phase_info(&self) -> PhaseInfo {
        // SAFETY: both members of each union cover the same eight bytes.
        let (source_row, destination_rows) =
            unsafe { (self.phase.uliCurrentSourceRow.QuadPart, self.phase.uliDestRowsComplete.QuadPart) };
        PhaseInfo {
            phase: Phases::from_bits_retain(self.phase.eCurrentPhase),
            source_row,
            destination_rows,
            error_rows: self.phase.ulErrorRows,
            result: self.phase.hrStatus,
            status: Status::from_bits_retain(self.phase.eTransformStatus),
        }
    }
}

/// One side of a row.
#[derive(Clone, Copy)]
struct Cells<'a> {
    row: *const DTSTransformColumnInfo,
    converter: *mut IDTSDataConvert,
    schema: &'a Schema,
}

impl Cells<'_> {
    /// The cell, unless there is no such column or the phase has no cells on this side.
    #[inline(always)]
    fn cell(&self, index: usize) -> Option<Cell> {
        // SAFETY: `Row::new` was promised that the row is null or valid.
        let column = unsafe {
            let row = self.row.as_ref().filter(|row| index < row.cColumns as usize)?;
            &*row.rgColumnData.add(index)
        };
        let cell = Cell { info: column.pDBColumnInfo, binding: column.pDBBinding, data: column.pvData };
        (!cell.data.is_null()).then_some(cell)
    }

    fn converter(&self) -> Result<Com<IDTSDataConvert>> {
        // SAFETY: the converter is null, or lasts as long as the call.
        unsafe { Com::retain(self.converter) }.ok_or_else(|| Error::fatal("the host has given no converter"))
    }
}

#[cold]
fn no_cell(side: &str, columns: &[Column], index: usize) -> Error {
    Error::fatal(match columns.get(index) {
        Some(column) => format!("the {side} column `{}` cannot be used in this phase", column.name),
        None => format!("there is no {side} column at index {index}: this transform has {}", columns.len()),
    })
}

/// Room for a value of any fixed type, aligned as the converter expects.
#[derive(Default)]
#[repr(align(8))]
struct FixedValue([u8; cell::MAX_FIXED_SIZE]);

/// A bound cell. It keeps pointers and no references, since the converter may change the binding.
#[derive(Clone, Copy)]
struct Cell {
    info: *const DBCOLUMNINFO,
    binding: *const DBBINDING,
    data: *mut BYTE,
}

impl Cell {
    #[inline(always)]
    fn info(&self) -> &DBCOLUMNINFO {
        // SAFETY: a column that has data has its info.
        unsafe { &*self.info }
    }

    #[inline(always)]
    fn binding(self) -> DBBINDING {
        // SAFETY: a column that has data has its binding.
        unsafe { *self.binding }
    }

    /// The length and the status, which are always bound and aligned.
    #[inline(always)]
    fn word(self, offset: DBBYTEOFFSET) -> *mut u32 {
        self.data.wrapping_add(offset as usize).cast()
    }

    #[inline(always)]
    fn is_null(self) -> bool {
        // SAFETY: the status is bound.
        unsafe { self.word(self.binding().obStatus).read() == DBSTATUS_S_ISNULL }
    }

    /// Source text with the NULs that the contract pads it with, if it is short enough for that.
    #[inline(always)]
    fn short_text<'a>(self) -> Option<(&'a [u8; SHORT_TEXT], usize)> {
        let binding = self.binding();
        if (binding.wType, binding.dwMemOwner) != (DBTYPE_STR | DBTYPE_BYREF, DBMEMOWNER_PROVIDEROWNED)
            || self.is_null()
        {
            return None;
        }
        // SAFETY: the length is bound, and the host lends at least that many bytes for such a cell.
        let (length, block) =
            unsafe { (self.word(binding.obLength).read() as usize, self.bytes(SHORT_TEXT)) };
        Some((block.first_chunk().filter(|_| length < SHORT_TEXT)?, length))
    }

    /// The type without `DBTYPE_BYREF`.
    #[inline(always)]
    fn db_type(self) -> DBTYPE {
        self.binding().wType & !DBTYPE_BYREF
    }

    /// The bytes of a text or binary value.
    ///
    /// # Safety
    /// The cell is not NULL, and is not written during `'a`.
    #[inline(always)]
    unsafe fn variable_bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the length is bound, and counts the value's bytes.
        unsafe { self.bytes(self.word(self.binding().obLength).read() as usize) }
    }

    /// # Safety
    /// The cell is not NULL, is not written during `'a`, and its value has `length` bytes.
    #[inline(always)]
    unsafe fn bytes<'a>(self, length: usize) -> &'a [u8] {
        let binding = self.binding();
        let place = self.data.wrapping_add(binding.obValue as usize);
        // SAFETY: the value lies in its place, or where the pointer in that place leads.
        unsafe {
            let start =
                if binding.wType & DBTYPE_BYREF == 0 { place } else { place.cast::<*mut u8>().read() };
            if start.is_null() { &[] } else { slice::from_raw_parts(start, length) }
        }
    }

    /// Any value but text, which each side checks in its own way.
    ///
    /// # Safety
    /// The cell is not NULL, and is not written during `'a`.
    #[inline]
    unsafe fn other_value<'a>(self) -> Result<Value<'a>> {
        // SAFETY: the caller's promise, and the size is the type's.
        unsafe {
            Ok(match cell::fixed_size(self.db_type()) {
                Some(size) => cell::read_fixed(self.db_type(), self.bytes(size))?,
                None => Value::Binary(self.variable_bytes()),
            })
        }
    }
}
