//! A task that runs SQL, and may put its result in variables.

use dtspump_core::database::sql::Control;
use dtspump_core::database::{Parameters, RowSink, Session, SqlError, SqlResult, run_for_values};
use dtspump_core::error::{Error, RowError};
use dtspump_core::report::QueryCounts;
use dtspump_core::rows::Cells;
use dtspump_package::{Located, Names, SqlSpec};
use dtspump_plugin::Value;
use dtspump_runtime::variables::{Variable, Variables};

/// Keeps the first row.
#[derive(Default)]
struct FirstRow {
    cells: Cells,
    width: usize,
    first: Option<Result<Vec<Variable>, RowError>>,
}

impl RowSink for FirstRow {
    fn start(&mut self, width: usize) {
        self.cells.reset(width);
        if width > 0 {
            (self.width, self.first) = (width, None);
        }
    }

    fn cells(&mut self) -> &mut Cells {
        &mut self.cells
    }

    fn end_row(&mut self, fault: Option<RowError>) -> SqlResult<()> {
        self.first.get_or_insert_with(|| {
            fault.map_or_else(|| Ok(self.cells.row(0).map(Into::into).collect()), Err)
        });
        self.cells.reset(self.width);
        Ok(())
    }
}

/// Who began the open transaction.
#[derive(Clone, Copy)]
enum Opener {
    Task,
    Script,
}

pub struct SqlTask<'a> {
    sql: &'a Located<String>,
    statements: Vec<&'a str>,
    parameters: Parameters,
    into: Option<&'a Names>,
    variables: &'a Variables,
}

impl<'a> SqlTask<'a> {
    /// Checks all that can be known before any statement has run.
    pub fn new(
        SqlSpec { sql, parameters, into, .. }: SqlSpec<'a>,
        session: &mut dyn Session,
        variables: &'a Variables,
    ) -> Result<Self, Error> {
        let statements = session.lexicon().statements(sql);
        let first = statements.first().ok_or_else(|| sql.error("`sql` has no statement"))?;
        let description = session.describe(first).map_err(|failure| failure.in_package(sql))?;
        let later = statements[1..].iter().flat_map(|statement| session.lexicon().tokens(statement));
        let parameters = Parameters::of(parameters, variables)?;
        parameters.check_count(description.parameters + later.filter(|token| *token == "?").count(), sql)?;
        // In a statement that writes, `= ?` may be an assignment.
        parameters.check_nulls(session.lexicon(), sql, &["<", ">"])?;
        if let Some(into) = into.filter(|it| statements.len() == 1 && it.len() != description.columns.len()) {
            return Err(into.error(wrong_width(into, description.columns.len())).into());
        }
        Ok(Self { sql, statements, parameters, into, variables })
    }

    /// Runs the statements. `committed` counts those whose work stays, also after a failure, which the caller must
    /// roll back. `before_commit` is called before each step that may commit.
    pub fn run(
        &self,
        session: &mut dyn Session,
        committed: &mut QueryCounts,
        before_commit: &mut dyn FnMut() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let lexicon = session.lexicon();
        let is_block = lexicon.cut(self.sql).into_iter().any(|piece| lexicon.is_block(piece));
        let controls: Vec<_> =
            self.statements.iter().map(|sql| lexicon.control(sql).filter(|_| !is_block)).collect();
        let (all, mut result) = (self.parameters.values(), FirstRow::default());
        let mut values: &[Value<'_>] = &all;
        let (mut open, mut so_far) = (None, *committed);
        // A statement alone is whole anyway, and some, such as VACUUM, cannot run in a transaction.
        if (self.statements.len() > 1 || is_block || self.into.is_some())
            && controls.iter().all(Option::is_none)
        {
            session.begin()?;
            open = Some(Opener::Task);
        }
        for (index, (statement, control)) in self.statements.iter().zip(&controls).enumerate() {
            // A COMMIT or ROLLBACK with no BEGIN is for the statements before it.
            let starts_stretch = index == 0 || controls[index - 1].is_some();
            let next_control = || controls[index..].iter().find_map(|control| *control);
            if open.is_none() && starts_stretch && next_control().is_some_and(|it| it != Control::Begin) {
                session.begin()?;
                open = Some(Opener::Task);
            }
            if control.map_or(open.is_none(), |control| control == Control::Commit) {
                before_commit()?;
            }
            match (control, open) {
                (Some(Control::Commit), Some(Opener::Task)) => session.commit()?,
                (Some(Control::RollBack), Some(Opener::Task)) => session.roll_back(),
                _ => {
                    let mut run = || {
                        let description = session.describe(statement)?;
                        let taken =
                            values.split_off(..description.parameters.min(values.len())).unwrap_or_default();
                        run_for_values(session, (statement, &description), taken, &mut result)
                    };
                    let affected = run()
                        .map_err(|failure| self.locate(failure, statement).in_database(session.name()))?;
                    if control.is_none() {
                        so_far.rows_affected += affected;
                        so_far.runs += 1;
                    }
                }
            }
            match control {
                Some(Control::Begin) => open = Some(Opener::Script),
                Some(Control::Commit) => open = None,
                Some(Control::RollBack) => (open, so_far) = (None, *committed),
                None => {}
            }
            if open.is_none() {
                *committed = so_far;
            }
        }
        let stored = self.into.map_or(Ok(()), |into| self.store(into, result));
        stored.map_err(|message| SqlError::refused(message).in_database(session.name()))?;
        // A transaction that the script left open would be undone in silence.
        if open.is_some() {
            before_commit()?;
            session.commit()?;
            *committed = so_far;
        }
        Ok(())
    }

    /// Says which of several statements was refused.
    fn locate(&self, failure: SqlError, statement: &str) -> SqlError {
        match failure {
            SqlError::Refused(refusal) if self.statements.len() > 1 => {
                let start = statement.as_ptr().addr() - self.sql.as_ptr().addr();
                let line = self.sql[..start].matches('\n').count() + 1;
                let cause = refusal.message;
                SqlError::refused(format!("the statement on line {line} of `sql` failed: {cause}"))
            }
            other => other,
        }
    }

    fn store(&self, into: &Names, result: FirstRow) -> Result<(), String> {
        if result.width != into.len() {
            return Err(wrong_width(into, result.width));
        }
        let no_row =
            "the query gave no row for `into`; to allow that, write SELECT coalesce((the query), a default)";
        let values = result.first.ok_or(no_row)?.map_err(|fault| fault.to_string())?;
        into.iter().zip(values).try_for_each(|(name, value)| self.set(name, value))
    }

    /// A declared value stands in for NULL, as for the `max` of an empty table.
    fn set(&self, name: &str, value: Variable) -> Result<(), String> {
        let (initial, null) = (self.variables.initial(name), Some(Value::Null));
        if value.value() != null || initial.value() == null {
            return self.variables.set(name, value).map_err(|error| error.to_string());
        }
        if self.variables.get(name).is_some_and(|now| now.value() == initial.value()) {
            return Ok(());
        }
        Err(format!(
            "the query gave NULL for `{name}`, which no longer has its declared value to stand in for that; \
             say what NULL means with coalesce(the column, a value)"
        ))
    }
}

fn wrong_width(into: &Names, columns: usize) -> String {
    format!("the query gives {columns} columns, and `into` has {} variables", into.len())
}
