//! Sends statements, and takes in their answers.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use dtspump_core::database::{RowSink, SqlError, SqlRefusal, SqlResult};
use dtspump_core::error::Error;
use dtspump_database::{SqlRunner, TextRows, text_rows};
use dtspump_plugin::Value;
use postgres_protocol::message::frontend;

use super::login::{Canceller, log_in};
use super::prepared::PostgresStatement;
use super::server_error::ServerError;
use super::settings::ConnectSettings;
use super::setup::SessionSetup;
use super::wire::{Body, WaitLimit, Wire};
use super::{LEXICON, decode};

/// The most statements that stay prepared. A script may make a new one for each row.
const MOST_PREPARED: usize = 256;

/// How the server has answered a request: with an error, or with none.
pub type Response = Option<ServerError>;

pub struct Client {
    pub name: String,
    pub is_in_transaction: bool,
    pub setup: SessionSetup,
    wire: Wire,
    canceller: Canceller,
    is_closed: bool,
    /// Commands that go ahead of the next request, which saves them a round trip.
    deferred: String,
    prepared: HashMap<String, Arc<PostgresStatement>>,
    prepared_so_far: u64,
}

/// The number at the end of a command's tag, such as `UPDATE 3`.
pub fn rows_in(tag: &[u8]) -> u64 {
    let last = tag.strip_suffix(&[0]).unwrap_or(tag).rsplit(|&byte| byte == b' ').next();
    last.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).unwrap_or(0)
}

/// The number in a command's tag, if the statement is one that changes rows.
pub fn rows_changed(tag: &[u8]) -> u64 {
    if tag.starts_with(b"SELECT") || tag.starts_with(b"FETCH") { 0 } else { rows_in(tag) }
}

impl SqlRunner for Client {
    fn error(&self, message: String) -> Error {
        Error::Database { database: self.name.clone(), message }
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<TextRows, Error> {
        text_rows(|sink| self.run(sql, parameters, sink)).map_err(|failure| failure.in_database(&self.name))
    }

    fn execute(&mut self, sql: &str) -> Result<(), Error> {
        self.send(sql, &[])?;
        let answer = self.receive(|_, _| Ok(()))?;
        self.require(answer)
    }
}

impl Client {
    pub fn connect(settings: &ConnectSettings, wait_limit: &WaitLimit) -> Result<Self, Error> {
        let name = settings.name();
        let (wire, canceller) =
            log_in(settings, wait_limit).map_err(|error| lost(&name, "cannot connect", &error))?;
        let mut client = Self {
            name,
            is_in_transaction: false,
            setup: SessionSetup::default(),
            wire,
            canceller,
            is_closed: false,
            deferred: String::new(),
            prepared: HashMap::new(),
            prepared_so_far: 0,
        };
        let mut setup = SessionSetup::default();
        client.send(&SessionSetup::query(client.canceller.process), &[])?;
        let answer =
            client.receive(|kind, body| if kind == b'D' { setup.learn(Body(body)) } else { Ok(()) })?;
        client.require(answer)?;
        client.setup = setup;
        Ok(client)
    }

    fn failure(&self, error: &ServerError) -> SqlError {
        if error.is_fatal() {
            return self.error(error.text()).into();
        }
        SqlError::Refused(SqlRefusal { message: error.text(), column: error.column.clone(), row: None })
    }

    /// What an error from writing rows means, of which `row` is the one at fault.
    pub fn row_failure(&self, error: &ServerError, row: Option<usize>, column: Option<&str>) -> SqlError {
        if error.is_fatal() || error.is_about_every_row() {
            return self.error(error.text()).into();
        }
        let column = column.or(error.column.as_deref()).map(str::to_owned);
        SqlError::Refused(SqlRefusal { message: error.text(), column, row })
    }

    fn require(&self, answer: Response) -> Result<(), Error> {
        answer.map_or(Ok(()), |error| Err(self.error(error.text())))
    }

    /// Has a command that cannot be refused run ahead of the next request.
    pub fn defer(&mut self, sql: &str) {
        self.deferred.extend([sql, ";"]);
    }

    /// Has a command that begins a transaction run ahead of the next request.
    pub fn begin(&mut self, command: &str) {
        self.deferred.extend([command, ";", &self.setup.in_transaction]);
        self.is_in_transaction = true;
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        // In a failed transaction this fails, where COMMIT alone would roll back and report success.
        self.execute("SELECT")?;
        match self.send_commit()? {
            Some(error) if error.is_about_constraint() => Err(self.error(format!(
                "a deferred constraint failed at the commit: {}; rows that hold only together must be committed \
                 together, and no row can be set aside then",
                error.text()
            ))),
            answer => self.require(answer),
        }
    }

    /// Sends a commit. It is awaited even if the run is cancelled, so that the counts are true.
    fn send_commit(&mut self) -> Result<Response, Error> {
        self.send("COMMIT", &[])?;
        let wait_limit = std::mem::take(&mut self.wire.wait_limit);
        let answer = self.receive(|_, _| Ok(()));
        self.wire.wait_limit = wait_limit;
        answer.map_err(|_| Error::CommitInDoubt { database: self.name.clone() })
    }

    pub fn roll_back(&mut self) {
        self.deferred.clear();
        if self.execute("ROLLBACK").is_err() {
            self.close();
        }
    }

    /// Queues commands that have no parameters. `copy` holds the pieces of the data, if the last is a COPY.
    pub fn send(&mut self, sql: &str, copy: &[&[u8]]) -> Result<(), Error> {
        self.deferred.push_str(sql);
        self.send_deferred()?;
        for piece in copy.iter().flat_map(|piece| piece.chunks(1 << 20)) {
            let message = frontend::CopyData::new(piece).expect("a piece is short");
            message.write(&mut self.wire.out);
        }
        if !copy.is_empty() {
            frontend::copy_done(&mut self.wire.out);
        }
        Ok(())
    }

    fn send_deferred(&mut self) -> Result<(), Error> {
        let mut message = BytesMut::new();
        let written = frontend::query(&self.deferred, &mut message);
        self.deferred.clear();
        written.map_err(|_| self.error("a name holds a NUL".into()))?;
        self.wire.out.extend_from_slice(&message);
        Ok(())
    }

    /// Sends messages that prepare or execute statements. The server skips all that follow an error.
    pub fn pipeline(
        &mut self,
        messages: &[u8],
        mut on: impl FnMut(u8, &[u8]) -> io::Result<()>,
    ) -> Result<Response, Error> {
        let has_deferred = !self.deferred.is_empty();
        if has_deferred {
            self.send_deferred()?;
        }
        self.wire.out.extend_from_slice(messages);
        frontend::sync(&mut self.wire.out);
        if has_deferred {
            let answer = self.receive(|_, _| Ok(()))?;
            self.require(answer).inspect_err(|_| self.close())?;
        }
        self.receive(|kind, body| match kind {
            b'G' | b'H' => {
                Err(io::Error::other("a statement cannot COPY from STDIN or to STDOUT; use a task"))
            }
            _ => on(kind, body),
        })
    }

    /// Takes the answer to the oldest request that has had none, until the server is ready again.
    pub fn receive(&mut self, mut on: impl FnMut(u8, &[u8]) -> io::Result<()>) -> Result<Response, Error> {
        if self.is_closed {
            return Err(self.error("the connection has been closed".into()));
        }
        let mut answer = Response::None;
        let mut read = || loop {
            match self.wire.next()? {
                (b'Z', status) => return Ok(status != b"I"),
                (b'E', body) => answer = Some(ServerError::parse(body)?),
                (kind, body) => on(kind, body)?,
            }
        };
        let outcome: io::Result<bool> = read();
        self.is_in_transaction = outcome.map_err(|error| {
            if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Other) && !self.is_closed {
                self.canceller.cancel();
            }
            self.close();
            match answer.take().filter(|last| last.ends_session) {
                Some(last_words) => self.error(format!("the connection was lost: {}", last_words.text())),
                None if error.kind() == ErrorKind::Other => self.error(error.to_string()),
                None => lost(&self.name, "the connection was lost", &error),
            }
        })?;
        Ok(answer)
    }

    /// Hangs up. The server then undoes the open transaction.
    fn close(&mut self) {
        (self.is_closed, self.is_in_transaction) = (true, false);
        let _ = self.wire.socket.shutdown(Shutdown::Both);
    }

    /// Sends the messages of one statement. Behind a pooler the settings need a transaction, so a statement that
    /// is in none gets its own.
    fn pipeline_with_settings(
        &mut self,
        messages: &[u8],
        mut on: impl FnMut(u8, &[u8]) -> io::Result<()>,
    ) -> Result<Response, Error> {
        if self.is_in_transaction || !self.setup.is_pooled {
            return self.pipeline(messages, on);
        }
        self.begin("BEGIN");
        let answer = self.pipeline(messages, &mut on)?;
        let Some(error) = &answer else { return self.send_commit() };
        self.roll_back();
        if error.needs_no_transaction() { self.pipeline(messages, on) } else { Ok(answer) }
    }

    /// Does `work` so that its refusal leaves the open transaction usable.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<T> {
        if !self.is_in_transaction {
            return work(self);
        }
        self.defer("SAVEPOINT dtspump_statement");
        let outcome = work(self);
        if outcome.is_err() {
            self.defer("ROLLBACK TO dtspump_statement");
        }
        self.defer("RELEASE dtspump_statement");
        outcome
    }

    pub fn prepare(&mut self, sql: &str) -> SqlResult<Arc<PostgresStatement>> {
        if let Some(prepared) = self.prepared.get(sql) {
            return Ok(prepared.clone());
        }
        self.prepared_so_far += 1;
        let name =
            if self.setup.is_pooled { String::new() } else { format!("dtspump_{}", self.prepared_so_far) };
        let (mut prepared, messages) = PostgresStatement::request(name, sql)?;
        let money_scale = self.setup.money_scale;
        let learn = |kind: u8, body: &[u8]| prepared.learn(kind, Body(body), money_scale);
        self.guarded(|client| {
            let answer = client.pipeline_with_settings(&messages, learn)?;
            answer.map_or(Ok(()), |error| Err(client.failure(&error)))
        })?;
        Ok(self.prepared.entry(sql.to_owned()).or_insert(Arc::new(prepared)).clone())
    }

    /// The messages that must go before those which run a prepared statement, unless it was the last to run in
    /// their pipeline. There are none, except behind a pooler, where it is prepared anew with no name.
    pub fn recall(&self, sql: &str) -> SqlResult<BytesMut> {
        let request = self.setup.is_pooled.then(|| PostgresStatement::request(String::new(), sql));
        Ok(request.transpose()?.map(|(_, messages)| messages).unwrap_or_default())
    }

    fn forget_statements(&mut self) {
        for (_, prepared) in self.prepared.drain().filter(|(_, prepared)| !prepared.name.is_empty()) {
            frontend::close(b'S', &prepared.name, &mut self.wire.out).expect("the name is plain");
        }
    }

    pub fn run(&mut self, sql: &str, parameters: &[Value<'_>], sink: &mut dyn RowSink) -> SqlResult<u64> {
        if self.prepared.len() > MOST_PREPARED {
            self.forget_statements();
        }
        let (prepared, mut messages) = (self.prepare(sql)?, self.recall(sql)?);
        if parameters.len() != prepared.parameters.len() {
            return Err(SqlError::wrong_count(prepared.parameters.len(), parameters.len()));
        }
        let written = prepared.execute(parameters.iter().copied(), &mut Default::default(), &mut messages);
        written.map_err(SqlError::refused)?;
        sink.start(prepared.columns.len());

        let (mut changed, mut stop, mut scratch) = (0, None, Vec::new());
        // A savepoint around one of these would undo it, or be gone afterwards.
        let controls = ["BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"];
        let is_control = LEXICON.starts_with(sql, &controls)
            || LEXICON.code(sql).take(2).map(str::to_ascii_uppercase).eq(["SET", "TRANSACTION"]);
        // A procedure may commit, but not in a transaction of ours.
        let runs_bare = is_control || self.setup.is_pooled && LEXICON.starts_with(sql, &["CALL", "DO"]);
        let money_scale = self.setup.money_scale;
        let mut work = |client: &mut Self| {
            let on = |kind, body: &[u8]| {
                match kind {
                    b'D' if stop.is_none() => {
                        let fault = decode::row(body, &prepared.columns, &mut scratch, sink.cells())?;
                        stop = sink.end_row(fault).err();
                    }
                    b'C' => changed = rows_changed(body),
                    b'T' => check_columns(&prepared, Body(body), money_scale)?,
                    _ => {}
                }
                match stop {
                    Some(SqlError::Fatal(_)) => Err(ErrorKind::Interrupted.into()),
                    _ => Ok(()),
                }
            };
            let answer = match runs_bare {
                true => client.pipeline(&messages, on),
                false => client.pipeline_with_settings(&messages, on),
            };
            stop.take().map_or(Ok(()), Err)?;
            answer?.map_or(Ok(()), |error| Err(client.failure(&error)))
        };
        if is_control { work(self) } else { self.guarded(work) }?;
        if is_control && self.is_in_transaction && LEXICON.control(sql).is_some() {
            self.deferred += &self.setup.in_transaction;
        }
        if LEXICON.starts_with(sql, &["CREATE", "ALTER", "DROP", "DEALLOCATE", "DISCARD"]) {
            // Their types may be out of date.
            self.forget_statements();
        }
        Ok(changed)
    }
}

/// Fails if a statement that was prepared anew gives other types than those in which its rows are read.
fn check_columns(prepared: &PostgresStatement, description: Body<'_>, money_scale: u8) -> io::Result<()> {
    let mut now = PostgresStatement::default();
    now.learn(b'T', description, money_scale)?;
    if now.columns == prepared.columns {
        return Ok(());
    }
    Err(io::Error::other("the columns of a query changed while the task ran; run it again"))
}

impl Drop for Client {
    fn drop(&mut self) {
        // A pooler would have to close a session that is left in a transaction.
        if self.setup.is_pooled && self.is_in_transaction {
            self.wire.wait_limit = WaitLimit::lasting(Duration::from_secs(1));
            self.deferred.clear();
            let _ = self.execute("ROLLBACK; CLOSE ALL");
        }
        // Leaving without a word would put a complaint in the server's log.
        frontend::terminate(&mut self.wire.out);
        let _ = self.wire.send();
    }
}

fn lost(name: &str, what: &str, error: &io::Error) -> Error {
    let message = match error.kind() {
        ErrorKind::Interrupted => return Error::Cancelled,
        ErrorKind::UnexpectedEof => format!("{what}: the server hung up"),
        _ => format!("{what}: {error}"),
    };
    Error::Database { database: name.to_owned(), message }
}
