//! The checks that give a plugin rows.

use std::time::{Duration, Instant};

use dtspump_plugin::sys::{DB_E_INTEGRITYVIOLATION, E_FAIL};
use dtspump_plugin::{Phases, Status};

use super::Trial;
use super::finding::{Finding, Outcome, worst};
use super::object::has_no_phases;
use super::sample::Sample;
use super::session::{Fate, Fault, FaultKind, Session, Watch};
use super::values::Awkward;

/// What came of a sample's rows.
#[derive(Default)]
pub struct Tally {
    /// The fate of each row that the plugin did not stop at.
    pub fates: Vec<(usize, Fate)>,
    /// The first time that the plugin failed the task and said why.
    gave_up: Option<Fault>,
}

/// Runs all the rows. Where the plugin ends the task, as it may, a new instance takes the rest.
pub fn run(trial: &Trial<'_>, sample: &Sample, watch: Watch) -> Result<Tally, Fault> {
    let mut tally = Tally::default();
    let mut session = Session::open(trial, sample, watch)?;
    for row in 0..sample.rows.len() {
        match session.row(row, row as u64 + 1).map_err(|fault| fault.given(sample.show_row(row))) {
            Ok(fate) => tally.fates.push((row, fate)),
            Err(fault) if fault.is_allowed() => {
                session.discard();
                session = Session::open(trial, sample, watch)?;
                tally.gave_up = tally.gave_up.or((fault.kind == FaultKind::GaveUp).then_some(fault));
            }
            Err(fault) => return Err(fault),
        }
    }
    match session.finish() {
        Err(fault) if !fault.is_allowed() => return Err(fault),
        Err(fault) if fault.kind == FaultKind::GaveUp => _ = tally.gave_up.get_or_insert(fault),
        _ => {}
    }
    Ok(tally)
}

/// Runs the rows for a check that cares only for what the contract forbids.
pub fn survive(trial: &Trial<'_>, sample: &Sample, watch: Watch) -> Outcome {
    run(trial, sample, watch).map(drop).map_err(Finding::from)
}

pub fn ordinary(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    match run(trial, sample, Watch::Cells) {
        Ok(Tally { gave_up: Some(fault), .. }) => Err(fault.into()),
        Ok(tally) if tally.fates.iter().all(|(_, fate)| matches!(fate, Fate::Failed { .. })) => {
            let advice = match trial.subject.used_in {
                Some(_) => "the checks run no lookups, and `dtspump run --preview` shows why a row fails",
                None => "--package gives it real rows",
            };
            Err(Finding::warn(format!("no row got through, so the checks reach little of it; {advice}")))
        }
        Err(fault) if matches!(fault.kind, FaultKind::Call | FaultKind::Refused | FaultKind::GaveUp) => {
            Err(Finding::fail(fault.message))
        }
        // Any other fault has a check of its own.
        _ => Ok(()),
    }
}

pub fn stopped_early() -> Finding {
    Finding::skip("it stopped early, for another reason")
}

pub fn keep(trial: &Trial<'_>, sample: &Sample, rule: FaultKind) -> Outcome {
    run(trial, sample, Watch::Cells).map(drop).map_err(|fault| match fault.kind == rule {
        true => Finding::fail(fault.message),
        false => stopped_early(),
    })
}

pub fn skip_fetch(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    const MOST_PASSES: usize = 100_000;
    let first_row = || {
        let mut session = Session::create(trial, sample, Watch::Cells)?;
        session.allow_passes(MOST_PASSES);
        session.begin(trial, sample)?;
        session.row(0, 1).map_err(|fault| fault.given(sample.show_row(0)))?;
        session.finish()
    };
    let endless = first_row().err().filter(|fault| fault.kind == FaultKind::Endless);
    endless.map_or(Ok(()), |fault| Err(Finding::fail(fault.message)))
}

pub fn error_reasons(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let fates = run(trial, sample, Watch::Cells)?.fates;
    let unexplained = fates.iter().find(|(_, fate)| *fate == Fate::Failed { has_reason: false });
    let Some(&(row, _)) = unexplained else { return Ok(()) };
    Err(Finding::warn(format!("it failed {}, and added no error record to say why", sample.show_row(row))))
}

pub fn zero_rows(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    Ok(Session::open(trial, sample, Watch::Cells)?.finish()?)
}

pub fn awkward(trial: &Trial<'_>, sample: &Sample, awkward: Awkward) -> Outcome {
    // The rest of each row should get past the plugin's tests of the data.
    let rows = awkward.rows(&taken(trial, sample)?);
    if rows.is_empty() {
        return Err(Finding::skip("its source columns cannot hold such a value"));
    }
    // First on a new instance, whose cells have never held a value, and then after ordinary rows.
    let again = [&sample.rows[..], &rows[..1]].concat();
    let tally = run(trial, &sample.with_rows(rows), Watch::Cells)?;
    survive(trial, &sample.with_rows(again), Watch::Cells)?;
    tally.gave_up.map_or(Ok(()), |fault| Err(fault.into()))
}

/// The sample with only the rows that the plugin takes, if there are any.
pub fn taken(trial: &Trial<'_>, sample: &Sample) -> Result<Sample, Fault> {
    Ok(rows_with(sample, &run(trial, sample, Watch::Cells)?, |fate| fate == Fate::Taken))
}

/// The sample with only the rows that leave the task running, if there are any.
pub fn harmless(trial: &Trial<'_>, sample: &Sample) -> Result<Sample, Fault> {
    Ok(rows_with(sample, &run(trial, sample, Watch::Cells)?, |_| true))
}

fn rows_with(sample: &Sample, tally: &Tally, is_wanted: impl Fn(Fate) -> bool) -> Sample {
    let wanted = tally.fates.iter().filter(|(_, fate)| is_wanted(*fate));
    let rows: Vec<_> = wanted.map(|&(row, _)| sample.rows[row].clone()).collect();
    if rows.is_empty() { sample.clone() } else { sample.with_rows(rows) }
}

/// Calls the phases that follow a failure. An ordinary run has called those of success.
pub fn phases(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let sample = &taken(trial, sample)?;
    let failures = [
        (Phases::ON_TRANSFORM_FAILURE, Status::EXCEPTION_ROW, E_FAIL),
        (Phases::ON_INSERT_FAILURE, Status::OK, DB_E_INTEGRITYVIOLATION),
    ];
    worst(failures.into_iter().map(|(phase, status, result)| {
        let mut session = Session::open(trial, sample, Watch::Cells)?;
        session.instance().claimed_phases().ok_or_else(has_no_phases)?;
        match session.feign_failure(phase, status, result).and_then(|()| session.finish()) {
            Err(fault) if !fault.is_allowed() => Err(fault.into()),
            _ => Ok(()),
        }
    }))
}

pub fn failed_task(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let sample = &taken(trial, sample)?;
    let mut session = Session::open(trial, sample, Watch::Cells)?;
    let undone = session.row(0, 1).and_then(|_| session.abandon());
    undone.or_else(|fault| if fault.is_allowed() { Ok(()) } else { Err(fault) })?;
    Ok(session.close(E_FAIL)?)
}

/// Nanoseconds for each row that the plugin takes: the best of many short rounds, since other programs interfere.
pub fn speed(trial: &Trial<'_>, sample: &Sample) -> Result<f64, Finding> {
    const ROUND: Duration = Duration::from_millis(2);
    let budget = Duration::from_millis(150).min(trial.limit / 4);
    let sample = &taken(trial, sample)?;
    let mut session = Session::open(trial, sample, Watch::Nothing)?;
    let (started, mut number, mut repeats, mut best) = (Instant::now(), 0, 1, f64::INFINITY);
    while best.is_infinite() || started.elapsed() < budget {
        let round = Instant::now();
        for row in (0..repeats).flat_map(|_| 0..sample.rows.len()) {
            number += 1;
            session.row(row, number)?;
        }
        let elapsed = round.elapsed();
        best = best.min(elapsed.as_nanos() as f64 / (repeats * sample.rows.len()) as f64);
        repeats *= if elapsed < ROUND { 2 } else { 1 };
    }
    Ok((best * 10.0).round() / 10.0)
}
