//! Reading source cells.

use std::borrow::Cow;

use jiff::civil::{Date, DateTime, Time};

use super::{Cell, Cells, FixedValue, no_cell};
use crate::com::Bstr;
use crate::sys::*;
use crate::{DataType, Decimal, Error, Result, Value, cell, com_call};

/// The source cells of a row. What they give lasts for the whole call, so it can be written straight to
/// a destination cell. NULL is `None`, and a value that does not convert fails the row.
#[derive(Clone, Copy)]
pub struct Source<'a>(pub(super) Cells<'a>);

impl<'a> Source<'a> {
    /// The value, in its column's own type.
    #[inline(always)]
    pub fn value(&self, index: usize) -> Result<Value<'a>> {
        let cell = self.cell(index)?;
        match cell.db_type() {
            _ if cell.is_null() => Ok(Value::Null),
            DBTYPE_STR => Ok(Value::Text(Self::text_of(cell))),
            // SAFETY: it is not NULL, and nothing writes a source cell.
            _ => unsafe { cell.other_value() },
        }
    }

    /// The value as text, which is borrowed if the column is text.
    #[inline(always)]
    pub fn text(&self, index: usize) -> Result<Option<Cow<'a, str>>> {
        let cell = self.cell(index)?;
        Ok(match cell.db_type() {
            _ if cell.is_null() => None,
            DBTYPE_STR => Some(Cow::Borrowed(Self::text_of(cell))),
            _ => Some(Cow::Owned(self.convert_to_text(index)?)),
        })
    }

    /// The value as a number, a boolean, a date or a time: `row.source.get::<i64>(0)?`.
    #[inline]
    pub fn get<T: FromCell>(&self, index: usize) -> Result<Option<T>> {
        match self.value(index)? {
            Value::Null => Ok(None),
            value => match T::from_value(value) {
                Some(same) => Ok(Some(same)),
                None => Ok(T::from_value(self.convert_fixed(index, T::TYPE)?)),
            },
        }
    }

    /// The value as an exact number with `scale` digits after the point. One that has more fails.
    pub fn decimal(&self, index: usize, scale: u8) -> Result<Option<Decimal>> {
        let value = match self.value(index)? {
            Value::Null => return Ok(None),
            same @ Value::Decimal(number) if number.scale == scale => same,
            _ => self.convert_fixed(index, DataType::Decimal { precision: 38, scale })?,
        };
        Ok(if let Value::Decimal(number) = value { Some(number) } else { None })
    }

    #[inline(always)]
    fn cell(&self, index: usize) -> Result<Cell> {
        self.0.cell(index).ok_or_else(|| no_cell("source", &self.0.schema.source, index))
    }

    #[inline(always)]
    fn text_of(cell: Cell) -> &'a str {
        // SAFETY: the host's text is UTF-8, and nothing writes a source cell.
        unsafe { str::from_utf8_unchecked(cell.variable_bytes()) }
    }

    #[cold]
    fn convert_to_text(self, index: usize) -> Result<String> {
        let mut text = Bstr::default();
        // SAFETY: there is room for the BSTR, which becomes ours.
        unsafe { self.convert(index, DataType::TEXT, DBTYPE_BSTR, text.out().cast(), size_of::<BSTR>()) }?;
        Ok(text.to_string())
    }

    fn convert_fixed(self, index: usize, to: DataType) -> Result<Value<'static>> {
        let (mut out, db_type) = (FixedValue::default(), cell::db_type(to, false));
        // SAFETY: there is room for any fixed type.
        unsafe { self.convert(index, to, db_type, out.0.as_mut_ptr(), out.0.len()) }?;
        Ok(cell::read_fixed(db_type, &out.0)?)
    }

    /// # Safety
    /// The cell is not NULL, and `out` has `room` aligned bytes, which are enough for `db_type`.
    unsafe fn convert(
        self,
        index: usize,
        to: DataType,
        db_type: DBTYPE,
        out: *mut u8,
        room: usize,
    ) -> Result<()> {
        let (cell, converter) = (self.cell(index)?, self.0.converter()?);
        let (precision, scale) =
            if let DataType::Decimal { precision, scale } = to { (precision, scale) } else { (0, 0) };
        let (mut length, mut status) = (0, DBSTATUS_S_OK);
        // SAFETY: the converter only reads the cell, and the caller vouches for `out`.
        let code = unsafe {
            let from = cell::fixed_size(cell.db_type())
                .map_or_else(|| cell.variable_bytes(), |size| cell.bytes(size));
            com_call!(
                converter,
                DataConvert(
                    cell.db_type(),
                    db_type,
                    from.len() as ULONG,
                    &mut length,
                    from.as_ptr().cast_mut().cast(),
                    out.cast(),
                    room as ULONG,
                    DBSTATUS_S_OK,
                    &mut status,
                    precision,
                    scale,
                    DBDATACONVERT_DEFAULT,
                )
            )
        };
        if code >= 0 && status == DBSTATUS_S_OK {
            return Ok(());
        }
        Err(Error::row(format_args!("column `{}` cannot be read as {to}", self.0.schema.source[index].name)))
    }
}

/// A type that [`Source::get`] can give.
pub trait FromCell: Sized {
    /// The type to convert a cell to, if it is not of that kind already.
    const TYPE: DataType;

    /// The value, if it is of that kind and fits.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

macro_rules! from_cell {
    ($($type:ty: $data_type:ident from $variant:ident;)*) => {$(
        impl FromCell for $type {
            const TYPE: DataType = DataType::$data_type;

            #[inline]
            fn from_value(value: Value<'_>) -> Option<Self> {
                if let Value::$variant(inner) = value { inner.try_into().ok() } else { None }
            }
        }
    )*};
}

from_cell! {
    bool: Bool from Bool;
    i8: Int8 from Int;
    i16: Int16 from Int;
    i32: Int32 from Int;
    i64: Int64 from Int;
    u8: UInt8 from Int;
    u16: UInt16 from Int;
    u32: UInt32 from Int;
    u64: UInt64 from UInt;
    f32: Float32 from Float32;
    f64: Float64 from Float64;
    Date: Date from Date;
    Time: Time from Time;
    DateTime: Timestamp from Timestamp;
}
