//! `dtspump_value`, and the other structs that lie in arrays.

use std::ffi::{c_char, c_int};
use std::ptr;

use dtspump::{Column, Value};
use dtspump_runtime::convert::{Spelling, write_text};

use crate::border::{CArena, items};

const NULL: c_int = 0;
const BOOL: c_int = 1;
const INT: c_int = 2;
const FLOAT: c_int = 3;
const TEXT: c_int = 4;
const BYTES: c_int = 5;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CValue {
    kind: c_int,
    integer: i64,
    real: f64,
    data: *const u8,
    pub length: usize,
}

impl CValue {
    pub const NULL: Self = Self { kind: NULL, integer: 0, real: 0.0, data: ptr::null(), length: 0 };

    /// # Safety
    /// The data that the value points at is still there.
    #[inline(always)]
    pub unsafe fn get(&self) -> Result<Value<'_>, &'static str> {
        // SAFETY: the caller's promise.
        let bytes = || unsafe { items(self.data, self.length) }.ok_or("its `data` or `length` is wrong");
        Ok(match self.kind {
            NULL => Value::Null,
            BOOL => Value::Bool(self.integer != 0),
            INT => Value::Int(self.integer),
            FLOAT => Value::Float64(self.real),
            TEXT => Value::Text(match bytes()? {
                // SAFETY: ASCII is UTF-8.
                ascii if ascii.is_ascii() => unsafe { str::from_utf8_unchecked(ascii) },
                other => simdutf8::basic::from_utf8(other).map_err(|_| "the text is not UTF-8")?,
            }),
            BYTES => Value::Binary(bytes()?),
            _ => return Err("its `kind` is not one of a value's"),
        })
    }

    #[inline(always)]
    pub fn text(utf8: &[u8]) -> Self {
        Self { kind: TEXT, data: utf8.as_ptr(), length: utf8.len(), ..Self::NULL }
    }

    /// The C form of `value`. It points into `value`, or into `scratch` if the value travels as text.
    #[inline(always)]
    pub fn lend(value: Value<'_>, scratch: &mut Vec<u8>) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(flag) => Self { kind: BOOL, integer: flag.into(), ..Self::NULL },
            Value::Int(integer) => Self { kind: INT, integer, ..Self::NULL },
            Value::UInt(integer) if integer <= i64::MAX as u64 => {
                Self { kind: INT, integer: integer as i64, ..Self::NULL }
            }
            Value::Float32(real) => Self { kind: FLOAT, real: real.into(), ..Self::NULL },
            Value::Float64(real) => Self { kind: FLOAT, real, ..Self::NULL },
            Value::Text(text) => Self::text(text.as_bytes()),
            Value::Binary(bytes) => Self { kind: BYTES, ..Self::text(bytes) },
            _ => {
                scratch.clear();
                write_text(value, const { &Spelling { date_format: None, decimal: None } }, scratch);
                Self::text(scratch)
            }
        }
    }
}

/// A `dtspump_column` or a `dtspump_field`.
#[repr(C)]
pub struct CPair([*const c_char; 2]);

impl CArena {
    pub fn columns(&mut self, columns: &[Column]) -> *const CPair {
        self.fields(columns.iter().map(|column| (&*column.name, Some(column.column_type().to_string()))))
    }

    pub fn fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Option<impl AsRef<str>>)>,
    ) -> *const CPair {
        let pairs =
            fields.map(|(name, text)| CPair([self.text(name), self.text(text.as_ref().map(AsRef::as_ref))]));
        let pairs = pairs.collect();
        self.list(pairs)
    }
}
