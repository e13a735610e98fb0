//! An open connection: how it is made, stopped, and what its errors mean.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use dtspump_core::database::{SqlError, SqlResult};
use dtspump_core::error::{Error, silenced};
use dtspump_core::os::libraries::ODBC_ADVICE;
use dtspump_database::JoinOnDrop;

use super::api::{ConnectionHandle, Diagnostic, OdbcResult, StatementHandle, manager};
use super::attributes::OdbcAttributes;
use super::driver::Driver;
use super::parameters::ParameterArrays;

const LOGIN_SECONDS: usize = 15;

/// All that is needed to connect, and to report a failure.
pub struct Endpoint {
    attributes: OdbcAttributes,
    pub name: String,
    cancel: Arc<AtomicBool>,
    /// Set when the session is no longer wanted.
    pub interrupt: AtomicBool,
    /// Set while no statement may be cancelled.
    defers_cancel: AtomicBool,
}

impl Endpoint {
    pub fn new(attributes: OdbcAttributes, cancel: &Arc<AtomicBool>) -> Self {
        let name = attributes.name();
        dtspump_core::crash::note_driver(&name);
        let (interrupt, defers_cancel) = (false.into(), false.into());
        Self { name, attributes, cancel: cancel.clone(), interrupt, defers_cancel }
    }

    pub fn is_stopped(&self) -> bool {
        self.cancel.load(Ordering::Relaxed) || self.interrupt.load(Ordering::Relaxed)
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::Database { database: self.name.clone(), message: message.into() }
    }

    /// What the driver said, on one line, and without the names of the layers that passed it on.
    fn message(&self, error: &Diagnostic) -> String {
        let message = self.attributes.redact(&error.message);
        let mut text = &*message;
        while let Some((_, rest)) = text.strip_prefix('[').and_then(|it| it.split_once(']')) {
            text = rest;
        }
        let text =
            text.trim_start_matches("ERROR: ").lines().filter(|line| !line.starts_with("Error while "));
        let lacks_driver = message.contains("Can't open lib");
        let advice = match &*error.state {
            "IM002" => "; check the DSN or the Driver against `odbcinst -q -s` and `odbcinst -q -d`",
            _ if lacks_driver => "; install the driver, and name it as `odbcinst -q -d` does",
            _ => "",
        };
        let text = Vec::from_iter(text).join(" ");
        format!("{} (SQLSTATE {}){advice}", text.trim().trim_end_matches(';'), error.state)
    }

    fn fatal(&self, error: &Diagnostic) -> Error {
        if self.is_stopped() { Error::Cancelled } else { self.error(self.message(error)) }
    }

    /// Logs in. A driver cannot be stopped while it logs in, so that is left to a thread that a cancelled run
    /// leaves behind.
    fn connect(&self, keys: &str) -> Result<ConnectionHandle, Error> {
        let missing = |reason| self.error(format!("ODBC needs a driver manager ({reason}); {ODBC_ADVICE}"));
        let (api, attributes, (sender, receiver)) =
            (manager().map_err(missing)?, self.attributes.with(keys), channel());
        let log_in = move || drop(sender.send(ConnectionHandle::open(api, &attributes, LOGIN_SECONDS)));
        let thread =
            thread::Builder::new().spawn(silenced(log_in)).map_err(Error::file("connect to", &self.name))?;
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(connection) => {
                    let _ = thread.join();
                    return connection.map_err(|error| self.fatal(&error));
                }
                Err(RecvTimeoutError::Timeout) if !self.is_stopped() => {}
                Err(_) => return Err(Error::Cancelled),
            }
        }
    }
}

pub struct OdbcConnection {
    /// A channel, and the thread that ends when that is dropped. Until then it cancels whatever runs once the
    /// session is stopped.
    _watcher: (Sender<()>, JoinOnDrop),
    pub handle: Arc<ConnectionHandle>,
    pub driver: Driver,
    pub endpoint: Arc<Endpoint>,
    /// Whether the connection is for one query, whose result must not be held in memory.
    pub is_streaming: bool,
    /// The parameters of the statement that is running.
    pub parameters: RefCell<ParameterArrays>,
}

impl OdbcConnection {
    /// Connects. Only a connection can tell which driver a DSN names, so one that needs keys is connected to twice.
    pub fn open(endpoint: Arc<Endpoint>) -> Result<Self, Error> {
        let mut connection = endpoint.connect("")?;
        let driver = Driver::of(&connection).map_err(|error| endpoint.fatal(&error))?;
        if driver.is_ansi() {
            return Err(endpoint.error("this driver cannot carry all text; use `PostgreSQL Unicode`"));
        }
        let (keys, _) = driver.keys();
        if !keys.is_empty() {
            drop(connection);
            connection = endpoint.connect(keys)?;
        }
        Self::set_up(Arc::new(connection), endpoint)
    }

    /// Readies the connection to stream one query.
    pub fn stream(&mut self) -> Result<(), Error> {
        let (keys, streaming_keys) = self.driver.keys();
        if !streaming_keys.is_empty() {
            let connection = self.endpoint.connect(&format!("{keys}{streaming_keys}"))?;
            *self = Self::set_up(Arc::new(connection), self.endpoint.clone())?;
        }
        self.is_streaming = true;
        Ok(())
    }

    fn set_up(handle: Arc<ConnectionHandle>, endpoint: Arc<Endpoint>) -> Result<Self, Error> {
        let driver = Driver::of(&handle).map_err(|error| endpoint.fatal(&error))?;
        let (connection, watched, (alive, gone)) = (handle.clone(), endpoint.clone(), channel());
        let watch = move || {
            while gone.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                if watched.is_stopped() && !watched.defers_cancel.load(Ordering::Relaxed) {
                    connection.cancel();
                }
            }
        };
        let _watcher = (alive, JoinOnDrop::spawn(watch).map_err(Error::file("connect to", &endpoint.name))?);
        let parameters = RefCell::default();
        let odbc = Self { _watcher, handle, driver, endpoint, is_streaming: false, parameters };
        odbc.driver.dialect().settings().iter().try_for_each(|settings| odbc.command(settings))?;
        Ok(odbc)
    }

    /// Whether an error means a lost connection, for which a driver may give only the general state.
    fn is_lost(&self, error: &Diagnostic) -> bool {
        error.state.starts_with("08") || error.state == "HY000" && self.handle.is_dead()
    }

    pub fn commit(&self) -> Result<(), Error> {
        match self.handle.end_transaction(true) {
            // That state means that the outcome is unknown.
            Err(error) if self.is_lost(&error) || error.state == "40003" => {
                Err(Error::CommitInDoubt { database: self.endpoint.name.clone() })
            }
            answer => self.fatal(answer),
        }
    }

    pub fn fatal<T>(&self, answer: OdbcResult<T>) -> Result<T, Error> {
        answer.map_err(|error| self.endpoint.fatal(&error))
    }

    pub fn outcome<T>(&self, answer: OdbcResult<T>) -> SqlResult<T> {
        let is_fatal = |error: &Diagnostic| self.driver.dialect().is_fatal(error) || self.is_lost(error);
        answer.map_err(|error| match is_fatal(&error) || self.endpoint.is_stopped() {
            true => self.endpoint.fatal(&error).into(),
            false => SqlError::refused(self.endpoint.message(&error)),
        })
    }

    /// Runs a statement with no parameters, and drops any rows.
    pub fn try_command(&self, sql: &str) -> OdbcResult<()> {
        let mut statement = StatementHandle::direct(&self.handle, sql)?;
        while statement.next_result()? {}
        Ok(())
    }

    pub fn command(&self, sql: &str) -> Result<(), Error> {
        self.fatal(self.try_command(sql))
    }

    pub fn savepoint(&self, name: &str) -> Result<(), Error> {
        self.command(&format!("{} {name}", self.driver.dialect().savepoint))
    }

    /// Ends a savepoint, and keeps or undoes what was done since.
    pub fn release(&self, name: &str, keep: bool) -> Result<(), Error> {
        self.driver.dialect().end_savepoint(name, keep).try_for_each(|sql| self.command(&sql))
    }

    /// Keeps a cancellation from stopping any statement, until the guard is dropped.
    pub fn defer_cancellation(&self) -> CancellationGuard {
        self.endpoint.defers_cancel.store(true, Ordering::Relaxed);
        CancellationGuard(self.endpoint.clone())
    }
}

pub struct CancellationGuard(Arc<Endpoint>);

impl Drop for CancellationGuard {
    fn drop(&mut self) {
        self.0.defers_cancel.store(false, Ordering::Relaxed);
    }
}
