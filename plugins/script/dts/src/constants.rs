//! The `DTS...` constants.

use dtspump_plugin::{Status, sys};

macro_rules! constants {
    ($($name:ident)*) => {
        &[$((stringify!($name), sys::$name as i32)),*]
    };
}

/// Each constant's name and value.
pub const CONSTANTS: &[(&str, i32)] = constants! {
    DTSTransformStat_OK DTSTransformStat_SkipRow DTSTransformStat_SkipFetch DTSTransformStat_SkipInsert
    DTSTransformStat_InsertQuery DTSTransformStat_UpdateQuery DTSTransformStat_DeleteQuery
    DTSTransformStat_UserQuery DTSTransformStat_DestDataNotSet DTSTransformStat_Info
    DTSTransformStat_OKInfo DTSTransformStat_SkipRowInfo DTSTransformStat_Error
    DTSTransformStat_ErrorSkipRow DTSTransformStat_ExceptionRow DTSTransformStat_AbortPump
    DTSTransformStat_NoMoreRows DTSTransformPhase_None DTSTransformPhase_PreSourceData
    DTSTransformPhase_PostSourceData DTSTransformPhase_Transform DTSTransformPhase_OnTransformFailure
    DTSTransformPhase_OnInsertSuccess DTSTransformPhase_OnInsertFailure DTSTransformPhase_OnBatchComplete
    DTSTransformPhase_OnPumpComplete DTSTransformPhase_All DTSTransformFlag_Strict
    DTSTransformFlag_AllowDemotion DTSTransformFlag_AllowPromotion DTSTransformFlag_AllowStringTruncation
    DTSTransformFlag_AllowNumericTruncation DTSTransformFlag_AllowNullChange
    DTSTransformFlag_AllowSignChange DTSTransformFlag_Default DTSTransformFlag_RequireExactType
    DTSTransformFlag_ForceConvert DTSTransformFlag_PreserveDestRows
    DTSTransformFlag_AllowLosslessConversion DTSTransformExec_OK DTSTransformExec_Error
    DTSTransformExec_OKErrors DTSTransformExec_ErrorCountExceeded DTSTransformExec_AbortPump
};

/// The constant of this name, in any letter case.
pub fn constant(name: &str) -> Option<i32> {
    CONSTANTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
}

/// Whether a row with this status leaves the rows after it alone.
pub fn keeps_rows_independent(status: i32) -> bool {
    let carried = Status::SKIP_INSERT | Status::SKIP_FETCH | Status::NO_MORE_ROWS;
    status.cast_unsigned() & carried.bits() == 0
}
