//! The pump against a plain model that takes one row at a time, on seeded random tasks.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::probe::probe;
use crate::support::Folder;

#[derive(Clone, Debug)]
struct SourceRow {
    /// The table's key, so a repeat is refused.
    id: u16,
    /// The probe's status in each pass. An empty list stands for a malformed line.
    statuses: Vec<u32>,
    /// Padding, which spreads the rows over many chunks and holds line ends.
    lines: usize,
}

#[derive(Clone, Debug)]
struct Task {
    rows: Vec<SourceRow>,
    max_errors: u64,
    batch_size: usize,
    threads: usize,
    bulk: bool,
    is_independent: bool,
    /// The phases that the probe takes beside Transform.
    phases: u32,
    /// Whether its failure phase, if it has one, recovers rows.
    recovers: bool,
}

#[derive(Debug, Default, PartialEq)]
struct Result {
    committed: Vec<String>,
    rejects: String,
    counts: [u64; 4],
    is_success: bool,
}

impl SourceRow {
    fn line(&self) -> String {
        let statuses: Vec<_> = self.statuses.iter().map(|status| format!("{status:x}")).collect();
        let extra = if statuses.is_empty() { ",extra" } else { "" };
        format!(
            "k{},{},\"{}\"{extra}\n",
            self.id,
            statuses.join(" "),
            "\"\",\"\" pad,ding\n".repeat(self.lines)
        )
    }
}

fn tasks() -> impl Strategy<Value = Task> {
    let last = prop_oneof![40 => Just(0x1), 4 => Just(0x2), 3 => Just(0x8), 2 => select(vec![0x2000, 0x2002, 0x2100])];
    let passes = (prop_oneof![6 => Just(0), 1 => 1..4usize], last)
        .prop_map(|(more, last)| [vec![0x5; more], vec![last]].concat());
    let statuses = prop_oneof![50 => passes, 1 => Just(Vec::new())];
    let lines = prop_oneof![6 => 0..3usize, 1 => 0..6000usize];
    let row =
        (0..1500u16, statuses, lines).prop_map(|(id, statuses, lines)| SourceRow { id, statuses, lines });
    let limits = (select(vec![0, 5, 20, 1000, 1000]), select(vec![0, 1, 2, 7, 64]), 1..5usize);
    let phases = select(vec![0, 0, 0, 0x40, 0x30, 0x08, 0xFB]);
    (proptest::collection::vec(row, 0..250), limits, any::<[bool; 3]>(), phases).prop_map(
        |(mut rows, (max_errors, batch_size, threads), [one_by_one, is_independent, recovers], phases)| {
            if is_independent {
                rows.iter_mut()
                    .flat_map(|row| &mut row.statuses)
                    .filter(|status| **status == 0x8)
                    .for_each(|it| *it = 0x2);
            }
            Task {
                rows,
                max_errors,
                batch_size,
                threads,
                bulk: !(one_by_one && recovers),
                is_independent,
                phases,
                recovers,
            }
        },
    )
}

fn model(task: &Task) -> Result {
    let mut result = Result::default();
    let (mut table, mut keys, mut cell) = (Vec::new(), HashSet::new(), Vec::new());
    let in_step = !task.bulk || task.phases & 0x30 != 0;
    for row in &task.rows {
        let (mut made, mut failure) = (Vec::new(), row.statuses.is_empty().then_some(0x2000));
        let mut last = 0;
        for &status in &row.statuses {
            cell.push(format!("k{}", row.id));
            last = status;
            if status & 0x2000 != 0 && task.phases & 0x8 != 0 && task.recovers {
                cell.push("failure".into());
                last = 0x1;
            }
            if last & 0x2000 != 0 {
                failure = Some(last);
            } else if last & 0xA == 0 {
                made.push(cell.join("+"));
                // Row by row, a refusal is known at once, and cancels SkipFetch.
                if in_step && keys.contains(&cell.join("+")) {
                    break;
                }
            }
        }
        if !row.statuses.is_empty() && last != 0x8 {
            cell.clear();
        }
        if failure.is_none() && made.iter().any(|key| keys.contains(key)) {
            failure = Some(0x2000);
        }

        result.counts[0] += 1;
        result.counts[if failure.is_some() {
            3
        } else if made.is_empty() {
            2
        } else {
            1
        }] += 1;
        match failure {
            Some(0x2002) => {}
            Some(_) => result.rejects += &row.line(),
            None => {
                keys.extend(made.clone());
                table.extend(made);
            }
        }
        if result.counts[3] > task.max_errors {
            return result;
        } else if task.batch_size > 0 && table.len() - result.committed.len() >= task.batch_size {
            result.committed.clone_from(&table);
        }
    }
    Result { committed: table, is_success: true, ..result }
}

fn run(task: &Task) -> Result {
    let header = "id,do,pad\n";
    let folder = Folder::with(
        "in.csv",
        header.to_owned() + &task.rows.iter().map(SourceRow::line).collect::<String>(),
    );
    folder.sql("out.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (a TEXT UNIQUE, pad TEXT)");
    let Task { max_errors, batch_size, bulk, .. } = task;
    let class = if task.is_independent { "independent" } else { "second" };
    let settings =
        format!("phases={:x} {}", task.phases & !0x2 | 0x4, if task.recovers { "failure=1" } else { "" });
    let package = format!(
        "connections.db = 'out.db'\n[[task]]\nsource = {{ file = 'in.csv', delimiter = ',', skip = 0 }}\n\
         destination = {{ connection = 'db', table = 't' }}\nrejects = 'bad.csv'\n\
         max_errors = {max_errors}\nbatch_size = {batch_size}\nbulk = {bulk}\n{}",
        probe("a", class, "do", &settings)
    );
    let outcome = folder.run_with(&package, &["--threads", &task.threads.to_string()]);
    let committed = folder.query("out.db", "SELECT a FROM t ORDER BY rowid");
    assert_eq!(outcome.count("destination_rows"), committed.len() as u64, "{outcome:?}");
    let rejects = std::fs::read_to_string(folder.path("bad.csv")).unwrap_or(header.into());
    Result {
        committed,
        rejects: rejects.strip_prefix(header).unwrap().into(),
        counts: ["rows_read", "rows_written", "rows_skipped", "rows_failed"].map(|name| outcome.count(name)),
        is_success: outcome.code == Some(0),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(2000),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn rows_rejects_and_counts_equal_the_models(task in tasks()) {
        let (found, expected) = (run(&task), model(&task));
        prop_assert_eq!((found.counts, &found.committed), (expected.counts, &expected.committed));
        prop_assert!(found == expected, "the rejects or the exit code differ");
    }
}
