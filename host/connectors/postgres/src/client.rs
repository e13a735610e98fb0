//! Sends statements, and takes in their answers.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use dtspump_core::database::{RowSink, SqlError, SqlRefusal, SqlResult};
use dtspump_core::error::Error;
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

/// What came back for one request.
#[derive(Default)]
pub struct Response {
    /// The number of statements that succeeded.
    pub completed: usize,
    pub error: Option<ServerError>,
}

pub struct Client {
    pub name: String,
    /// The digits after the point in the server's `money`.
    pub money_scale: u8,
    pub is_in_transaction: bool,
    setup: SessionSetup,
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

impl Client {
    pub fn connect(settings: &ConnectSettings, wait_limit: &WaitLimit) -> Result<Self, Error> {
        let name = settings.name();
        let (wire, canceller) =
            log_in(settings, wait_limit).map_err(|error| lost(&name, "cannot connect", &error))?;
        let mut client = Self {
            name,
            money_scale: 2,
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
            client.answer(|kind, body| if kind == b'D' { setup.learn(Body(body)) } else { Ok(()) })?;
        client.require(answer)?;
        (client.money_scale, client.setup) = (setup.money_scale, setup);
        Ok(client)
    }

    /// See [`SessionSetup::is_pooled`].
    pub fn is_pooled(&self) -> bool {
        self.setup.is_pooled
    }

    pub fn fatal(&self, message: impl Into<String>) -> Error {
        Error::Database { database: self.name.clone(), message: message.into() }
    }

    fn failure(&self, error: &ServerError) -> SqlError {
        if error.is_fatal() {
            return self.fatal(error.text()).into();
        }
        SqlError::Refused(SqlRefusal { message: error.text(), column: error.column.clone(), row: None })
    }

    /// What an error from writing rows means, of which `row` is the one at fault.
    pub fn row_failure(&self, error: &ServerError, row: Option<usize>, column: Option<&str>) -> SqlError {
        match self.failure(error) {
            SqlError::Refused(_) if error.is_about_every_row() => self.fatal(error.text()).into(),
            SqlError::Refused(refusal) => {
                let column = column.map(str::to_owned).or(refusal.column);
                SqlError::Refused(SqlRefusal { row, column, ..refusal })
            }
            fatal => fatal,
        }
    }

    fn require(&self, answer: Response) -> Result<(), Error> {
        answer.error.map_or(Ok(()), |error| Err(self.fatal(error.text())))
    }

    /// Has a command that cannot be refused run ahead of the next request.
    pub fn defer(&mut self, sql: &str) {
        self.deferred.extend([sql, ";"]);
    }

    pub fn command(&mut self, sql: &str) -> Result<(), Error> {
        self.send(sql, &[])?;
        let answer = self.receive(|_, _| {})?;
        self.require(answer)
    }

    /// Has a command that begins a transaction run ahead of the next request.
    pub fn begin(&mut self, command: &str) {
        self.deferred.extend([command, ";", &self.setup.in_transaction]);
        self.is_in_transaction = true;
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        // In a failed transaction this fails, where COMMIT alone would roll back and report success.
        self.command("SELECT")?;
        match self.send_commit()?.error {
            Some(error) if error.is_about_constraint() => Err(self.fatal(format!(
                "a deferred constraint failed at the commit: {}; rows that hold only together must be committed \
                 together, and no row can be set aside then",
                error.text()
            ))),
            error => error.map_or(Ok(()), |error| Err(self.fatal(error.text()))),
        }
    }

    /// Sends a commit. It is awaited even if the run is cancelled, so that the counts are true.
    fn send_commit(&mut self) -> Result<Response, Error> {
        self.send("COMMIT", &[])?;
        let wait_limit = std::mem::take(&mut self.wire.wait_limit);
        let answer = self.receive(|_, _| {});
        self.wire.wait_limit = wait_limit;
        answer.map_err(|_| Error::CommitInDoubt { database: self.name.clone() })
    }

    pub fn roll_back(&mut self) {
        self.deferred.clear();
        if self.command("ROLLBACK").is_err() {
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

    /// Takes the answer to the oldest [`Self::send`] that has had none.
    pub fn receive(&mut self, mut on: impl FnMut(u8, &[u8])) -> Result<Response, Error> {
        self.answer(|kind, body| {
            on(kind, body);
            Ok(())
        })
    }

    fn send_deferred(&mut self) -> Result<(), Error> {
        let mut message = BytesMut::new();
        let written = frontend::query(&self.deferred, &mut message);
        self.deferred.clear();
        written.map_err(|_| self.fatal("a name holds a NUL"))?;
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
            let answer = self.answer(|_, _| Ok(()))?;
            self.require(answer).inspect_err(|_| self.close())?;
        }
        self.answer(|kind, body| match kind {
            b'G' | b'H' => {
                Err(io::Error::other("a statement cannot COPY from STDIN or to STDOUT; use a task"))
            }
            _ => on(kind, body),
        })
    }

    /// Reads until the server is ready again.
    fn answer(&mut self, mut on: impl FnMut(u8, &[u8]) -> io::Result<()>) -> Result<Response, Error> {
        if self.is_closed {
            return Err(self.fatal("the connection has been closed"));
        }
        let mut answer = Response::default();
        let mut read = || loop {
            match self.wire.next()? {
                (b'Z', status) => return Ok(status != b"I"),
                (b'E', body) => answer.error = Some(ServerError::parse(body)?),
                (kind, body) => {
                    answer.completed += usize::from(matches!(kind, b'C' | b'I'));
                    on(kind, body)?;
                }
            }
        };
        let outcome: io::Result<bool> = read();
        self.is_in_transaction = outcome.map_err(|error| {
            if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Other) && !self.is_closed {
                self.canceller.cancel();
            }
            self.close();
            match answer.error.take().filter(|last| last.ends_session) {
                Some(last_words) => self.fatal(format!("the connection was lost: {}", last_words.text())),
                None if error.kind() == ErrorKind::Other => self.fatal(error.to_string()),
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

    /// The same as [`Self::pipeline`], for one statement. Behind a pooler the settings need a transaction, so
    /// a statement that is in none gets its own.
    fn pipeline_with_settings(
        &mut self,
        messages: &[u8],
        mut on: impl FnMut(u8, &[u8]) -> io::Result<()>,
    ) -> Result<Response, Error> {
        if self.is_in_transaction || !self.is_pooled() {
            return self.pipeline(messages, on);
        }
        self.begin("BEGIN");
        let answer = self.pipeline(messages, &mut on)?;
        let Some(error) = &answer.error else { return self.send_commit() };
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
        let name = if self.is_pooled() { String::new() } else { format!("dtspump_{}", self.prepared_so_far) };
        let (mut prepared, messages) = PostgresStatement::request(name, sql)?;
        let money_scale = self.money_scale;
        let learn = |kind: u8, body: &[u8]| prepared.learn(kind, Body(body), money_scale);
        self.guarded(|client| {
            client
                .pipeline_with_settings(&messages, learn)?
                .error
                .map_or(Ok(()), |it| Err(client.failure(&it)))
        })?;
        Ok(self.prepared.entry(sql.to_owned()).or_insert(Arc::new(prepared)).clone())
    }

    /// The messages that must go before those which run a prepared statement, unless it was the last to run in
    /// their pipeline. There are none, except behind a pooler, where it is prepared anew with no name.
    pub fn recall(&self, sql: &str) -> SqlResult<BytesMut> {
        Ok(if self.is_pooled() { PostgresStatement::request(String::new(), sql)?.1 } else { BytesMut::new() })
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
        prepared
            .execute(parameters.iter().copied(), &mut Default::default(), &mut messages)
            .map_err(SqlError::refused)?;
        sink.start(prepared.columns.len());

        let (mut changed, mut stop, mut scratch) = (0, None, Vec::new());
        // A savepoint around one of these would undo it, or be gone afterwards.
        let controls = ["BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE"];
        let is_control = LEXICON.starts_with(sql, &controls)
            || LEXICON.code(sql).take(2).map(str::to_ascii_uppercase).eq(["SET", "TRANSACTION"]);
        // A procedure may commit, but not in a transaction of ours.
        let runs_bare = is_control || self.is_pooled() && LEXICON.starts_with(sql, &["CALL", "DO"]);
        let money_scale = self.money_scale;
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
                if matches!(stop, Some(SqlError::Fatal(_))) {
                    Err(ErrorKind::Interrupted.into())
                } else {
                    Ok(())
                }
            };
            let answer = if runs_bare {
                client.pipeline(&messages, on)
            } else {
                client.pipeline_with_settings(&messages, on)
            };
            stop.take().map_or(Ok(()), Err)?;
            answer?.error.map_or(Ok(()), |error| Err(client.failure(&error)))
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
    let (mut now, _) = PostgresStatement::request(String::new(), "").expect("the statement is plain");
    now.learn(b'T', description, money_scale)?;
    if now.columns == prepared.columns {
        return Ok(());
    }
    Err(io::Error::other("the columns of a query changed while the task ran; run it again"))
}

impl Drop for Client {
    fn drop(&mut self) {
        // A pooler would have to close a session that is left in a transaction.
        if self.is_pooled() && self.is_in_transaction {
            self.wire.wait_limit = WaitLimit::lasting(Duration::from_secs(1));
            self.deferred.clear();
            let _ = self.command("ROLLBACK; CLOSE ALL");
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
