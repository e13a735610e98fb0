//! `DTSPump.Connection`: a database on which a transform runs any SQL, and the rows that come of it.

use std::cell::RefCell;
use std::sync::Arc;

use dtspump_core::database::{BufferedRows, IfMissing, Session, SqlError, SqlResult, run_for_values};
use dtspump_core::error::Error;
use dtspump_package::{ConnectionString, Located, Location, PackageError};
use dtspump_plugin::Value;
use dtspump_plugin::com::{Class, Com, ComError, Contents, Face, Variant};
use dtspump_plugin::sys::*;
use dtspump_runtime::objects::dispatch::{Call, Dispatch, Member, com_error, dispatch_vtable};
use dtspump_runtime::objects::with_values;
use dtspump_runtime::variables::Variables;

use super::{OuterRun, script_error};
use crate::lookup::{ConnectionId, TaskConnections, describe};

pub struct Connection {
    run: Arc<OuterRun>,
    variables: Variables,
    connections: TaskConnections,
    open: RefCell<Option<OpenConnection>>,
}

struct OpenConnection {
    connections: TaskConnections,
    location: Located<Location>,
    /// A connection for the times when the running task has none that must be shared.
    own: Box<dyn Session>,
    transaction: Option<Transaction>,
}

enum Transaction {
    Own,
    /// A savepoint in one of the task's sessions, with that session's turn when it was set.
    Shared(u64),
}

const SAVEPOINT: &str = "dtspump_script";

impl Connection {
    pub fn new(run: Arc<OuterRun>, variables: Variables, connections: TaskConnections) -> Self {
        Self { run, variables, connections, open: None.into() }
    }

    fn connect(&self, text: String) -> Result<OpenConnection, Error> {
        let (package, Self { variables, connections, .. }) = (&self.run.package, self);
        let location = match package.connections.keys().find(|name| name.value == text) {
            Some(name) => package.connection_location(name, variables)?,
            None if !text.contains([':', '.', '/']) || text.to_lowercase().contains("provider=") => {
                let message = "Open takes the name of one of the package's connections, the path of a SQLite \
                               database, or a string that starts with postgresql:// or odbc:";
                return Err(PackageError::new(message).into());
            }
            None => package.database_location(&Located::from(ConnectionString::from(text)))?,
        };
        let if_missing =
            if connections.claim(&location).is_some() { IfMissing::Create } else { IfMissing::Fail };
        let own = connections.connect(&location, if_missing)?;
        Ok(OpenConnection { connections: connections.clone(), location, own, transaction: None })
    }
}

/// Marks what dtspump cannot do, as against what a database or a package has refused. No script can catch it.
fn own_refusal(error: ComError) -> ComError {
    if error.code == E_ABORT { error } else { ComError { code: E_NOTIMPL, ..error } }
}

/// A string that names no database of a kind that dtspump has is told apart from a database that is down.
fn open_error(error: Error) -> ComError {
    if matches!(error, Error::Package(_)) { own_refusal(script_error(&error)) } else { script_error(&error) }
}

impl OpenConnection {
    fn shared(&self) -> Option<ConnectionId> {
        match self.transaction {
            Some(Transaction::Own) => None,
            _ => self.connections.claim(&self.location),
        }
    }

    /// Fills `rows` with those of the last statement that has columns. Each takes as many of `values` as it has marks.
    fn execute(&mut self, script: &str, mut values: &[Value<'_>], rows: &mut ResultSet) -> SqlResult<()> {
        let id = self.shared();
        let statements = self.own.lexicon().statements(script);
        for (position, sql) in statements.iter().enumerate() {
            let description = match id {
                Some(id) => self.connections.with_session(id, false, |session, _| describe(session, sql))?,
                None => describe(&mut *self.own, sql)?,
            };
            let is_last = position + 1 == statements.len();
            let (taken, rest) = (values.split_at_checked(description.parameters))
                .filter(|(_, rest)| !is_last || rest.is_empty())
                .ok_or_else(|| SqlError::wrong_count(description.parameters, values.len()))?;
            let mut result = BufferedRows::default();
            let ran = match id {
                Some(id) => self.connections.run(id, (sql, &description), taken, &mut result),
                None => self
                    .connections
                    .check_may_run(&description)
                    .and_then(|()| run_for_values(&mut *self.own, (sql, &description), taken, &mut result)),
            };
            rows.result.is_refused = result.is_refused;
            rows.changed += ran?;
            if !description.columns.is_empty() {
                rows.names = description.columns.into_iter().map(|it| it.column.name).collect();
                rows.result = result;
            }
            values = rest;
        }
        Ok(())
    }

    fn begin(&mut self) -> SqlResult<()> {
        if self.transaction.is_some() {
            return Err(SqlError::refused("a transaction is open already"));
        }
        self.transaction = Some(match self.shared() {
            Some(id) => self.connections.with_session(id, true, |session, turn| {
                session.savepoint(SAVEPOINT)?;
                Ok(Transaction::Shared(turn))
            })?,
            None => self.own.begin().map(|()| Transaction::Own)?,
        });
        Ok(())
    }

    fn end(&mut self, keep: bool) -> SqlResult<()> {
        let id = self.shared();
        match self.transaction.take().ok_or_else(|| SqlError::refused("no transaction is open"))? {
            Transaction::Own if keep => self.own.commit().inspect_err(|_| self.own.roll_back())?,
            Transaction::Own => self.own.roll_back(),
            Transaction::Shared(begun) => {
                let release = |session: &mut dyn Session, turn| {
                    Ok((turn == begun).then(|| session.release(SAVEPOINT, keep)).transpose()?.is_some())
                };
                let is_released =
                    id.map(|id| self.connections.with_session(id, false, release)).transpose()?;
                if !keep && is_released != Some(true) {
                    let message = "a script's transaction was not committed, and the task has written to the same \
                                   database since it began, so it cannot be undone alone";
                    let database = self.own.name().to_owned();
                    return Err(SqlError::Fatal(Error::Database { database, message: message.into() }));
                } else if !keep {
                    self.connections.note_undone_row();
                }
            }
        }
        Ok(())
    }

    /// Words a `failure` for the script. A session that the task shares takes the task with it when it fails.
    fn report(&self, failure: SqlError) -> ComError {
        match failure {
            SqlError::Fatal(error) if self.shared().is_none() => script_error(&error),
            failure => self.connections.report(failure),
        }
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        if self.transaction.is_some()
            && let Err(failure) = self.end(false)
        {
            self.report(failure);
        }
    }
}

// SAFETY: the one face is made for this type.
unsafe impl Class for Connection {
    const FACES: &[Face] = &[Face::new(&dispatch_vtable!(IDispatchVtbl for Connection {}), &[IID_IDispatch])];
}

impl Dispatch for Connection {
    const MEMBERS: &[Member<'_>] = &[
        Member::new("Execute", 1, usize::MAX),
        Member::new("Open", 1, 1),
        Member::new("Close", 0, 0),
        Member::new("BeginTrans", 0, 0),
        Member::new("CommitTrans", 0, 0),
        Member::new("RollbackTrans", 0, 0),
    ];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        let mut slot = self.open.borrow_mut();
        match (member, &mut *slot) {
            ("Open", Some(_)) => return Err(com_error(E_FAIL, "the connection is open already")),
            ("Open", None) => *slot = Some(self.connect(call.text(0)?).map_err(open_error)?),
            (_, None) => return Err(com_error(E_FAIL, "the connection is not open")),
            ("Close", _) => *slot = None,
            ("Execute", Some(open)) => {
                let (sql, mut rows) = (call.text(0)?, ResultSet::default());
                let ran =
                    with_values(call.arguments().skip(1), |values| open.execute(&sql, values, &mut rows))?;
                let ran = ran.map_err(|failure| open.report(failure));
                ran.map_err(|error| if rows.result.is_refused { own_refusal(error) } else { error })?;
                return Ok(Com::<IDispatch>::new(rows).into());
            }
            ("BeginTrans", Some(open)) => open.begin().map_err(|failure| open.report(failure))?,
            (_, Some(open)) => open.end(member == "CommitTrans").map_err(|failure| open.report(failure))?,
        }
        Ok(Variant::default())
    }
}

/// What `Execute` gives.
#[derive(Default)]
struct ResultSet {
    names: Vec<String>,
    result: BufferedRows,
    changed: u64,
}

// SAFETY: the one face is made for this type.
unsafe impl Class for ResultSet {
    const FACES: &[Face] = &[Face::new(&dispatch_vtable!(IDispatchVtbl for ResultSet {}), &[IID_IDispatch])];
}

impl Dispatch for ResultSet {
    const MEMBERS: &[Member<'_>] = &[
        Member::new("Item", 1, 1),
        Member::new("Count", 0, 0),
        Member::new("Names", 0, 0),
        Member::new("Changed", 0, 0),
    ];

    fn invoke(&self, member: &str, call: Call<'_>) -> Result<Variant, ComError> {
        Ok(match (member, call.argument(0).map(Variant::contents)) {
            ("Count", _) => Value::Int(self.result.len as i64).into(),
            ("Changed", _) => Value::Int(self.changed as i64).into(),
            ("Names", _) => Vec::from_iter(self.names.iter().map(|name| Variant::from(name.as_str()))).into(),
            (_, Some(Ok(Contents::Value(Value::Int(place)))))
                if (1..=self.result.len as i64).contains(&place) =>
            {
                Vec::from_iter(self.result.cells.row(place as usize - 1).map(Variant::from_value)).into()
            }
            _ => return Err(com_error(DISP_E_BADINDEX, "there is no row at that position")),
        })
    }
}
