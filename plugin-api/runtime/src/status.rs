//! Which statuses are legal, and how those of several transforms add up to that of a row.

use dtspump_plugin::Status;

use crate::keys::PARALLEL;

/// The bits that hold for the rest of a pass, once any transform has returned them.
const STICKY: Status =
    Status::SKIP_FETCH.union(Status::SKIP_INSERT).union(Status::NO_MORE_ROWS).union(Status::INFO);

/// The bits that pick a query in a data driven task.
pub(crate) const QUERIES: Status =
    Status::INSERT_QUERY.union(Status::UPDATE_QUERY).union(Status::DELETE_QUERY).union(Status::USER_QUERY);

/// Whether a pass that ends with `status` gives a destination row.
#[inline(always)]
pub(crate) fn is_written(status: Status) -> bool {
    !status.intersects(Status::SKIP_ROW.union(Status::SKIP_INSERT))
}

/// The row's status once one more transform has `returned` its own.
#[inline]
pub(crate) fn merge(so_far: Status, returned: Status) -> Status {
    let query = if returned.intersects(QUERIES) { Status::empty() } else { so_far & QUERIES };
    let merged = (returned - Status::DEST_DATA_NOT_SET) | (so_far & STICKY) | query;
    if merged.is_empty() { Status::OK } else { merged }
}

/// The query that `status` picks, if it picks one: 0 for insert, and then update, delete and the user's.
#[inline]
pub fn query_index(status: Status) -> Option<u32> {
    ((status & QUERIES).bits() / Status::INSERT_QUERY.bits()).checked_ilog2()
}

/// Checks the status that a call returned. `given` is the one that the call came in with.
#[inline]
pub(crate) fn check_legal(status: Status, given: Status, is_row_independent: bool) -> Result<(), String> {
    let (bits, exception) = (status.bits(), Status::EXCEPTION_ROW - Status::ERROR);
    if bits == 0 || !Status::all().contains(status) || status & Status::EXCEPTION_ROW == exception {
        Err(format!("0x{bits:X} is not a status; use the DTSTransformStat_ values"))
    } else if (status & QUERIES).bits().count_ones() > 1 {
        Err(format!("the status 0x{bits:X} picks more than one query"))
    } else if is_row_independent && (status - given).intersects(Status::SKIP_INSERT | Status::NO_MORE_ROWS) {
        let way_out = format!("take the flag off its class, or set {}", PARALLEL.set_to("false"));
        Err(format!("a row-independent transform may not return SkipInsert or NoMoreRows; {way_out}"))
    } else {
        Ok(())
    }
}
