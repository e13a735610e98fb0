//! What the engine asks of a database. Each connector gives it a [`Session`].

mod capabilities;
mod conditions;
mod error;
mod parameters;
mod session;
mod sink;
pub mod sql;
mod table;
mod values;

use std::ops::DerefMut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

pub use capabilities::Capabilities;
pub use error::{SqlError, SqlRefusal, SqlResult};
pub use parameters::Parameters;
pub use session::{Catalog, Connection, Session, StatementInfo};
pub use sink::{BufferedRows, EachRow, RowSink};
pub use table::{NativeType, Table, TableColumn, TableName};
pub use values::run_for_values;

use crate::mutex::lock;

/// The table in which tasks keep their checkpoints. A list of the user's tables leaves it out.
pub const CHECKPOINT_TABLE: &str = "_dtspump_checkpoint";

/// What to do about a database file that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    /// Treat the database as empty, and make the file when it is first written.
    Create,
}

/// Whatever owns a session. A connector's own kind of session has more methods than the engine knows.
type SessionBox = dyn DerefMut<Target = dyn Session> + Send;

/// A session that a destination shares with whatever must see its rows, or commit with them.
pub struct SharedSession<S: ?Sized = SessionBox> {
    session: Arc<Mutex<S>>,
    /// How often the session's owner has used it.
    owner_uses: Arc<AtomicU64>,
}

impl<S: DerefMut<Target = dyn Session> + Send + 'static> SharedSession<S> {
    pub fn owning(session: S) -> Self {
        Self { session: Arc::new(Mutex::new(session)), owner_uses: Arc::default() }
    }

    /// A handle on this session that has only the methods which the engine knows.
    pub fn share(&self) -> SharedSession {
        SharedSession { session: self.session.clone(), owner_uses: self.owner_uses.clone() }
    }
}

impl SharedSession {
    pub fn new(session: Box<dyn Session>) -> Self {
        SharedSession::owning(session).share()
    }
}

impl Clone for SharedSession {
    fn clone(&self) -> Self {
        Self { session: self.session.clone(), owner_uses: self.owner_uses.clone() }
    }
}

impl<S: ?Sized> SharedSession<S> {
    pub fn lock(&self) -> MutexGuard<'_, S> {
        let (session, _) = self.lock_as_guest();
        self.owner_uses.fetch_add(1, Ordering::Relaxed);
        session
    }

    /// Locks the session for a transform's statements. The number changes whenever the owner has used it.
    pub fn lock_as_guest(&self) -> (MutexGuard<'_, S>, u64) {
        let session = lock(&self.session);
        (session, self.owner_uses.load(Ordering::Relaxed))
    }
}
