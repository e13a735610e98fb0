//! `--preview`.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Folder, Outcome};

const ORDERS: &str = "id;city;note\n1;oslo;\nx;rome;bad\n3;東京;\"two\nlines\u{1b}[2J\"\n4;bern;never read\n";

#[test]
fn it_shows_the_dialect_the_mapping_the_table_and_the_rows() {
    let folder = Folder::with("orders.csv", ORDERS);
    let flags =
        "--preview 3 --type id=int32 --transform upper=city --max-errors 1 --rejects bad.csv --batch-size 1";
    let arguments: Vec<_> = ["copy", "orders.csv", "shop.db"].into_iter().chain(flags.split(' ')).collect();
    let outcome =
        folder.dtspump(&arguments).exits(0).says(&["3 rows read, 2 passed, 1 failed; nothing was written"]);
    for part in [
        "delimiter = \";\", encoding = \"utf-8\"",
        "city    text   city  text     upper\n",
        "CREATE TABLE \"orders\" (\"id\" ",
        "  1   1  OSLO  NULL\n  3   3  東京  two\\nlines\\u{1b}[2J\n",
        "Failed rows:\n  orders.csv, line 3, row 2, column id, value \"x\"",
    ] {
        assert!(outcome.stdout.contains(part), "no {part:?} in:\n{}", outcome.stdout);
    }
    assert!(!outcome.stdout.contains("BERN"));
    assert_eq!(folder.files(), ["orders.csv"]);
}

#[test]
fn json_has_the_whole_values_and_a_failure_that_would_stop_the_run_is_one() {
    let folder = Folder::with("in.csv", ORDERS);
    let arguments = ["copy", "in.csv", "-", "--preview", "3", "--type", "id=int32", "--json"];
    let outcome = folder.dtspump(&arguments).exits(1).status("too_many_errors").says(&["--max-errors"]);
    assert_eq!(outcome.count("destination_rows"), 0);
    let preview = &outcome.report()["tasks"][0]["preview"];
    assert_eq!(
        preview["mapping"][0],
        json!({"name": "id", "type": "int32", "transform": null, "from": ["id"]})
    );
    assert_eq!(
        preview["rows"],
        json!([{"row": 1, "values": ["1", "oslo", null]}, {"row": 3, "values": ["3", "東京", "two\nlines\u{1b}[2J"]}])
    );
    assert_eq!(preview["failed"][0]["row"], 2);
}

#[test]
fn a_table_is_neither_emptied_nor_filled() {
    let folder = Folder::with("in.csv", "id,n\n1,1\n2,\n3,3\n4,4\n");
    folder.sql("out.db", "CREATE TABLE t (id INT, n INT NOT NULL, made TEXT NOT NULL DEFAULT 'now'); INSERT INTO t VALUES (9, 9, '')");
    let before = std::fs::read(folder.path("out.db")).unwrap();
    let package = "connections.db = 'out.db'\n[[task]]\nsource.file = 'in.csv'\nfirst_row = 2\nmax_errors = 1\n\
                   destination = { connection = 'db', table = 't', mode = 'truncate' }";
    let outcome = folder.run_with(package, &["--preview", "2"]).exits(0).counts([2, 1, 0, 1]);
    let preview = &outcome.report()["tasks"][0]["preview"];
    assert_eq!((&preview["mode"], &preview["create_table"]), (&json!("truncate"), &json!(null)));
    assert_eq!(preview["rows"], json!([{"row": 3, "values": ["3", "3", null]}]));
    assert!(std::fs::read(folder.path("out.db")).unwrap() == before);
    assert_eq!(folder.files(), ["in.csv", "job.toml", "out.db"]);
}

#[test]
fn wide_rows_wrap_and_long_values_are_cut() {
    let names: Vec<_> = (0..30).map(|index| format!("column_{index}")).collect();
    let folder =
        Folder::with("in.csv", format!("{}\n{}\n", names.join(","), vec!["é".repeat(5000); 30].join(",")));
    let shown = folder.dtspump(&["copy", "in.csv", "out.csv", "--preview"]).exits(0).stdout;
    assert!(shown.lines().all(|line| line.chars().count() <= 120), "{shown}");
    assert_eq!(shown.matches('…').count(), 30);
}

#[test]
fn it_ends_on_an_endless_source() {
    let folder = Folder::new();
    for (destination, row) in
        [("out.csv", "a,b\n"), ("out.db --into t", "a,b\n"), ("out.db --into t --from jsonl", "{\"a\":1}\n")]
    {
        let arguments: Vec<_> =
            ["copy", "--preview", "2", "--json", "-"].into_iter().chain(destination.split(' ')).collect();
        let mut child = folder.command(&arguments).stdin(Stdio::piped()).spawn().unwrap();
        let (mut input, rows) = (child.stdin.take().unwrap(), row.repeat(1000));
        while input.write_all(rows.as_bytes()).is_ok() {}
        Outcome::from(child.wait_with_output().unwrap()).exits(0).counts([2, 2, 0, 0]);
    }

    folder.sql("in.db", "CREATE TABLE t (n)");
    let endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c";
    let arguments = ["copy", "in.db", "out.csv", "--query", endless, "--preview", "2", "--json"];
    folder.dtspump(&arguments).exits(0).counts([2, 2, 0, 0]);
    assert_eq!(folder.files(), ["in.db"]);
}

#[test]
fn it_ends_when_a_transform_makes_rows_for_ever() {
    let folder = Folder::with("in.csv", "n\n1\n");
    folder
        .write("again.js", "function Main() { DTSDestination('n') = 1; return DTSTransformStat_SkipFetch; }");
    let arguments = ["copy", "in.csv", "out.csv", "--transform", "again.js", "--preview", "1"];
    folder.dtspump(&arguments).exits(0).says(&["more rows than a preview shows"]);
}

#[test]
fn types_rest_on_a_sample_unless_they_are_saved() {
    let folder = Folder::with("in.csv", format!("id,n\n{}1,x\n", "1,2\n".repeat(20_000)));
    let copy =
        |flags: &[&str]| folder.dtspump(&[&["copy", "in.csv", "out.db", "--preview", "1"], flags].concat());
    assert!(copy(&[]).exits(0).says(&["rows up to 10000"]).stdout.contains("\"n\" INT"));
    assert!(copy(&["--save", "job.toml"]).exits(0).stdout.contains("\"n\" TEXT"));
    assert!(folder.read("job.toml").contains("types = { id = \"int64\" }"), "{}", folder.read("job.toml"));
}
