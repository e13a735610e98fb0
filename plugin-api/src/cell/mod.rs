//! Columns and values in the ABI's own shapes: `DBCOLUMNINFO`, and the bytes of each `DBTYPE`. The host
//! and the SDK are both built on these.

use std::slice;

use crate::com::{Bstr, Variant, wide_text};
pub use crate::layout::*;
use crate::sys::*;
use crate::{Column, ColumnType, Value};

/// Reads a value as a C caller passes it. Unlike [`read`], it also takes `DBTYPE_BYREF`, `BSTR` and `VARIANT`.
/// `length` counts only for text and binary.
///
/// # Safety
/// `value` is null or points at a value of that type and length, which lasts for `'a`.
#[inline]
pub unsafe fn read_raw<'a>(
    db_type: DBTYPE,
    value: *const u8,
    length: usize,
    scratch: &'a mut String,
) -> Result<Value<'a>, CellError> {
    let by_reference = db_type & DBTYPE_BYREF != 0 && !value.is_null();
    let db_type = db_type & !DBTYPE_BYREF;
    // SAFETY: the caller's promise. No null pointer is read.
    unsafe {
        let value = if by_reference { value.cast::<*const u8>().read_unaligned() } else { value };
        match db_type {
            DBTYPE_EMPTY | DBTYPE_NULL => Ok(Value::Null),
            DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES if length == 0 => read(db_type, &[], scratch),
            _ if value.is_null() => Err(CellError::NullPointer),
            DBTYPE_STR | DBTYPE_WSTR | DBTYPE_BYTES => {
                read(db_type, slice::from_raw_parts(value, length), scratch)
            }
            DBTYPE_BSTR => Bstr::borrow(&*value.cast()).decode(scratch).map(Value::Text),
            DBTYPE_VARIANT => Variant::borrow(&*value.cast()).to_value(scratch),
            _ => read_fixed(db_type, slice::from_raw_parts(value, fixed_size(db_type).unwrap_or(0))),
        }
    }
}

/// The column that `info` describes. If it has no valid type, as with `DBTYPE_EMPTY`, the error holds
/// its name.
///
/// # Safety
/// `info.pwszName` is null or ends in a NUL.
pub unsafe fn column(info: &DBCOLUMNINFO) -> Result<Column, String> {
    // SAFETY: the caller's promise.
    let name = unsafe { wide_text(info.pwszName) };
    let nullable = info.dwFlags & (DBCOLUMNFLAGS_ISNULLABLE | DBCOLUMNFLAGS_MAYBENULL) != 0;
    match data_type(info.wType, info.ulColumnSize, info.bPrecision, info.bScale) {
        Some(data_type) => Ok(Column { name, data_type, nullable }),
        None => Err(name),
    }
}

/// A list of `DBCOLUMNINFO`s that owns their names. Moving it moves neither.
#[derive(Default)]
pub struct ColumnInfos {
    infos: Vec<DBCOLUMNINFO>,
    _names: Vec<Bstr>,
}

impl ColumnInfos {
    /// The list for `columns`, with ordinals from 1.
    pub fn new<'a>(columns: impl IntoIterator<Item = &'a Column>, utf16: bool) -> Self {
        let columns = columns.into_iter().map(|column| (column.name.as_str(), Some(column.column_type())));
        Self::with_optional_types(columns, utf16)
    }

    /// The list for columns whose types may be unknown. A column with no type is `DBTYPE_EMPTY`.
    pub fn with_optional_types<'a>(
        columns: impl IntoIterator<Item = (&'a str, Option<ColumnType>)>,
        utf16: bool,
    ) -> Self {
        let described = (1..).zip(columns).map(|(ordinal, (name, column_type))| {
            let name = Bstr::new(name);
            let info = column_type.map(|column_type| column_info(column_type, utf16)).unwrap_or_default();
            (DBCOLUMNINFO { pwszName: name.as_raw(), iOrdinal: ordinal, ..info }, name)
        });
        let (infos, _names) = described.unzip();
        Self { infos, _names }
    }

    /// The list's structs.
    pub fn as_slice(&self) -> &[DBCOLUMNINFO] {
        &self.infos
    }

    /// The list's structs, to add flags to.
    pub fn as_mut_slice(&mut self) -> &mut [DBCOLUMNINFO] {
        &mut self.infos
    }

    /// A view of the list to lend, which is valid as long as the list.
    pub fn metadata(&mut self) -> DTSTransformColumnMetadata {
        let count = self.infos.len() as ULONG;
        DTSTransformColumnMetadata { cColumns: count, rgDBColumnInfo: self.infos.as_mut_ptr() }
    }
}

#[cfg(test)]
mod tests;
