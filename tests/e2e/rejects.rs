//! Failed rows, `max_errors`, batches and row ranges.

use crate::support::Folder;

const QUANTITY: &str = "destination.types.qty = 'int32'\n";

#[test]
fn a_bad_value_fails_its_row_with_its_place() {
    let folder = Folder::with("in.csv", "qty\n5\nQ\n");
    for side in ["source", "destination"] {
        let outcome = folder.pump(&format!("{side}.types.qty = 'int32'")).exits(1).status("too_many_errors");
        outcome.counts([2, 1, 0, 1]).says(&["in.csv, line 3", "column qty", "\"Q\"", "max_errors"]);
        assert_eq!(folder.files(), ["in.csv", "job.toml"]);
    }
}

#[test]
fn the_task_stops_when_failures_exceed_max_errors() {
    let folder = Folder::with("in.csv", "qty\nx\n1\ny\n2\nz\n3\n");
    folder.pump(&format!("{QUANTITY}max_errors = 2\nrejects = 'bad.csv'")).exits(1).counts([5, 2, 0, 3]);
    assert_eq!(folder.read("bad.csv"), "qty\nx\ny\nz\n");
    folder.pump(&format!("{QUANTITY}max_errors = 3")).exits(0).status("ok_with_errors").counts([6, 3, 0, 3]);
}

#[test]
fn rejects_keep_the_bytes_as_they_came_and_get_a_name_if_they_have_none() {
    let folder =
        Folder::with("in.csv", b"\xEF\xBB\xBFqty;\"note\"\r\n\"x\";\"a\r\nb\"\r\n1;ok\r\n\r\n2;caf\xE9\r\n3");
    let outcome = folder.pump(&format!("name = 'night/load'\n{QUANTITY}max_errors = 'unlimited'")).exits(0);
    let name = outcome.report()["tasks"][0]["rejects"].as_str().unwrap().to_owned();
    assert!(name.starts_with("night_load.rejects-2") && name.ends_with(".csv"), "{name}");
    let kept = std::fs::read(folder.path(&name)).unwrap();
    assert_eq!(kept, b"\xEF\xBB\xBFqty;\"note\"\r\n\"x\";\"a\r\nb\"\r\n2;caf\xE9\r\n3\n");
    let reasons = folder.read(&format!("{name}.errors.jsonl"));
    let place = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line)
            .map(|it| format!("{} {} {}", it["row"], it["line"], it["side"]))
    };
    let places: Vec<_> = reasons.lines().map(|line| place(line).unwrap()).collect();
    assert_eq!(places, ["1 2 \"destination\"", "3 6 \"source\"", "4 7 \"source\""]);
}

#[test]
fn older_rejects_are_renamed() {
    let folder = Folder::new();
    for value in ["x", "y", "z"] {
        folder.write("in.csv", format!("qty\n1\n{value}\n"));
        folder.pump(&format!("{QUANTITY}max_errors = 1\nrejects = 'bad.csv'")).exits(0);
    }
    let files = folder.files();
    let mut kept: Vec<_> = files
        .iter()
        .filter(|it| it.starts_with("bad") && it.ends_with(".csv"))
        .map(|it| folder.read(it))
        .collect();
    kept.sort();
    assert_eq!(kept, ["qty\nx\n", "qty\ny\n", "qty\nz\n"]);
    assert_eq!((folder.read("bad.csv"), files.len()), ("qty\nz\n".into(), 12));
}

#[test]
fn a_refused_row_fails_alone_at_every_batch_size() {
    for batch_size in 0..4 {
        let folder = Folder::with("in.csv", "k,v\n1,a\n2,b\n2,c\n3,d\n");
        folder.sql("out.db", "CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)");
        let outcome =
            folder.load(&format!("max_errors = 1\nrejects = 'bad.csv'\nbatch_size = {batch_size}")).exits(0);
        assert_eq!(outcome.counts([4, 3, 0, 1]).says(&["UNIQUE"]).count("batches"), [1, 3, 2, 1][batch_size]);
        assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["1|a", "2|b", "3|d"]);
        assert_eq!(folder.read("bad.csv"), "k,v\n2,c\n");
    }
}

#[test]
fn a_failure_undoes_only_the_open_batch() {
    let folder = Folder::with("in.csv", "qty\n1\n2\n3\nx\n5\n");
    assert_eq!(folder.load(&format!("{QUANTITY}batch_size = 2")).exits(1).count("destination_rows"), 2);
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["1", "2"]);
    // A file has no batches to keep.
    assert_eq!(folder.pump(&format!("{QUANTITY}batch_size = 2")).exits(1).count("destination_rows"), 0);
    assert!(!folder.path("out.csv").exists());
}

#[test]
fn a_row_range_includes_both_ends_and_ignores_bad_rows_outside_it() {
    let rows: String = (1..=200_000)
        .map(|row| if row == 9 || row == 150_003 { "x,y\n".into() } else { format!("{row}\n") })
        .collect();
    let folder = Folder::with("in.csv", format!("qty\n{rows}"));
    folder.pump("first_row = 150000\nlast_row = 150002").exits(0).counts([3, 3, 0, 0]);
    assert_eq!(folder.read("out.csv"), "qty\n150000\n150001\n150002\n");
    folder.pump("first_row = 10").exits(1).says(&["line 150004, row 150003"]);
    folder.pump("first_row = 300000").exits(0).counts([0, 0, 0, 0]);
}

#[test]
fn tasks_run_in_order_until_one_fails() {
    let folder = Folder::with("in.csv", "qty\n1\nx\n");
    let task =
        |from, to, more| format!("[[task]]\nsource.file = '{from}'\ndestination.file = '{to}'\n{more}");
    let package =
        task("in.csv", "a.csv", "") + &task("a.csv", "b.csv", QUANTITY) + &task("a.csv", "c.csv", "");
    folder.write("job.toml", &package).dtspump(&["check", "job.toml"]).exits(0);
    assert_eq!(folder.files(), ["in.csv", "job.toml"]);
    assert_eq!(folder.run(&package).exits(1).report()["tasks"].as_array().unwrap().len(), 2);
    let files = folder.files();
    assert!(
        files[0].starts_with(".job.toml.run-") && files[1..] == ["a.csv", "in.csv", "job.toml"],
        "{files:?}"
    );
}

#[test]
fn a_plugin_that_a_later_task_cannot_load_stops_the_first() {
    let folder = Folder::with("in.csv", "qty\n1\n");
    let second =
        "[[task]]\nsource.file = 'out.csv'\ndestination.file = 'b.csv'\ntransform = [{ plugin = 'gone.so' }]";
    folder.pump(second).exits(2).says(&["gone.so"]);
    assert_eq!(folder.files(), ["in.csv", "job.toml"]);
}
