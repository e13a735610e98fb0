//! Tells when a task changes what a task of an unfinished run wrote, as when the days of a load share a
//! staging table. The rest of that run would otherwise take one day's rows for another's.

use std::path::Path;

use dtspump_core::error::Error;
use dtspump_package::{Mode, Task};
use dtspump_pump::checkpoint::Start;
use dtspump_pump::checkpoint::identity::location_identity;

use super::entry::{Entry, RunProgress, Stage, TaskEntry};
use super::file::{RecordFile, RecordFolders};
use super::unfinished::UnfinishedRun;
use crate::fingerprint::Digester;
use crate::options::Invocation;

/// The words of SQL that may change or remove rows, or call what does.
const CHANGING_WORDS: [&str; 11] =
    ["alter", "call", "delete", "do", "drop", "exec", "execute", "merge", "replace", "truncate", "update"];

/// What a task may do to the rows of its destination.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Adds,
    Changes,
}

fn effect_of(task: &Task) -> Effect {
    let words = task.sql.iter().flat_map(|sql| sql.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let has_any =
        |list: &[&str]| words.clone().any(|word| list.iter().any(|it| word.eq_ignore_ascii_case(it)));
    let is_table = task.destination.end.connection.is_some();
    let appends = task.destination.mode.as_deref().map_or(is_table, |mode| *mode == Mode::Append);
    match task.sql {
        Some(_) if has_any(&CHANGING_WORDS) => Effect::Changes,
        Some(_) if !has_any(&["copy", "create", "insert", "into"]) => Effect::Reads,
        None if !appends || !task.queries.is_empty() => Effect::Changes,
        _ => Effect::Adds,
    }
}

/// Whether two tasks with one file or database may spoil each other's rows. SQL may reach any table.
fn may_clash(tasks: [&Task; 2]) -> bool {
    let effects = tasks.map(effect_of);
    let [one, other] =
        tasks.map(|task| task.destination.end.table.as_ref().filter(|_| task.queries.is_empty()));
    effects.contains(&Effect::Changes)
        && !effects.contains(&Effect::Reads)
        && one.zip(other).is_none_or(|(one, other)| one.eq_ignore_ascii_case(other))
}

/// An entry that says so for each task of a run that the task at `index` may overwrite. `digester` has that run's salt.
pub fn overwritten_tasks(
    digester: &Digester<'_>,
    index: usize,
    run: &RunProgress,
    is_own: bool,
) -> Vec<Entry> {
    let (tasks, place) =
        (&digester.package.tasks, digester.fingerprint(index, &[]).and_then(|it| it.destination));
    let is_upsert = tasks[index].destination.mode.as_deref() == Some(&Mode::Upsert);
    let mark = |(other, name): (usize, &String)| {
        let task =
            run.tasks.get(name).filter(|_| place.is_some() && may_clash([&tasks[index], &tasks[other]]))?;
        // A task that runs again may undo a later load. SQL may have moved its rows on, so it stays finished.
        let is_concerned =
            if is_own { other > index && tasks[other].sql.is_none() } else { !task.is_overwritten };
        // An upsert removes none of the batches so far.
        let is_spared = is_upsert && task.stage == Stage::Begun;
        let is_overwritten =
            is_concerned && !is_spared && task.fingerprint.as_ref().is_none_or(|it| it.destination == place);
        is_overwritten.then(|| Entry::Task(TaskEntry { is_overwritten, is_undone: is_own, ..task.clone() }))
    };
    digester.package.task_names().iter().enumerate().filter_map(mark).collect()
}

/// Notes what the task at `index` may overwrite in the record of each stopped run but its `own`. Call it before the
/// task makes its first change.
pub fn warn_other_runs(invocation: Invocation<'_>, index: usize, own: Option<&Path>) -> Result<(), Error> {
    let Invocation { package, variables, .. } = invocation;
    for path in RecordFolders::of(package).list().iter().filter(|path| Some(path.as_path()) != own) {
        let mut progress = RunProgress::default();
        let Ok(mut file) = RecordFile::open(path, &mut progress) else { continue };
        if !file.is_in_use() && file.take_over(&mut progress).is_ok() {
            let digester = Digester { package, variables, salt: &progress.salt };
            file.append(overwritten_tasks(&digester, index, &progress, false).into_iter())?;
            file.sync()?;
        }
    }
    Ok(())
}

/// Marks the checkpoint of each later task whose batches the `due` tasks may overwrite, if no record could say so. To
/// discard it would let that task write them again unasked. A task that `is_apart` from any run needs `--restart`.
pub fn guard_unrecorded_batches(
    invocation: Invocation<'_>,
    due: &[usize],
    is_apart: bool,
) -> Result<(), Error> {
    let tasks = &invocation.package.tasks;
    let place = |index| invocation.database(index).map(|it| location_identity(&it, Path::canonicalize));
    let clashes = |&later: &usize| {
        let clashes_with = |&it: &usize| may_clash([&tasks[it], &tasks[later]]) && place(it) == place(later);
        (is_apart || tasks[later].batch_size > 0) && due.iter().filter(|&&it| it != later).any(clashes_with)
    };
    for later in due.first().map_or(0..0, |first| first + 1..tasks.len()).filter(clashes) {
        let Ok(Some(mut table)) = invocation.checkpoint_table(later) else { continue };
        let runs = UnfinishedRun::all(invocation)?;
        let keys = runs.iter().flat_map(|run| run.progress.tasks.values()).flat_map(|task| &task.checkpoint);
        for old in table.list(false)?.iter().filter(|old| !keys.clone().any(|key| old.has_key(key))) {
            let resumable = old.read().ok().filter(|it| it.has_begun() && !it.expected_rows.has_lost_rows);
            // A run leaves alone the checkpoint of a whole run, which may be of another package or machine.
            let Some(mut checkpoint) =
                resumable.filter(|it| is_apart || it.earlier_tasks.as_deref() == Some(""))
            else {
                continue;
            };
            if is_apart && invocation.options.start != Start::Restart {
                let help = "this task may overwrite those rows, so first finish that one with --resume --task and \
                            its own values. --restart runs this task even so, and that one must then start again";
                return Err(old.refusal().help(help).into());
            }
            checkpoint.expected_rows.has_lost_rows = true;
            table.transact(|table| table.write(&old.id, Some(&old.revision), &checkpoint))?;
        }
    }
    Ok(())
}
