//! `DTSPump.Connection`: a database on which a transform runs any SQL, and the rows that come of it.

use std::cell::RefCell;
use std::sync::Arc;

use dtspump_core::database::{BufferedRows, IfMissing, Session, SqlError, SqlResult, run_for_values};
use dtspump_core::error::Error;
use dtspump_package::{ConnectionString, Located, Location, PackageError};
use dtspump_plugin::Value;
use dtspump_plugin::com::{Class, Com, ComError, Contents, Face, Variant};
use dtspump_plugin::sys::*;
use dtspump_runtime::objects::dispatch::{Call, Dispatch, Member, dispatch_vtable};
use dtspump_runtime::objects::with_values;

use super::{com_error, failed, own_refusal};
use crate::lookup::{ConnectionId, TaskConnections, describe};
use crate::objects::{OuterRun, TransformEnvironment};

pub struct Connection {
    run: Arc<OuterRun>,
    environment: TransformEnvironment,
    open: RefCell<Option<OpenConnection>>,
}

struct OpenConnection {
    links: TaskConnections,
    location: Located<Location>,
    /// A connection for the times when the running task has no link that must be shared.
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
    pub fn new(run: Arc<OuterRun>, environment: &TransformEnvironment) -> Self {
        Self { run, environment: environment.clone(), open: None.into() }
    }

    fn connect(&self, text: String) -> Result<OpenConnection, Error> {
        let (package, TransformEnvironment { variables, links, .. }) = (&self.run.package, &self.environment);
        let location = match package.connections.keys().find(|name| name.value == text) {
            Some(name) => package.connection_location(name, variables)?,
            None if !text.contains([':', '.', '/']) || text.to_lowercase().contains("provider=") => {
                return Err(PackageError::new(
                    "Open takes the name of one of the package's connections, the path of a SQLite database, or a \
                     string that starts with postgresql:// or odbc:",
                )
                .into());
            }
            None => package.database_location(&Located::from(ConnectionString::from(text)))?,
        };
        let if_missing = if links.claim(&location).is_some() { IfMissing::Create } else { IfMissing::Fail };
        let own = links.connect(&location, if_missing)?;
        Ok(OpenConnection { links: links.clone(), location, own, transaction: None })
    }
}

/// A string that names no database of a kind that dtspump has is told apart from a database that is down.
fn open_error(error: &Error) -> ComError {
    let failure = com_error(error);
    if matches!(error, Error::Package(_)) { own_refusal(failure) } else { failure }
}

impl OpenConnection {
    fn link(&self) -> Option<ConnectionId> {
        if matches!(self.transaction, Some(Transaction::Own)) {
            None
        } else {
            self.links.claim(&self.location)
        }
    }

    /// Fills `rows` with those of the last statement that has columns. Each takes as many of `values` as it has marks.
    fn execute(&mut self, script: &str, mut values: &[Value<'_>], rows: &mut ResultSet) -> SqlResult<()> {
        let link = self.link();
        let statements = self.own.lexicon().statements(script);
        for (position, sql) in statements.iter().enumerate() {
            let description = match link {
                Some(link) => self.links.with_session(link, false, |session, _| describe(session, sql))?,
                None => describe(&mut *self.own, sql)?,
            };
            let is_last = position + 1 == statements.len();
            let (taken, rest) = (values.split_at_checked(description.parameters))
                .filter(|(_, rest)| !is_last || rest.is_empty())
                .ok_or_else(|| SqlError::wrong_count(description.parameters, values.len()))?;
            let mut result = BufferedRows::default();
            let ran = match link {
                Some(link) => self.links.run(link, (sql, &description), taken, &mut result),
                None => self
                    .links
                    .check_may_run(&description)
                    .and_then(|()| run_for_values(&mut *self.own, (sql, &description), taken, &mut result)),
            };
            rows.result.is_refused = result.is_refused;
            rows.changed += ran?;
            if !description.columns.is_empty() {
                (rows.names, rows.result) =
                    (description.columns.into_iter().map(|it| it.column.name).collect(), result);
            }
            values = rest;
        }
        Ok(())
    }

    fn begin(&mut self) -> SqlResult<()> {
        if self.transaction.is_some() {
            return Err(SqlError::refused("a transaction is open already"));
        }
        self.transaction = Some(match self.link() {
            Some(link) => self.links.with_session(link, true, |session, turn| {
                session.savepoint(SAVEPOINT)?;
                Ok(Transaction::Shared(turn))
            })?,
            None => self.own.begin().map(|()| Transaction::Own)?,
        });
        Ok(())
    }

    fn end(&mut self, keep: bool) -> SqlResult<()> {
        let link = self.link();
        match self.transaction.take().ok_or_else(|| SqlError::refused("no transaction is open"))? {
            Transaction::Own if keep => self.own.commit().inspect_err(|_| self.own.roll_back())?,
            Transaction::Own => self.own.roll_back(),
            Transaction::Shared(begun) => {
                let release = |session: &mut dyn Session, turn| {
                    Ok((turn == begun).then(|| session.release(SAVEPOINT, keep)).transpose()?.is_some())
                };
                let is_released =
                    link.map(|link| self.links.with_session(link, false, release)).transpose()?;
                if !keep && is_released != Some(true) {
                    return Err(SqlError::Fatal(Error::Database {
                        database: self.own.name().to_owned(),
                        message:
                            "a script's transaction was not committed, and the task has written to the same \
                                  database since it began, so it cannot be undone alone"
                                .into(),
                    }));
                } else if !keep {
                    self.links.note_undone_row();
                }
            }
        }
        Ok(())
    }

    /// A session that the task shares takes the task with it when it fails.
    fn report(&self, failure: SqlError) -> ComError {
        match failure {
            SqlError::Refused(refusal) => ComError { code: DB_E_ERRORSOCCURRED, message: refusal.message },
            SqlError::Fatal(error) if self.link().is_none() => com_error(&error),
            SqlError::Fatal(error) => {
                let message = error.to_string();
                self.links.fail(error);
                ComError { code: E_ABORT, message }
            }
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
            ("Open", Some(_)) => return Err(failed("the connection is open already")),
            ("Open", None) => *slot = Some(self.connect(call.text(0)?).map_err(|error| open_error(&error))?),
            (_, None) => return Err(failed("the connection is not open")),
            ("Close", _) => *slot = None,
            ("Execute", Some(open)) => {
                let (sql, mut rows) = (call.text(0)?, ResultSet::default());
                let ran =
                    with_values(call.arguments().skip(1), |values| open.execute(&sql, values, &mut rows))?;
                return match ran.map_err(|failure| open.report(failure)) {
                    Ok(()) => Ok(Com::<IDispatch>::new(rows).into()),
                    Err(error) if rows.result.is_refused => Err(own_refusal(error)),
                    Err(error) => Err(error),
                };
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
            _ => {
                return Err(ComError {
                    code: DISP_E_BADINDEX,
                    message: "there is no row at that position".into(),
                });
            }
        })
    }
}
