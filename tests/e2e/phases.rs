//! The order of calls, and what each phase may do.

use crate::probe::{orders, probe};
use crate::support::Folder;

/// The traced calls that start with any of `starts`, without the transform's name.
fn calls(folder: &Folder, starts: &[&str]) -> Vec<String> {
    let all = folder.read("calls");
    let calls = all.lines().map(|line| line.split_once(' ').unwrap().1.to_owned());
    calls.filter(|call| starts.iter().any(|start| call.starts_with(start))).collect()
}

#[test]
fn the_first_interface_is_called_in_order() {
    let folder = Folder::with("in.csv", orders(&["1", "2"]));
    folder.pump(&probe("a", "first", "do", "trace=calls")).exits(0);
    let expected = [
        "Initialize",
        "AddVariable DTSErrorRecords",
        "AddVariable DTSGlobalVariables",
        "AddVariable DTSLookups",
        "ValidateSchema 2 1 flags 33",
        "Execute 1 in 1",
        "OnRowComplete 1 status 1 insert 0",
        "Execute 2 in 1",
        "OnRowComplete 2 status 2 insert 0",
        "OnTransformComplete",
        "Release",
    ];
    assert_eq!(calls(&folder, &[""]), expected);
}

#[test]
fn every_phase_is_called_in_order_with_exact_counts() {
    let folder = Folder::with("in.csv", "id,do\n1,1\n2,2000\n1,1\n4,1\n5,1\n");
    folder.sql("out.db", "CREATE TABLE t (a TEXT UNIQUE)");
    let keys =
        format!("max_errors = 2\nbatch_size = 2\n{}", probe("a", "second", "do", "phases=ff trace=calls"));
    assert_eq!(folder.load(&keys).exits(0).counts([5, 3, 0, 2]).count("batches"), 2);
    let expected = [
        "PreValidateSchema",
        "ValidateSchema 2 1 flags 33",
        "GetTransformServerInfo",
        "pre row 0 written 0 errors 0 result 0",
        "transform row 1 written 0 errors 0 result 0",
        "success row 1 written 1 errors 0 result 0",
        "OnRowComplete 1 status 1 insert 0",
        "transform row 2 written 1 errors 0 result 0",
        "failure row 2 written 1 errors 1 result 80004005",
        "OnRowComplete 2 status 2000 insert 0",
        "transform row 3 written 1 errors 1 result 0",
        "refused row 3 written 1 errors 2 result 80040E2F",
        "OnRowComplete 1 status 1 insert 80040E2F",
        "transform row 4 written 1 errors 2 result 0",
        "success row 4 written 2 errors 2 result 0",
        "OnRowComplete 4 status 1 insert 0",
        "batch row 4 written 2 errors 2 result 0",
        "transform row 5 written 2 errors 2 result 0",
        "success row 5 written 3 errors 2 result 0",
        "OnRowComplete 5 status 1 insert 0",
        "post row 5 written 3 errors 2 result 0",
        "batch row 5 written 3 errors 2 result 0",
        "end row 5 written 3 errors 2 result 0",
        "SetExecuteThreadComplete",
        "Release",
    ];
    assert_eq!(calls(&folder, &[""])[4..], expected);
}

#[test]
fn header_and_footer_rows_have_null_in_copied_columns() {
    let folder = Folder::with("in.csv", orders(&["1", "8"]));
    let outcome =
        folder.pump(&probe("a", "second", "do", "phases=7 pre=1 post=1")).exits(0).counts([2, 1, 1, 0]);
    assert_eq!(outcome.count("destination_rows"), 3);
    assert_eq!(folder.read("out.csv"), "id,do,a\n,,pre\n1,1,1\n,,2+post\n");
}

#[test]
fn the_package_can_turn_phases_off() {
    let folder = Folder::with("in.csv", orders(&["1"]));
    folder
        .pump(&(probe("a", "second", "do", "phases=ff pre=1 trace=calls") + "phases = ['transform']"))
        .exits(0);
    assert_eq!(folder.read("out.csv"), "id,do,a\n1,1,1\n");
    assert_eq!(calls(&folder, &["end", "OnTransformComplete"]), ["OnTransformComplete"]);
}

#[test]
fn a_failure_phase_recovers_or_skips_the_row() {
    let folder = Folder::with("in.csv", orders(&["2000"]));
    let later = probe("b", "first", "id", "");
    let outcome =
        folder.pump(&(probe("a", "second", "do", "phases=c failure=1") + &later)).exits(0).status("ok");
    assert_eq!(outcome.counts([1, 1, 0, 0]).says(&["recovered", "about 1"]).count("rows_recovered"), 1);
    assert_eq!(folder.read("out.csv"), "id,do,a,b\n1,2000,1+failure,1\n");
    folder.pump(&probe("a", "second", "do", "phases=c failure=2")).exits(0).counts([1, 0, 1, 0]);
}

#[test]
fn a_transform_with_only_a_failure_phase_handles_the_failures_of_others() {
    let folder = Folder::with("in.csv", orders(&["2000", "1"]));
    folder
        .pump(&(probe("a", "first", "do", "") + &probe("b", "second", "do", "phases=8 failure=1")))
        .exits(0);
    assert_eq!(folder.read("out.csv"), "id,do,a,b\n1,2000,1,failure\n2,1,2,\n");
}

#[test]
fn a_refused_row_stays_failed_whatever_its_phase_says() {
    for (answer, code, counts) in
        [("1", 0, [3, 2, 0, 1]), ("8000", 0, [2, 1, 0, 1]), ("4000", 1, [2, 1, 0, 1])]
    {
        let folder = Folder::with("in.csv", "id,do\n1,1\n1,1\n3,1\n");
        folder.sql("out.db", "CREATE TABLE t (a TEXT UNIQUE)");
        let transform = probe("a", "second", "do", &format!("phases=24 refused={answer}"));
        folder.load(&format!("max_errors = 1\n{transform}")).exits(code).counts(counts);
    }
}

#[test]
fn a_batch_phase_can_end_the_task_and_hears_of_an_undone_batch() {
    let folder = Folder::with("in.csv", orders(&["1", "1", "1", "2000"]));
    let keys =
        |settings| format!("batch_size = 2\ncopy_rest = false\n{}", probe("a", "second", "do", settings));
    folder.load(&keys("phases=44 batch=8000")).exits(0).counts([2, 2, 0, 0]);
    let outcome = folder.load(&keys("phases=c6 trace=calls")).exits(1).status("too_many_errors");
    assert_eq!(outcome.count("destination_rows"), 2);
    let expected = [
        "batch row 2 written 2 errors 0 result 0",
        "batch row 4 written 2 errors 1 result 80004005",
        "end row 4 written 2 errors 1 result 80004005",
    ];
    assert_eq!(calls(&folder, &["batch", "post", "end"]), expected);
    assert_eq!(folder.query("out.db", "SELECT a FROM t"), ["1", "2", "1", "2"]);
}

#[test]
fn an_error_outside_any_row_fails_the_task() {
    let folder = Folder::with("in.csv", orders(&["1"]));
    let keys = format!("max_errors = 9\n{}", probe("a", "second", "do", "phases=6 post=2000"));
    folder.pump(&keys).exits(1).status("failed").says(&["PostSourceData"]);
    assert_eq!(folder.files(), ["in.csv", "job.toml"]);
    folder.pump(&probe("a", "first", "do", "close=80004005")).exits(1).says(&["OnTransformComplete"]);
}

#[test]
fn the_closing_call_is_owed_exactly_when_the_schema_was_accepted() {
    let folder = Folder::with("in.csv", orders(&["1"]));
    let both = probe("a", "first", "do", "trace=calls")
        + &probe("b", "first", "do", "validate=80040e03 trace=calls");
    folder.pump(&both).exits(2).says(&[
        "transform b",
        "DB_E_SCHEMAVIOLATION",
        "these columns will not do",
        "job.toml:12",
    ]);
    let all = folder.read("calls");
    assert_eq!(
        all.lines().rev().take(3).collect::<Vec<_>>(),
        ["b Release", "a Release", "a OnTransformComplete"]
    );
}

#[test]
fn parallel_instances_are_each_closed_on_their_own_thread_and_log_in_source_order() {
    let statuses: Vec<_> = (0..150_000).map(|row| if row % 10_000 == 0 { "1001" } else { "1" }).collect();
    let folder = Folder::with("in.csv", orders(&statuses));
    let package = format!(
        "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n{}",
        probe("a", "independent", "do", "")
    );
    let outcome = folder.run_with(&package, &["--threads", "4"]).exits(0).counts([150_000, 150_000, 0, 0]);
    let logged = outcome.stderr.lines().filter_map(|line| line.split_once("about ")?.1.parse().ok());
    assert_eq!(logged.collect::<Vec<u32>>(), Vec::from_iter((1..150_000).step_by(10_000)));
}
