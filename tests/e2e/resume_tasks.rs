//! `--resume` over several tasks: what has finished is not repeated, and what has gone is not passed over.

mod model;
mod owners;

use std::process::Stdio;
use std::thread;
use std::time::Instant;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::database::{Database, TO_T, on_each_database};
use crate::support::{Folder, Outcome, wait_until};

fn again(folder: &Folder, arguments: &[&str]) -> Outcome {
    folder.dtspump(&[&["run", "job.toml", "--json"], arguments].concat())
}

/// A task that appends a file to table `t`.
fn load(name: &str, file: &str, keys: &str) -> String {
    let destination = "destination = { connection = 'db', table = 't' }";
    format!("[[task]]\nname = '{name}'\nsource.file = '{file}'\n{destination}\n{keys}\n")
}

fn sql(name: &str, sql: &str, keys: &str) -> String {
    format!("[[task]]\nname = '{name}'\nconnection = 'db'\nsql = '{sql}'\n{keys}\n")
}

/// A folder with `a.csv`, an empty table `t`, and a package of these tasks.
fn package(variables: &str, tasks: &[String]) -> Folder {
    let folder = Folder::with("a.csv", "id\n1\n2\n3\n");
    folder.sql("out.db", "CREATE TABLE t (id INTEGER)");
    folder.write("job.toml", format!("connections.db = 'out.db'\n{variables}\n{}", tasks.concat()));
    folder
}

fn ids(folder: &Folder) -> String {
    folder.query("out.db", "SELECT id FROM t").concat()
}

fn records(folder: &Folder) -> Vec<String> {
    folder.files().into_iter().filter(|name| name.starts_with(".job.toml.run-")).collect()
}

#[test]
fn no_kind_of_finished_task_is_repeated() {
    let to_file = "[[task]]\nsource.file = 'a.csv'\ndestination = { file = 'all.csv', mode = 'append' }\n";
    let folder = package(
        "",
        &[
            load("batched", "a.csv", "batch_size = 2"),
            load("whole", "a.csv", ""),
            sql("add", "INSERT INTO t VALUES (9)", ""),
            to_file.to_owned(),
            load("late", "b.csv", ""),
            load("later", "c.csv", "batch_size = 1"),
        ],
    );
    let stopped = again(&folder, &[]).exits(1).says(&["b.csv", "--resume"]);
    assert_eq!(stopped.report()["tasks"][4]["resumable"], true);
    again(&folder, &["--resume"]).says(&["b.csv", "task whole has finished already"]);
    again(folder.write("b.csv", "id\n4\n"), &["--resume"]).exits(1).says(&["c.csv"]);
    again(folder.write("c.csv", "id\n5\nx\n"), &["--resume"]).exits(1);
    again(folder.write("c.csv", "id\n5\n6\n"), &["--resume"]).exits(0);
    assert_eq!((ids(&folder), folder.read("all.csv")), ("1231239456".into(), "id\n1\n2\n3\n".into()));
    assert_eq!(records(&folder), [""; 0]);
}

#[test]
fn a_resumed_run_has_the_variables_that_finished_tasks_left() {
    let folder = package(
        "variables = { Day = 'none', Top = 0 }",
        &[
            sql("find", "SELECT count(*) + 7 FROM t", "into = ['Top']"),
            load("first", "a.csv", ""),
            load("second", "${Day}.csv", ""),
            sql("add", "INSERT INTO t VALUES (?)", "parameters = ['Top']"),
        ],
    );
    again(&folder, &["--set", "Day=monday"]).exits(1);
    again(folder.write("monday.csv", "id\n4\n"), &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "12347");

    again(&folder, &["--set", "Day=tuesday"]).exits(1);
    again(&folder, &["--resume", "--set", "Day=monday"]).exits(0);
    assert_eq!(ids(&folder), "12347123412");
}

#[test]
fn a_finished_task_that_has_new_work_is_not_passed_over() {
    let folder =
        package("variables.File = 'a.csv'", &[load("first", "${File}", ""), load("second", "b.csv", "")]);
    again(&folder, &[]).exits(1);
    folder.write("b.csv", "id\n4\n").write("other.csv", "id\n8\n");
    again(&folder, &["--resume", "--set", "File=other.csv"]).exits(2).says(&["task first", "other files"]);
    again(folder.write("a.csv", "id\n7\n"), &["--resume"]).exits(2).says(&["task first", "has changed"]);
    assert_eq!(ids(&folder), "123");

    // A source that has been put away is no new work.
    std::fs::remove_file(folder.path("a.csv")).unwrap();
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "1234");
}

#[test]
fn a_new_file_that_two_tasks_read_is_not_taken_for_a_mended_one() {
    let to_file = "[[task]]\nname = 'copy'\nsource.file = 'a.csv'\ndestination.file = 'copy.csv'\n";
    let folder = package("", &[to_file.to_owned(), load("load", "a.csv", "batch_size = 2")]);
    again(folder.write("a.csv", "id\nx\n"), &[]).exits(1);
    again(folder.write("a.csv", "id\n7\n8\n"), &["--resume"]).exits(2).says(&["has changed", "--task copy"]);
    again(&folder, &["--resume", "--task", "copy"]).exits(2).says(&["has changed"]);
    again(&folder, &["--task", "copy"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!((ids(&folder), folder.read("copy.csv")), ("78".into(), "id\n7\n8\n".into()));

    // The checkpoint shows that this one starts as it did.
    again(folder.write("a.csv", "id\n1\n2\nx\n"), &[]).exits(1);
    again(folder.write("a.csv", "id\n1\n2\n33\n"), &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "781233");
}

#[test]
fn a_finished_task_whose_table_has_gone_is_not_passed_over() {
    let merge = sql("merge", "INSERT INTO u SELECT * FROM t; DELETE FROM t", "");
    for loss in ["DELETE FROM t", "DROP TABLE t"] {
        let folder = package("", &[load("stage", "a.csv", ""), merge.clone(), load("last", "b.csv", "")]);
        again(&folder, &[]).exits(1);
        folder.sql("out.db", &format!("CREATE TABLE u (id); {loss}"));
        again(&folder, &["--resume"]).exits(2).says(&["task stage", "emptied or dropped"]);
        again(&folder, &["--task", "stage"]).exits(0);
        again(&folder, &["--resume"]).exits(1).says(&["b.csv"]);
        // This time the run itself has emptied it.
        again(folder.write("b.csv", "id\n4\n"), &["--resume"]).exits(0);
        assert_eq!(
            (folder.query("out.db", "SELECT id FROM u").concat(), ids(&folder)),
            ("123".into(), "4".into())
        );
    }
}

#[test]
fn a_run_that_died_after_its_last_commit_is_repeated_only_if_its_rows_have_gone() {
    let script =
        "Function Main()\nMain = 1\nEnd Function\nFunction PumpCompleteMain()\nErr.Raise 5\nEnd Function";
    let keys = "batch_size = 2\ntransform = [{ plugin = 'a.vbs', columns = ['id'] }]";
    for (loss, code) in [("", 0), ("DELETE FROM t", 1)] {
        let folder = package("", &[load("only", "a.csv", keys)]);
        again(folder.write("a.vbs", script), &[]).exits(1).says(&["after the last commit"]);
        again(folder.sql("out.db", loss), &["--resume"]).exits(code);
        assert_eq!(ids(&folder), "123");
    }
}

#[test]
fn each_day_has_its_own_record() {
    let tasks = [load("first", "a${Day}.csv", ""), load("second", "b${Day}.csv", "")];
    let folder = package("", &tasks);
    let day = |day: u8, more: &[&str]| again(&folder, &[&["--set", &format!("Day={day}")], more].concat());
    folder.write("a1.csv", "id\n1\n").write("a2.csv", "id\n2\n");
    day(1, &[]).exits(1);
    day(2, &[]).exits(1);
    day(3, &[]).exits(2);
    again(&folder, &["--resume"]).exits(2).says(&["3 runs", "--set Day=2"]);
    for (name, id) in [("b1", 4), ("b2", 5), ("a3", 3), ("b3", 6)] {
        folder.write(&format!("{name}.csv"), format!("id\n{id}\n"));
    }
    [2, 3, 1].into_iter().for_each(|number| drop(day(number, &["--resume"]).exits(0)));
    assert_eq!((ids(&folder), records(&folder)), ("125364".into(), vec![]));
}

/// Two tasks that load `a<day>.csv` and `b<day>.csv`. Each of three days has its files, but for `b1.csv`.
fn daily() -> Folder {
    let folder = package("", &[load("first", "a${Day}.csv", ""), load("second", "b${Day}.csv", "")]);
    for (name, id) in [("a1", 1), ("a2", 2), ("a3", 3), ("b2", 5), ("b3", 6)] {
        folder.write(&format!("{name}.csv"), format!("id\n{id}\n"));
    }
    folder
}

#[test]
fn a_stopped_run_outlasts_the_days_after_it() {
    let folder = daily();
    again(&folder, &["--resume", "--set", "Day=1"]).exits(1);
    again(&folder, &["--resume", "--set", "Day=2"]).exits(2).says(&["--restart", ".job.toml.run-"]);
    again(&folder, &["--restart", "--set", "Day=2"]).exits(0);
    again(&folder, &["--resume", "--set", "Day=3"]).exits(2).says(&["--set Day=1"]);
    again(&folder, &["--set", "Day=3"]).exits(0);
    again(folder.write("b1.csv", "id\n4\n"), &["--resume"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("125364".into(), vec![]));
}

#[test]
fn runs_that_differ_in_their_environment_have_their_own_records() {
    let folder = daily();
    let day = |day: &str, more: &[&str]| {
        Outcome::from(folder.command(&["run", "job.toml"]).args(more).env("Day", day).output().unwrap())
    };
    day("1", &[]).exits(1);
    day("2", &[]).exits(0);
    folder.write("b1.csv", "id\n4\n");
    day("1", &["--resume"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("1254".into(), vec![]));
}

#[test]
fn runs_into_different_databases_have_their_own_records() {
    let folder = package("", &[load("first", "a.csv", ""), load("second", "b.csv", "")]);
    folder.write("job.toml", folder.read("job.toml").replace("out.db", "${Db}"));
    again(&folder, &["--set", "Db=out.db"]).exits(1);
    again(folder.write("b.csv", "id\n4\n"), &["--set", "Db=other.db"]).exits(0);
    again(&folder, &["--resume", "--set", "Db=out.db"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("1234".into(), vec![]));
}

#[test]
fn a_mended_declaration_counts() {
    let folder =
        package("variables.File = 'typo.csv'", &[load("first", "a.csv", ""), load("second", "${File}", "")]);
    again(&folder, &[]).exits(1);
    folder.write("b.csv", "id\n4\n").write("job.toml", folder.read("job.toml").replace("typo", "b"));
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "1234");
}

#[test]
fn a_task_whose_script_read_another_value_is_not_passed_over() {
    let tasks =
        [load("first", "a.csv", "transform = [{ plugin = 'pick.vbs' }]"), load("second", "${File}", "")];
    let folder = package("variables = { Day = 1, File = 'none.csv' }", &tasks);
    let script =
        "Function Main()\nDTSDestination(\"id\") = DTSGlobalVariables(\"Day\").Value\nMain = 1\nEnd Function";
    again(folder.write("pick.vbs", script).write("b.csv", "id\n4\n"), &[]).exits(1);
    again(&folder, &["--resume", "--set", "Day=2"]).exits(2).says(&["task first", "`Day`"]);
    again(&folder, &["--resume", "--set", "Day=1", "--set", "File=b.csv"]).exits(0);
    assert_eq!(ids(&folder), "1114");
}

#[test]
fn the_failed_rows_of_finished_tasks_still_count() {
    let keys = "max_errors = 1\nrejects = 'bad.csv'";
    let folder = package("", &[load("first", "a.csv", keys), load("second", "b.csv", keys)]);
    again(folder.write("a.csv", "id\n1\nx\n"), &[]).exits(1);
    let resumed = again(folder.write("b.csv", "id\n4\n"), &["--resume"]).exits(0);
    assert_eq!(resumed.report()["status"], "ok_with_errors");
    assert_eq!(folder.read("bad.csv"), "id\nx\n");
}

#[test]
fn a_task_that_ran_again_alone_is_judged_by_that_turn() {
    let tasks = [load("first", "a.csv", "max_errors = 1\nrejects = 'bad.csv'"), load("second", "b.csv", "")];
    let folder = package("", &tasks);
    again(folder.write("a.csv", "id\n1\nx\n"), &[]).exits(1);
    again(folder.write("a.csv", "id\n2\n"), &["--task", "first"]).exits(0);
    folder.write("a.csv", "id\n3\n4\n").write("b.csv", "id\n5\n");
    again(&folder, &["--resume"]).exits(2).says(&["task first", "has changed"]);
    again(&folder, &["--task", "first"]).exits(0);
    let resumed = again(&folder, &["--resume"]).exits(0);
    assert_eq!(resumed.report()["status"], "ok");
    assert_eq!(ids(&folder), "12345");
}

#[test]
fn a_task_that_runs_alone_in_a_stopped_run_has_the_variables_of_earlier_tasks() {
    let choose = sql("choose", "SELECT 2", "into = ['Part']");
    let folder =
        package("variables.Part = 1", &[choose, load("part", "${Part}.csv", ""), load("last", "a.csv", "")]);
    again(&folder, &[]).exits(1);
    again(folder.write("1.csv", "id\n7\n").write("2.csv", "id\n8\n"), &["--task", "part"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "8123");
}

#[test]
fn a_table_that_passes_its_rows_on_is_resumed() {
    let folder = package("", &[load("only", "a.csv", "batch_size = 2")]);
    let pass_on = "AFTER INSERT ON t BEGIN INSERT INTO kept VALUES (new.id); DELETE FROM t; END";
    folder.sql("out.db", &format!("CREATE TABLE kept (id); CREATE TRIGGER pass_on {pass_on}"));
    again(folder.write("a.csv", "id\n1\n2\nx\n"), &[]).exits(1);
    again(folder.write("a.csv", "id\n1\n2\n3\n"), &["--resume"]).exits(0);
    assert_eq!(folder.query("out.db", "SELECT id FROM kept").concat(), "123");
}

#[test]
fn a_plain_run_starts_again_and_one_task_counts_as_finished() {
    let tasks = [load("first", "a.csv", ""), load("second", "b.csv", ""), load("third", "c.csv", "")];
    let folder = package("", &tasks);
    again(&folder, &[]).exits(1);
    again(&folder, &[]).exits(1);
    assert_eq!((ids(&folder), records(&folder).len()), ("123123".into(), 1));
    folder.write("b.csv", "id\n4\n").write("c.csv", "id\n5\n");
    again(&folder, &["--task", "second"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("12312345".into(), vec![]));
}

#[test]
fn sql_that_committed_a_part_is_not_repeated_unasked() {
    let part = sql("part", "INSERT INTO t VALUES (7); COMMIT; INSERT INTO u VALUES (8)", "");
    for (task, expected) in [("part", "77123"), ("rest", "7123")] {
        let folder = package("", &[part.clone(), load("rest", "a.csv", "")]);
        again(&folder, &[]).exits(1);
        folder.sql("out.db", "CREATE TABLE u (id)");
        again(&folder, &["--resume"]).exits(2).says(&[
            "may have been committed",
            "--task part",
            "--task rest",
        ]);
        again(&folder, &["--resume", "--task", task]).exits(0);
        // That may have been the last task, and then nothing is due.
        again(&folder, &["--resume"]).exits(0);
        assert_eq!((ids(&folder), records(&folder)), (expected.into(), vec![]));
    }
}

#[test]
fn a_run_that_is_going_on_is_not_resumed() {
    let folder = package("", &[load("first", "a.csv", ""), load("second", "-", "")]);
    let mut live = folder.command(&["run", "job.toml"]).stdin(Stdio::piped()).spawn().unwrap();
    wait_until(|| records(&folder).iter().any(|name| folder.read(name).contains("finished")));
    again(&folder, &["--resume"]).exits(1).says(&["another run"]);
    // One with other values is a run of its own.
    folder.write("b.csv", "id\n0\n");
    let mut other = folder.command(&["run", "job.toml", "--resume", "--set", "Region=north"]);
    Outcome::from(other.stdin(std::fs::File::open(folder.path("b.csv")).unwrap()).output().unwrap()).exits(0);
    live.kill().unwrap();
    live.wait().unwrap();
    folder.write("b.csv", "id\n4\n");
    let mut resume = folder.command(&["run", "job.toml", "--resume"]);
    Outcome::from(resume.stdin(std::fs::File::open(folder.path("b.csv")).unwrap()).output().unwrap())
        .exits(0);
    assert_eq!(ids(&folder), "12312304");
}

/// Written by the first version that kept records, once `first` had finished. Never change it.
const RECORD_1: &str = r#"{"entry":"run","version":1,"salt":"0","values":{"settings":{},"digests":{}},"variables":[]}
{"entry":"task","name":"first","stage":"begun"}
{"entry":"task","name":"first","stage":"finished","changes":[["File",{"value":["text","b.csv"]}]]}
{"entry":"task","name":"sec"#;

#[test]
fn a_version_1_record_that_a_kill_cut_short_stays_readable() {
    let folder =
        package("variables.File = 'a.csv'", &[load("first", "a.csv", ""), load("second", "${File}", "")]);
    folder.write("b.csv", "id\n4\n").write(".job.toml.run-1", RECORD_1.replace(":1,", ":2,"));
    again(&folder, &["--resume"]).exits(2).says(&["format 2"]);
    again(folder.write(".job.toml.run-1", RECORD_1), &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "4");
}

#[test]
fn batched_tasks_survive_kills_anywhere() {
    let tasks = Vec::from_iter((0..6).map(|task| load(&format!("t{task}"), "a.csv", "batch_size = 1")));
    let folder = package("", &tasks);
    let resume = || folder.command(&["run", "job.toml", "--resume", "--quiet"]).spawn().unwrap();
    let started = Instant::now();
    Outcome::from(resume().wait_with_output().unwrap()).exits(0);
    let (unbroken, expected) = (started.elapsed(), ids(&folder));

    let (mut random, mut kills) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]), 0);
    while kills < 60 {
        folder.sql("out.db", "DELETE FROM t");
        for attempt in 0.. {
            let mut child = resume();
            let share = f64::from(random.next_u32() % 1000) / 1000.0 * (0.5 + 0.05 * f64::from(attempt));
            thread::sleep(unbroken.mul_f64(share));
            child.kill().unwrap();
            let outcome = Outcome::from(child.wait_with_output().unwrap());
            assert!(matches!(outcome.code, None | Some(0)), "{outcome:?}");
            kills += u32::from(outcome.code.is_none());
            // Only the end of a run removes its record.
            if records(&folder).is_empty() && !ids(&folder).is_empty() {
                break;
            }
        }
        assert_eq!(ids(&folder), expected, "after {kills} kills");
    }
}

fn a_table_that_has_lost_its_rows_is_not_resumed(database: &dyn Database) {
    let folder = Folder::new();
    let run = |file: &str, ids: &str, flags: &[&str]| {
        folder.write(file, ids.chars().fold("id\n".to_owned(), |text, id| format!("{text}{id}\n")));
        let task = format!("{}\nbatch_size = 2\nsource.types.id = 'int32'", TO_T.replace("in.csv", file));
        folder.run_with(&format!("connections.db = {:?}\n[[task]]\n{task}", database.connection()), flags)
    };
    database.execute("CREATE TABLE t (id int)");
    for (loss, is_refilled) in [
        ("DELETE FROM t", false),
        ("DELETE FROM t WHERE id = 2", false),
        ("DROP TABLE t", false),
        ("DELETE FROM t", true),
    ] {
        run("in.csv", "1234x", &[]).exits(1);
        database.execute(loss);
        if is_refilled {
            run("other.csv", "66666", &[]).exits(0);
        }
        run("in.csv", "12345", &["--resume"]).exits(2).says(&["committed 4 rows", "--restart"]);
        database.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int)");
        run("in.csv", "12345", &["--restart"]).exits(0);
        assert_eq!(database.rows("SELECT id FROM t ORDER BY id").concat(), "12345");
        database.execute("DELETE FROM t");
    }

    // Rows that another load adds are no loss.
    run("in.csv", "1234x", &[]).exits(1);
    run("other.csv", "6", &[]).exits(0);
    run("in.csv", "12345", &["--resume"]).exits(0);
    assert_eq!(database.rows("SELECT id FROM t ORDER BY id").concat(), "123456");
}

fn an_upsert_onto_few_keys_is_resumed(database: &dyn Database) {
    database.execute("CREATE TABLE t (id int PRIMARY KEY, v int)");
    let folder = Folder::with("in.csv", "id,v\n1,1\n1,2\n1,x\n");
    let keys = "batch_size = 2\ndestination.mode = 'upsert'\ndestination.key = ['id']";
    database.task(&folder, &format!("{TO_T}\n{keys}")).exits(1);
    again(folder.write("in.csv", "id,v\n1,1\n1,2\n1,3\n"), &["--resume"]).exits(0);
    assert_eq!(database.rows("SELECT * FROM t"), ["1|3"]);
}

on_each_database!(a_table_that_has_lost_its_rows_is_not_resumed, an_upsert_onto_few_keys_is_resumed);

#[test]
fn a_task_is_not_passed_over_if_its_parameters_had_another_environment() {
    let script = "Function Main() : DTSDestination(1) = ${Day} : Main = 1 : End Function";
    let stamp =
        format!("transform = [{{ plugin = 'vbscript', columns = ['id'], parameters.script = '{script}' }}]");
    let folder = package("", &[load("first", "a.csv", &stamp), load("second", "b.csv", "")]);
    let resume = |day: &str| {
        Outcome::from(folder.command(&["run", "job.toml", "--resume"]).env("Day", day).output().unwrap())
    };
    resume("1").exits(1);
    folder.write("b.csv", "id\n4\n");
    resume("2").exits(2).says(&["task first", "environment variable `Day`", "the stopped run's own"]);
    resume("1").exits(0);
    assert_eq!(ids(&folder), "1114");
}

#[test]
fn a_task_that_is_due_is_not_run_apart_from_its_run() {
    let folder = package("variables.Day = 'a'", &[load("one", "a.csv", ""), load("two", "x.csv", "")]);
    again(folder.write("x.csv", "id\n4\nx\n"), &["--set", "Day=b"]).exits(1);
    folder.write("x.csv", "id\n4\n5\n");
    for start in [&[][..], &["--restart"]] {
        let refused = again(&folder, &[&["--task", "two"], start].concat()).exits(2);
        refused.says(&["task two is still due", "--set Day=b", "--resume with --task"]);
    }
    again(&folder, &["--resume", "--task", "two"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!((ids(&folder), records(&folder)), ("12345".into(), vec![]));
}

#[test]
fn a_first_task_that_could_not_begin_is_not_repeated_after_it_has_run_alone() {
    let folder = package("", &[load("one", "x.csv", ""), load("two", "a.csv", "")]);
    again(&folder, &[]).exits(2);
    again(folder.write("x.csv", "id\n4\n"), &["--task", "one"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(ids(&folder), "4123");
}

#[test]
fn the_rejects_of_a_task_that_did_not_finish_are_not_retried() {
    let two = load("two", "x.csv", "rejects = 'r.csv'");
    for (tasks, cause, expected) in [
        (vec![load("one", "a.csv", ""), two.clone()], "still due", "12345"),
        (vec![two], "did not finish", "45"),
    ] {
        let folder = package("", &tasks);
        again(folder.write("x.csv", "id\n4\nx\n"), &[]).exits(1);
        again(folder.write("r.csv", "id\n5\n"), &["--retry", "r.csv"]).exits(2).says(&[cause, "--resume"]);
        again(folder.write("x.csv", "id\n4\n5\n"), &["--resume"]).exits(0);
        assert_eq!(ids(&folder), expected);
    }
}

#[test]
fn a_commit_in_doubt_stays_so_while_another_task_runs_again() {
    let part = sql("part", "INSERT INTO t VALUES (7); COMMIT; INSERT INTO u VALUES (8)", "");
    let folder = package("", &[load("first", "a.csv", ""), part]);
    again(&folder, &[]).exits(1);
    again(&folder, &["--task", "first"]).exits(0);
    again(&folder, &["--resume"]).exits(2).says(&["may have been committed"]);
    assert_eq!(ids(&folder), "1237123");
}

#[test]
fn two_records_have_no_digest_of_the_environment_in_common() {
    let folder = daily();
    let mut digests = Vec::new();
    for _ in 0..2 {
        Outcome::from(folder.command(&["run", "job.toml"]).env("Day", "1").output().unwrap()).exits(1);
        let record = folder.read(&records(&folder)[0]);
        let first: serde_json::Value = serde_json::from_str(record.lines().next().unwrap()).unwrap();
        digests.push(first["values"]["digests"]["Day"].as_str().unwrap().to_owned());
    }
    assert_ne!(digests[0], digests[1]);
}

#[test]
fn a_task_that_replaces_its_own_source_is_not_taken_for_repeatable() {
    let replace = "destination = { connection = 'db', table = 't', mode = 'truncate' }";
    for (source, is_in_doubt) in
        [("{ file = 'a.csv' }", false), ("{ connection = 'alias', table = 't' }", true)]
    {
        let first = format!("[[task]]\nname = 'first'\nsource = {source}\n{replace}\n");
        let folder = package("connections.alias = './out.db'", &[first, load("second", "b.csv", "")]);
        again(&folder, &[]).exits(1);
        // Without the line that says that it finished, the record is as a kill during its commit leaves it.
        let name = &records(&folder)[0];
        let record = folder.read(name);
        let lines = record.split_inclusive('\n').filter(|line| !line.contains("finished"));
        folder.write(name, String::from_iter(lines)).write("b.csv", "id\n4\n");
        again(&folder, &["--resume"]).exits(if is_in_doubt { 2 } else { 0 });
    }
}

#[test]
fn a_task_whose_rows_another_run_has_overwritten_is_not_passed_over() {
    let stage =
        |to: &str| format!("[[task]]\nname = 'stage'\nsource.file = '${{Day}}.csv'\ndestination = {to}\n");
    let merge = sql("merge", "INSERT INTO t SELECT * FROM s", "");
    let clear = sql("clear", "DELETE FROM s", "");
    for (tasks, to_repeat) in [
        (vec![stage("{ connection = 'db', table = 's', mode = 'truncate' }"), merge.clone()], &["stage"][..]),
        (vec![stage("{ file = 's.csv' }"), load("merge", "s.csv", "")], &["stage"]),
        (vec![clear, stage("{ connection = 'db', table = 's' }"), merge], &["clear", "stage"]),
    ] {
        let folder = package("", &tasks);
        let block = "CREATE TRIGGER block BEFORE INSERT ON t BEGIN SELECT raise(ABORT, 'no'); END";
        folder.write("b.csv", "id\n4\n").sql("out.db", &format!("CREATE TABLE s (id INTEGER); {block}"));
        again(&folder, &["--set=Day=a"]).exits(1);
        again(folder.sql("out.db", "DROP TRIGGER block"), &["--set=Day=b"]).exits(0);
        for task in to_repeat {
            for flags in [&["--resume"][..], &["--resume", "--task=merge"], &["--task=merge", "--set=Day=a"]]
            {
                again(&folder, flags).exits(2).says(&["overwritten", &format!("--task {task}")]);
            }
            again(&folder, &["--task", task, "--set=Day=a"]).exits(0);
        }
        // A task that runs apart from any run overwrites as well.
        again(&folder, &["--task=stage", "--set=Day=b"]).exits(0);
        again(&folder, &["--resume"]).exits(2).says(&["overwritten"]);
        to_repeat.iter().for_each(|task| drop(again(&folder, &["--task", task, "--set=Day=a"]).exits(0)));
        again(&folder, &["--resume"]).exits(0);
        assert_eq!((ids(&folder), records(&folder)), ("4123".into(), vec![]));
    }
}

#[test]
fn a_task_that_runs_again_may_overwrite_a_later_one() {
    let fill = |name, file| load(name, file, "").replace("'t' }", "'t', mode = 'truncate' }");
    let folder = package(
        "",
        &[fill("one", "a.csv"), fill("two", "b.csv"), sql("use", "INSERT INTO u SELECT * FROM t", "")],
    );
    again(folder.write("b.csv", "id\n4\n"), &[]).exits(1);
    again(folder.sql("out.db", "CREATE TABLE u (id)"), &["--task=one"]).exits(0);
    again(&folder, &["--resume"]).exits(2).says(&["task two", "overwritten"]);
    again(&folder, &["--task=two"]).exits(0);
    again(&folder, &["--resume"]).exits(0);
    assert_eq!(folder.query("out.db", "SELECT id FROM u"), ["4"]);
}

#[test]
fn a_task_that_reads_its_table_under_a_second_name_is_not_repeated() {
    let source = "source = { connection = 'alias', query = 'SELECT id + 10 AS id FROM t' }";
    let first = format!(
        "[[task]]\nname = 'first'\n{source}\ndestination = {{ connection = 'db', table = 't', mode = 'truncate' }}\n"
    );
    let folder = package("connections.alias = './out.db'", &[first, load("second", "b.csv", "")]);
    again(folder.sql("out.db", "INSERT INTO t VALUES (1)"), &[]).exits(1);
    // The record is left as by a kill just after the commit.
    let name = &records(&folder)[0];
    let record = folder.read(name);
    folder.write(
        name,
        String::from_iter(record.split_inclusive('\n').filter(|line| !line.contains("finished"))),
    );
    again(folder.write("b.csv", "id\n4\n"), &["--resume"]).exits(2).says(&["may have been committed"]);
    again(&folder, &["--resume", "--task=second"]).exits(0);
    assert_eq!(ids(&folder), "114");
}
