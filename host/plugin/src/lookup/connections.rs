//! The connections on which a task's transforms run SQL, and the transactions that follow its batches.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use dtspump_core::connector::Connectors;
use dtspump_core::database::{
    Capabilities, IfMissing, RowSink, Session, SharedSession, SqlError, SqlResult, StatementInfo,
    run_for_values,
};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_core::mutex::lock_eagerly;
use dtspump_core::rows::Cells;
use dtspump_package::{Located, Location, path_of};
use dtspump_plugin::Value;
use dtspump_plugin::com::ComError;
use dtspump_plugin::sys::{DB_E_ERRORSOCCURRED, E_ABORT};
use dtspump_runtime::objects::dispatch::com_error;

/// The connections of whichever task is running. Clones share them.
#[derive(Clone, Default)]
pub struct TaskConnections(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The build's connectors. `None` outside a run, where nothing can connect.
    connectors: Option<&'static dyn Connectors>,
    state: Mutex<State>,
    cancel: Arc<AtomicBool>,
    has_failed: AtomicBool,
    shares_destination: AtomicBool,
    undone_rows: AtomicU64,
}

#[derive(Default)]
struct State {
    is_preview: bool,
    stage: TaskStage,
    connections: Vec<TaskConnection>,
    /// What a transform met that ends the task, whatever it made of it.
    failure: Option<Error>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum TaskStage {
    /// Nothing may be written yet.
    SetUp,
    /// Writes belong to the open batch.
    Pumping,
    /// Each write is committed at once.
    #[default]
    Ended,
}

struct TaskConnection {
    /// The connection's name in the package.
    name: String,
    place: Located<Location>,
    capabilities: Capabilities,
    /// The session, which is opened on first use unless it is the destination's.
    session: Option<SharedSession>,
    is_destination: bool,
    /// In a preview, the statement that makes the destination's table.
    create_table: Option<String>,
    /// Whether all the connection's lookups are cached and only read, so that one view of the data serves them.
    takes_snapshot: bool,
    transaction: Option<OpenTransaction>,
}

#[derive(Clone, Copy, PartialEq)]
enum OpenTransaction {
    Reading,
    Writing,
}

/// The position of a connection among those of its task.
#[derive(Clone, Copy)]
pub struct ConnectionId(usize);

/// Whether two places are one database file, on which a second connection would wait for the first.
fn is_same_database_file(first: &Location, second: &Location) -> bool {
    path_of(first).zip(path_of(second)).is_some_and(|(first, second)| is_same_file(first, second))
}

impl TaskConnections {
    pub fn new(connectors: &'static dyn Connectors, is_preview: bool, cancel: &Arc<AtomicBool>) -> Self {
        let state = Mutex::new(State { is_preview, ..State::default() });
        let (connectors, cancel) = (Some(connectors), cancel.clone());
        Self(Arc::new(Shared { connectors, state, cancel, ..Shared::default() }))
    }

    fn connectors(&self) -> &'static dyn Connectors {
        self.0.connectors.expect("only a run has lookups and script connections")
    }

    /// Opens a new session, whose statements stop when the run is cancelled.
    pub fn connect(
        &self,
        place: &Located<Location>,
        if_missing: IfMissing,
    ) -> Result<Box<dyn Session>, Error> {
        self.connectors().connect(place, if_missing, &self.0.cancel)
    }

    fn new_connection(&self, name: &str, place: &Located<Location>) -> TaskConnection {
        TaskConnection {
            name: name.to_owned(),
            place: place.clone(),
            capabilities: self.connectors().capabilities(place),
            session: None,
            is_destination: false,
            create_table: None,
            takes_snapshot: false,
            transaction: None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock_eagerly(&self.0.state)
    }

    /// Starts a task, whose connections last until the guard is dropped.
    pub fn start_task(&self) -> TaskGuard<'_> {
        self.state().stage = TaskStage::SetUp;
        TaskGuard(self)
    }

    /// Adds the destination's own session. Call it before [`Self::add`].
    pub fn add_destination(&self, name: &str, place: &Located<Location>, session: SharedSession) {
        let new = self.new_connection(name, place);
        self.state().connections.push(TaskConnection { session: Some(session), is_destination: true, ..new });
    }

    /// Lets lookups in a preview find the table that the run would make.
    pub fn plan_table(&self, create_table: Option<String>) {
        if let Some(connection) = self.state().connections.first_mut().filter(|it| it.is_destination) {
            connection.create_table = create_table;
        }
    }

    /// The connection for a lookup that names `name`.
    pub fn add(&self, name: &str, place: &Located<Location>, is_cached: bool) -> ConnectionId {
        let connections = &mut self.state().connections;
        let known =
            connections.iter().position(|it| it.name == name || is_same_database_file(&it.place, place));
        let index = known.unwrap_or_else(|| {
            let new = self.new_connection(name, place);
            connections.push(TaskConnection { takes_snapshot: new.capabilities.locks_whole_database, ..new });
            connections.len() - 1
        });
        connections[index].takes_snapshot &= is_cached;
        self.0.shares_destination.fetch_or(connections[index].is_destination, Ordering::Relaxed);
        ConnectionId(index)
    }

    /// The task's connection that a script's own to `place` must use, so as not to wait for the task itself.
    /// In a preview that is every connection, so that all is undone.
    pub fn claim(&self, place: &Located<Location>) -> Option<ConnectionId> {
        let mut state = self.state();
        let is_preview = state.is_preview;
        let is_same = |it: &TaskConnection| {
            is_same_database_file(&it.place, place) || is_preview && *it.place == **place
        };
        let Some(index) = state.connections.iter().position(is_same) else {
            return is_preview.then(|| {
                state.connections.push(self.new_connection("", place));
                ConnectionId(state.connections.len() - 1)
            });
        };
        self.0.shares_destination.fetch_or(state.connections[index].is_destination, Ordering::Relaxed);
        Some(ConnectionId(index))
    }

    pub fn is_destination(&self, id: ConnectionId) -> bool {
        self.state().connections[id.0].is_destination
    }

    /// Whether a transform runs SQL in the destination's session, so that rows must be written one by one.
    #[inline(always)]
    pub fn shares_destination(&self) -> bool {
        self.0.shares_destination.load(Ordering::Relaxed)
    }

    /// Does `work` in a connection's session, inside the transaction to which a statement that `writes` belongs.
    pub fn with_session<T>(
        &self,
        id: ConnectionId,
        writes: bool,
        work: impl FnOnce(&mut dyn Session, u64) -> SqlResult<T>,
    ) -> SqlResult<T> {
        let state = &mut *self.state();
        state.check_may_run(writes)?;
        let State { is_preview, stage, connections, .. } = state;
        let connection = connections.get_mut(id.0).ok_or_else(|| SqlError::refused("its task has ended"))?;
        let shared = match &connection.session {
            Some(session) => session.clone(),
            None => {
                let session = SharedSession::new(self.connect(&connection.place, IfMissing::Fail)?);
                connection.session.insert(session).clone()
            }
        };
        let (mut session, turn) = shared.lock_as_guest();
        let wanted = match *stage {
            _ if *is_preview => {
                (writes || !connection.capabilities.reports_all_writes || connection.create_table.is_some())
                    .then_some(OpenTransaction::Writing)
            }
            TaskStage::Pumping if connection.is_destination => None,
            TaskStage::Pumping if writes => Some(OpenTransaction::Writing),
            TaskStage::Pumping => connection.takes_snapshot.then_some(OpenTransaction::Reading),
            TaskStage::SetUp | TaskStage::Ended => None,
        };
        match (connection.transaction, wanted) {
            (None, Some(OpenTransaction::Reading)) => session.command("BEGIN")?,
            (None, Some(OpenTransaction::Writing)) => session.begin()?,
            _ => {}
        }
        if connection.transaction != Some(OpenTransaction::Writing) {
            connection.transaction = wanted.or(connection.transaction);
        }
        let create_table = connection.create_table.take();
        if let Some(create) = create_table.filter(|_| connection.capabilities.has_transactional_ddl) {
            // A table that is to be replaced is there already.
            let _ = session.run(&create, &[], &mut Cells::default());
        }
        work(&mut **session, turn)
    }

    /// Fails if a statement that runs in a script's own session may not run yet.
    pub fn check_may_run(&self, description: &StatementInfo) -> SqlResult<()> {
        self.state().check_may_run(may_write(description))
    }

    /// Runs a statement that [`describe`] has seen.
    pub fn run(
        &self,
        id: ConnectionId,
        (sql, description): (&str, &StatementInfo),
        parameters: &[Value<'_>],
        sink: &mut dyn RowSink,
    ) -> SqlResult<u64> {
        let may_not_undo = |it: &TaskConnection| !it.capabilities.has_transactional_ddl;
        let would_outlast_preview =
            |state: &State| state.is_preview && state.connections.get(id.0).is_some_and(may_not_undo);
        if description.columns.is_empty() && would_outlast_preview(&self.state()) {
            return Ok(0);
        }
        self.with_session(id, may_write(description), |session, _| {
            run_for_values(session, (sql, description), parameters, sink)
        })
    }

    /// Words a statement's `failure` for a transform. A fatal one ends the task as soon as the pump looks, whatever
    /// the transform goes on to do.
    pub(crate) fn report(&self, failure: SqlError) -> ComError {
        match failure {
            SqlError::Refused(refusal) => com_error(DB_E_ERRORSOCCURRED, refusal.message),
            SqlError::Fatal(error) => {
                let reported = com_error(E_ABORT, &error);
                self.state().failure.get_or_insert(error);
                self.0.has_failed.store(true, Ordering::Release);
                reported
            }
        }
    }

    pub fn take_failure(&self) -> Option<Error> {
        self.state().failure.take()
    }

    /// Stops the pump if a transform has met a fatal error.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.has_failed.load(Ordering::Acquire) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Notes that the destination's transaction has begun.
    pub fn start_pumping(&self) {
        self.state().stage = TaskStage::Pumping;
    }

    /// Commits what lookups have written on connections of their own, and says whether there was any.
    pub fn commit(&self) -> Result<bool, Error> {
        self.check()?;
        let mut state = self.state();
        let (is_preview, mut has_committed) = (state.is_preview, false);
        for TaskConnection { session, transaction, .. } in &mut state.connections {
            let is_due = *transaction == Some(OpenTransaction::Writing) && !is_preview;
            if let Some(session) = session.as_ref().filter(|_| is_due) {
                session.lock().commit()?;
                (*transaction, has_committed) = (None, true);
            }
        }
        Ok(has_committed)
    }

    /// Undoes what is not committed. The destination's transaction has ended too.
    pub fn stop_pumping(&self) {
        self.state().stage = TaskStage::Ended;
        self.undo_writes();
    }

    /// Undoes what lookups have written on connections of their own since the last commit.
    pub fn undo_writes(&self) {
        self.state().connections.iter_mut().for_each(TaskConnection::roll_back);
        self.note_undone_row();
    }

    /// Lets other connections write to the files that cached lookups read.
    pub fn give_up_snapshots(&self) {
        for connection in &mut self.state().connections {
            connection.takes_snapshot = false;
            if connection.transaction == Some(OpenTransaction::Reading) {
                connection.roll_back();
            }
        }
    }

    /// Notes that something was undone in the destination's session, since cached answers may speak of it.
    pub fn note_undone_row(&self) {
        self.0.undone_rows.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub fn undone_rows(&self) -> u64 {
        self.0.undone_rows.load(Ordering::Relaxed)
    }
}

impl State {
    fn check_may_run(&self, writes: bool) -> SqlResult<()> {
        if writes && self.stage == TaskStage::SetUp {
            return Err(SqlError::refused("nothing may be written before PreSourceData"));
        }
        Ok(())
    }
}

impl TaskConnection {
    fn roll_back(&mut self) {
        if let (Some(session), Some(_)) = (&self.session, self.transaction.take()) {
            session.lock().roll_back();
        }
    }
}

/// Closes a task's connections when it is dropped.
pub struct TaskGuard<'a>(&'a TaskConnections);

impl Drop for TaskGuard<'_> {
    fn drop(&mut self) {
        self.0.stop_pumping();
        let mut state = self.0.state();
        state.connections.clear();
        state.failure = None;
        self.0.0.has_failed.store(false, Ordering::Relaxed);
        self.0.0.shares_destination.store(false, Ordering::Relaxed);
    }
}

/// Whether a statement may write. One that gives no rows is there for its effect.
pub fn may_write(description: &StatementInfo) -> bool {
    description.writes || description.columns.is_empty()
}

/// Prepares a transform's statement. It may not end a transaction, since those are the pump's.
pub fn describe(session: &mut dyn Session, sql: &str) -> SqlResult<StatementInfo> {
    let lexicon = session.lexicon();
    if let Some(word) = lexicon.first_control_word(sql) {
        return Err(SqlError::refused(format!(
            "{word} would cut across the task's transactions; a script's connection has BeginTrans, \
             CommitTrans and RollbackTrans"
        )));
    }
    // A server does not tell of a write inside a query, as in `WITH new AS (INSERT ...) SELECT ...`.
    const WRITES: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "MERGE", "NEXTVAL"];
    let mut description = session.describe(sql)?;
    description.writes |= lexicon.has_any(sql, &WRITES);
    Ok(description)
}
