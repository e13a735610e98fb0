//! Whether instances keep to themselves, and whether a promise of row independence is true.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use super::Trial;
use super::finding::{Finding, Outcome, worst};
use super::rows::harmless;
use super::sample::Sample;
use super::session::{Fault, Session, Watch};
use super::values::Awkward;

const THREADS: usize = 4;

/// Rows, and what one instance gave for each when it had them in order.
struct Baseline<'a> {
    trial: &'a Trial<'a>,
    sample: Sample,
    results: Vec<String>,
}

impl<'a> Baseline<'a> {
    fn new(trial: &'a Trial<'a>, sample: &Sample) -> Result<Self, Fault> {
        let sample = harmless(trial, sample)?;
        let mut baseline = Self { trial, sample, results: Vec::new() };
        let mut session = baseline.open()?;
        let results = (0..baseline.sample.rows.len()).map(|row| baseline.result(&mut session, row));
        baseline.results = results.collect::<Result<_, _>>()?;
        session.discard();
        Ok(baseline)
    }

    /// The baseline of a plugin that promises row independence.
    fn promised(trial: &'a Trial<'a>, sample: &Sample) -> Result<Self, Finding> {
        require_promise(&Session::open(trial, sample, Watch::Cells)?)?;
        Ok(Self::new(trial, sample)?)
    }

    fn open(&self) -> Result<Session, Fault> {
        Session::open(self.trial, &self.sample, Watch::Cells)
    }

    /// What a row gives. It keeps its number wherever it comes, as it does in a parallel run.
    fn result(&self, session: &mut Session, row: usize) -> Result<String, Fault> {
        session.row(row, row as u64 + 1).map(|_| session.result())
    }

    fn compare(&self, session: &mut Session, row: usize, when: &str) -> Outcome {
        let (first, now) = (&self.results[row], self.result(session, row)?);
        if *first == now {
            return Ok(());
        }
        let row = self.sample.show_row(row);
        Err(Finding::fail(format!("{row} gave {first:.200}, and {when} it gave {now:.200}")))
    }
}

fn require_promise(session: &Session) -> Outcome {
    let is_independent = session.instance().is_row_independent();
    if is_independent { Ok(()) } else { Err(Finding::skip("it is not row-independent")) }
}

pub fn two_instances(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let baseline = Baseline::new(trial, sample)?;
    let require_steady = || -> Outcome {
        let is_steady = Baseline::new(trial, sample)?.results == baseline.results;
        if is_steady { Ok(()) } else { Err(Finding::skip("its results differ from run to run")) }
    };
    require_steady()?;
    let mut sessions = [baseline.open()?, baseline.open()?];
    let beside = (0..baseline.sample.rows.len()).try_for_each(|row| {
        sessions.iter_mut().try_for_each(|session| baseline.compare(session, row, "beside a second instance"))
    });
    sessions.into_iter().for_each(Session::discard);
    // A clock may have ticked in the meantime.
    beside.or_else(|finding| require_steady().and(Err(finding)))
}

pub fn order(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    // A plugin that fills a gap from the row before shows it only over a gap.
    let gaps = [Awkward::Null, Awkward::Empty].map(|gap| gap.rows(sample)).concat();
    let with_gaps = sample.with_rows([&sample.rows[..], &gaps].concat());
    let baseline = Baseline::promised(trial, &with_gaps)?;
    let (mut session, rows) = (baseline.open()?, 0..baseline.sample.rows.len());
    rows.clone().rev().try_for_each(|row| baseline.compare(&mut session, row, "in the reverse order"))?;
    rows.clone().try_for_each(|row| baseline.compare(&mut session, row, "the second time"))
}

pub fn threads(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let baseline = Baseline::promised(trial, sample)?;
    let (ready, span) = (Barrier::new(THREADS), Duration::from_millis(100).min(trial.limit / 4));
    let work = |thread: usize| {
        let opened = baseline.open();
        ready.wait();
        let mut session =
            opened.map_err(|fault| Finding::fail(format!("on another thread, {}", fault.message)))?;
        let started = Instant::now();
        let rows =
            (0..baseline.sample.rows.len()).cycle().skip(thread * 3).take_while(|_| started.elapsed() < span);
        rows.into_iter().try_for_each(|row| baseline.compare(&mut session, row, "among other threads"))?;
        Ok(session.finish()?)
    };
    thread::scope(|scope| {
        let builder = || thread::Builder::new().stack_size(dtspump_pump::STACK_BYTES);
        let spawn =
            |thread| builder().spawn_scoped(scope, move || work(thread)).expect("the system has threads");
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        worst(threads.into_iter().map(|thread| thread.join().expect("a check does not panic")))
    })
}

pub fn variables(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let sample = &harmless(trial, sample)?;
    let mut session = Session::open(trial, sample, Watch::Cells)?;
    require_promise(&session)?;
    let before = session.variables.to_json();
    for row in 0..sample.rows.len() {
        session.row(row, row as u64 + 1)?;
        // Reading a variable that does not exist makes an empty one.
        let is_changed =
            |(name, value): &(_, serde_json::Value)| *value != *before.get(name).unwrap_or_default();
        if let Some((name, _)) = session.variables.to_json().into_iter().find(is_changed) {
            return Err(Finding::fail(format!("{} set the variable {name}", sample.show_row(row))));
        }
    }
    Ok(())
}
