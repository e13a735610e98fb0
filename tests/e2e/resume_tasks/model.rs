//! Random sequences of runs, resumes and retries, against a model in which each run does each of its tasks once.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::Folder;

const TASKS: [&str; 3] = ["fixed", "daily", "batched"];

/// `fixed` loads the id 1, `daily` the day's id, and `batched` 3 and then 4. A blocked id stops its task.
const PACKAGE: &str = "connections.db = 'out.db'
variables.Day = '5'
[[task]]
name = 'fixed'
source.file = '1.csv'
destination = { connection = 'db', table = 't' }
[[task]]
name = 'daily'
source.file = '${Day}.csv'
destination = { connection = 'db', table = 't' }
[[task]]
name = 'batched'
source.file = '34.csv'
destination = { connection = 'db', table = 't' }
batch_size = 1";

const TABLES: &str = "CREATE TABLE t (id INTEGER); CREATE TABLE blocked (id INTEGER);
    CREATE TRIGGER block BEFORE INSERT ON t WHEN new.id IN blocked BEGIN SELECT raise(ABORT, 'blocked'); END";

const DECLARED_DAY: u8 = 5;
const BATCHED: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Start {
    Plain,
    Restart,
    Resume,
    Retry,
}

#[derive(Clone, Copy, Debug)]
struct Command {
    start: Start,
    day: Option<u8>,
    task: Option<usize>,
    /// The task that stops if the command comes to it.
    blocked: Option<usize>,
}

fn commands() -> impl Strategy<Value = Vec<Command>> {
    use Start::*;
    let start = prop::sample::select(&[Plain, Plain, Restart, Resume, Resume, Resume, Retry][..]);
    let task = |chance| prop::option::weighted(chance, 0..TASKS.len());
    let command = (start, prop::option::of(6..8u8), task(0.4), task(0.5))
        .prop_map(|(start, day, task, blocked)| Command { start, day, task, blocked });
    prop::collection::vec(command, 4..12)
}

#[derive(Debug, Default)]
struct UnfinishedRun {
    day: Option<u8>,
    finished: [bool; 3],
    /// Whether the run has committed the id 3, and not yet 4.
    has_batch: bool,
    owns_checkpoint: bool,
}

#[derive(Debug, Default)]
struct Model {
    runs: Vec<UnfinishedRun>,
    /// Whether `batched` has committed the id 3, and not yet 4.
    has_checkpoint: bool,
    ids: String,
}

impl Model {
    fn is_due(&self, task: usize) -> bool {
        self.runs.iter().any(|run| !run.finished[task])
    }

    /// Gives whether the command succeeds. One that is refused changes nothing.
    fn apply(&mut self, Command { start, day, task, blocked }: Command) -> bool {
        let same = self.runs.iter().position(|run| run.day == day);
        let mut joined = None;
        match (start, task) {
            (Start::Retry, task) => {
                let task = task.unwrap_or_default();
                let is_allowed = !self.is_due(task) && (task != BATCHED || !self.has_checkpoint);
                self.ids.extend(is_allowed.then_some('9'));
                return is_allowed;
            }
            (Start::Plain, None | Some(BATCHED)) if self.has_checkpoint => return false,
            (Start::Resume, _) if self.runs.is_empty() => {}
            (Start::Resume, _) => {
                let Some(index) = same.or((self.runs.len() == 1).then_some(0)) else { return false };
                let run = &mut self.runs[index];
                if day.is_none() || day == run.day || !run.finished[1] {
                    (run.day, joined) = (day.or(run.day), Some(index));
                } else if run.finished.contains(&false) {
                    return false;
                } else if task.is_none() {
                    self.runs.remove(index);
                }
            }
            (_, Some(task)) if self.is_due(task) && same.is_none_or(|it| self.runs[it].finished[task]) => {
                return false;
            }
            (_, Some(_)) => joined = same,
            (_, None) => self.runs.retain(|run| run.day != day),
        }

        let mut run = joined.map_or(UnfinishedRun { day, ..Default::default() }, |it| self.runs.remove(it));
        self.has_checkpoint &= start != Start::Restart || task.is_some_and(|task| task != BATCHED);
        for each in self.runs.iter_mut().chain([&mut run]) {
            each.owns_checkpoint &= self.has_checkpoint;
        }
        let has_succeeded =
            (0..TASKS.len()).filter(|&index| task.is_none_or(|it| it == index)).all(|index| {
                if start != Start::Resume || !run.finished[index] {
                    let is_stuck = self.has_checkpoint || run.has_batch && start != Start::Restart;
                    if index == BATCHED && is_stuck && !run.owns_checkpoint {
                        return false;
                    }
                    run.finished[index] = blocked != Some(index);
                    if index == BATCHED {
                        self.ids.extend((!self.has_checkpoint).then_some('3'));
                        self.has_checkpoint = !run.finished[index];
                        (run.has_batch, run.owns_checkpoint) = (self.has_checkpoint, self.has_checkpoint);
                    }
                    let id = [1, run.day.unwrap_or(DECLARED_DAY), 4][index];
                    self.ids.extend(run.finished[index].then(|| id.to_string()));
                }
                run.finished[index]
            });
        if if task.is_some() { joined.is_some() } else { !has_succeeded } {
            self.runs.push(run);
        }
        has_succeeded
    }
}

/// Gives a command to both dtspump and the model.
fn check(folder: &Folder, model: &mut Model, mut command: Command) {
    // With no run to go on with, a checkpoint alone would say where to start. Other tests cover that.
    if command.start == Start::Resume && model.has_checkpoint && !model.is_due(BATCHED) {
        command = Command { start: Start::Restart, task: Some(BATCHED), ..command };
    }
    let blocked = command.blocked.map_or("(0)", |task| ["(1)", "(5), (6), (7)", "(4)"][task]);
    folder.sql("out.db", &format!("DELETE FROM blocked; INSERT INTO blocked VALUES {blocked}"));
    let mut line = vec!["run".to_owned(), "job.toml".to_owned()];
    line.extend(command.day.map(|day| format!("--set=Day={day}")));
    let task = command.task.or((command.start == Start::Retry).then_some(0));
    line.extend(task.map(|task| format!("--task={}", TASKS[task])));
    line.extend(match command.start {
        Start::Plain => None,
        Start::Restart => Some("--restart".to_owned()),
        Start::Resume => Some("--resume".to_owned()),
        Start::Retry => Some("--retry=9.csv".to_owned()),
    });
    let outcome = folder.dtspump(&Vec::from_iter(line.iter().map(String::as_str)));
    let expected = (model.apply(command), model.ids.clone(), model.runs.len());
    let records = folder.files().iter().filter(|name| name.starts_with(".job.toml.run-")).count();
    let ids = folder.query("out.db", "SELECT id FROM t").concat();
    assert_eq!((outcome.code == Some(0), ids, records), expected, "{line:?}\n{}\n{model:?}", outcome.stderr);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        max_shrink_iters: 40,
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_run_does_each_of_its_tasks_once(commands in commands()) {
        let (folder, mut model) = (Folder::with("job.toml", PACKAGE), Model::default());
        folder.sql("out.db", TABLES).write("34.csv", "id\n3\n4\n");
        for id in [1, 5, 6, 7, 9] {
            folder.write(&format!("{id}.csv"), format!("id\n{id}\n"));
        }
        commands.into_iter().for_each(|command| check(&folder, &mut model, command));
        // Whatever has happened, each run can be finished with its own values.
        while let Some(run) = model.runs.iter().max_by_key(|run| run.owns_checkpoint) {
            let day = run.day;
            if !run.finished[BATCHED] && !run.owns_checkpoint && (run.has_batch || model.has_checkpoint) {
                let restart = Command { start: Start::Restart, day, task: Some(BATCHED), blocked: None };
                check(&folder, &mut model, restart);
            }
            check(&folder, &mut model, Command { start: Start::Resume, day, task: None, blocked: None });
        }
    }
}
