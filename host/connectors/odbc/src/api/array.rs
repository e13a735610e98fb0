//! The values of one column or one parameter, for many rows.

use super::codes::{BINARY, C_SBIGINT, CHAR, DOUBLE, NULL_DATA, REAL, WCHAR};

/// The form of a value in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Binding {
    Int,
    Float32,
    Float64,
    #[default]
    Narrow,
    Wide,
    Bytes,
}

impl Binding {
    pub(super) fn c_type(self) -> i16 {
        match self {
            Self::Int => C_SBIGINT,
            Self::Float32 => REAL,
            Self::Float64 => DOUBLE,
            Self::Narrow => CHAR,
            Self::Wide => WCHAR,
            Self::Bytes => BINARY,
        }
    }

    /// The size of the NUL after a value.
    pub(super) fn terminator(self) -> usize {
        usize::from(self == Self::Narrow) + 2 * usize::from(self == Self::Wide)
    }

    pub fn fixed_size(self) -> Option<usize> {
        match self {
            Self::Int | Self::Float64 => Some(8),
            Self::Float32 => Some(4),
            Self::Narrow | Self::Wide | Self::Bytes => None,
        }
    }
}

#[derive(Default)]
pub struct ValueArray {
    pub(super) binding: Binding,
    pub(super) stride: usize,
    /// The values, kept in words for their alignment.
    pub(super) data: Vec<u64>,
    pub(super) lengths: Vec<isize>,
    /// For a parameter: the SQL type, its size and its decimal digits.
    pub declared: (i16, usize, i16),
}

impl ValueArray {
    /// Makes room for `rows` values of up to `longest` bytes, which are NULL at first.
    pub fn reset(&mut self, binding: Binding, longest: usize, rows: usize) {
        self.binding = binding;
        self.stride =
            binding.fixed_size().unwrap_or((longest.max(1) + binding.terminator()).next_multiple_of(2));
        self.data.resize((self.stride * rows).div_ceil(8), 0);
        self.lengths.clear();
        self.lengths.resize(rows, NULL_DATA);
    }

    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Sets a value. `write` gets the room for it, and gives its length.
    #[inline]
    pub fn set(&mut self, row: usize, write: impl FnOnce(&mut [u8]) -> usize) {
        // SAFETY: words are bytes, and every pattern is valid for both.
        let bytes = unsafe { self.data.align_to_mut::<u8>().1 };
        let (room, terminator) = (&mut bytes[row * self.stride..][..self.stride], self.binding.terminator());
        let length = write(room);
        room[length..length + terminator].fill(0);
        self.lengths[row] = self.binding.fixed_size().unwrap_or(length) as isize;
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.lengths[row] == NULL_DATA
    }

    /// A value that is not NULL, unless it did not fit.
    #[inline]
    pub fn whole(&self, row: usize) -> Option<&[u8]> {
        let length = self.binding.fixed_size().or_else(|| usize::try_from(self.lengths[row]).ok())?;
        // SAFETY: as in `set`.
        let bytes = unsafe { self.data.align_to::<u8>().1 };
        (length + self.binding.terminator() <= self.stride).then(|| &bytes[row * self.stride..][..length])
    }
}
