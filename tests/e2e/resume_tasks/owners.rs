//! Two packages whose days clear and load one table. Only its own run goes on from a checkpoint, and whatever
//! commands come, a run that succeeds leaves each of its rows once.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{again, ids, load, package, records, sql};
use crate::support::{Folder, Outcome};

const TASKS: &str = r#"connections = { db = 'out.db', from = 'in.db' }
variables.Day = ''
[[task]]
name = 'clear'
connection = 'db'
sql = "DELETE FROM t WHERE region = 'REGION' AND day = ?"
parameters = ['Day']
[[task]]
name = 'head'
source = { connection = 'from', query = "SELECT 'REGION' AS region, ? AS day, 0 AS id", parameters = ['Day'] }
destination = { connection = 'db', table = 't' }
[[task]]
name = 'load'
source.connection = 'from'
source.query = "SELECT 'REGION' AS region, ? AS day, id FROM ids ORDER BY id"
source.parameters = ['Day']
destination = { connection = 'db', table = 't' }
batch_size = 2"#;

const TABLES: &str = "CREATE TABLE t (region TEXT, day TEXT, id INTEGER); CREATE TABLE blocked (id INTEGER);
    CREATE TRIGGER block BEFORE INSERT ON t WHEN new.id IN blocked BEGIN SELECT raise(ABORT, 'blocked'); END";

/// A region and a day.
type Load = (&'static str, &'static str);
const LOADS: [Load; 3] = [("east", "mon"), ("east", "tue"), ("west", "mon")];
const MONDAY: Load = LOADS[0];
const WHOLE: &str = "012345";

struct Site(Folder);

impl Site {
    fn new() -> Self {
        let folder = Folder::with("east.toml", TASKS.replace("REGION", "east"));
        folder.write("west.toml", TASKS.replace("REGION", "west")).sql("out.db", TABLES);
        folder.sql("in.db", "CREATE TABLE ids (id INTEGER); INSERT INTO ids VALUES (1), (2), (3), (4), (5)");
        Self(folder)
    }

    /// Makes the row with this id stop its task.
    fn block(&self, id: Option<u8>) -> &Self {
        let id = id.map_or(-1, i32::from);
        self.0.sql("out.db", &format!("DELETE FROM blocked; INSERT INTO blocked VALUES ({id})"));
        self
    }

    fn run(&self, (region, day): Load, flags: &str) -> Outcome {
        let line = format!("run {region}.toml --set Day={day} {flags}");
        self.0.dtspump(&Vec::from_iter(line.split_whitespace()))
    }

    fn rows(&self, (region, day): Load) -> String {
        let sql = format!("SELECT id FROM t WHERE region = '{region}' AND day = '{day}' ORDER BY id");
        self.0.query("out.db", &sql).concat()
    }

    fn lose_records(&self) {
        let records = self.0.files().into_iter().filter(|name| name.contains(".toml.run-"));
        records.for_each(|name| std::fs::remove_file(self.0.path(&name)).unwrap());
    }

    /// Resumes a load, and does what each refusal advises.
    fn finish(&self, load: Load) {
        let mut said = String::new();
        for _ in 0..8 {
            let outcome = self.run(load, "--resume");
            if outcome.code == Some(0) {
                return assert_eq!(self.rows(load), WHOLE, "{load:?} {said}{}", outcome.stderr);
            }
            let help = outcome.stderr.rsplit("help:").next().unwrap();
            // Any other refusal is about another run, so this load starts one of its own.
            let is_own = ["overwritten", "has gone"].iter().any(|cause| outcome.stderr.contains(cause))
                && help.split_once("--set Day=").is_none_or(|(_, day)| day.starts_with(load.1));
            let advice = if is_own { help.split('`').nth(1).unwrap() } else { "--restart" };
            if help.starts_with(" once its table has none") {
                let (region, day) = load;
                let delete = format!("DELETE FROM t WHERE region = '{region}' AND day = '{day}' AND id > 0");
                self.0.sql("out.db", &delete);
            }
            said += &outcome.stderr;
            if self.run(load, advice).code == Some(0) && !is_own {
                return assert_eq!(self.rows(load), WHOLE, "{load:?} {said}");
            }
        }
        panic!("the advice leads nowhere: {said}");
    }
}

#[test]
fn batches_that_a_task_has_cleared_are_not_resumed() {
    let site = Site::new();
    site.block(Some(3)).run(MONDAY, "").exits(1);
    site.block(None).run(LOADS[1], "").exits(0);
    for task in ["clear", "head"] {
        site.run(MONDAY, "--resume").exits(2).says(&[&format!("`--task {task}`")]);
        site.run(MONDAY, &format!("--task {task}")).exits(0);
    }
    site.run(MONDAY, "--resume").exits(2).says(&["committed batches", "`--restart --task load`"]);
    site.run(MONDAY, "--restart --task load").exits(0);
    site.run(MONDAY, "--resume").exits(0);
    assert_eq!([site.rows(MONDAY), site.rows(LOADS[1])], [WHOLE; 2]);

    site.block(Some(3)).run(MONDAY, "").exits(1);
    site.lose_records();
    site.block(None).run(MONDAY, "--task clear").exits(2).says(&["task load", "unfinished"]);
    site.run(MONDAY, "--resume").exits(0);
    assert_eq!(site.rows(MONDAY), WHOLE);
}

#[test]
fn no_task_is_passed_over_for_the_checkpoint_of_another_run() {
    for (blocked, other) in [(1, LOADS[2]), (3, LOADS[2]), (3, LOADS[1])] {
        let site = Site::new();
        site.block(Some(blocked)).run(MONDAY, "").exits(1);
        site.block(None).lose_records();
        for _ in 0..2 {
            site.run(other, "--resume").exits(2).says(&["leave out --resume"]);
        }
        site.run(other, "").exits(0);
        site.run(MONDAY, "--resume").exits(0);
        assert_eq!([site.rows(MONDAY), site.rows(other)], [WHOLE; 2]);
    }
}

#[test]
fn a_day_leaves_the_checkpoint_of_another_alone() {
    for start in ["", "--restart"] {
        let site = Site::new();
        site.0.write("east.toml", site.0.read("east.toml").replace("DELETE FROM", "SELECT 1 FROM"));
        site.block(Some(3)).run(MONDAY, "").exits(1);
        site.block(None).run(LOADS[1], start).exits(0);
        site.run(MONDAY, "--resume").exits(0);
        assert_eq!([site.rows(MONDAY), site.rows(LOADS[1])], [WHOLE; 2]);
    }
}

#[test]
fn batches_whose_checkpoint_has_gone_are_not_written_again_unasked() {
    let folder = package("", &[load("first", "b.csv", "batch_size = 2"), load("second", "a.csv", "")]);
    again(folder.write("b.csv", "id\n7\n8\nx\n"), &[]).exits(1);
    folder.write("b.csv", "id\n7\n8\n9\n").sql("out.db", "DROP TABLE _dtspump_checkpoint");
    for flag in ["--resume", "--task=first"] {
        again(&folder, &[flag]).exits(2).says(&["checkpoint has gone"]);
    }
    again(folder.sql("out.db", "DELETE FROM t"), &["--restart", "--task=first"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("789123".into(), vec![]));
}

#[test]
fn a_value_that_a_resume_gave_holds_for_the_next() {
    let keys = "batch_size = 2\nsource.types.id = 'int32'\ntransform = [{ plugin = 'a.vbs' }]";
    let tasks =
        [load("rate", "a.csv", keys), sql("last", "INSERT INTO t VALUES (?)", "parameters = ['Rate']")];
    let folder = package("variables.Rate = 1", &tasks);
    let script = "Function Main()\nDTSDestination(\"id\") = DTSGlobalVariables(\"Rate\").Value\nMain = 1\nEnd Function";
    again(folder.write("a.vbs", script).write("a.csv", "id\n1\n2\nx\n"), &["--set=Rate=5"]).exits(1);
    again(&folder, &["--resume", "--set=Rate=7"]).exits(1);
    again(folder.write("a.csv", "id\n1\n2\n3\n"), &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "5577");
}

const BROKEN: &str = "id\n1\n2\n3\n4\nx\n6\n";
const MENDED: &str = "id\n1\n2\n3\n4\n5\n6\n";

/// A package whose last task loads `${File}` in batches. `in.csv` stops it, and `t` has five rows of other loads.
fn load_after(earlier: &[String]) -> Folder {
    let tasks = [earlier, &[load("load", "${File}", "batch_size = 2")]].concat();
    let folder = package("variables.File = 'none.csv'", &tasks);
    folder.write("in.csv", BROKEN).sql("out.db", "INSERT INTO t VALUES (0), (0), (0), (0), (0)");
    folder
}

fn clear() -> String {
    sql("clear", "DELETE FROM t WHERE id > 0", "")
}

#[test]
fn a_task_that_writes_elsewhere_leaves_a_later_checkpoint_alone() {
    for start in [&[][..], &["--restart"]] {
        let extract = "[[task]]\nname = 'extract'\nsource.file = 'in.csv'\ndestination.file = 'none.csv'\n";
        let folder = load_after(&[extract.to_owned()]);
        again(&folder, &["--task=extract"]).exits(0);
        again(&folder, &["--task=load"]).exits(1);
        again(folder.write("in.csv", MENDED), &[start, &["--task=extract"]].concat()).exits(0);
        again(&folder, &["--task=load", "--resume"]).exits(0);
        assert_eq!(ids(&folder), "00000123456");
    }
}

#[test]
fn a_checkpoint_whose_source_a_task_names_stops_a_run_before_any_task() {
    let folder = load_after(&[sql("pick", "SELECT name FROM files", "into = ['File']"), clear()]);
    again(folder.sql("out.db", "CREATE TABLE files AS SELECT 'in.csv' AS name"), &[]).exits(1);
    again(folder.write("in.csv", MENDED), &[]).exits(2).says(&["task load", "unfinished"]);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "00000123456");
}

#[test]
fn a_task_alone_does_not_clear_the_batches_of_any_source_unasked() {
    let folder = load_after(&[clear()]);
    let run_load = |flags: &[&str]| again(&folder, &[flags, &["--task=load", "--set=File=in.csv"]].concat());
    run_load(&[]).exits(1);
    again(folder.write("in.csv", MENDED), &["--task=clear"]).exits(2).says(&["task load", "may overwrite"]);
    assert_eq!(ids(&folder), "000001234");
    again(&folder, &["--task=clear", "--restart"]).exits(0);
    again(&folder, &["--task=clear"]).exits(0);
    run_load(&["--resume"]).exits(2).says(&["no longer all there"]);
    run_load(&["--restart"]).exits(0);
    assert_eq!(ids(&folder), "00000123456");
}

#[test]
fn a_checkpoint_is_also_for_the_source_that_a_resume_gave() {
    for (start, rows) in [("--resume", "00000123456"), ("--restart", "000001234123456")] {
        let folder = load_after(&[]);
        again(folder.write("in.csv", "id\n1\n2\nx\n"), &["--set=File=in.csv"]).exits(1);
        again(folder.write("fix.csv", BROKEN), &["--set=File=fix.csv", "--resume"]).exits(1);
        again(folder.write("fix.csv", MENDED), &["--set=File=fix.csv"]).exits(2).says(&["unfinished"]);
        again(&folder, &["--set=File=fix.csv", start]).exits(0);
        assert_eq!(ids(&folder), rows);
        assert!(folder.query("out.db", "SELECT name FROM sqlite_master WHERE name <> 't'").is_empty());
    }
}

fn edit(folder: &Folder, old: &str, new: &str) {
    folder.write("job.toml", folder.read("job.toml").replace(old, new));
}

#[test]
fn a_renamed_task_does_not_repeat_its_work() {
    for name in ["first", "load"] {
        let folder = load_after(&[load("first", "a.csv", "")]);
        again(&folder, &["--set=File=in.csv"]).exits(1);
        edit(folder.write("in.csv", MENDED), &format!("'{name}'"), "'orders'");
        again(&folder, &["--resume"]).exits(2).says(&[&format!("task {name} has gone"), "task orders"]);
        again(&folder, &["--set=File=in.csv"]).exits(2).says(&["task load", "unfinished"]);
        edit(&folder, "'orders'", &format!("'{name}'"));
        again(&folder, &["--resume"]).exits(0);
        assert_eq!(ids(&folder), "00000123123456");
    }
}

#[test]
fn a_checkpoint_stops_a_run_before_any_task_once_batches_are_turned_off() {
    for start in ["--resume", "--restart"] {
        let folder = load_after(&[clear()]);
        again(&folder, &["--set=File=in.csv"]).exits(1);
        edit(folder.write("in.csv", MENDED), "batch_size = 2", "batch_size = 0");
        again(&folder, &["--set=File=in.csv"]).exits(2).says(&["task load", "unfinished"]);
        assert_eq!(ids(&folder), "000001234");
        again(&folder, &["--set=File=in.csv", start]).exits(0);
        assert_eq!(ids(&folder), "00000123456");
    }
}

#[test]
fn a_checkpoint_whose_database_a_task_names_stops_a_run_before_any_task() {
    for start in [&["--resume", "--set=Db=out.db"][..], &["--restart"]] {
        let pick = sql("pick", "SELECT name FROM files", "into = ['Db']").replace("'db'", "'list'");
        let folder = load_after(&[pick, clear()]);
        edit(
            &folder,
            "db = 'out.db'",
            "db = '${Db}'\nconnections.list = 'list.db'\nvariables.Db = 'none.db'",
        );
        folder.sql("list.db", "CREATE TABLE files AS SELECT 'out.db' AS name");
        again(&folder, &["--set=File=in.csv"]).exits(1);
        again(folder.write("in.csv", MENDED), &["--set=File=in.csv"])
            .exits(2)
            .says(&["task load", "unfinished"]);
        assert_eq!(ids(&folder), "000001234");
        again(&folder, &[&["--set=File=in.csv"], start].concat()).exits(0);
        assert_eq!(ids(&folder), "00000123456");
        assert!(!folder.path("none.db").exists());
    }
}

#[test]
fn a_whole_run_marks_the_batches_of_a_task_that_ran_alone() {
    let folder = load_after(&[clear()]);
    let run_load = |flags: &[&str]| again(&folder, &[flags, &["--task=load", "--set=File=in.csv"]].concat());
    run_load(&[]).exits(1);
    again(folder.write("in.csv", MENDED).write("b.csv", "id\n7\n"), &["--set=File=b.csv"]).exits(0);
    run_load(&["--resume"]).exits(2).says(&["no longer all there"]);
    run_load(&["--restart"]).exits(0);
    assert_eq!(ids(&folder), "000007123456");
}

const FLAGS: [&str; 8] = [
    "",
    "",
    "--resume",
    "--resume",
    "--restart",
    "--task clear",
    "--restart --task clear",
    "--resume --task load",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 30,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_that_succeeds_leaves_each_row_once(commands in prop::collection::vec(
        (0..LOADS.len(), 0..FLAGS.len(), prop::option::weighted(0.6, 0..6u8)),
        3..9,
    )) {
        let site = Site::new();
        for (load, flags, blocked) in commands {
            let (load, flags, before) = (LOADS[load], FLAGS[flags], LOADS.map(|it| site.rows(it)));
            let outcome = site.block(blocked).run(load, flags);
            if outcome.code == Some(0) && !flags.contains("--task") {
                assert_eq!(site.rows(load), WHOLE, "{load:?} {flags}: {}", outcome.stderr);
            }
            for (other, rows) in LOADS.into_iter().zip(before).filter(|(other, _)| *other != load) {
                assert_eq!(site.rows(other), rows, "{load:?} {flags}: {}", outcome.stderr);
            }
        }
        site.block(None);
        LOADS.into_iter().for_each(|load| site.finish(load));
    }
}
