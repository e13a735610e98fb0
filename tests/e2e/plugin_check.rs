//! `dtspump plugin check`: each check catches its fault, and honest plugins pass.

use std::fs;

use dtspump::plugin_check::check_names;
use serde_json::Value;

use crate::support::{Folder, Outcome, build_library, project};

/// The tests share the machine with many others.
const PATIENT: [&str; 2] = ["--time-limit", "60"];

fn check(folder: &Folder, plugin: &str, arguments: &[&str]) -> Outcome {
    folder.dtspump(&[&["plugin", "check", plugin, "--json"], &PATIENT[..], arguments].concat())
}

fn check_faulty(fault: &str, arguments: &[&str]) -> Outcome {
    let plugin = project("tests/e2e/plugins/faulty.c");
    let arguments = [&["plugin", "check", plugin.to_str().unwrap(), "--json"], arguments].concat();
    Folder::new().command(&arguments).env("FAULT", fault).output().unwrap().into()
}

/// The names of the checks that ended with `status`.
fn checks_with(outcome: &Outcome, status: &str) -> Vec<String> {
    let report = outcome.report();
    let checks = report["classes"].as_array().unwrap().iter().flat_map(|it| it["checks"].as_array().unwrap());
    checks.filter(|it| it["status"] == status).map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn passes(outcome: Outcome) -> Outcome {
    let outcome = outcome.exits(0).status("ok");
    assert_eq!(checks_with(&outcome, "warning"), [""; 0], "{}", outcome.stderr);
    let speed = &outcome.report()["classes"][0]["nanoseconds_per_row"];
    assert!(speed.as_f64().is_some_and(|speed| speed > 0.0), "{}", outcome.stderr);
    outcome
}

#[test]
fn with_no_fault_every_check_applies_and_passes() {
    let outcome = passes(check_faulty("", &PATIENT));
    assert_eq!(checks_with(&outcome, "passed"), Vec::from_iter(check_names()));
    assert!(outcome.stderr.trim_end().ends_with("nanoseconds per row"), "{}", outcome.stderr);
}

#[test]
fn each_check_catches_its_fault() {
    for name in check_names() {
        let outcome = check_faulty(name, &[&PATIENT[..], &["--only", name]].concat());
        let (status, code) = if name == "error-reasons" { ("warning", 0) } else { ("failed", 1) };
        assert_eq!(checks_with(&outcome, status), [name], "{}", outcome.stderr);
        outcome.exits(code);
    }
}

#[test]
fn a_failure_says_what_happened_and_hides_no_other() {
    for (fault, failed, words) in [
        ("cell-bounds", "cell-bounds", "it wrote 1 byte past the cbMaxLen of 8192 in column out1"),
        ("independent-statuses", "statuses", "may not return SkipInsert"),
        ("kept-rows", "row-memory", "though it is row-independent"),
        ("extreme-values", "extreme-values", "it crashed (SIGABRT"),
    ] {
        let outcome = check_faulty(fault, &PATIENT).exits(1).status("failed").says(&[words]);
        assert_eq!(checks_with(&outcome, "failed"), [failed]);
    }
}

#[test]
fn a_plugin_that_hangs_is_stopped_and_named() {
    check_faulty("", &["--only", "load"]).exits(0);
    let outcome = check_faulty("hang", &["--only", "ordinary-rows", "--time-limit", "2"]).exits(1);
    outcome.says(&["row 1: it was still running at the time limit of 2s in ProcessPhase (Transform)"]);
}

#[test]
fn honest_habits_raise_no_alarm() {
    for habit in ["picky", "aggregate", "cache", "counter", "serial", "repeater", "dates"] {
        passes(check_faulty(&format!("honest-{habit}"), &PATIENT));
    }
    for (habit, warnings) in
        [("stopper", &[][..]), ("buffer", &["row-memory"]), ("quitter", &["empty-values"])]
    {
        let outcome = check_faulty(&format!("honest-{habit}"), &PATIENT).exits(0);
        assert_eq!(checks_with(&outcome, "warning"), warnings);
    }
}

#[test]
fn the_stock_transforms_pass() {
    let folder = Folder::with("files/oslo", "a city");
    for (plugin, parameters) in [
        ("copy", "{}"),
        ("upper", "{}"),
        ("lower", "{}"),
        ("trim", "{}"),
        ("mid", "start = 2, count = 3"),
        ("datetime", "input_format = 'yyyy-MM-dd', output_format = 'd MMMM yyyy'"),
        ("read_file", "directory = 'files'"),
        ("write_file", "directory = 'files'"),
    ] {
        passes(check(&folder, plugin, &["--parameters", parameters]));
    }
    assert_eq!(fs::read_dir(folder.path("files")).unwrap().count(), 1);
}

#[test]
fn the_examples_pass() {
    let folder = Folder::new();
    let [phone, totals] = ["phone-rust", "totals"].map(|name| build_library(&["-p", name]));
    for plugin in [project("plugins/phone-c/phone.c"), project("plugins/mask-cpp/mask.cpp"), phone] {
        passes(check(&folder, plugin.to_str().unwrap(), &[]));
    }
    let totals = totals.to_str().unwrap();
    check(&folder, totals, &[]).exits(1).says(&["failed: schema", "column", "--parameters"]);
    passes(check(&folder, totals, &["--parameter", "column=amount"]))
        .says(&["from amount (text) to rows (int64)"]);
}

#[test]
fn scripts_pass_with_the_columns_that_they_name() {
    for script in ["scrub.vbs", "scrub.js"] {
        let script = project("tests/bench/packages").join(script);
        passes(check(&Folder::new(), script.to_str().unwrap(), &[])).says(&["STATEORPROVINCE (text)"]);
    }
}

#[test]
fn a_plugin_that_takes_only_utf16_is_checked_with_that() {
    let plugin = project("examples/ported/split_name.cpp");
    let outcome = check(&Folder::new(), plugin.to_str().unwrap(), &[]).exits(0);
    assert!(checks_with(&outcome, "passed").iter().any(|name| name == "non-ascii-values"), "{outcome:?}");
    outcome.says(&["from in1 (text) to out1 (text), out2 (text), with text = \"utf16\""]);
}

#[test]
fn a_package_gives_parameters_columns_and_rows() {
    let script = "Function Main()\n\
        If DTSSource(1) <> DTSGlobalVariables(\"Code\") Then Err.Raise 5\n\
        DTSDestination(1) = Len(DTSSource(1))\nMain = DTSTransformStat_OK\nEnd Function\n";
    let package = "variables.Code = 'none'\n[[task]]\nsource.file = 'in.csv'\n\
        destination = { file = 'out.csv', types = { size = 'int16' } }\n\
        transform = [{ plugin = 'upper', columns = ['city'] }, \
        { plugin = 'size.vbs', source = ['code'], destination = ['size'] }]";
    let folder = Folder::with("job/in.csv", "city,code\nOslo,ZX-81\n");
    folder.write("job/size.vbs", script).write("job/job.toml", package);

    check(&folder, "job/size.vbs", &["--only", "ordinary-rows"]).exits(0).says(&["no row got through"]);
    check(&folder, "job/size.vbs", &["--only", "ordinary-rows", "--package", "job/job.toml"])
        .exits(0)
        .says(&["no row got through", "--preview"]);
    let outcome = check(&folder, "job/size.vbs", &["--package", "job/job.toml", "--set", "Code=ZX-81"]);
    passes(outcome).says(&["from code (text) to size (int16)"]);
    assert!(!folder.path("job/out.csv").exists());
    check(&folder, "lower", &["--package", "job/job.toml"])
        .exits(2)
        .says(&["no transform whose plugin is `lower`"]);

    folder.write("job/a.csv", "city,code\n").dtspump(&["copy", "job/in.csv", "job/in.parquet"]).exits(0);
    for source in ["in.parquet", "*.csv"] {
        folder.write("job/job.toml", package.replace("in.csv", source));
        let flags = ["--only", "ordinary-rows", "--package", "job/job.toml", "--set", "Code=ZX-81"];
        let report = check(&folder, "job/size.vbs", &flags).exits(0).report().to_string();
        assert!(
            report.contains("ordinary-rows") && !report.contains("no row got through"),
            "{source}: {report}"
        );
    }
}

#[test]
fn each_class_of_a_library_is_checked() {
    let source = fs::read_to_string(project("plugins/phone-c/phone.c")).unwrap();
    let folder = Folder::with("two.c", source.replace("Create},", "Create}, {\"twin\", \"\", 8, Create},"));
    let report = check(&folder, "two.c", &["--only", "class-flags"]).exits(1).report();
    let verdict = |class: &Value| format!("{} {}", class["class"], class["checks"][2]["status"]);
    let verdicts: Vec<_> = report["classes"].as_array().unwrap().iter().map(verdict).collect();
    assert_eq!(verdicts, [r#""phone" "passed""#, r#""twin" "failed""#]);
    check(&folder, "two.c", &["--only", "class-flags", "--class", "phone"]).exits(0);
}

#[test]
fn a_wrong_command_is_no_failed_check() {
    let folder = Folder::with("bad.c", "int main(");
    check(&folder, "missing.c", &[]).exits(2).status("failed").says(&["there is no file"]);
    check(&folder, "upper", &["--only", "nul-values"]).exits(2).says(&["null-values"]);
    check(&folder, "upper", &["--parameters", "a = "]).exits(2);
    check(&folder, "bad.c", &[]).exits(1).says(&["failed: load", "does not compile"]);
}

#[test]
fn the_manual_lists_every_check() {
    let manual = fs::read_to_string(project("docs/plugin-check.md")).unwrap();
    for name in check_names() {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}
