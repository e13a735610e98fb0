//! Takes rows through a transform's phases, in the host's order.

use dtspump_plugin::sys::{E_FAIL, S_OK};
use dtspump_plugin::{Phases, Status, TransformFlags, Value};
use dtspump_runtime::variables::{Variable, Variables};

use crate::{Cells, Driver, Error};

/// The most calls that `SKIP_FETCH` may ask for in a row, so that an endless loop fails its test.
const MOST_REPEATS: usize = 1_000_000;

/// What became of one source row.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It gave these destination rows. There are several after `SKIP_FETCH`.
    Written(Vec<Cells>),
    /// It gave none, on purpose.
    Skipped,
    /// It would go to the rejects, with this reason.
    Failed(String),
}

/// A running transform, which [`Setup::start`](crate::Setup::start) makes.
///
/// Its destination takes every row that fits the columns, and the run is one batch.
pub struct Pump {
    driver: Driver,
    variables: Variables,
    phases: Phases,
    status: Status,
    header: Vec<Cells>,
    source_rows: u64,
    destination_rows: u64,
    is_finished: bool,
}

impl Pump {
    pub(crate) fn start(mut driver: Driver, variables: Variables) -> Result<Self, Error> {
        let phases = driver.phases()?;
        let mut pump = Self {
            driver,
            variables,
            phases,
            status: Status::OK,
            header: Vec::new(),
            source_rows: 0,
            destination_rows: 0,
            is_finished: false,
        };
        pump.header = pump.extra_rows(Phases::PRE_SOURCE_DATA)?;
        Ok(pump)
    }

    /// Pumps one source row. Each value is first converted to its column's type, so text serves for a date
    /// or a decimal.
    pub fn row<'a>(&mut self, source: impl AsRef<[Value<'a>]>) -> Result<Outcome, Error> {
        if self.is_finished || self.status.contains(Status::NO_MORE_ROWS) {
            return Err(Error("the run has ended, so it takes no more rows".into()));
        }
        self.driver.source.fill(source.as_ref())?;
        self.source_rows += 1;
        if !self.status.contains(Status::SKIP_INSERT)
            && !self.driver.flags.contains(TransformFlags::PRESERVE_DEST_ROWS)
        {
            self.driver.destination.reset();
        }
        let outcome = self.repeat(Phases::TRANSFORM)?;
        if let Outcome::Written(rows) = &outcome {
            for _ in rows {
                self.call(Phases::ON_INSERT_SUCCESS)?;
            }
        }
        Ok(outcome)
    }

    /// Pumps a row that must give exactly one, with these values. They too are converted to their
    /// columns' types.
    ///
    /// # Panics
    /// If it does not.
    #[track_caller]
    pub fn expect<'a, 'b>(&mut self, source: impl AsRef<[Value<'a>]>, expected: impl AsRef<[Value<'b>]>) {
        match Cells::fit(expected.as_ref(), &self.driver.destination.columns) {
            Ok(row) => {
                assert_eq!(self.row(&source), Ok(Outcome::Written(vec![row])), "for {:?}", source.as_ref())
            }
            Err(cause) => panic!("the expected row: {cause}"),
        }
    }

    /// Pumps a row that must fail alone, and gives the reason.
    ///
    /// # Panics
    /// If it does not.
    #[track_caller]
    pub fn expect_failure<'a>(&mut self, source: impl AsRef<[Value<'a>]>) -> String {
        match self.row(&source) {
            Ok(Outcome::Failed(reason)) => reason,
            other => panic!("{:?} should have failed, and gave {other:?}", source.as_ref()),
        }
    }

    /// Ends the run cleanly, and gives the rows that `post_source_data` wrote.
    pub fn finish(&mut self) -> Result<Vec<Cells>, Error> {
        if std::mem::replace(&mut self.is_finished, true) {
            return Err(Error("the run has ended already".into()));
        }
        let footer = self.extra_rows(Phases::POST_SOURCE_DATA)?;
        if self.destination_rows > 0 {
            self.call(Phases::ON_BATCH_COMPLETE)?;
        }
        if self.call(Phases::ON_PUMP_COMPLETE)?.is_none() {
            self.driver.complete()?;
        }
        Ok(footer)
    }

    /// The rows that `pre_source_data` wrote.
    pub fn header(&self) -> &[Cells] {
        &self.header
    }

    /// The last status of a phase that may write, such as the query that a row would run.
    pub fn status(&self) -> Status {
        self.status
    }

    /// A global variable, if there is one of that name. `value()` reads it.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.variables.get(name)
    }

    /// The lines that the transform has logged.
    pub fn log(&mut self) -> &[String] {
        self.driver.take_message();
        &self.driver.log
    }

    /// Calls a phase, if the transform takes it, and gives its status and its message.
    fn call(&mut self, phase: Phases) -> Result<Option<(Status, String)>, Error> {
        if !self.phases.contains(phase) {
            return Ok(None);
        }
        self.driver.phase_info.uliCurrentSourceRow.QuadPart = self.source_rows;
        self.driver.phase_info.uliDestRowsComplete.QuadPart = self.destination_rows;
        let (status, message) = (self.driver.call(phase)?, self.driver.take_message());
        self.driver.phase_info.eTransformStatus = status.bits();
        self.driver.phase_info.hrStatus = if status.contains(Status::ERROR) { E_FAIL } else { S_OK };
        if status.contains(Status::ABORT_PUMP) && phase != Phases::ON_PUMP_COMPLETE {
            return Err(Error(format!("the transform aborted the task. {message}").trim_end().into()));
        } else if status.contains(Status::INFO) && !message.is_empty() {
            self.driver.log.push(message.clone());
        }
        Ok(Some((status, message)))
    }

    /// Calls a phase that may write, for as long as it asks to be called again.
    fn repeat(&mut self, phase: Phases) -> Result<Outcome, Error> {
        let mut rows = Vec::new();
        for _ in 0..MOST_REPEATS {
            let (mut status, reason) =
                self.call(phase)?.unwrap_or((Status::DEST_DATA_NOT_SET, String::new()));
            if status.contains(Status::ERROR) && phase == Phases::TRANSFORM {
                self.driver.phase_info.ulErrorRows += 1;
                status = self.call(Phases::ON_TRANSFORM_FAILURE)?.map_or(status, |(replaced, _)| replaced);
                self.driver.phase_info.ulErrorRows -= u32::from(!status.contains(Status::ERROR));
            }
            self.status = status;
            if status.contains(Status::ERROR) {
                return Ok(Outcome::Failed(reason));
            }
            if !status.intersects(Status::SKIP_ROW | Status::SKIP_INSERT | Status::DEST_DATA_NOT_SET) {
                let cells = self.driver.written()?;
                let values = cells.values();
                // A header or a footer with nothing in it is no row.
                if phase == Phases::TRANSFORM || values.iter().any(|value| *value != Value::Null) {
                    match Cells::fit(&values, &self.driver.destination.columns) {
                        Ok(row) => rows.push(row),
                        Err(reason) => {
                            self.driver.phase_info.ulErrorRows += 1;
                            return Ok(Outcome::Failed(reason));
                        }
                    }
                }
            }
            if !status.contains(Status::SKIP_FETCH) || status.contains(Status::NO_MORE_ROWS) {
                self.destination_rows += rows.len() as u64;
                return Ok(if rows.is_empty() { Outcome::Skipped } else { Outcome::Written(rows) });
            }
        }
        Err(Error(format!("the transform returned SKIP_FETCH {MOST_REPEATS} times in a row")))
    }

    fn extra_rows(&mut self, phase: Phases) -> Result<Vec<Cells>, Error> {
        if !self.phases.contains(phase) {
            return Ok(Vec::new());
        } else if !self.status.contains(Status::SKIP_INSERT) {
            self.driver.destination.reset();
        }
        match self.repeat(phase)? {
            Outcome::Written(rows) => Ok(rows),
            Outcome::Skipped => Ok(Vec::new()),
            Outcome::Failed(reason) => Err(Error(reason)),
        }
    }
}
