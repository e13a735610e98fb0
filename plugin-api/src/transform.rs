//! The trait that a plugin implements.

use serde::de::DeserializeOwned;

use crate::{Column, ColumnType, Error, Host, Phases, Result, Row, Schema, Status};

/// One kind of transform.
///
/// The host calls [`new`](Self::new), [`describe`](Self::describe), [`validate`](Self::validate), the
/// phases and [`close`](Self::close) in that order, all on one thread. A panic fails the task with its
/// message, and after it the value is only dropped.
#[allow(unused_variables)]
pub trait Transform: Sized + 'static {
    /// The name that a package gives as `class`.
    const NAME: &str;
    /// One line that says what the transform does.
    const DESCRIPTION: &str = "";
    /// The transform's version, such as `env!("CARGO_PKG_VERSION")`.
    const VERSION: &str = "";
    /// A promise that a row's result depends only on that row and the parameters, with no side effects.
    /// The host may then run an instance on each core.
    const ROW_INDEPENDENT: bool = false;
    /// The phases that the transform takes. The method of a phase that is not listed here is never called.
    const PHASES: Phases = Phases::TRANSFORM;

    /// The package's `parameters`: `()` for none, or a struct, whose fields are then the only keys
    /// allowed. A map, or a struct with a flattened one, takes any keys.
    type Parameters: DeserializeOwned;

    /// Makes an instance. Clone `host` to keep it.
    fn new(parameters: Self::Parameters, host: &Host) -> Result<Self>;

    /// [`ROW_INDEPENDENT`](Self::ROW_INDEPENDENT), for a transform whose parameters decide it.
    fn is_row_independent(&self) -> bool {
        Self::ROW_INDEPENDENT
    }

    /// [`PHASES`](Self::PHASES), for a transform whose parameters decide them.
    fn phases(&self) -> Phases {
        Self::PHASES
    }

    /// The destination columns that the transform writes, given its source columns, or `None` if it cannot say.
    ///
    /// If the package lists the destination columns, `listed` has their names, and the answer has just
    /// those. A type shapes only a new column: [`validate`](Self::validate) sees the real ones.
    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        Ok(None)
    }

    /// Accepts or refuses the columns, before any row. This is the place to turn names into indexes.
    fn validate(&mut self, schema: &Schema) -> Result<()>;

    /// Handles one source row.
    fn transform(&mut self, row: &mut Row<'_>) -> Result<Status>;

    /// Before the first source row. Setting cells and returning `OK` writes a header row.
    fn pre_source_data(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::DEST_DATA_NOT_SET)
    }

    /// After the last source row of a clean run. Setting cells and returning `OK` writes a footer row.
    fn post_source_data(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::DEST_DATA_NOT_SET)
    }

    /// After [`transform`](Self::transform) has failed a row. `OK` recovers it, and `SKIP_ROW` skips it.
    fn on_transform_failure(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::EXCEPTION_ROW)
    }

    /// After the destination has taken a row. Only the source cells can be used.
    fn on_insert_success(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::OK)
    }

    /// After the destination has refused a row, which stays failed. Only the source cells can be used.
    fn on_insert_failure(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::OK)
    }

    /// After each batch, committed or undone. There are no cells.
    fn on_batch_complete(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::OK)
    }

    /// At the very end, after success and after failure. There are no cells, and the status is ignored.
    fn on_pump_complete(&mut self, row: &mut Row<'_>) -> Result<Status> {
        Ok(Status::OK)
    }

    /// What the transform keeps from row to row, for a checkpoint. The host asks between rows, and stores at most
    /// `limit` bytes. Unless it is row-independent, a transform that says nothing cannot be resumed.
    fn save_state(&mut self, limit: usize) -> Result<SavedState> {
        Ok(SavedState::Unknown)
    }

    /// Takes back the bytes of [`save_state`](Self::save_state) in a resumed task, after
    /// [`pre_source_data`](Self::pre_source_data) has run again. An error refuses the resume.
    fn restore_state(&mut self, saved: &[u8]) -> Result<()> {
        Err(Error::fatal("it has no `restore_state`"))
    }

    /// The last call once [`validate`](Self::validate) has succeeded, whatever the phases and however
    /// the run went. Flush files here, since `Drop` cannot report an error.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What a transform gives to a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SavedState {
    /// The transform does not say what it keeps.
    Unknown,
    /// The transform keeps nothing from row to row.
    Stateless,
    /// All that the transform keeps, but for its destination cells and the global variables.
    Bytes(Vec<u8>),
    /// Why the transform's state cannot be saved. The task goes on, but cannot be resumed from here.
    Unsaved(String),
}

/// A destination column that a transform writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The column's name.
    pub name: String,
    /// The column's type, if the transform knows it.
    pub column_type: Option<ColumnType>,
}
