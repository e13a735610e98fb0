//! The status, phase and flag sets of the ABI.

use bitflags::bitflags;

bitflags! {
    /// What a transform wants done with the row in hand (`DTSTransformStat_*`).
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Status: u32 {
        /// Write the row.
        const OK = 0x1;
        /// Drop the row. Later transforms do not run.
        const SKIP_ROW = 0x2;
        /// Transform this source row again, with nothing reset.
        const SKIP_FETCH = 0x4;
        /// Write nothing, and keep the destination values for the next row.
        const SKIP_INSERT = 0x8;
        /// Run the task's insert query.
        const INSERT_QUERY = 0x10;
        /// Run the task's update query.
        const UPDATE_QUERY = 0x20;
        /// Run the task's delete query.
        const DELETE_QUERY = 0x40;
        /// Run the task's user query.
        const USER_QUERY = 0x80;
        /// This transform wrote nothing. If all say so, no row is written.
        const DEST_DATA_NOT_SET = 0x200;
        /// Send this call's error records to the log.
        const INFO = 0x1000;
        /// Write the row, and log this call's records.
        const OK_INFO = 0x1001;
        /// Drop the row, and log this call's records.
        const SKIP_ROW_INFO = 0x1002;
        /// Fail the row and keep it in the rejects.
        const ERROR = 0x2000;
        /// Fail the row and keep only the reason.
        const ERROR_SKIP_ROW = 0x2002;
        /// Fail the row and keep it in the rejects.
        const EXCEPTION_ROW = 0x2100;
        /// Undo the open batch and end the task as aborted.
        const ABORT_PUMP = 0x4000;
        /// End the task cleanly after this row.
        const NO_MORE_ROWS = 0x8000;
    }

    /// The points of a run at which a transform can be called (`DTSTransformPhase_*`).
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Phases: u32 {
        /// Before the first source row. It may write header rows.
        const PRE_SOURCE_DATA = 0x1;
        /// After the last source row of a clean run. It may write footer rows.
        const POST_SOURCE_DATA = 0x2;
        /// For each source row.
        const TRANSFORM = 0x4;
        /// After this transform has failed a row. It may recover the row.
        const ON_TRANSFORM_FAILURE = 0x8;
        /// After the destination has taken a row.
        const ON_INSERT_SUCCESS = 0x10;
        /// After the destination has refused a row.
        const ON_INSERT_FAILURE = 0x20;
        /// After each batch, committed or undone.
        const ON_BATCH_COMPLETE = 0x40;
        /// At the very end, after success and after failure.
        const ON_PUMP_COMPLETE = 0x80;
    }

    /// Which conversions a transform may make (`DTSTransformFlag_*`). None set is DTS's Strict.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct TransformFlags: u32 {
        /// The destination type may have a smaller range. A value outside it still fails.
        const ALLOW_DEMOTION = 0x1;
        /// The destination type may have a larger range.
        const ALLOW_PROMOTION = 0x2;
        /// Cut text and binary values that are too long.
        const ALLOW_STRING_TRUNCATION = 0x4;
        /// Drop digits that the destination cannot hold.
        const ALLOW_NUMERIC_TRUNCATION = 0x8;
        /// A nullable source may feed a NOT NULL destination. A NULL still fails.
        const ALLOW_NULL_CHANGE = 0x10;
        /// Signed and unsigned types may be mixed. A value outside the range still fails.
        const ALLOW_SIGN_CHANGE = 0x20;
        /// Both columns must have the same type.
        const REQUIRE_EXACT_TYPE = 0x40;
        /// Accept any pair of types that can be converted at all.
        const FORCE_CONVERT = 0x80;
        /// Keep this transform's destination values from row to row.
        const PRESERVE_DEST_ROWS = 0x100;
        /// Accept any pair of types between which no value can be lost.
        const ALLOW_LOSSLESS_CONVERSION = 0x200;
    }
}

impl Default for TransformFlags {
    /// DTS's default without its two truncation flags, which lose data in silence.
    fn default() -> Self {
        Self::ALLOW_DEMOTION | Self::ALLOW_PROMOTION | Self::ALLOW_NULL_CHANGE | Self::ALLOW_SIGN_CHANGE
    }
}
