//! What the engine asks of a database. Each kind adds only a [`Session`].

mod capabilities;
mod conditions;
mod failure;
mod load;
mod parameters;
mod session;
pub mod sql;
pub mod statements;
pub mod storer;
mod table;
mod values;
mod whole_result;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

pub use capabilities::Capabilities;
pub use failure::{Failure, Outcome, Refusal};
pub use load::Load;
pub use parameters::Parameters;
pub use session::{Description, Query, RowSink, Session};
pub use statements::Statement;
pub use storer::Storer;
pub use table::{NativeType, Table, TableColumn, TableName};
pub use values::run_for_values;
pub use whole_result::WholeResult;

use crate::mutex::lock;

/// The table in which tasks keep their checkpoints. It is none of the user's.
pub const CHECKPOINT_TABLE: &str = "_dtspump_checkpoint";

/// What to do about a database file that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    /// Treat it as empty, and make the file when it is first written.
    Create,
}

/// A session that a destination shares with whatever must see its rows, or commit with them.
#[derive(Clone)]
pub struct SharedSession {
    session: Arc<Mutex<Box<dyn Session>>>,
    /// How often its owner has used it.
    turns: Arc<AtomicU64>,
}

impl SharedSession {
    pub fn new(session: Box<dyn Session>) -> Self {
        Self { session: Arc::new(Mutex::new(session)), turns: Arc::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Box<dyn Session>> {
        let (session, _) = self.lock_as_guest();
        self.turns.fetch_add(1, Ordering::Relaxed);
        session
    }

    /// For a transform's statements. The number changes whenever the owner has used the session.
    pub fn lock_as_guest(&self) -> (MutexGuard<'_, Box<dyn Session>>, u64) {
        let session = lock(&self.session);
        (session, self.turns.load(Ordering::Relaxed))
    }
}
