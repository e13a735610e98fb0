//! Why a call to the converter failed, in words and in the ABI's codes.

use dtspump_plugin::DataType;
use dtspump_plugin::cell::CellError;
use dtspump_plugin::sys::*;

use crate::convert::ConvertError;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum ConverterError {
    #[error(transparent)]
    Convert(#[from] ConvertError),
    #[error(transparent)]
    Cell(#[from] CellError),
    #[error("it is negative, and {0} has no sign; use a signed type")]
    Negative(DataType),
    #[error("the plugin asked to convert DBTYPE {from} to DBTYPE {to}, which cannot be done")]
    Unsupported { from: DBTYPE, to: DBTYPE },
    #[error(
        "the plugin asked for a decimal with precision {precision} and scale {scale}; the most is 38, and 28 for the scale of a DECIMAL"
    )]
    BadPrecision { precision: u8, scale: u8 },
    #[error("the plugin asked to convert a value whose status, {0}, is neither OK nor NULL")]
    BadStatus(DBSTATUS),
    #[error(
        "it takes {length} bytes, and with any NUL that is more than the {room} that the plugin has for it"
    )]
    BufferTooSmall { length: usize, room: usize },
    #[error("it takes 4 GiB or more, which no cell can hold")]
    TooLarge,
    #[error("it is NULL, which the column does not allow")]
    Null,
}

impl ConverterError {
    /// The call's result, and the status of the cell.
    pub fn codes(self) -> (HRESULT, DBSTATUS) {
        use ConvertError::{DateLost, DigitsLost, NumberTooLong, OffsetLost, Overflow, TimeLost, TooLong};

        match self {
            Self::Unsupported { .. }
            | Self::Convert(ConvertError::Unsupported { .. })
            | Self::Cell(CellError::UnknownType(_)) => (DB_E_UNSUPPORTEDCONVERSION, DBSTATUS_E_BADACCESSOR),
            Self::Convert(Overflow(_) | DigitsLost(_) | TooLong { .. } | NumberTooLong(_))
            | Self::Convert(TimeLost | DateLost | OffsetLost(_))
            | Self::Cell(CellError::DoesNotFit)
            | Self::TooLarge => (DB_E_DATAOVERFLOW, DBSTATUS_E_DATAOVERFLOW),
            Self::Negative(_) => (DB_E_DATAOVERFLOW, DBSTATUS_E_SIGNMISMATCH),
            Self::BufferTooSmall { .. } => (DB_E_DATAOVERFLOW, DBSTATUS_S_TRUNCATED),
            Self::Null => (DB_E_INTEGRITYVIOLATION, DBSTATUS_E_INTEGRITYVIOLATION),
            Self::BadPrecision { .. } => (E_INVALIDARG, DBSTATUS_E_BADACCESSOR),
            Self::BadStatus(_) => (E_INVALIDARG, DBSTATUS_E_BADSTATUS),
            Self::Cell(CellError::NullPointer) => (E_POINTER, DBSTATUS_E_UNAVAILABLE),
            Self::Convert(_) | Self::Cell(_) => (DB_E_CANTCONVERTVALUE, DBSTATUS_E_CANTCONVERTVALUE),
        }
    }
}
