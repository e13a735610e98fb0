//! References and memory that are not given back.

use std::time::Instant;

use dtspump_core::os::heap_in_use;
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::{IUnknown, ULONG};

use super::Trial;
use super::finding::{Finding, Outcome, require};
use super::rows::{harmless, stopped_early, taken};
use super::sample::Sample;
use super::session::{Fault, Session, Watch};

fn count_references(object: &Com<IUnknown>) -> ULONG {
    let table = object.vtable();
    let (add, release) = table.AddRef.zip(table.Release).expect("the host fills every slot");
    // SAFETY: the object is alive, and the two calls cancel out.
    unsafe {
        add(object.as_raw());
        release(object.as_raw())
    }
}

/// How a whole run changes the count of each of the host's objects.
fn reference_changes(trial: &Trial<'_>, sample: &Sample) -> Result<Vec<(String, i64)>, Fault> {
    let mut session = Session::create(trial, sample, Watch::Cells)?;
    let objects = session.instance().objects.by_name();
    let counts = || objects.iter().map(|(_, object)| i64::from(count_references(object)));
    let before: Vec<_> = counts().collect();
    session.begin(trial, sample)?;
    for row in 0..sample.rows.len() {
        match session.row(row, row as u64 + 1) {
            Err(fault) if fault.is_allowed() => break,
            fate => fate?,
        };
    }
    session.end()?;
    let changes = counts().zip(before).map(|(now, then)| now - then);
    Ok(objects.iter().map(|(name, _)| name.clone()).zip(changes).collect())
}

pub fn references_kept(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    reference_changes(trial, sample)?.into_iter().try_for_each(|(name, change)| {
        require(change <= 0, format!("after its Release, {change} of its references to {name} remain"))
    })
}

pub fn references_taken(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    for (name, change) in reference_changes(trial, sample).map_err(|_| stopped_early())? {
        let taken = -change;
        require(taken <= 0, format!("of the references to {name}, it released {taken} that it never added"))?;
    }
    Ok(())
}

fn heap() -> Result<i64, Finding> {
    heap_in_use().ok_or_else(|| Finding::skip("this malloc does not say how much is in use"))
}

/// Does `step` in rounds of doubling length, until one adds less than `least` bytes a step. A cache that has
/// filled ends it. If none does, it gives the number of steps and all that they added.
fn growth(
    trial: &Trial<'_>,
    [first_round, last_round]: [i64; 2],
    least: i64,
    mut step: impl FnMut() -> Outcome,
) -> Result<Option<(i64, i64)>, Finding> {
    let (started, mut round) = (Instant::now(), first_round);
    let is_late = || started.elapsed() > trial.limit / 5;
    // The first round pays for all that is set up once.
    (0..round).take_while(|_| !is_late()).try_for_each(|_| step())?;
    let (mut steps, mut added) = (0, 0);
    while round <= last_round && !is_late() {
        let (before, mut done) = (heap()?, 0);
        while done < round && !is_late() {
            step()?;
            done += 1;
        }
        let more = heap()? - before;
        if more < least * done {
            return Ok(None);
        }
        (steps, added, round) = (steps + done, added + more, round * 2);
    }
    // Too few rounds do not tell a leak from a warm-up.
    if steps < 3 * first_round {
        return Err(Finding::skip("it is too slow to tell in the time"));
    }
    Ok(Some((steps, added)))
}

pub fn instances(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    let sample = &taken(trial, sample)?;
    let grown = growth(trial, [16, 256], 8, || {
        let mut session = Session::open(trial, sample, Watch::Nothing)?;
        session.row(0, 1)?;
        Ok(session.finish()?)
    })?;
    let Some((count, bytes)) = grown else { return Ok(()) };
    Err(Finding::fail(format!("each of {count} instances left about {} bytes behind", bytes / count)))
}

/// Looks for memory that grows with the rows. They come round again, so a table of distinct values stops growing.
pub fn rows(trial: &Trial<'_>, sample: &Sample) -> Outcome {
    /// Less growth than this may be garbage that a script engine has yet to collect.
    const NOISE: i64 = 256 << 10;
    let sample = &harmless(trial, sample)?;
    let mut number = 0;
    let mut session = Session::open(trial, sample, Watch::Nothing)?;
    let (is_independent, before) = (session.instance().is_row_independent(), heap()?);
    let grown = growth(trial, [1 << 10, 1 << 18], 1, || {
        number += 1;
        Ok(session.row((number - 1) % sample.rows.len(), number as u64).map(drop)?)
    })?;
    let Some((count, bytes)) = grown.filter(|&(_, bytes)| bytes > NOISE) else { return Ok(()) };
    session.discard();

    let found = format!("each of {count} rows added about {} bytes", bytes / count);
    require(heap()? - before < bytes / 2, format!("{found}, which it never frees"))?;
    require(!is_independent, format!("{found}, though it is row-independent and has nothing to keep"))?;
    Err(Finding::warn(format!("{found}, which it frees only at the end; a large source may not fit")))
}
