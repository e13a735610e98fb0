//! A plugin, a driver or a limit that ends the process, and a plugin that prints.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use crate::support::{Folder, Outcome, signal, wait_until};

const TO_FILE: &str = "destination.file = 'out.csv'";
const TO_TABLE: &str = "destination = { connection = 'db', table = 't', mode = 'truncate' }";

/// A folder whose source has the ids 1 to `rows`, in rows wide enough to make many chunks.
fn folder(rows: u32) -> Folder {
    let lines: String = (1..=rows).map(|id| format!("{id},{}\n", "x".repeat(400))).collect();
    let folder = Folder::with("in.csv", format!("id,text\n{lines}"));
    folder.write("crash.c", include_str!("plugins/crash.c"));
    folder
}

fn task(keys: &str) -> String {
    let transforms = "[{ plugin = 'crash.c', columns = ['id'] }, { plugin = 'upper', columns = ['text'] }]";
    format!("[[task]]\nsource.file = 'in.csv'\ntransform = {transforms}\n{keys}\n")
}

fn run(folder: &Folder, tasks: &str, [how, method, value]: [&str; 3], arguments: &[&str]) -> Outcome {
    folder.write("job.toml", format!("connections.db = 'out.db'\n{tasks}"));
    let mut command = folder.command(&[&["run", "job.toml"], arguments].concat());
    command.envs([("CRASH", how), ("CRASH_IN", method), ("CRASH_AT", value)]).output().unwrap().into()
}

#[test]
fn each_death_names_the_plugin_the_method_and_the_row() {
    let folder = folder(5000);
    folder.write("out.csv", "old\n");
    for (how, words, threads) in [
        ("segv", "SIGSEGV", "4"),
        ("stack", "stack overflow", "1"),
        ("stack", "stack overflow", "4"),
        ("abort", "SIGABRT", "4"),
        #[cfg(target_arch = "x86_64")]
        ("divide", "division by zero", "4"),
        ("exit", "exit(0)", "4"),
        ("_exit", "exit(3)", "4"),
        ("thread", "SIGSEGV", "4"),
    ] {
        let outcome =
            run(&folder, &task(TO_FILE), [how, "Execute", "4321"], &["--json", "--threads", threads]);
        let said = ["transform crash.c at source row 4321", words, "Execute", "nothing was committed"];
        let report = outcome.exits(1).says(&said).status("failed").report();
        assert!(report["tasks"][0]["error"].as_str().unwrap().contains("row 4321"), "{report}");
        assert_eq!(folder.read("out.csv"), "old\n");
        assert_eq!(folder.files(), ["crash.c", "in.csv", "job.toml", "out.csv"]);
    }
}

#[test]
fn a_crash_in_any_method_is_named() {
    let folder = folder(3);
    for (method, words) in [
        ("load", "as it is loaded"),
        ("Initialize", "in Initialize"),
        ("ValidateSchema", "in ValidateSchema"),
        ("OnRowComplete", "row 2: it crashed (SIGSEGV: a bad pointer or a stack overflow) in OnRowComplete"),
    ] {
        let outcome = run(&folder, &task(TO_FILE), ["segv", method, "2"], &[]);
        outcome.exits(1).says(&["transform crash.c", words, "nothing was committed"]);
        assert!(!folder.path("out.csv").exists());
    }
    // These come before the last commit if the transform is row-independent, and otherwise after it.
    for (parallel, committed) in [(true, 0), (false, 3)] {
        let task = task(TO_FILE).replace("['id']", &format!("['id'], parallel = {parallel}"));
        for method in ["OnTransformComplete", "Release"] {
            let outcome = run(&folder, &task, ["segv", method, ""], &["--json"]);
            assert_eq!(
                outcome.exits(1).says(&["transform crash.c", method]).count("destination_rows"),
                committed
            );
        }
    }
}

#[test]
fn rows_that_inference_has_read_do_not_count_as_committed() {
    let folder = folder(3);
    let mut command = folder.command(&["copy", "in.csv", "new.db", "--transform", "crash.c=id", "--json"]);
    command.envs([("CRASH", "segv"), ("CRASH_IN", "Execute"), ("CRASH_AT", "2")]);
    let outcome = Outcome::from(command.output().unwrap()).exits(1).says(&["nothing was committed"]);
    assert_eq!((outcome.count("destination_rows"), outcome.count("batches")), (0, 0));
}

#[test]
fn a_bad_pointer_in_a_cell_is_not_blamed_on_the_next_transform() {
    let outcome = run(&folder(3), &task(TO_FILE), ["pointer", "Execute", "2"], &[]);
    outcome.exits(1).says(&["outside any call into a plugin, near source row 2", "crash.c"]);
}

#[test]
fn a_table_stands_as_it_was_and_has_no_journal() {
    // The larger load outgrows SQLite's cache, so the file itself has been written to.
    for (rows, journal) in [(3000, "DELETE"), (40_000, "DELETE"), (3000, "WAL")] {
        let folder = folder(rows);
        let table = "CREATE TABLE t (id, text); INSERT INTO t VALUES (0, 'old')";
        folder.sql("out.db", &format!("PRAGMA journal_mode = {journal}; {table}"));
        run(&folder, &task(TO_TABLE), ["segv", "Execute", &rows.to_string()], &[]).exits(1);
        assert_eq!(folder.files(), ["crash.c", "in.csv", "job.toml", "out.db"]);
        assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["0|old"]);
    }
}

#[test]
fn a_database_that_the_task_made_is_removed() {
    let folder = folder(3000);
    run(&folder, &task(TO_TABLE), ["abort", "Execute", "3000"], &[]).exits(1);
    assert_eq!(folder.files(), ["crash.c", "in.csv", "job.toml"]);
}

#[test]
fn the_report_has_earlier_tasks_and_committed_batches() {
    let folder = folder(5000);
    let first = "[[task]]\nname = 'first'\nsource.file = 'in.csv'\ndestination.file = 'first.csv'\n";
    let tasks =
        [first, &task(&format!("{TO_TABLE}\nbatch_size = 50")), &task("name = 'last'\n")].concat() + TO_FILE;
    let outcome = run(&folder, &tasks, ["segv", "Execute", "4900"], &["--json", "--threads", "2"]);
    let outcome = outcome.exits(1).says(&["done: first", "committed before the stop", "not started: last"]);
    assert_eq!(outcome.report()["tasks"][0]["destination_rows"], 5000);
    assert_eq!(
        folder.query("out.db", "SELECT count(*) FROM t"),
        [outcome.count("destination_rows").to_string()]
    );
}

#[test]
fn what_a_plugin_prints_goes_to_standard_error() {
    let (folder, print) = (folder(1), ["print", "Execute", "1"]);
    run(&folder, &task(TO_FILE), print, &["--json"]).exits(0).status("ok").says(&["chatter", "buffered"]);
    for file in ["-", "/dev/stdout"] {
        let task = task(&format!("destination = {{ file = '{file}', format = 'csv' }}"));
        assert_eq!(
            run(&folder, &task, print, &[]).exits(0).says(&["chatter"]).stdout,
            folder.read("out.csv")
        );
    }
}

#[test]
fn the_end_of_a_process_that_a_plugin_forked_is_no_crash() {
    run(&folder(3), &task(TO_FILE), ["fork", "Execute", "2"], &["--json"]).exits(0).counts([3, 3, 0, 0]);
}

#[test]
fn a_plugins_exit_handlers_run_and_a_crash_in_them_is_reported() {
    let folder = folder(3);
    run(&folder, &task(TO_FILE), ["print", "unload", ""], &[]).exits(0).says(&["chatter", "buffered"]);
    let crashed = run(&folder, &task(TO_FILE), ["segv", "unload", ""], &["--json"]).exits(1).status("failed");
    crashed.says(&["3 rows read, 3 written", "after the run was over", "SIGSEGV"]);
}

#[test]
fn the_child_has_the_commands_pipes() {
    let folder = Folder::with("in.csv", "city\nOslo\n");
    for script in [
        "cat in.csv | \"$0\" copy - - --transform upper=city",
        "\"$0\" copy /dev/fd/7 /dev/fd/8 --from csv --to csv --transform upper=city 7< in.csv 8>&1",
    ] {
        assert_eq!(limited(&folder, script).exits(0).stdout, "city\nOSLO\n", "{script}");
    }
    let closed = std::io::pipe().unwrap().1;
    let unread =
        folder.command(&["copy", "in.csv", "-", "--transform", "upper=city"]).stdout(closed).output();
    assert_eq!(Outcome::from(unread.unwrap()).exits(0).stderr, "");
}

#[test]
fn a_run_that_is_interrupted_as_its_input_ends_commits_nothing() {
    let folder = Folder::with("out.csv", "old\n");
    let mut command = folder.command(&["copy", "-", "out.csv", "--transform", "upper=a", "--json"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the run is under way once this returns.
    child.stdin.as_mut().unwrap().write_all("a\n".repeat(1 << 20).as_bytes()).unwrap();
    signal(&child, "INT");
    Outcome::from(child.wait_with_output().unwrap()).exits(1).status("cancelled");
    assert_eq!(folder.read("out.csv"), "old\n");
}

#[test]
fn a_second_interrupt_kills_the_child_and_reports_its_task() {
    let folder = folder(3);
    folder.write("job.toml", format!("connections.db = 'out.db'\n{}", task(TO_TABLE)));
    let mut command = folder.command(&["run", "job.toml", "--json"]);
    let mut child = command.envs([("CRASH", "hang"), ("CRASH_AT", "2"), ("MARK", "hung")]).spawn().unwrap();
    // A signal that came before the plugin hangs would cancel the run, and need no force.
    wait_until(|| fs::remove_file(folder.path("hung")).is_ok());
    assert!(folder.path("out.db-journal").exists());
    wait_until(|| {
        signal(&child, "INT");
        child.try_wait().unwrap().is_some()
    });
    let ended = Outcome::from(child.wait_with_output().unwrap()).exits(1).status("cancelled");
    ended.says(&["ended by force", "nothing was committed"]);
    assert_eq!(folder.files(), ["crash.c", "in.csv", "job.toml"]);
}

#[test]
fn paths_that_are_not_unicode_reach_the_child() {
    let folder = Folder::new();
    let [source, destination] =
        [b"\xE5.csv", b"\xF8.csv"].map(|name| folder.path("").join(OsStr::from_bytes(name)));
    fs::write(&source, "city\nOslo\n").unwrap();
    let mut command = folder.command(&["copy", "--transform", "upper=city"]);
    Outcome::from(command.args([&source, &destination]).output().unwrap()).exits(0);
    assert_eq!(fs::read_to_string(destination).unwrap(), "city\nOSLO\n");
}

#[test]
fn the_child_says_what_one_process_would() {
    let folder = Folder::with("in.csv", format!("n,city\n{}1,Oslo\n", "x,Bergen\n".repeat(9)));
    let task = "[[task]]\nsource = { file = 'in.csv', types.n = 'int32' }\ndestination.file = 'out.csv'\n";
    folder.write("job.toml", format!("{task}transform = [{{ plugin = 'upper', columns = ['cty'] }}]"));
    let copy = "copy in.csv out.csv --transform upper=city --type n=int32";
    for line in [
        format!("{copy} --max-errors 7 --rejects bad.csv"),
        format!("{copy} --max-errors 9 --preview"),
        "run job.toml".into(),
    ] {
        let [in_child, in_one] = ["0", "1"].map(|setting| {
            let _ = ["bad.csv", "bad.csv.errors.jsonl"].map(|name| fs::remove_file(folder.path(name)));
            folder
                .command(&Vec::from_iter(line.split(' ')))
                .env("DTSPUMP_ONE_PROCESS", setting)
                .output()
                .unwrap()
        });
        assert_eq!(in_child, in_one, "{line}");
    }
}

#[test]
fn a_debugger_can_have_the_crash_in_one_process() {
    let folder = folder(1);
    let mut command = folder.command(&["copy", "in.csv", "out.csv", "--transform", "crash.c=id"]);
    command.envs([("CRASH", "abort"), ("CRASH_AT", "1"), ("DTSPUMP_ONE_PROCESS", "1")]);
    assert_eq!(command.output().unwrap().status.code(), None);
}

#[test]
fn a_death_after_an_inner_package_reports_the_outer_task() {
    let folder = folder(5);
    let script = r#"Function Main()
        Set inner = CreateObject("DTS.Package")
        inner.LoadFromStorageFile "inner.toml", ""
        On Error Resume Next
        inner.Execute
        DTSDestination("text") = "a"
        Main = DTSTransformStat_OK
        End Function"#;
    let sql = "[[task]]\nconnection = 'log'\nsql = 'SELECT 1'\n";
    let inner = format!("connections.log = 'log.db'\n{sql}{sql}into = ['A', 'B']");
    folder.write("inner.vbs", script).write("inner.toml", inner);
    let tasks = task(&format!("name = 'outer'\nbatch_size = 2\nbulk = false\n{TO_TABLE}"));
    let died = run(&folder, &tasks.replace("upper", "inner.vbs"), ["abort", "Execute", "4"], &[]);
    died.exits(1).says(&["stopped: outer", "committed before the stop: 2 rows"]);
    assert_eq!(folder.query("out.db", "SELECT id FROM t"), ["1", "2"]);
}

#[test]
fn a_death_inside_an_inner_package_reports_the_outer_task_and_what_both_committed() {
    let folder = folder(5);
    let script = r#"Function Main()
        Set inner = CreateObject("DTS.Package")
        inner.LoadFromStorageFile "inner.toml", ""
        If DTSSource("id") = "4" Then inner.Execute
        Main = DTSTransformStat_OK
        End Function"#;
    let sql = "connections.db = 'log.db'\n[[task]]\nconnection = 'db'\nsql = 'CREATE TABLE u (a)'\n";
    let load = format!("[[task]]\nsource.file = 'in.csv'\n{TO_TABLE}\n");
    folder.write("inner.vbs", script).write("inner.toml", format!("{sql}{load}{}", task(TO_FILE)));
    let outer = format!(
        "{load}name = 'outer'\nbatch_size = 2\nbulk = false\ntransform = [{{ plugin = 'inner.vbs' }}]"
    );
    let died = run(&folder, &outer, ["abort", "Execute", "2"], &[]).exits(1).says(&[
        "stopped: outer",
        "committed before the stop: 2 rows",
        "they committed 5 rows and 1 of their SQL statements",
    ]);
    assert!(!died.stderr.contains("not started"), "{}", died.stderr);
    assert_eq!(folder.query("out.db", "SELECT id FROM t"), ["1", "2"]);
    assert_eq!(folder.query("log.db", "SELECT id FROM t").len(), 5);
}

#[test]
fn an_exception_from_a_static_constructor_names_its_plugin_and_its_text() {
    let folder = folder(1);
    let plugin = "#include <stdexcept>\n#include \"dtspump_kit.h\"\n\
                  static struct Table { Table() { throw std::runtime_error(\"no rates file\"); } } table;\n\
                  class Rates : public dts::Transform { DTSTransformStatus Row() override { return 1; } };\n\
                  DTS_KIT_PLUGIN(\"rates\", \"\", 0, Rates)";
    folder.write("rates.cpp", plugin);
    for arguments in
        [&["copy", "in.csv", "out.csv", "--transform", "rates.cpp=id"][..], &["plugin", "info", "rates.cpp"]]
    {
        let said = ["no rates file", "error: transform rates.cpp", "uncaught exception", "as it is loaded"];
        folder.dtspump(arguments).exits(1).says(&said);
    }
}

#[test]
#[ignore = "needs unixODBC"]
fn a_crash_in_an_odbc_driver_is_reported() {
    let folder = Folder::with("driver.c", "short SQLAllocHandle(void) { return *(volatile short *)8; }");
    let mut compiler = Command::new("cc");
    compiler.args(["-w", "-shared", "-fPIC", "driver.c", "-o", "driver.so"]).current_dir(folder.path(""));
    assert!(compiler.status().unwrap().success());
    let connection = format!("odbc:Driver={};PWD=hunter2", folder.path("driver.so").display());
    let package = "connections.db = '${Db}'\n[[task]]\nconnection = 'db'\nsql = 'SELECT 1'";
    for crashed in [
        folder.dtspump(&["copy", &connection, "out.csv", "--table", "t", "--json"]),
        // This one asks the driver for its only table before there is a task.
        folder.dtspump(&["copy", &connection, "out.db", "--json"]),
        folder.run_with(package, &["--set", &format!("Db={connection}")]),
    ] {
        let crashed = crashed.exits(1).says(&["SIGSEGV", "the ODBC driver of odbc:Driver="]).status("failed");
        assert!(!format!("{crashed:?}").contains("hunter2"));
    }
    assert_eq!(folder.files(), ["driver.c", "driver.so", "job.toml"]);
}

fn limited(folder: &Folder, script: &str) -> Outcome {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_dtspump")]).current_dir(folder.path(""));
    shell.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache")).output().unwrap().into()
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_and_leaves_crashes_reported() {
    let folder = folder(500);
    let outcome = limited(&folder, "ulimit -f 8; exec \"$0\" copy in.csv out.csv --json");
    outcome
        .exits(1)
        .says(&["out.csv: File too large", "ulimit -f", "nothing was committed"])
        .status("failed");

    let copy = "exec \"$0\" copy in.csv out.csv --transform crash.c=id";
    limited(&folder, copy).exits(0);
    let crashed = limited(&folder, &format!("ulimit -f 8; CRASH=abort CRASH_AT=1 {copy}"));
    crashed.exits(1).says(&["transform crash.c at source row 1", "stopped: in.csv -> out.csv"]);
}

#[test]
fn the_end_of_its_processor_time_is_reported() {
    let endless = "ulimit -c 0; ulimit -S -t 1; yes 1 | \"$0\" copy - - --to jsonl > /dev/null";
    limited(&Folder::new(), endless).exits(1).says(&["SIGXCPU", "ulimit -a", "the output is incomplete"]);
}
