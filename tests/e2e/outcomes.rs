//! How a task ends: its status, its report and its rejects say what really happened.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::database::{Database, on_each_database};
use crate::support::{Folder, project};

const NUMBERS: &str = "source.types.id = 'int32'\nmax_errors = 9";

fn a_task_that_fails_rows_and_writes_none_has_failed(database: &dyn Database) {
    database.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (7)");
    for keys in ["destination.mode = 'truncate'", "destination.mode = 'replace'\nbatch_size = 1", ""] {
        let outcome = database.load("id\na\nb\n", &format!("{NUMBERS}\n{keys}"));
        outcome
            .exits(1)
            .status("too_many_errors")
            .counts([2, 0, 0, 2])
            .says(&["line 3", "no row was written"]);
        assert_eq!(database.rows("SELECT id FROM t"), ["7"], "{keys}");
    }
    database.load("id\n", &format!("{NUMBERS}\ndestination.mode = 'truncate'")).exits(0);
    assert_eq!(database.rows("SELECT id FROM t"), [""; 0]);
}

on_each_database!(a_task_that_fails_rows_and_writes_none_has_failed);

#[test]
fn a_header_row_is_no_written_row_but_a_total_is() {
    let folder = Folder::with("in.csv", "id\na\n");
    let extra = |phase: &str| {
        let script = format!(
            "Function Main()\nMain = DTSTransformStat_SkipRow\nEnd Function\n\
             Function {phase}()\nDTSDestination(\"n\") = 1\n{phase} = DTSTransformStat_OK\nEnd Function"
        );
        folder.write("out.csv", "old").write("a.vbs", script);
        folder.pump(&format!("{NUMBERS}\ntransform = [{{ plugin = 'a.vbs' }}]"))
    };
    extra("PreSourceMain").exits(1);
    assert_eq!(folder.read("out.csv"), "old");
    folder.write("in.csv", "id\na\n1\n");
    extra("PostSourceMain").exits(0);
    assert_eq!(folder.read("out.csv"), "n\n1\n");
}

#[test]
fn header_rows_are_not_committed_alone() {
    let script = "Function PreSourceMain()\nDTSDestination(\"id\") = 0\nPreSourceMain = 1\nEnd Function";
    let keys = format!(
        "{NUMBERS}\ndestination.mode = 'truncate'\nbatch_size = 1\ntransform = [{{ plugin = 'a.vbs', columns = ['id'] }}]"
    );
    let folder = Folder::with("a.vbs", script);
    assert_eq!(folder.write("in.csv", "id\n1\n2\n").load(&keys).exits(0).count("batches"), 2);
    folder.write("in.csv", "id\na\nb\n").load(&keys).exits(1).says(&["nothing was committed"]);
    assert_eq!(folder.query("out.db", "SELECT id FROM t"), ["0", "1", "2"]);
}

#[test]
fn a_closing_call_has_the_same_effect_on_any_thread() {
    let folder = Folder::new();
    let plugin = format!("{}=v", project("tests/e2e/plugins/closing.c").display());
    let filler = format!("{}\n", "a".repeat(999)).repeat(300);
    for (threads, before) in [("1", 2), ("4", 0), ("4", 1), ("4", 2), ("4", 3), ("4", 4), ("4", 5)] {
        let copy = |mark: &str| {
            folder
                .write("in.csv", format!("v\n{}{mark}\n{filler}", filler.repeat(before)))
                .write("out.csv", "old");
            folder.dtspump(&["copy", "in.csv", "out.csv", "--threads", threads, "--transform", &plugin])
        };
        copy("!f").exits(1).says(&["cannot close", "nothing was committed"]);
        assert_eq!(folder.read("out.csv"), "old");
        let log = copy("!l").exits(0).stderr;
        assert_eq!([": closing\n", "saw the mark"].map(|line| log.matches(line).count()), [1, 1], "{log}");
    }
}

#[test]
fn a_failure_after_the_last_commit_says_so_and_is_not_repeated() {
    let script = "Function Main()\nDTSDestination(1) = DTSSource(1)\nMain = 1\nEnd Function\n\
                  Function PumpCompleteMain()\nErr.Raise 5\nEnd Function";
    let folder = Folder::with("in.csv", "id\n1\n");
    let second = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'";
    let keys = format!("transform = [{{ plugin = 'a.vbs', columns = ['id'] }}]\n{second}");
    folder.write("a.vbs", script).load(&keys).exits(1).says(&["after the last commit", "1 row written"]);
    folder.dtspump(&["run", "job.toml", "--resume"]).exits(0);
    assert_eq!(
        (folder.query("out.db", "SELECT id FROM t").concat(), folder.read("out.csv")),
        ("1".into(), "id\n1\n".into())
    );
}

#[test]
fn the_report_counts_what_inner_packages_did() {
    let script = "Function Main()\nSet inner = CreateObject(\"DTS.Package\")\n\
                  inner.LoadFromStorageFile \"inner.toml\", \"\"\n\
                  inner.GlobalVariables(\"File\").Value = DTSSource(1)\ninner.Execute\nMain = 1\nEnd Function";
    let inner = format!(
        "connections.db = 'inner.db'\nvariables.File = ''\n[[task]]\nsource.file = '${{File}}'\n\
         destination = {{ connection = 'db', table = 't' }}\n{NUMBERS}\nrejects = 'r.csv'"
    );
    let folder = Folder::with("inner.toml", inner);
    folder.write("a.vbs", script).write("bad.csv", "id\n1\nx\n").write("good.csv", "id\n2\n");
    let keys = "transform = [{ plugin = 'a.vbs', source = ['file'], destination = ['done'] }]";

    let outcome =
        folder.write("in.csv", "file\nbad.csv\ngood.csv\n").pump(keys).exits(0).status("ok_with_errors");
    let outcome = outcome.counts([2, 2, 0, 0]).says(&["3 rows read, 2 written, 1 failed", "r.csv"]);
    let inner = &outcome.report()["tasks"][0]["inner"];
    let figures = ["runs", "rows_failed", "destination_rows", "rejects"].map(|name| inner[name].clone());
    assert_eq!(figures, [json!(2), json!(1), json!(2), json!(["r.csv"])]);
    assert_eq!(folder.read("r.csv"), "id\nx\n");
    folder.dtspump(&["run", "job.toml", "--quiet"]).exits(0).says(&["1 failed"]);

    let outcome = folder
        .write("worse.csv", "id\n3\ny\n")
        .write("in.csv", "file\nbad.csv\nworse.csv\n")
        .pump(keys)
        .exits(0);
    let listed = outcome.report()["tasks"][0]["inner"]["rejects"].as_array().unwrap().clone();
    let kept = Vec::from_iter(listed.iter().map(|path| folder.read(path.as_str().unwrap())));
    assert_eq!(kept, ["id\nx\n", "id\ny\n"]);

    let outcome = folder.write("in.csv", "file\ngood.csv\nnone.csv\n").pump(keys).exits(1);
    assert!(!outcome.says(&["they committed 1 row"]).stderr.contains("nothing was committed"));

    folder.write("in.csv", "file\nbad.csv\nnone.csv\n").load(&format!("batch_size = 1\n{keys}")).exits(1);
    let outcome = folder.write("none.csv", "id\n4\n").run_with(&folder.read("job.toml"), &["--resume"]);
    let inner = &outcome.exits(0).status("ok_with_errors").report()["tasks"][0]["inner"];
    assert_eq!(["runs", "rows_failed", "destination_rows"].map(|name| &inner[name]), [2, 1, 2]);
}

#[test]
fn a_clean_run_leaves_no_stale_rejects() {
    let folder = Folder::with("in.csv", "id\n1\nold\n");
    let keys = format!("{NUMBERS}\nrejects = 'r.csv'");
    folder.pump(&keys).exits(0);
    folder.write("in.csv", "id\n2\n").run_with(&folder.read("job.toml"), &["--preview", "1"]).exits(0);
    assert_eq!(folder.read("r.csv"), "id\nold\n");
    folder.pump(&keys).exits(0).says(&["the older r.csv is now"]);
    let kept = Vec::from_iter(folder.files().into_iter().filter(|name| name.starts_with("r.")));
    assert!(
        kept.len() == 3 && kept[0].starts_with("r.2") && folder.read(&kept[0]) == "id\nold\n",
        "{kept:?}"
    );

    // Rejects that an earlier task of the same run has written are not stale.
    let clean = format!("[[task]]\nsource.file = 'clean.csv'\ndestination.file = 'other.csv'\n{keys}");
    folder
        .write("in.csv", "id\n1\nnew\n")
        .write("clean.csv", "id\n3\n")
        .pump(&format!("{keys}\n{clean}"))
        .exits(0);
    assert_eq!(folder.read("r.csv"), "id\nnew\n");
}

fn modes_of_rejects(folder: &Folder) -> [u32; 2] {
    ["r.csv", "r.csv.errors.jsonl"]
        .map(|name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777)
}

#[test]
fn rejects_are_as_private_as_the_files_beside_them() {
    for (source, private) in
        [("a.csv", "a.csv"), ("[ab].csv", "b.csv"), ("a.csv", "out.jsonl"), ("a.csv", "r.csv")]
    {
        for mode in [0o600, 0o640] {
            let folder = Folder::with("a.csv", "id\n1\nx\n");
            folder.write("b.csv", "id\n2\n").write("out.jsonl", "").write("r.csv", "");
            let usual = fs::metadata(folder.path("a.csv")).unwrap().permissions().mode();
            fs::set_permissions(folder.path(private), Permissions::from_mode(mode)).unwrap();
            folder
                .copy(&format!("{source} out.jsonl --type id=int32 --max-errors 1 --rejects r.csv"))
                .exits(0);
            assert_eq!(modes_of_rejects(&folder), [mode & usual; 2], "{private}");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_rejects_of_a_server_are_private() {
    let (server, folder) = (crate::postgres_server::PostgresServer::new(), Folder::new());
    let query = "--query=SELECT * FROM (VALUES ('1'), ('x')) AS t (id)";
    let flags = ["--type=id=int32", "--max-errors=1", "--rejects=r.csv"];
    folder.dtspump(&[&["copy", &server.url(), "out.csv", query], &flags[..]].concat()).exits(0);
    assert_eq!(modes_of_rejects(&folder), [0o600; 2]);
}

#[test]
fn a_rejected_row_of_nulls_is_retried() {
    for (columns, values, nulls) in [("a", "(1)", "NULL"), ("a, b", "(1, 2)", "NULL|NULL")] {
        let folder = Folder::new();
        let fill = format!(
            "INSERT INTO t DEFAULT VALUES; INSERT INTO t VALUES {values}; INSERT INTO t DEFAULT VALUES"
        );
        folder.sql("in.db", &format!("CREATE TABLE t ({columns}); {fill}"));
        folder.sql("out.db", &format!("CREATE TABLE t ({columns}, CHECK (a IS NOT NULL))"));
        let line = "in.db out.db --max-errors 2 --rejects r.csv --json";
        folder.copy(line).exits(0).counts([3, 1, 0, 2]);
        folder.sql("out.db", &format!("DROP TABLE t; CREATE TABLE t ({columns})"));
        folder.copy(&format!("{line} --retry r.csv")).exits(0).counts([2, 2, 0, 0]);
        assert_eq!(folder.query("out.db", "SELECT * FROM t"), [nulls; 2]);
    }
}

#[test]
fn two_retries_at_once_load_each_row_once() {
    let rows = format!("id\n{}", "1\n".repeat(200_000));
    let folder = Folder::with("r.csv", &rows);
    folder.write("in.csv", "id\n");
    let start = || folder.command(&["copy", "in.csv", "out.csv", "--rejects=r.csv", "--retry=r.csv"]).spawn();
    let successes = [start(), start()].map(|run| run.unwrap().wait().unwrap().success());
    assert_ne!(successes[0], successes[1]);
    assert!(folder.read("out.csv") == rows);
}

#[test]
fn a_retry_gives_json_the_types_that_the_whole_source_gave() {
    let folder = Folder::with("in.csv", "id,zip,size\n1,N1,2\nQ,123,3\n");
    let line = "in.csv out.jsonl --type id=int32 --max-errors 1 --rejects r.csv";
    folder.copy(line).exits(0);
    folder
        .write("r.csv", folder.read("r.csv").replace('Q', "9"))
        .copy(&format!("{line} --retry r.csv"))
        .exits(0);
    assert_eq!(
        folder.read("out.jsonl"),
        "{\"id\":1,\"zip\":\"N1\",\"size\":2}\n{\"id\":9,\"zip\":\"123\",\"size\":3}\n"
    );
}
