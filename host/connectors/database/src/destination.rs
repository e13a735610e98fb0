//! A table as a destination.

use std::ops::{Deref, DerefMut, Range};

use dtspump_core::connector::{Context, Destination, Durability, Encoder, Shape, WriteOutcome, spelling_of};
use dtspump_core::database::{IfMissing, Session, SharedSession, SqlError, SqlResult, TableName};
use dtspump_core::error::{Error, RowError};
use dtspump_core::report::QueryCounts;
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Encoded, NameIndex, Syntax};
use dtspump_package::{Format, Mode, Names, PackageError, Queries, Span};
use dtspump_runtime::keys::{KEY, TO_TABLE};

use crate::connector::Databases;
use crate::load::Load;
use crate::overlap::source_reads;
use crate::session::DatabaseSession;
use crate::sparse::{SparseEncoder, SparseRows};
use crate::statements::{ChosenQuery, RowStatement, StatementBatch, StatementEncoder};
use crate::values::CellEncoder;

pub fn open_destination(
    databases: Databases,
    context: &Context<'_>,
) -> Result<(Shape, Box<dyn Destination>), Error> {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let written =
        spec.end.table.as_ref().ok_or_else(|| place.error(format!("the destination needs a {TO_TABLE}")))?;
    let name = TableName::parse(written)?;
    let mode = spec.mode.as_deref().copied().unwrap_or(Mode::Append);
    let mut session = databases.connect(place, IfMissing::Create, context.cancel)?;

    let (table, found) = session.find_table(&name)?;
    let emptied = found.as_ref().filter(|_| matches!(mode, Mode::Truncate | Mode::Replace));
    if let Some(found) = emptied
        && let Some(other) = session.find_referrer(found)?
    {
        let message = format!("table {} cannot be emptied: rows of table {other} refer to it", found.name);
        let help = format!("empty {other} first, or use mode \"append\"");
        return Err(written.error(message).help(help).into());
    }
    // In one transaction that stops at any bad row, no source needs more care than another.
    let may_lose_rows = context.task.spec.batch_size > 0 || context.task.spec.max_errors.limit() > 0;
    let empties_source = emptied.is_some() && may_lose_rows && source_reads(context, &mut *session, &table)?;
    let shown = found.as_ref().map_or(name.last(), |found| &found.name).to_owned();
    let kept = found.filter(|_| mode != Mode::Replace);

    let columns = |are_computed| {
        let all = kept.iter().flat_map(|table| &table.columns);
        all.filter(move |column| column.is_computed == are_computed).map(|column| column.schema.clone())
    };
    let existing = kept.is_some().then(|| columns(false).collect());
    let computed = columns(true).map(|schema| schema.column.name).collect();
    let title = format!("table {shown} in {}", session.name());
    let mut shape = Shape { name: title, existing, computed, is_typed: true, ..Shape::default() };
    let queries = match &context.task.spec.queries {
        none if none.is_empty() => Vec::new(),
        _ if kept.is_none() => {
            let message = format!("there is no {}, which must give `queries` their columns", shape.name);
            return Err(written.error(message).suggest(name.last(), session.table_names()?).into());
        }
        queries => ChosenQuery::all(queries, &mut *session, &mut shape)?,
    };
    let source_spelling = spelling_of(&context.task.spec.source.end.text);
    let typed = spec.end.types.keys().map(|name| name.to_string()).collect();
    let load = Load { table, kept, mode, key: Vec::new(), mappings: Vec::new(), typed, source_spelling };
    let destination = TableDestination {
        session: SharedSession::owning(OwnSession(session)),
        place: context.task.spec.destination.span.clone(),
        load,
        key: spec.key.clone(),
        queries,
        statements: Vec::new(),
        is_sparse: mode == Mode::Upsert && context.task.source.format() == Some(Format::JsonLines),
        empties_source,
        needs_savepoints: true,
        counts: StatementCounts::default(),
        counts_at_mark: StatementCounts::default(),
        committed_counts: StatementCounts::default(),
    };
    Ok((shape, Box::new(destination)))
}

/// The counts of each statement.
type StatementCounts = [QueryCounts; Queries::NAMES.len()];

/// The destination's session, of which the engine sees only the connection and the catalog.
struct OwnSession(Box<dyn DatabaseSession>);

impl Deref for OwnSession {
    type Target = dyn Session;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl DerefMut for OwnSession {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

struct TableDestination {
    session: SharedSession<OwnSession>,
    place: Option<Span>,
    load: Load,
    key: Option<Names>,
    /// The queries of a data driven task. Any other task has none.
    queries: Vec<ChosenQuery>,
    /// The statements that write a row each. There are none if the rows go in bulk.
    statements: Vec<RowStatement>,
    /// Whether each row writes only the columns that its source row has.
    is_sparse: bool,
    empties_source: bool,
    needs_savepoints: bool,
    counts: StatementCounts,
    counts_at_mark: StatementCounts,
    committed_counts: StatementCounts,
}

impl TableDestination {
    fn find_key(&mut self) -> Result<(), PackageError> {
        let names = NameIndex::new(self.load.mappings.iter().map(|mapping| mapping.target.name()));
        for name in self.key.iter().flat_map(|key| key.iter()) {
            let mapping = &mut self.load.mappings[names.require(name, "the destination")?];
            if mapping.origin == ColumnOrigin::Nothing {
                return Err(name.error(format!("nothing writes column `{name}`, which is in the {KEY}")));
            }
            // NULL matches no row, so each run would add that row again.
            mapping.target.column.nullable = false;
            self.load.key.push(mapping.target.name().to_owned());
        }
        Ok(())
    }

    fn plan_writing(&mut self) -> Result<Box<dyn Encoder>, Error> {
        self.find_key()?;
        let (OwnSession(session), load) = (&mut *self.session.lock(), &self.load);
        self.statements = self.queries.iter().map(|query| query.statement(load)).collect();
        let mut bulk_encoder = None;
        if self.queries.is_empty() {
            let encoder = session.prepare_load(load)?;
            match session.statement_for_rows(load) {
                Some(sql) => self.statements.push(RowStatement::of_load(sql, load)),
                None if load.key.is_empty() => return Ok(encoder),
                None => bulk_encoder = Some(encoder),
            }
        }
        self.needs_savepoints = !session.undoes_each_alone(&self.statements);
        if let Some(encoder) = bulk_encoder.filter(|_| !self.is_sparse) {
            return Ok(encoder);
        }
        let values = session.value_encoder(load)?;
        Ok(match self.is_sparse {
            true => Box::new(CellEncoder::new(SparseEncoder::new(values, load), load)),
            false => Box::new(StatementEncoder::new(values, &self.statements, &self.queries, load)),
        })
    }

    /// Writes rows in bulk or by statement, and adds the statements that ran to `counts`.
    fn write_rows(
        &self,
        session: &mut dyn DatabaseSession,
        batch: &StatementBatch<'_>,
        counts: &mut StatementCounts,
    ) -> SqlResult<()> {
        let (encoded, rows) = (batch.encoded, batch.rows.clone());
        let sparse = SparseRows { load: &self.load, cells: &encoded.cells };
        match (self.is_sparse, self.statements.is_empty()) {
            (true, true) => return sparse.insert(session, rows),
            (true, false) => return sparse.run_statements(session, rows),
            (false, true) => return session.insert(&self.load, encoded, rows),
            (false, false) => {}
        }
        let mut affected = [0; Queries::NAMES.len()];
        let outcome = session.run_statements(batch, &mut affected);
        let end = match &outcome {
            Err(SqlError::Refused(refusal)) => refusal.row.unwrap_or(rows.start),
            _ => rows.end,
        };
        (rows.start..end).for_each(|row| counts[batch.row(row).0].runs += 1);
        counts.iter_mut().zip(affected).for_each(|(query, rows)| query.rows_affected += rows);
        outcome
    }
}

fn create_statement(session: &dyn Session, load: &Load) -> String {
    let define = |ColumnMapping { target, .. }: &ColumnMapping| {
        let not_null = if target.column.nullable { "" } else { "NOT NULL" };
        let definition = format!("{} {} {not_null}", session.quote(target.name()), session.declare(target));
        definition.trim_end().to_owned()
    };
    let key: Vec<_> = load.key.iter().map(|name| session.quote(name)).collect();
    let key = (!key.is_empty()).then(|| format!("PRIMARY KEY ({})", key.join(", ")));
    let parts: Vec<_> = load.mappings.iter().map(define).chain(key).collect();
    format!("CREATE TABLE {} ({})", load.table, parts.join(", "))
}

impl Destination for TableDestination {
    fn prepare(&mut self, mappings: &[ColumnMapping], _: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        self.load.mappings = mappings.to_vec();
        self.plan_writing().map_err(|error| match error {
            Error::Package(error) => error.at(self.place.clone()).into(),
            other => other,
        })
    }

    fn create_table(&self) -> Option<String> {
        self.load.kept.is_none().then(|| create_statement(&**self.session.lock(), &self.load))
    }

    fn begin(&mut self) -> Result<(), Error> {
        let create = self.create_table();
        self.session.lock().0.begin_load(&self.load, create.as_deref())
    }

    fn durability(&self) -> Durability {
        Durability::Batch
    }

    fn empties_source(&self) -> bool {
        self.empties_source
    }

    fn is_read_by_source(&self, context: &Context<'_>) -> Result<bool, Error> {
        source_reads(context, &mut **self.session.lock(), &self.load.table)
    }

    fn session(&self) -> Option<SharedSession> {
        Some(self.session.share())
    }

    fn remove_refused(&self, encoded: &mut Encoded, count: usize) -> Result<Vec<(u32, RowError)>, Error> {
        self.session.lock().0.remove_refused(encoded, count)
    }

    /// Writes rows so that a refusal leaves none of them, or just those before the one at fault.
    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error> {
        const SAVEPOINT: &str = "dtspump_run";
        let (session, mut counts) = (&mut *self.session.lock().0, self.counts);
        // The rows of one source row are written together or not at all.
        let is_guarded = self.needs_savepoints || !encoded.sources[rows.clone()].is_sorted_by(|a, b| a < b);
        if is_guarded {
            session.savepoint(SAVEPOINT)?;
        }
        let batch = StatementBatch { statements: &self.statements, encoded, rows };
        let refusal = match self.write_rows(session, &batch, &mut counts) {
            Ok(()) => None,
            Err(SqlError::Refused(refusal)) => Some(refusal),
            Err(SqlError::Fatal(error)) => return Err(error),
        };
        if is_guarded && let Err(mut error) = session.release(SAVEPOINT, refusal.is_none()) {
            // SQL Server ends the whole transaction for some errors, and for any in a trigger.
            if let (Error::Database { message, .. }, Some(refusal)) = (&mut error, refusal) {
                *message = format!("{}; that row could not be undone alone: {message}", refusal.message);
            }
            return Err(error);
        }
        let written = match refusal.map(|refusal| (refusal.row, refusal.into())) {
            None => WriteOutcome::All,
            Some((Some(row), error)) if !is_guarded && row > batch.rows.start => {
                WriteOutcome::Before(row, error)
            }
            Some((row, error)) => return Ok(WriteOutcome::Refused(error, row)),
        };
        self.counts = counts;
        Ok(written)
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.counts_at_mark = self.counts;
        self.session.lock().savepoint("dtspump_mark")
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        if !keep_rows {
            self.counts = self.counts_at_mark;
        }
        self.session.lock().release("dtspump_mark", keep_rows)
    }

    fn commit_batch(&mut self) -> Result<(), Error> {
        self.session.lock().0.commit_and_begin()?;
        self.committed_counts = self.counts;
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.session.lock().commit()?;
        self.committed_counts = self.counts;
        Ok(())
    }

    fn query_counts(&self) -> Vec<(&'static str, QueryCounts)> {
        self.queries.iter().map(|query| Queries::NAMES[query.kind]).zip(self.committed_counts).collect()
    }

    fn abandon(&mut self) {
        self.session.lock().roll_back();
    }
}
