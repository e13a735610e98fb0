//! Takes rows through a transform's phases, by the protocol that the host itself runs.

use std::mem;

use dtspump_plugin::sys::{E_FAIL, HRESULT, S_OK};
use dtspump_plugin::{Column, Status, Value};
use dtspump_runtime::binding::{SourceRows, ValueSink};
use dtspump_runtime::failure::TransformError;
use dtspump_runtime::log::LogLine;
use dtspump_runtime::protocol::{
    ChainOptions, Engine, Insertion, RowFate, Totals, TransformChain, has_insert_phase,
};
use dtspump_runtime::row_error::RowError;
use dtspump_runtime::variables::{Variable, Variables};

use crate::{Cells, Driver, Error};

/// The most calls that `SKIP_FETCH` may ask for in a row, so that an endless loop fails its test.
const MOST_REPEATS: usize = 1_000_000;

/// What became of one source row.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The row gave these destination rows. There are several after `SKIP_FETCH`.
    Written(Vec<Cells>),
    /// The row gave none, on purpose.
    Skipped,
    /// The row would go to the rejects, with this reason.
    Failed(String),
}

/// A running transform, which [`Setup::start`](crate::Setup::start) makes.
///
/// Its destination takes every row that fits the columns, the run is one batch, and any number of rows may fail.
/// An error that would fail the task ends the run, and the transform is closed as it would be then.
pub struct Pump {
    chain: TransformChain,
    engine: MemoryEngine,
    source_columns: Vec<Column>,
    variables: Variables,
    status: Status,
    header: Vec<Cells>,
}

impl Pump {
    pub(crate) fn start(driver: Driver, columns: Vec<Column>, variables: Variables) -> Result<Self, Error> {
        let Driver { transform, instance, source_columns, log, .. } = driver;
        // The instance must have the last reference, so that closing it drops the transform.
        drop(transform);
        let is_parallel = instance.is_row_independent();
        let options = ChainOptions { has_queries: true, copies_columns: false, is_parallel };
        let chain = TransformChain::new(vec![instance], options);
        let has_insert_phase = has_insert_phase(&chain.instances);
        let engine = MemoryEngine { columns, log, has_insert_phase, ..MemoryEngine::default() };
        let mut pump =
            Self { chain, engine, source_columns, variables, status: Status::OK, header: Vec::new() };
        pump.chain.begin(&mut pump.engine).map_err(|stop| pump.abandon(stop))?;
        pump.header = pump.take_extra_rows();
        Ok(pump)
    }

    /// Pumps one source row. Each value is first converted to its column's type, so text serves for a date
    /// or a decimal.
    pub fn row<'a>(&mut self, source: impl AsRef<[Value<'a>]>) -> Result<Outcome, Error> {
        if self.chain.instances.is_empty() || self.chain.wants_no_more {
            return Err(Error("the run has ended, so it takes no more rows".into()));
        }
        self.engine.source = Cells::source_row(source.as_ref(), &self.source_columns)?;
        let number = self.chain.position.source_row + 1;
        self.status = self.chain.run_row(&mut self.engine, 0, number).map_err(|stop| self.abandon(stop))?;
        Ok(self.engine.outcome.take().expect("the protocol ends each row"))
    }

    /// Pumps a row that must give exactly one, with these values. They too are converted to their
    /// columns' types.
    ///
    /// # Panics
    /// If the row gives anything else.
    #[track_caller]
    pub fn expect<'a, 'b>(&mut self, source: impl AsRef<[Value<'a>]>, expected: impl AsRef<[Value<'b>]>) {
        let row = match Cells::fit(expected.as_ref(), &self.engine.columns) {
            Ok(row) => row,
            Err(cause) => panic!("the expected row: {cause}"),
        };
        assert_eq!(self.row(&source), Ok(Outcome::Written(vec![row])), "for {:?}", source.as_ref());
    }

    /// Pumps a row that must fail alone, and gives the reason.
    ///
    /// # Panics
    /// If the row does not fail, or ends the task.
    #[track_caller]
    pub fn expect_failure<'a>(&mut self, source: impl AsRef<[Value<'a>]>) -> String {
        match self.row(&source) {
            Ok(Outcome::Failed(reason)) => reason,
            other => panic!("{:?} should have failed, and gave {other:?}", source.as_ref()),
        }
    }

    /// Ends the run cleanly, and gives the rows that `post_source_data` wrote.
    pub fn finish(&mut self) -> Result<Vec<Cells>, Error> {
        if self.chain.instances.is_empty() {
            return Err(Error("the run has ended already".into()));
        }
        let commit = |_: &mut _, engine: &mut MemoryEngine| {
            engine.totals.batches = (engine.totals.destination_rows > 0).into();
            Ok(())
        };
        self.chain.finish(&mut self.engine, commit).map_err(|stop| self.abandon(stop))?;
        self.close(S_OK)?;
        Ok(self.take_extra_rows())
    }

    /// The rows that `pre_source_data` wrote.
    pub fn header(&self) -> &[Cells] {
        &self.header
    }

    /// The status of the last source row, or of the last header or footer row after it. It shows which query a
    /// row would run.
    pub fn status(&self) -> Status {
        self.status
    }

    /// A global variable, if there is one of that name. `value()` reads it.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.variables.get(name)
    }

    /// The lines that the transform has logged.
    pub fn log(&mut self) -> &[String] {
        &self.engine.log
    }

    fn take_extra_rows(&mut self) -> Vec<Cells> {
        self.status = self.engine.extra_status.take().unwrap_or(self.status);
        mem::take(&mut self.engine.rows)
    }

    /// Undoes the batch unless it has been committed, and closes the transform.
    fn abandon(&mut self, Stop { error, outcome }: Stop) -> Error {
        let totals = &mut self.engine.totals;
        let had_rows = totals.batches == 0 && mem::take(&mut totals.destination_rows) > 0;
        // The first error says more than any that follows from it.
        let _ = self.chain.abandon(&mut self.engine, had_rows, outcome);
        let _ = self.close(outcome);
        error
    }

    fn close(&mut self, outcome: HRESULT) -> Result<(), TransformError> {
        self.chain.close(|_| true, outcome, &mut |line| self.engine.log(line))
    }
}

/// An error that ends the run, and the `HRESULT` by which the transform hears of it.
struct Stop {
    error: Error,
    outcome: HRESULT,
}

impl From<TransformError> for Stop {
    fn from(error: TransformError) -> Self {
        Self { outcome: error.outcome(), error: error.into() }
    }
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self { error: Error(message), outcome: E_FAIL }
    }
}

/// The harness's side of the phase protocol: one source row at a time, and a destination in memory.
#[derive(Default)]
struct MemoryEngine {
    source: Cells,
    /// The destination's columns.
    columns: Vec<Column>,
    has_insert_phase: bool,
    /// The values of the next destination row.
    values: Cells,
    /// The destination rows of the source row in hand, or else the header or footer rows.
    rows: Vec<Cells>,
    /// What the destination made of the row that was just added, if the transform is to hear of it.
    insertion: Option<Insertion>,
    /// Why the destination refuses the source row in hand.
    refusal: Option<String>,
    outcome: Option<Outcome>,
    extra_status: Option<Status>,
    totals: Totals,
    log: Vec<String>,
}

impl MemoryEngine {
    fn take_row(&mut self) -> Result<(), String> {
        Cells::fit(&mem::take(&mut self.values).values(), &self.columns).map(|row| self.rows.push(row))
    }
}

impl Engine for MemoryEngine {
    type Error = Stop;

    fn source(&self) -> impl SourceRows {
        &self.source
    }

    fn values(&mut self) -> &mut impl ValueSink {
        &mut self.values
    }

    fn log(&mut self, line: LogLine) {
        self.log.push(line.text);
    }

    fn totals(&mut self) -> Totals {
        self.totals
    }

    fn add_row(&mut self, _: Status) {
        let refusal = self.take_row().err();
        self.insertion = Some(if refusal.is_some() { Insertion::Refused } else { Insertion::Accepted });
        self.refusal = self.refusal.take().or(refusal);
    }

    /// Like the host, this writes in bulk unless the transform takes an insert phase.
    fn insert(&mut self, _: bool) -> Result<Insertion, Stop> {
        Ok(self.insertion.take().filter(|_| self.has_insert_phase).unwrap_or(Insertion::Deferred))
    }

    fn end_row(&mut self, fate: RowFate) {
        let (rows, refusal) = (mem::take(&mut self.rows), self.refusal.take());
        self.values = Cells::default();
        let outcome = match (fate, refusal) {
            (RowFate::Skipped, _) => Outcome::Skipped,
            (RowFate::Failed(failure), _) => Outcome::Failed(failure.message.clone()),
            (_, Some(reason)) => Outcome::Failed(reason),
            (_, None) => Outcome::Written(rows),
        };
        match self.outcome.insert(outcome) {
            Outcome::Written(rows) => self.totals.destination_rows += rows.len() as u64,
            Outcome::Failed(_) => self.totals.error_rows += 1,
            Outcome::Skipped => {}
        }
    }

    fn write_extra_row(&mut self, row: Result<Status, RowError>) -> Result<(), Stop> {
        let unnamed = |mut failure: RowError| {
            failure.transform = None;
            failure.to_string()
        };
        self.extra_status = Some(row.map_err(unnamed)?);
        self.take_row()?;
        self.totals.destination_rows += 1;
        Ok(())
    }

    fn before_repeat(&mut self, passes: usize) -> Result<(), Stop> {
        if passes < MOST_REPEATS {
            return Ok(());
        }
        Err(format!("the transform returned SKIP_FETCH {MOST_REPEATS} times in a row").into())
    }
}
