//! A transform's columns in the ABI's form: the structs that describe them, and the memory of their cells.

mod destination;
mod inspect;
mod source;

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

pub use destination::{BadCell, DestinationRow, ValueSink};
use dtspump_plugin::Column;
use dtspump_plugin::cell::{ColumnInfos, NO_WIDTH, column_info, fixed_size};
use dtspump_plugin::sys::*;
pub use source::{SourceRow, SourceRows};

/// The bytes to which the contract pads short source text, and that one vector step handles.
const BLOCK: usize = 32;

/// Short text, and whatever follows it up to the size of one vector step.
pub type TextBlock = [u8; BLOCK];

/// The inline bytes of a text cell whose column has no width.
const UNBOUNDED_INLINE: usize = 8192;

/// The most inline bytes that a cell starts with. A longer value goes by reference.
const MOST_INLINE: usize = 1 << 20;

/// A column that a transform reads or writes.
#[derive(Clone)]
pub struct BoundColumn {
    /// The column as the transform is shown it.
    pub column: Column,
    /// Whether the column's text stands for numbers of no fixed size.
    pub is_number_text: bool,
    /// The number by which [`SourceRows`] knows a source column.
    pub index: usize,
}

/// Memory that the plugin writes to, and that no Rust reference may therefore cover across a call.
struct Shared<T: ?Sized>(NonNull<T>);

impl<T: ?Sized> Shared<T> {
    fn new(value: Box<T>) -> Self {
        Self(NonNull::from(Box::leak(value)))
    }
}

impl<T> Shared<[T]> {
    fn at(&self, index: usize) -> *mut T {
        self.0.cast::<T>().as_ptr().wrapping_add(index)
    }
}

impl<T: ?Sized> Drop for Shared<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Box::leak`, and the transform that was lent it has been released.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// The `DTSTransformColumnInfo` of one side, and all that it points to but the cells.
pub(crate) struct ColumnTable {
    infos: ColumnInfos,
    modes: Shared<[DTSBindInfo]>,
    bindings: Shared<[DBBINDING]>,
    data: Shared<[DTSColumnData]>,
    row: Shared<DTSTransformColumnInfo>,
    /// The columns without their cells, for the phases that may use only names and types.
    _schema_data: Shared<[DTSColumnData]>,
    schema: Shared<DTSTransformColumnInfo>,
}

impl ColumnTable {
    fn new(columns: &[BoundColumn], utf16: bool, is_source: bool) -> Self {
        let mut infos = ColumnInfos::new(columns.iter().map(|it| &it.column), utf16);
        for (info, _) in infos.as_mut_slice().iter_mut().zip(columns).filter(|(_, it)| it.is_number_text) {
            info.dwFlags |= DBCOLUMNFLAGS_ISNUMBERTEXT;
        }
        let mode = |info: &mut DBCOLUMNINFO| {
            info.dwFlags |= if is_source { 0 } else { DBCOLUMNFLAGS_WRITE };
            let mode = match fixed_size(info.wType) {
                _ if info.dwFlags & DBCOLUMNFLAGS_ISLONG != 0 => DTSBindMode_Byref_ClientOwned,
                None if is_source => DTSBindMode_Byref_ProviderOwned,
                _ => DTSBindMode_ClientOwned,
            };
            DTSBindInfo { eBindMode: mode, ..DTSBindInfo::default() }
        };
        let modes = Shared::new(infos.as_mut_slice().iter_mut().map(mode).collect::<Box<[_]>>());
        let count = infos.as_slice().len();
        let first_info = infos.metadata().rgDBColumnInfo;
        let unbound = |index| DTSColumnData {
            pDBColumnInfo: first_info.wrapping_add(index),
            pDTSBindInfo: modes.at(index),
            ..DTSColumnData::default()
        };
        let [data, schema_data] =
            [(); 2].map(|()| Shared::new((0..count).map(unbound).collect::<Box<[_]>>()));
        let owner = if is_source { DTSProviderFlag_ProviderOwned } else { DTSProviderFlag_None };
        let [row, schema] = [&data, &schema_data].map(|data| {
            Shared::new(Box::new(DTSTransformColumnInfo {
                dtsProviderFlags: owner,
                cColumns: count as ULONG,
                rgColumnData: data.at(0),
                ..DTSTransformColumnInfo::default()
            }))
        });
        let bindings = Shared::new(vec![DBBINDING::default(); count].into_boxed_slice());
        Self { infos, modes, bindings, data, row, _schema_data: schema_data, schema }
    }

    pub fn metadata(&mut self) -> DTSTransformColumnMetadata {
        self.infos.metadata()
    }

    /// The columns, with their cells once they are bound.
    #[inline(always)]
    pub fn row(&self) -> *mut DTSTransformColumnInfo {
        self.row.0.as_ptr()
    }

    /// The columns for a phase, which may or may not use their cells.
    #[inline(always)]
    pub fn for_phase(&self, has_cells: bool) -> *mut DTSTransformColumnInfo {
        if has_cells { self.row() } else { self.schema.0.as_ptr() }
    }

    /// Makes the cell of the column at `index`, in the mode that `ValidateSchema` left.
    fn bind(&mut self, index: usize, column: &Column, utf16: bool) -> Result<Cell, String> {
        // The plugin may have edited the info that it was shown.
        let info = column_info(column.column_type(), utf16);
        assert!(index < self.infos.as_slice().len());
        // SAFETY: the index is in range, and no call into the plugin is under way.
        let mode = unsafe { (*self.modes.at(index)).eBindMode };
        if mode & DTSBindMode_Blob_StorageObject != 0 {
            let cause = "it asks for a storage object, and large values are only bound in memory";
            return Err(format!("column {}: {cause}", column.name));
        }
        let by_reference = mode & DTSBindMode_Byref != 0;
        let is_host_owned = by_reference && mode & DTSBindMode_ProviderOwned != 0;
        let unit = if info.wType == DBTYPE_WSTR { 2 } else { 1 };
        let nul = if info.wType == DBTYPE_BYTES { 0 } else { unit };
        let capacity = match (fixed_size(info.wType), info.ulColumnSize) {
            _ if by_reference => size_of::<*const u8>(),
            (Some(size), _) => size,
            (None, NO_WIDTH) => UNBOUNDED_INLINE * unit,
            (None, size) => (size as usize * unit + nul).min(MOST_INLINE),
        };
        let binding = DBBINDING {
            iOrdinal: index as u32 + 1,
            obValue: VALUE as DBBYTEOFFSET,
            obLength: LENGTH as DBBYTEOFFSET,
            obStatus: STATUS as DBBYTEOFFSET,
            dwPart: DBPART_VALUE | DBPART_LENGTH | DBPART_STATUS,
            dwMemOwner: if is_host_owned { DBMEMOWNER_PROVIDEROWNED } else { DBMEMOWNER_CLIENTOWNED },
            wType: info.wType | if by_reference { DBTYPE_BYREF } else { 0 },
            bPrecision: info.bPrecision,
            bScale: info.bScale,
            ..DBBINDING::default()
        };
        let (shown, data) = (self.bindings.at(index), self.data.at(index));
        let mut cell = Cell { memory: NonNull::dangling(), capacity: 0, binding, shown, data };
        // Even a column of no width needs memory for its length and its status.
        cell.allocate(capacity.max(1));
        Ok(cell)
    }
}

const LENGTH: usize = 0;
const STATUS: usize = 4;
const VALUE: usize = 8;

/// The length, status and value of one column. It lives no longer than its [`ColumnTable`].
///
/// The host works from its own copy of the binding, so a plugin that edits the one it is shown cannot make
/// the host read or write out of bounds.
struct Cell {
    memory: NonNull<u8>,
    /// The number of inline bytes. A block more can be read.
    capacity: usize,
    binding: DBBINDING,
    /// The binding that the plugin is shown.
    shown: *mut DBBINDING,
    data: *mut DTSColumnData,
}

impl Cell {
    fn layout(capacity: usize) -> Layout {
        // Cache lines of its own keep the writes of each row away from what other threads read.
        Layout::from_size_align(VALUE + capacity + BLOCK, 64)
            .expect("values are limited in size")
            .pad_to_align()
    }

    /// Moves the cell to new memory with `capacity` inline bytes, and leaves it NULL.
    fn allocate(&mut self, capacity: usize) {
        self.free();
        let layout = Self::layout(capacity);
        // SAFETY: the layout is not empty.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        self.memory = NonNull::new(memory).unwrap_or_else(|| alloc::handle_alloc_error(layout));
        (self.capacity, self.binding.cbMaxLen) = (capacity, capacity as DBLENGTH);
        // SAFETY: both point into the live `ColumnTable`, and no call into the plugin is under way.
        unsafe {
            self.shown.write(self.binding);
            ((*self.data).pDBBinding, (*self.data).pvData) = (self.shown, memory);
        }
        self.set_state(0, DBSTATUS_S_ISNULL);
    }

    fn free(&mut self) {
        if self.capacity > 0 {
            // SAFETY: `allocate` made it with this layout.
            unsafe { alloc::dealloc(self.memory.as_ptr(), Self::layout(self.capacity)) };
        }
    }

    #[inline]
    fn db_type(&self) -> DBTYPE {
        self.binding.wType & !DBTYPE_BYREF
    }

    #[inline]
    fn is_by_reference(&self) -> bool {
        self.binding.wType & DBTYPE_BYREF != 0
    }

    /// The binding's type as the plugin has left it.
    #[inline(always)]
    fn shown_type(&self) -> DBTYPE {
        // SAFETY: `shown` points into the live `ColumnTable`.
        unsafe { (*self.shown).wType }
    }

    #[inline(always)]
    fn restore_type(&mut self) {
        // A store that changes nothing would still stall a plugin that reads the binding in wider steps.
        if self.shown_type() != self.binding.wType {
            // SAFETY: as in `shown_type`.
            unsafe { (*self.shown).wType = self.binding.wType };
        }
    }

    #[inline(always)]
    fn state(&self) -> (usize, DBSTATUS) {
        // SAFETY: both fields lie, aligned, at the start of the cell's memory.
        unsafe {
            (self.memory.add(LENGTH).cast::<ULONG>().read() as usize, self.memory.add(STATUS).cast().read())
        }
    }

    #[inline(always)]
    fn set_state(&mut self, length: usize, status: DBSTATUS) {
        const { assert!(LENGTH == 0 && STATUS == 4) };
        // SAFETY: as in `state`.
        unsafe { self.memory.cast().write([length as ULONG, status]) };
    }

    /// The inline bytes, and a block past them.
    #[inline(always)]
    fn inline(&self) -> &[u8] {
        // SAFETY: the memory is that long and was zeroed, and the plugin does not run while it is borrowed.
        unsafe { std::slice::from_raw_parts(self.memory.add(VALUE).as_ptr(), self.capacity + BLOCK) }
    }

    #[inline(always)]
    fn first_block(&self) -> &TextBlock {
        // SAFETY: as in `inline`.
        unsafe { self.memory.add(VALUE).cast().as_ref() }
    }

    #[inline]
    fn inline_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `inline`.
        unsafe { std::slice::from_raw_parts_mut(self.memory.add(VALUE).as_ptr(), self.capacity) }
    }

    /// The cell's value, read as a pointer.
    #[inline]
    fn pointer(&self) -> *mut u8 {
        // SAFETY: at least a block follows the aligned start of the value.
        unsafe { self.memory.add(VALUE).cast().read() }
    }

    #[inline(always)]
    fn set_pointer(&mut self, pointer: *const u8) {
        // SAFETY: as in `pointer`.
        unsafe { self.memory.add(VALUE).cast().write(pointer) };
    }

    /// Gives the cell a good value that is held by reference.
    #[inline(always)]
    fn lend(&mut self, pointer: *const u8, length: usize) {
        let memory = self.memory;
        self.set_state(length, DBSTATUS_S_OK);
        // SAFETY: as in `pointer`.
        unsafe { memory.add(VALUE).cast().write(pointer) };
    }

    #[inline]
    fn clear_pointer(&mut self) {
        self.set_pointer(ptr::null());
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.free();
    }
}
