//! A table as a destination.

use std::ops::Range;

use super::{Failure, IfMissing, Load, Session, SharedSession, TableName, connect};
use crate::connector::{Context, Destination, Durability, Encoder, Shape, Written};
use crate::convert::Spelling;
use crate::error::Error;
use crate::package::{Mode, Span};
use crate::report::{RowError, Side};
use crate::rows::{Encoded, Feed, Syntax};

pub fn open_destination(context: &Context<'_>) -> Result<(Shape, Box<dyn Destination>), Error> {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let written = spec.end.table.as_ref().ok_or_else(|| place.error("the destination needs a `table`"))?;
    let name = TableName::parse(written)?;
    let mode = spec.mode.as_deref().copied().unwrap_or(Mode::Append);
    let mut session = connect(place, IfMissing::Create, context.cancel)?;

    let (table, found) = session.find_table(&name)?;
    if let Some(found) = found.as_ref().filter(|_| matches!(mode, Mode::Truncate | Mode::Replace))
        && let Some(other) = session.find_referrer(found)?
    {
        return Err(written
            .error(format!("table {} cannot be emptied: rows of table {other} refer to it", found.name))
            .help(format!("empty {other} first, or use mode \"append\""))
            .into());
    }
    let shown = found.as_ref().map_or(name.last(), |found| &found.name).to_owned();
    let kept = found.filter(|_| mode != Mode::Replace);

    let columns = |are_computed| {
        let all = kept.iter().flat_map(|table| &table.columns);
        all.filter(move |column| column.is_computed == are_computed).map(|column| column.end.clone())
    };
    let shape = Shape {
        name: format!("table {shown} in {}", session.name()),
        existing: kept.is_some().then(|| columns(false).collect()),
        computed: columns(true).map(|end| end.column.name).collect(),
        is_typed: true,
        spelling: Spelling::default(),
    };
    let source_decimal = context.task.spec.source.text.decimal.as_deref().copied();
    let load = Load { table, kept, mode, feeds: Vec::new(), source_decimal };
    let place = context.task.spec.destination.span.clone();
    Ok((shape, Box::new(TableDestination { session: SharedSession::new(session), place, load })))
}

struct TableDestination {
    session: SharedSession,
    place: Option<Span>,
    load: Load,
}

fn create_statement(session: &dyn Session, load: &Load) -> String {
    let define = |Feed { target, .. }: &Feed| {
        let not_null = if target.column.nullable { "" } else { "NOT NULL" };
        format!("{} {} {not_null}", session.quote(target.name()), session.declare(target))
            .trim_end()
            .to_owned()
    };
    format!("CREATE TABLE {} ({})", load.table, load.feeds.iter().map(define).collect::<Vec<_>>().join(", "))
}

impl Destination for TableDestination {
    fn prepare(&mut self, feeds: &[Feed], _source: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        self.load.feeds = feeds.to_vec();
        Ok(self.session.lock().prepare_load(&self.load).map_err(|error| error.at(self.place.clone()))?)
    }

    fn create_table(&self) -> Option<String> {
        self.load.kept.is_none().then(|| create_statement(&**self.session.lock(), &self.load))
    }

    fn begin(&mut self) -> Result<(), Error> {
        let create = self.create_table();
        self.session.lock().begin_load(&self.load, create.as_deref())
    }

    fn durability(&self) -> Durability {
        Durability::AtBatch
    }

    fn session(&self) -> Option<SharedSession> {
        Some(self.session.clone())
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<Written, Error> {
        let mut session = self.session.lock();
        session.begin_run()?;
        let refusal = match session.insert(&self.load, encoded, rows) {
            Ok(()) => None,
            Err(Failure::Refused(refusal)) => Some(refusal),
            Err(Failure::Fatal(error)) => return Err(error),
        };
        session.end_run(refusal.is_none())?;
        let Some(refusal) = refusal else { return Ok(Written::All) };
        let message = format!("the database refused the row: {}", refusal.message);
        let mut error = RowError::new(Side::Destination, message);
        error.column = refusal.column;
        Ok(Written::Refused(error))
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.session.lock().savepoint("dtspump_mark")
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        self.session.lock().release("dtspump_mark", keep_rows)
    }

    fn commit_batch(&mut self) -> Result<(), Error> {
        self.session.lock().commit_and_begin()
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.session.lock().commit()
    }

    fn abandon(&mut self) {
        self.session.lock().roll_back();
    }
}
