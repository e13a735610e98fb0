//! Checkpoints, `--resume`, `--restart` and `--retry`.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Folder, Outcome, wait_until};

const IDS: &str = "SELECT group_concat(id, '') FROM t";

/// A source with one digit to a row, for a table of integers.
fn digits(ids: &str) -> Folder {
    let folder = Folder::new();
    folder.sql("out.db", "CREATE TABLE t (id INTEGER)");
    set_digits(&folder, ids);
    folder
}

fn set_digits(folder: &Folder, ids: &str) {
    folder.write("in.csv", ids.chars().fold("id\n".to_owned(), |text, id| format!("{text}{id}\n")));
}

fn again(folder: &Folder, arguments: &[&str]) -> Outcome {
    folder.dtspump(&[&["run", "job.toml", "--json"], arguments].concat())
}

#[test]
fn a_mended_row_goes_on_and_an_edited_one_refuses() {
    for mode in ["append", "truncate", "replace"] {
        let folder = digits("12345x7");
        let keys = format!("batch_size = 2\ndestination.mode = '{mode}'\nsource.types.id = 'int32'");
        folder.load(&keys).exits(1).says(&["committed before the stop: 4 rows", "--resume"]);
        again(&folder, &[]).exits(2).says(&["4 rows committed", "--resume", "--restart"]);
        for edited in ["1934567", "123"] {
            set_digits(&folder, edited);
            again(&folder, &["--resume"]).exits(2).says(&["the first 4 rows", "--restart"]);
        }
        set_digits(&folder, "1234567");
        again(&folder, &["--resume"]).exits(0).counts([7, 7, 0, 0]);
        assert_eq!(folder.query("out.db", IDS), ["1234567"]);
        assert_eq!(folder.query("out.db", "SELECT name FROM sqlite_schema"), ["t"]);
    }
}

#[test]
fn a_checkpoint_goes_with_a_restart_or_with_its_rows() {
    let folder = digits("12x");
    let copy = |more: &[&str]| folder.dtspump(&[&["copy", "in.csv", "out.db", "--into=t"], more].concat());
    copy(&["--batch-size=1"]).exits(1);
    set_digits(&folder, "78");
    copy(&[]).exits(2);
    for table in ["--into=T", "--into=\"T\""] {
        folder.dtspump(&["copy", "./in.csv", "out.db", table]).exits(2).says(&["--resume"]);
    }
    copy(&["--restart"]).exits(0);
    assert_eq!(folder.query("out.db", IDS), ["1278"]);

    set_digits(&folder, "12x");
    copy(&["--batch-size=1"]).exits(1);
    folder
        .write("other.csv", "id\n9\n")
        .dtspump(&["copy", "other.csv", "out.db", "--into=t", "--mode=truncate"])
        .exits(0);
    set_digits(&folder, "123");
    copy(&["--resume"]).exits(0).says(&["no checkpoint"]);
    assert_eq!(folder.query("out.db", IDS), ["9123"]);
}

#[test]
fn each_reject_appears_once() {
    for rejects in ["rejects = 'r.rejects-a.csv'", ""] {
        let folder = digits("1a23b4c5d6");
        folder.load(&format!("batch_size = 3\nmax_errors = 2\n{rejects}")).exits(1);
        folder.write("job.toml", folder.read("job.toml").replace("max_errors = 2", "max_errors = 9"));
        again(&folder, &["--resume"]).exits(0).counts([10, 6, 0, 4]);
        let files: Vec<_> = folder.files().into_iter().filter(|name| name.contains("rejects")).collect();
        assert_eq!((files.len(), folder.read(&files[0])), (3, "id\na\nb\nc\nd\n".to_owned()));
        assert_eq!(folder.read(&files[1]).lines().count(), 4);
    }
}

#[test]
fn rejects_that_were_edited_are_not_cut() {
    let folder = digits("a12b");
    folder.load("batch_size = 2\nmax_errors = 1\nrejects = 'r.csv'").exits(1);
    folder.write("r.csv", "id\n8\n9\n");
    set_digits(&folder, "a123");
    again(&folder, &["--resume"]).exits(0).says(&["has changed"]);
    assert!(folder.files().iter().any(|name| name.starts_with("r.2") && folder.read(name) == "id\n8\n9\n"));
}

/// Written by the first release, for the rows 1 and 2. Never change it.
const VERSION_1: &str = r#"{"version":1,"counts":{"rows_read":2,"rows_written":2,"rows_skipped":0,"rows_failed":0,
"rows_recovered":0,"destination_rows":2,"batches":1},"last_row":2,"source_hash":9039936593031853564,"settings":{},
"variables_at_start":[],"variables":[["Sum",{"value":["money","1.5000"]}],["List",{"array":["null","empty"]}]],
"rejects":{"name":null,"rows":{"length":0,"hash":0},"reasons":{"length":0,"hash":0}},
"carry":{"cells":[],"wants_no_more":false}}"#;

#[test]
fn a_version_1_checkpoint_stays_readable() {
    let folder = digits("123");
    folder.sql("out.db", "INSERT INTO t VALUES (1), (2)");
    folder.sql(
        "out.db",
        &format!(
            "CREATE TABLE _dtspump_checkpoint (id TEXT PRIMARY KEY, task TEXT, target TEXT, turn TEXT, state TEXT);
             INSERT INTO _dtspump_checkpoint VALUES ('1', 't', '4533254ba19f13a99267952d66a2e921', '2', '{VERSION_1}')"
        ),
    );
    folder.write("job.toml", "connections.db = 'out.db'\n[[task]]\nsource.file = 'in.csv'\ndestination = { connection = 'db', table = 't' }");
    let outcome = again(&folder, &["--resume"]).exits(0).counts([3, 3, 0, 0]);
    assert_eq!(outcome.report()["variables"], serde_json::json!({"Sum": "1.5000", "List": [null, null]}));
    assert_eq!(folder.query("out.db", IDS), ["123"]);
}

#[test]
fn a_later_task_resumes_with_its_variables_and_no_secret() {
    let folder = digits("12x");
    folder.write("first.csv", "id\n9\n");
    folder.write("a.vbs", "Function Main()\nDTSGlobalVariables(\"File\") = \"in.csv\"\nDTSDestination(1) = DTSSource(1)\nMain = 1\nEnd Function");
    let into = "destination = { connection = 'db', table = 't' }";
    let package = format!(
        "connections.db = 'out.db'\nvariables.Key = {{ value = '', secret = true }}\n\
         [[task]]\nname = 'first'\nsource.file = 'first.csv'\n{into}\ntransform = [{{ plugin = 'a.vbs' }}]\n\
         [[task]]\nname = 'second'\nsource.file = '${{File}}'\n{into}\nbatch_size = 5"
    );
    folder.run_with(&package, &["--set", "Key=hunter2"]).exits(1).says(&["--resume"]);
    let state = folder.query("out.db", "SELECT * FROM _dtspump_checkpoint").concat();
    assert!(state.contains("in.csv") && !state.contains("hunter2"), "{state}");
    again(&folder, &[]).exits(2).says(&["task second"]);
    set_digits(&folder, "123");
    again(&folder, &["--resume"]).exits(2).says(&["variable `Key`", "--set Key="]);
    again(&folder, &["--resume", "--set", "Key=hunter2"]).exits(0);
    assert_eq!(folder.query("out.db", IDS), ["9123"]);
}

#[test]
fn two_runs_cannot_both_advance() {
    let folder = digits("");
    let copy = || folder.command(&["copy", "-", "out.db", "--into=t", "--batch-size=1000", "--resume"]);
    let rows = |count| format!("id\n{}", "000000000000000000000000000000000000000000000007\n".repeat(count));
    let mut first = copy().stdin(Stdio::piped()).spawn().unwrap();
    first.stdin.as_mut().unwrap().write_all(rows(20_000).as_bytes()).unwrap();
    wait_until(|| folder.query("out.db", "SELECT count(*) FROM t") == ["20000"]);

    folder.write("all.csv", rows(21_000));
    let second = copy().stdin(std::fs::File::open(folder.path("all.csv")).unwrap()).output().unwrap();
    Outcome::from(second).exits(0);
    first.stdin.take().unwrap().write_all(&rows(1000).as_bytes()[3..]).unwrap();
    Outcome::from(first.wait_with_output().unwrap()).exits(1).says(&["taken over"]);
    assert_eq!(folder.query("out.db", "SELECT count(*) FROM t"), ["21000"]);
}

#[test]
fn a_retry_adds_to_the_good_rows() {
    let keys = "max_errors = 9\nrejects = 'r.csv'\nfirst_row = 2\nsource.skip = 1\nsource.skip_footer = 1\n\
                source.types.id = 'int32'\ndestination.mode = 'truncate'";
    let folder = digits("");
    folder.write("in.csv", "title\nid\n0\n1\na\n2\nb\nend\n").load(keys).exits(0);
    folder.write("r.csv", folder.read("r.csv").replace('a', "3"));
    again(&folder, &["--retry", "r.csv"]).exits(0).counts([2, 1, 0, 1]);
    assert_eq!(folder.read("r.csv"), "id\nb\n");
    again(folder.write("r.csv", "id\n4\n"), &["--retry", "r.csv"]).exits(0);
    assert_eq!(folder.query("out.db", IDS), ["1234"]);
    again(&folder, &["--retry", "r.csv"]).exits(2).says(&["no file"]);

    folder.pump(&keys.replace("truncate", "replace")).exits(0);
    again(folder.write("mended.csv", "id\n5\n"), &["--retry", "mended.csv"]).exits(0);
    assert_eq!(folder.read("out.csv"), "id\n1\n2\n5\n");
}

#[test]
fn a_retry_shows_paths_as_they_were_typed() {
    let package = "[[task]]\nsource = { file = 'in.csv', types.id = 'int32' }\ndestination.file = 'out.csv'\nrejects = 'r.csv'";
    let folder = Folder::with("jobs/job.toml", package);
    for (file, rejects) in [("mended.csv", "jobs/r.csv"), ("jobs/r.csv", "jobs/r.20")] {
        let outcome = folder.write(file, "id\nx\n").dtspump(&["run", "jobs/job.toml", "--retry", file]);
        std::fs::remove_file(folder.path("jobs/r.csv.layout.json")).ok();
        outcome.exits(1).says(&[&format!("error: {file}, line 2"), &format!("failed rows: {rejects}")]);
    }
}

#[test]
fn the_rejects_of_every_kind_of_source_can_be_retried() {
    for source in ["in.db", "in.jsonl", "in.tsv.gz", "in.parquet", "in.xlsx"] {
        let folder = Folder::with("in.csv", "id,day,note\n1,2031-03-09,\"a,b\"\n2,2031-03-10,\n");
        folder.dtspump(&["copy", "in.csv", source]).exits(0);
        folder.sql(
            "out.db",
            "CREATE TABLE t (id INTEGER UNIQUE, day DATE, note TEXT); INSERT INTO t (id) VALUES (1)",
        );
        let copy = ["copy", source, "out.db", "--into=t", "--max-errors=1", "--json"];
        let rejects =
            folder.dtspump(&copy).exits(0).report()["tasks"][0]["rejects"].as_str().unwrap().to_owned();
        folder.sql("out.db", "DELETE FROM t WHERE id = 1");
        folder.dtspump(&[&copy[..], &["--retry", &rejects]].concat()).exits(0).counts([1, 1, 0, 0]);
        assert_eq!(
            folder.query("out.db", "SELECT * FROM t ORDER BY id"),
            ["1|2031-03-09|a,b", "2|2031-03-10|NULL"]
        );
    }
}

/// The ids and texts in `out.db`, once the row with the id `Q` has failed, become row 9 and been retried.
fn after_retry(folder: &Folder, source_and_flags: &str) -> Vec<String> {
    let line = format!("{source_and_flags} --into t --type id=int8 --max-errors 1 --rejects r.txt");
    folder.copy(&line).exits(0);
    let rejects = std::fs::read(folder.path("r.txt")).unwrap();
    folder.write("r.txt", Vec::from_iter(rejects.iter().map(|&byte| if byte == b'Q' { b'9' } else { byte })));
    folder.copy(&format!("{line} --retry r.txt --json")).exits(0).counts([1, 1, 0, 0]);
    folder.query("out.db", "SELECT * FROM t ORDER BY id")
}

#[test]
fn the_rejects_of_unlike_files_are_retried_with_the_same_values() {
    let cases: [(&[u8], &[u8], &str, &str); 8] = [
        (b"id,t\n1,x\n", b"t;id\n\xDCb;Q\n", "--encoding windows-1252", "9|Üb"),
        (b"id,t\n1,x\n", "\u{FEFF}id,t\nQ,Łódź\n".as_bytes(), "--encoding windows-1252", "9|Łódź"),
        (b"id,t\n1,x\n", b"t,id\nNA,Q\n", "--null NA", "9|NULL"),
        (b"id,t\n1,x\n", b"t,id\n\"NA\",Q\n", "--null NA", "9|NA"),
        (b"id^t\n1^x\n", b"t^id\na,b^Q\n", "--delimiter ^", "9|a,b"),
        (b"id,t\n1,x\n", b"t,id\n3\" pipe,Q\n", "--quote=", "9|3\" pipe"),
        (b"id,t~1,x~", b"t,id~'a,\\'',Q~", "--quote ' --escape \\ --line-end ~", "9|a,'"),
        (b"1,x\n", b"Q;y\n", "--no-header --columns id,t", "9|y"),
    ];
    for (first, second, flags, row) in cases {
        let folder = Folder::with("a.csv", first);
        let rows = after_retry(folder.write("b.csv", second), &format!("*.csv out.db {flags}"));
        assert_eq!(rows, ["1|x", row], "{flags}");
    }
}

#[test]
fn a_reject_that_only_quotes_can_hold_gets_them() {
    let folder = Folder::with("a.csv", "id,t\n1,x\n");
    folder.write("b.csv", "t;id\na,b;Q\n");
    folder.copy("*.csv out.jsonl --quote= --type id=int8 --max-errors 1 --rejects r.txt").exits(0);
    assert_eq!(folder.read("r.txt"), "id,t\nQ,\"a,b\"\n");
}

#[test]
fn rejects_keep_the_line_that_names_their_delimiter() {
    let folder = Folder::with("in.csv", "sep=^\nid^t\n1^x\nQ^y\n");
    assert_eq!(after_retry(&folder, "in.csv out.db"), ["1|x", "9|y"]);
}

#[test]
fn a_retry_reads_a_typed_source_as_it_was_spelt() {
    for source in ["in.parquet", "in.xlsx"] {
        let folder = Folder::with(
            "in.csv",
            "id,sum,day,\" rate\"\n1,1.234,04/07/2031,0.5\nQ,2.345,05/07/2031,1.125\n",
        );
        folder.copy(&format!("in.csv {source} --type sum=text")).exits(0);
        let flags = "--decimal , --date-format dd/MM/yyyy --type sum=int32 --type day=date";
        let rows = after_retry(&folder, &format!("{source} out.db {flags}"));
        assert_eq!(rows, ["1|1234|2031-07-04|0.5", "9|2345|2031-07-05|1.125"]);
    }
}

#[test]
fn retried_json_has_the_keys_of_its_source() {
    let folder = Folder::with("in.jsonl", "{\"id\":1,\"t\":\"x\"}\n{\"id\":\"Q\"}\n");
    assert_eq!(after_retry(&folder, "in.jsonl out.db --transform upper=t"), ["1|X", "9|NULL"]);

    // With no header, only their order says where the values go.
    let line = "in.jsonl out.csv --to-header false";
    folder.write("in.jsonl", "{\"id\":1,\"t\":\"x\"}\n").copy(line).exits(0);
    folder.write("r.txt", "{\"t\":\"y\",\"id\":2}\n").copy(&format!("{line} --retry r.txt")).exits(0);
    assert_eq!(folder.read("out.csv"), "1,x\n2,y\n");
}

#[test]
fn a_retry_has_the_dialect_of_its_source() {
    for (source, rows) in [
        ("id;t,u\n1;x\nQ;y,z\n", ["1|x", "9|y,z"]),
        ("id, t\n1,x\nQ, y\n", ["1|x", "9| y"]),
        ("id, t\n1, x\nQ, y\n", ["1|x", "9|y"]),
    ] {
        assert_eq!(after_retry(&Folder::with("in.csv", source), "in.csv out.db"), rows, "{source}");
    }
    for source in ["id,\n1,x\nQ,\n", "id,,\n1,x,\nQ,,\n"] {
        let rows = after_retry(&Folder::with("in.csv", source), "in.csv out.db --transform upper=Col002");
        assert_eq!(rows, ["1|X", "9|NULL"], "{source}");
    }

    // A spreadsheet may save the rejects with its own delimiter.
    let folder = Folder::with("in.csv", "id;t\n1;x\n");
    folder.copy("in.csv out.csv").exits(0);
    folder.write("r.csv", "id,t\n2,y\n").copy("in.csv out.csv --retry r.csv").exits(0);
    assert_eq!(folder.read("out.csv"), "id,t\n1,x\n2,y\n");
}

#[test]
fn a_retry_takes_no_stored_text_for_a_number() {
    for source in ["in.db", "in.parquet", "in.xlsx"] {
        let folder = Folder::with("in.csv", "id,zip\n1,abc\n");
        folder.copy(&format!("in.csv {source}")).exits(0);
        folder.write("r.csv", "id,zip\n2,123\n").copy(&format!("{source} out.jsonl --retry r.csv")).exits(0);
        assert_eq!(folder.read("out.jsonl"), "{\"id\":2,\"zip\":\"123\"}\n", "{source}");
    }
}

#[test]
fn a_retry_keeps_what_a_database_holds_outside_its_types() {
    let folder = Folder::new();
    folder.sql(
        "in.db",
        "CREATE TABLE t (id INTEGER, day DATE); INSERT INTO t VALUES (1, 'never'), (2, '2031-03-09'), (-1, NULL)",
    );
    folder.sql("out.db", "CREATE TABLE t (id CHECK (id < 0), day TEXT)");
    let line = "in.db out.db --max-errors 2 --rejects r.csv --json";
    folder.copy(line).exits(0).counts([3, 1, 0, 2]);
    folder.sql("out.db", "DROP TABLE t; CREATE TABLE t (id, day TEXT)");
    folder.write("r.csv", folder.read("r.csv") + "3,too,many\n");
    folder.copy(&format!("{line} --retry r.csv")).exits(0).counts([3, 2, 0, 1]);
    assert_eq!(
        folder.query("out.db", "SELECT typeof(id), day FROM t"),
        ["integer|never", "integer|2031-03-09"]
    );
    assert_eq!(folder.read("r.csv"), "id,day\n3,too,many\n");
}

#[test]
fn a_retry_has_the_types_that_its_source_had() {
    for (source, flags) in
        [("in.db", ""), ("in.parquet", ""), ("in.jsonl", ""), ("in.csv", "--to-delimiter ;")]
    {
        let folder = Folder::with("all.csv", "id,zip,size\n1,N1,2\nQ,123,3\n");
        folder.copy(format!("all.csv {source} {flags}").trim()).exits(0);
        let line = format!("{source} out.jsonl --type id=int32 --max-errors 1 --rejects r.txt");
        folder.copy(&line).exits(0);
        // Tomorrow's source has other types.
        std::fs::remove_file(folder.path(source)).unwrap();
        folder.write("all.csv", "id,zip,size\n1,2,S\n").copy(&format!("all.csv {source}")).exits(0);
        folder.write("r.txt", folder.read("r.txt").replace('Q', "9"));
        folder.copy(&format!("{line} --retry r.txt")).exits(0);
        assert_eq!(
            folder.read("out.jsonl").lines().last(),
            Some(r#"{"id":9,"zip":"123","size":3}"#),
            "{source}"
        );
    }
}

/// The rejects of a SQLite table and their reasons, in the form of the first release, which stored no layout.
const REJECTS_1: [&str; 2] = [
    "id,zip,day\n2,00123,2031-03-09\n",
    r#"{"row":2,"line":null,"side":"destination","transform":null,"column":null,"value":null,"message":"the database refused the row"}
"#,
];

#[test]
fn rejects_of_the_first_release_are_retried_with_the_types_of_their_source() {
    let folder = Folder::with("r.csv", REJECTS_1[0]);
    folder
        .write("r.csv.errors.jsonl", REJECTS_1[1])
        .sql("in.db", "CREATE TABLE t (id INTEGER, zip TEXT, day DATE)");
    folder.copy("in.db out.jsonl --rejects r.csv --retry r.csv").exits(0);
    assert_eq!(folder.read("out.jsonl"), "{\"id\":2,\"zip\":\"00123\",\"day\":\"2031-03-09\"}\n");
    assert!(!folder.path("r.csv").exists() && !folder.path("r.csv.errors.jsonl").exists());
}

/// Inference does not see the second row, which is malformed.
const ZIPS: &str = "id,zip\n1,12345\n2,00123,extra\n3,54321,extra\n";

#[test]
fn an_inferred_type_changes_no_value_of_a_retry() {
    let retry = |folder: &Folder, line: &str, flags: &str| {
        folder.write("r.csv", folder.read("r.csv").replace(",extra", ""));
        folder.copy(&format!("{line} --json --retry r.csv{flags}"))
    };
    let (folder, line) = (Folder::with("in.csv", ZIPS), "in.csv out.jsonl --max-errors 2 --rejects r.csv");
    folder.copy(line).exits(0);
    retry(&folder, line, "").exits(0).counts([2, 1, 0, 1]).says(&["00123", "would change it"]);
    retry(&folder, line, " --type zip=text").exits(0).counts([1, 1, 0, 0]);
    let expected = "{\"id\":1,\"zip\":12345}\n{\"id\":3,\"zip\":54321}\n{\"id\":2,\"zip\":\"00123\"}\n";
    assert_eq!(folder.read("out.jsonl"), expected);

    let line = "in.csv out.db --into t --max-errors 2 --rejects r.csv";
    folder.copy(line).exits(0);
    retry(&folder, line, " --type zip=text").exits(0).counts([2, 1, 0, 1]);
    assert_eq!(folder.query("out.db", "SELECT zip FROM t"), ["12345", "54321"]);
    folder.sql("out.db", "DROP TABLE t; CREATE TABLE t (id INTEGER, zip TEXT)");
    retry(&folder, line, "").exits(0);
    assert_eq!(folder.query("out.db", "SELECT zip FROM t"), ["00123"]);
}

#[test]
fn an_inferred_type_changes_no_value_of_a_resumed_copy() {
    let (folder, line) = (Folder::with("in.csv", ZIPS), "in.csv out.db --into t --batch-size 1");
    folder.copy(line).exits(1);
    folder.write("in.csv", ZIPS.replace(",extra", ""));
    folder.copy(&format!("{line} --resume")).exits(1).says(&["00123", "would change it"]);
    folder.copy(&format!("{line} --resume --max-errors 1")).exits(0);
    assert_eq!(folder.query("out.db", "SELECT zip FROM t"), ["12345", "54321"]);
}

#[test]
fn a_retry_that_is_killed_after_its_commit_is_not_repeated() {
    let script = "Function Main() : Main = 1 : End Function
        Function PumpCompleteMain()
          Set files = CreateObject(\"Scripting.FileSystemObject\")
          If files.FileExists(\"hang\") Then files.CreateTextFile(\"hanging\").Close
          Do While files.FileExists(\"hang\") : Loop
        End Function";
    let folder = digits("1xy");
    let keys = "max_errors = 2\nrejects = 'r.csv'\nsource.types.id = 'int32'\n\
                transform = [{ plugin = 'a.vbs', columns = ['id'] }]";
    folder.write("a.vbs", script).load(keys).exits(0);
    folder.write("r.csv", "id\n2\ny\n").write("hang", "");
    let mut retry = folder.command(&["run", "job.toml", "--retry=r.csv"]).spawn().unwrap();
    wait_until(|| folder.path("hanging").exists());
    retry.kill().unwrap();
    std::fs::remove_file(folder.path("hang")).unwrap();
    retry.wait_with_output().unwrap();

    assert_eq!(folder.read("r.csv"), "id\ny\n");
    let loaded = folder.files().into_iter().find(|name| name.starts_with("r.20") && name.ends_with(".csv"));
    again(&folder, &["--retry", &loaded.unwrap()]).exits(2).says(&["has been retried", "`retried`"]);
    again(folder.write("r.csv", "id\n3\n"), &["--retry=r.csv"]).exits(0);
    assert_eq!(folder.query("out.db", IDS), ["123"]);
}

#[test]
fn a_retry_whose_commit_is_refused_can_run_again() {
    let folder = Folder::with("in.csv", "id\n1\nx\n");
    let table = "CREATE TABLE t (id INTEGER REFERENCES p DEFERRABLE INITIALLY DEFERRED)";
    folder.sql(
        "out.db",
        &format!("CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1); {table}"),
    );
    folder.load("max_errors = 1\nrejects = 'r.csv'").exits(0);
    again(folder.write("r.csv", "id\n2\n"), &["--retry=r.csv"]).exits(1);
    again(folder.sql("out.db", "INSERT INTO p VALUES (2)"), &["--retry=r.csv"]).exits(0);
    assert_eq!(folder.query("out.db", IDS), ["12"]);
}

#[test]
fn a_retry_of_sqlite_rows_gives_what_a_direct_copy_does() {
    let folder = Folder::new();
    folder.sql(
        "in.db",
        "CREATE TABLE t (id INTEGER, at DATETIME, clock TIME, n); INSERT INTO t VALUES
         (1, '2020-01-01 10:00:00', '10:00:00', 1), (2, '2020-01-02T10:00:00Z', '10:00:00Z', 2),
         (3, '2020-01-02T10:00:00+02:00', NULL, 2.5), (4, '2020-01-03 10:00:00', '11:00:00', 4.0)",
    );
    let table = "CREATE TABLE t (id INTEGER, at DATETIME, clock TIME, n)";
    let block =
        "CREATE TRIGGER block BEFORE INSERT ON t WHEN new.id > 1 BEGIN SELECT raise(ABORT, 'no'); END";
    folder.sql("direct.db", table).copy("in.db direct.db").exits(0);
    let line = "in.db out.db --max-errors 3 --rejects r.csv";
    folder.sql("out.db", &format!("{table}; {block}")).copy(line).exits(0);
    folder.write("r.csv", folder.read("r.csv") + "5,,,007\n");
    folder.sql("out.db", "DROP TRIGGER block").copy(&format!("{line} --retry r.csv")).exits(0);
    let rows = folder.query("out.db", "SELECT * FROM t");
    assert_eq!(rows[..4], folder.query("direct.db", "SELECT * FROM t"));
    assert_eq!([&rows[1], &rows[4]], ["2|2020-01-02 10:00:00+00:00|10:00:00Z|2", "5|NULL|NULL|007"]);
}
