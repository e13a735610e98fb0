//! What each status does to its row.

use crate::probe::{orders, probe};
use crate::support::{Folder, Outcome};

/// Runs one probe over rows with these statuses. Only its column is written.
fn run(statuses: &[&str], keys: &str) -> (Folder, Outcome) {
    let folder = Folder::with("in.csv", orders(statuses));
    let outcome = folder.pump(&format!("copy_rest = false\n{keys}\n{}", probe("a", "first", "do", "")));
    (folder, outcome)
}

#[test]
fn skip_row_drops_and_skip_insert_carries_values_over() {
    let (folder, outcome) = run(&["1", "2", "8", "8", "1", "1"], "");
    outcome.exits(0).status("ok").counts([6, 3, 3, 0]);
    assert_eq!(folder.read("out.csv"), "a\n1\n3+4+5\n6\n");
}

#[test]
fn skip_fetch_makes_many_rows_with_nothing_reset() {
    let (folder, outcome) = run(&["5 4 1", "5 6 2", "c 1"], "");
    assert_eq!(outcome.exits(0).counts([3, 3, 0, 0]).count("destination_rows"), 5);
    assert_eq!(folder.read("out.csv"), "a\n1\n1+1\n1+1+1\n2\n3+3\n");
}

#[test]
fn an_error_takes_back_all_the_rows_of_its_source_row() {
    for bulk in [true, false] {
        let (folder, outcome) = run(&["1", "5 5 2004", "1"], &format!("max_errors = 1\nbulk = {bulk}"));
        outcome.exits(0).status("ok_with_errors").counts([3, 2, 0, 1]);
        assert_eq!(folder.read("out.csv"), "a\n1\n3\n");
    }
}

#[test]
fn dest_data_not_set_writes_only_if_a_column_is_copied() {
    let (folder, outcome) = run(&["200", "201", "1"], "");
    outcome.exits(0).counts([3, 1, 2, 0]);
    folder.pump(&probe("a", "first", "do", "")).exits(0).counts([3, 3, 0, 0]);
    assert_eq!(folder.read("out.csv"), "id,do,a\n1,200,\n2,201,\n3,1,3\n");
}

#[test]
fn no_more_rows_ends_cleanly_as_its_other_bits_say() {
    let (folder, outcome) = run(&["1", "8001", "2000"], "");
    outcome.exits(0).counts([2, 2, 0, 0]);
    assert_eq!(folder.read("out.csv"), "a\n1\n2\n");
    run(&["1", "8002", "1"], "").1.exits(0).counts([2, 1, 1, 0]);
}

#[test]
fn info_sends_records_to_the_log() {
    run(&["1001", "1002"], "").1.exits(0).counts([2, 1, 1, 0]).says(&["about 1", "about 2"]);
}

#[test]
fn error_skip_row_keeps_only_the_reason() {
    let (folder, outcome) = run(&["2000", "2002", "2100", "1"], "max_errors = 3\nrejects = 'bad.csv'");
    outcome.exits(0).counts([4, 1, 0, 3]);
    assert_eq!(folder.read("bad.csv"), "id,do\n1,2000\n3,2100\n");
    let reasons = folder.read("bad.csv.errors.jsonl");
    let second = r#"{"row":2,"line":3,"side":"transform","transform":"a","column":null,"value":null,"message":"about 2"}"#;
    assert_eq!((reasons.lines().count(), reasons.lines().nth(1)), (3, Some(second)));
}

#[test]
fn abort_pump_undoes_the_task() {
    let (folder, outcome) = run(&["1", "4000", "1"], "");
    let outcome = outcome.exits(1).status("aborted").counts([2, 1, 1, 0]).says(&["source row 2", "about 2"]);
    assert_eq!(outcome.count("destination_rows"), 0);
    assert_eq!(folder.files(), ["in.csv", "job.toml"]);
}

#[test]
fn a_failed_call_or_an_unknown_status_ends_the_task_whatever_max_errors_says() {
    for (status, cause) in [
        ("80004005", "E_FAIL"),
        ("400", "0x400 is not a status"),
        ("0", "not a status"),
        ("30", "more than one query"),
    ] {
        run(&["1", status], "max_errors = 9").1.exits(1).status("failed").says(&[
            "transform a",
            "source row 2",
            cause,
        ]);
    }
}

#[test]
fn a_query_that_the_task_lacks_fails_the_row() {
    run(&["20"], "").1.exits(1).counts([1, 0, 0, 1]).says(&["quer"]);
}

#[test]
fn later_transforms_see_the_status_so_far() {
    let folder = Folder::with("in.csv", "id,do,then\n1,2,1\n2,8,1\n3,1,1\n4,5 1,1\n");
    let both = probe("a", "first", "do", "") + &probe("b", "first", "then", "trace=calls");
    folder.pump(&format!("copy_rest = false\n{both}")).exits(0).counts([4, 2, 2, 0]);
    assert_eq!(folder.read("out.csv"), "a,b\n2+3,2+3\n4,4\n4+4,4+4\n");
    let calls = folder.read("calls");
    let executed: Vec<_> = calls.lines().filter_map(|call| call.strip_prefix("b Execute ")).collect();
    assert_eq!(executed, ["2 in 8", "3 in 1", "4 in 5", "4 in 1"]);
    assert_eq!(calls.matches("OnRowComplete").count(), 3);
}

#[test]
fn a_row_that_an_earlier_transform_drops_does_not_spoil_an_aggregate() {
    let folder = Folder::with("in.csv", "id,do,then\n1,1,8\n2,2,8\n3,1,1\n");
    let both = probe("a", "first", "do", "") + &probe("b", "first", "then", "");
    folder.pump(&format!("destination.columns = ['a', 'b']\n{both}")).exits(0);
    assert_eq!(folder.read("out.csv"), "a,b\n3,1+3\n");
}

#[test]
fn preserve_dest_rows_keeps_a_transforms_own_columns() {
    let folder = Folder::with("in.csv", orders(&["1", "1"]));
    let both = probe("a", "independent", "do", "")
        + "flags = ['preserve_dest_rows']\n"
        + &probe("b", "first", "do", "");
    folder.pump(&format!("copy_rest = false\n{both}")).exits(0);
    assert_eq!(folder.read("out.csv"), "a,b\n1,1\n1+2,2\n");
}

#[test]
fn a_row_independent_class_may_not_carry_values_over() {
    let folder = Folder::with("in.csv", orders(&["8", "1"]));
    let independent = probe("a", "independent", "do", "");
    folder.pump(&independent).exits(1).says(&["row-independent", "parallel = false"]);
    folder.pump(&(independent + "parallel = false")).exits(0).counts([2, 1, 1, 0]);
}

#[test]
fn one_row_can_make_more_rows_than_are_held_in_memory() {
    let many = "5 ".repeat(3000);
    let folder = Folder::with("in.csv", orders(&["1", &format!("{many}2000"), &format!("{many}1"), "1"]));
    let keys = format!("copy_rest = false\nmax_errors = 1\n{}", probe("a", "independent", "do", ""));
    assert_eq!(folder.pump(&keys).exits(0).counts([4, 3, 0, 1]).count("destination_rows"), 3003);
    let written = folder.read("out.csv");
    assert!(written.len() > 4 << 20 && written.lines().count() == 3004 && !written.contains('2'));
    folder.load(&keys).exits(0).counts([4, 3, 0, 1]);
    assert_eq!(folder.query("out.db", "SELECT count(*), sum(a LIKE '2%') FROM t"), ["3003|0"]);
}
