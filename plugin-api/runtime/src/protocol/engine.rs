//! What the protocol asks of the program that runs a task.

use dtspump_plugin::Status;

use crate::binding::{SourceRows, ValueSink};
use crate::failure::TransformError;
use crate::instance::Instance;
use crate::log::LogLine;
use crate::row_error::RowError;

/// The source, the destination and the log of a task. The protocol is generic over it, so that the calls for
/// each row are inlined.
pub trait Engine {
    /// What ends the task.
    type Error: From<TransformError>;

    /// The source rows in hand.
    fn source(&self) -> impl SourceRows;

    /// Where the values of the next destination row go, one transform's after another's.
    fn values(&mut self) -> &mut impl ValueSink;

    /// Takes a line that a transform has logged.
    fn log(&mut self, line: LogLine);

    /// The task's counts, as the destination has them.
    fn totals(&mut self) -> Totals;

    /// Makes a destination row of the values that were just given. A status may pick a query for it.
    fn add_row(&mut self, status: Status);

    /// Follows each pass over a source row that has not failed, and may write the rows that were added for it.
    /// It must, if any transform takes an insert phase. `repeats` says whether SkipFetch asks for another pass.
    fn insert(&mut self, repeats: bool) -> Result<Insertion, Self::Error>;

    /// Ends the source row in hand. Unless the row was written, all that was added for it must be taken back.
    fn end_row(&mut self, fate: RowFate);

    /// Writes the values that were just given as a header or footer row, or hears why they make none.
    fn write_extra_row(&mut self, row: Result<Status, RowError>) -> Result<(), Self::Error>;

    /// Comes before each further pass that SkipFetch asks for, and may end a loop that has had too many `passes`.
    fn before_repeat(&mut self, passes: usize) -> Result<(), Self::Error>;

    /// Comes before the remaining passes of a refused row, of which nothing will be written.
    fn before_unwritten_passes(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Lets a validator prepare the cells for the call of a phase.
    #[inline(always)]
    fn before_call(&mut self, _instance: &mut Instance) {}

    /// Lets a validator look at the cells after the call of a phase.
    #[inline(always)]
    fn after_call(&mut self, _instance: &Instance) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Lets a validator look at the destination cells when a value in them fails its row.
    fn after_bad_value(&mut self, _instance: &Instance) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// A task's counts, as its destination has them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// The destination rows that were taken and not undone.
    pub destination_rows: u64,
    /// The source rows that have failed.
    pub error_rows: u64,
    /// The batches that were committed, each of at least one row.
    pub batches: u64,
}

/// What [`Engine::insert`] did with the rows that were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insertion {
    /// The rows wait to be written in bulk, or there are none.
    Deferred,
    /// The destination took the rows.
    Accepted,
    /// The destination refused the rows, and the engine keeps the reason.
    Refused,
}

/// What became of a source row.
#[derive(Debug)]
pub enum RowFate {
    /// The row gave at least one destination row.
    Written {
        /// The first failure of the row that OnTransformFailure overturned.
        recovered_from: Option<RowError>,
    },
    /// The row gave no destination row, on purpose or because the task ends.
    Skipped,
    /// The row failed in a transform.
    Failed(RowError),
    /// The row failed because [`Engine::insert`] refused it.
    Refused,
}
