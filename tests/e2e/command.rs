//! The command's own part: arguments, what it prints, exit codes, pipes and signals.

use std::io::Write;
use std::process::{Child, Stdio};

use crate::support::{Folder, Outcome, project, signal, wait_until};

const PEOPLE: &str = "id,city\n1,Oslo\n2,Rome\n";
const ONE_BAD: &str = "id\n1\n2\nx\n4\n";

/// Its `Execute` makes the file `stuck`, and never returns.
const STUCK_PLUGIN: &str = r#"
#include <stdio.h>
#include <unistd.h>
#include "dtspump.h"
typedef DTSTransformColumnInfo Row;
struct Stuck : IDTSDataPumpTransform {
    STDMETHODIMP QueryInterface(REFIID iid, void **out) {
        *out = iid == IID_IUnknown || iid == IID_IDTSDataPumpTransform ? this : nullptr;
        return *out ? S_OK : E_NOINTERFACE;
    }
    STDMETHODIMP_(ULONG) AddRef() { return 1; }
    STDMETHODIMP_(ULONG) Release() { return 1; }
    STDMETHODIMP Initialize(LPCOLESTR, VARIANT, LPBYTE *) { return S_OK; }
    STDMETHODIMP ValidateSchema(LPBYTE, const Row *, const Row *, IDTSDataConvert *, DTSTransformFlags) { return S_OK; }
    STDMETHODIMP AddVariable(LPBYTE, LPCOLESTR, BOOL, VARIANT) { return S_OK; }
    STDMETHODIMP Execute(LPBYTE, const Row *, Row *, IDTSDataConvert *, DTSTransformStatus *) {
        fclose(fopen("stuck", "w"));
        for (;;) sleep(1);
    }
    STDMETHODIMP OnRowComplete(LPBYTE, Row *, Row *, IDTSDataConvert *, DTSTransformStatus, HRESULT) { return S_OK; }
    STDMETHODIMP OnTransformComplete(LPBYTE, Row *, Row *, IDTSDataConvert *) { return S_OK; }
};
static HRESULT Create(IDTSDataPumpTransform **out) { static Stuck stuck; *out = &stuck; return S_OK; }
static const DTSPluginClass classes[] = {{"stuck", "Never returns", 0, Create}};
DTS_PLUGIN(classes)
"#;

/// Runs a command line that has no argument with a space in it.
fn dtspump(folder: &Folder, line: &str) -> Outcome {
    folder.dtspump(&line.split(' ').collect::<Vec<_>>())
}

fn finish(child: Child) -> Outcome {
    child.wait_with_output().unwrap().into()
}

#[test]
fn copy_goes_to_a_database_and_back() {
    let folder = Folder::with("sales.2031.CSV", PEOPLE);
    let loaded = dtspump(&folder, "copy sales.2031.CSV shop.db --type id=int32").exits(0);
    assert_eq!(loaded.says(&["done: sales.2031.CSV -> ", "2 rows read, 2 written in "]).stdout, "");
    assert_eq!(folder.query("shop.db", r#"SELECT typeof(id) FROM "sales.2031""#), ["integer", "integer"]);

    dtspump(&folder, "copy shop.db back.tsv").exits(0);
    assert_eq!(folder.read("back.tsv"), PEOPLE.replace(',', "\t"));
    let query = r#"SELECT city, id FROM "sales.2031" WHERE id > 1"#;
    let shown =
        folder.dtspump(&["copy", "shop.db", "-", "--query", query, "--delimiter", ";", "--no-header"]);
    assert_eq!(shown.exits(0).stdout, "Rome;2\n");
}

#[test]
fn copy_names_the_table_and_takes_a_mode() {
    let folder = Folder::with("in.csv", PEOPLE);
    for (mode, rows) in [("append", "2"), ("append", "4"), ("truncate", "2")] {
        dtspump(&folder, &format!("copy in.csv store --to sqlite --into people --mode {mode}")).exits(0);
        assert_eq!(folder.query("store", "SELECT count(*) FROM people"), [rows]);
    }
    dtspump(&folder, "copy store other.db --from sqlite --table people --last-row 1").exits(0);
    assert_eq!(folder.query("other.db", "SELECT * FROM people"), ["1|Oslo"]);
}

#[test]
fn copy_hands_each_text_flag_to_the_source() {
    let folder =
        Folder::with("old.dat", b"Report\n0|x|-|-|x\n1|'caf\xE9|\\''|09/03/2031|3,5|x\n2|-|-|-|x\nEnd\n");
    let flags = "--from csv --skip 1 --skip-footer 1 --no-header --columns id,name,day,price,rest --first-row 2 \
                 --delimiter | --quote ' --escape \\ --null - --encoding windows-1252 --select name,day,price \
                 --type day=date --date-format dd/MM/yyyy --type price=decimal(4,2) --decimal ,";
    let copied = dtspump(&folder, &format!("copy old.dat - {flags}")).exits(0);
    assert_eq!(copied.stdout, "name,day,price\ncafé|',2031-03-09,3.50\n,,\n");
}

#[test]
fn copy_runs_transforms_on_columns_or_on_whole_rows() {
    let folder = Folder::with("in.csv", "name,city,phone\nAna,Oslo,212.555.0100\n");
    let phone = format!("{}=phone", project("plugins/phone-c/phone.c").display());
    let chained =
        folder.dtspump(&["copy", "in.csv", "-", "--transform", &phone, "--transform", "upper=city"]);
    assert_eq!(chained.exits(0).stdout, "name,city,phone\nAna,OSLO,(212) 555-0100\n");
    let whole = dtspump(&folder, "copy in.csv - --transform lower");
    assert_eq!(whole.exits(0).stdout, "name,city,phone\nana,oslo,212.555.0100\n");
}

#[test]
fn copy_reads_standard_input_and_takes_file_names_as_they_are() {
    let folder = Folder::new();
    let mut command = folder.command(&["copy", "-", "${HOME}.csv", "--from", "tsv"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"a\tb\n1\t2\n").unwrap();
    finish(child).exits(0);
    assert_eq!(folder.read("${HOME}.csv"), "a,b\n1,2\n");
}

#[test]
fn a_wrong_command_exits_2_writes_nothing_and_still_gives_json() {
    let folder = Folder::with("in.csv", PEOPLE);
    for (line, words) in [
        ("run", "<PACKAGE>"),
        ("run missing.toml", "cannot read the package missing.toml"),
        ("run job.toml --set Day", "NAME=VALUE"),
        ("copy in.csv out.csv --threads 0", "--threads"),
        ("copy in.csv out.csv --type id=integr", "integr"),
        ("copy in.csv out.db --mode apend", "did you mean `append`?"),
        ("copy in.csv out.unknown", "add --to"),
        ("copy in.csv out.csv --into t", "the destination is a file"),
        ("copy in.csv out.csv --select cty", "did you mean `city`?"),
        ("copy - out.db", "--into"),
        ("copy missing.csv out.db", "missing.csv"),
        ("copy in.csv -", "--json needs standard output"),
        ("copy in.csv out.csv odbc:DSN=erp;PWD=hunter2", "unexpected argument"),
    ] {
        let refused = dtspump(&folder, &format!("{line} --json")).exits(2).status("failed").says(&[words]);
        assert!(refused.stdout.contains(words) && !format!("{refused:?}").contains("hunter2"), "{refused:?}");
        assert_eq!(folder.files(), ["in.csv"], "{line}");
    }
}

#[test]
fn a_failure_says_what_was_committed() {
    let folder = Folder::with("in.csv", ONE_BAD);
    let failed = dtspump(&folder, "copy in.csv all.db --type id=int8 --json --quiet").exits(1);
    failed.status("too_many_errors").says(&["line 4", "--max-errors", "nothing was committed"]);

    let batched = dtspump(&folder, "copy in.csv some.db --type id=int8 --batch-size 1").exits(1);
    batched.says(&["committed before the stop: 2 rows in 2 batches"]);
    assert_eq!(folder.query("some.db", r#"SELECT * FROM "in""#), ["1", "2"]);

    dtspump(&folder, "copy in.csv - --type id=int8").exits(1).says(&["the output is incomplete"]);
}

#[test]
fn only_the_first_failed_rows_are_shown() {
    let folder = Folder::with("in.csv", format!("id\n1\n{}", "x\n".repeat(1200)));
    let done =
        dtspump(&folder, "copy in.csv out.csv --type id=int8 --max-errors unlimited --rejects bad.csv");
    let done = done.exits(0).says(&["1,201 rows read, 1 written, 1,200 failed", "failed rows: bad.csv"]);
    assert_eq!(done.stderr.matches("warning: ").count(), 5);
    assert!(!done.stderr.contains('\x1b'), "a pipe gets no colour and no bar");
}

#[test]
fn quiet_is_silent_unless_rows_fail() {
    let folder = Folder::with("in.csv", ONE_BAD);
    assert_eq!(dtspump(&folder, "copy in.csv out.csv --quiet").exits(0).stderr, "");
    let lossy =
        dtspump(&folder, "copy in.csv out.csv --quiet --type id=int8 --max-errors 1 --rejects bad.csv");
    lossy.exits(0).says(&["1 row failed", "bad.csv"]);
}

#[test]
fn help_version_and_completions_go_to_standard_output() {
    let folder = Folder::new();
    let version = format!("dtspump {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(dtspump(&folder, "--version").exits(0).stdout, version);
    assert!(dtspump(&folder, "copy --help").exits(0).stdout.contains("Examples:"));
    assert!(dtspump(&folder, "completions bash").exits(0).stdout.contains("--max-errors"));
}

#[test]
fn closed_pipes_are_a_quiet_end() {
    let folder = Folder::with("in.csv", PEOPLE);
    let closed = || std::io::pipe().unwrap().1;
    for line in ["copy in.csv -", "copy in.csv out.csv --json --quiet", "completions zsh", "--help"] {
        let arguments: Vec<_> = line.split(' ').collect();
        let ended = Outcome::from(folder.command(&arguments).stdout(closed()).output().unwrap());
        assert_eq!(ended.exits(0).stderr, "", "{line}");
    }
    let unheard = folder.command(&["copy", "in.csv", "again.csv"]).stderr(closed()).output().unwrap();
    Outcome::from(unheard).exits(0);
    assert_eq!(folder.read("again.csv"), PEOPLE);

    let task =
        |file| format!("[[task]]\nname = '{file}'\nsource.file = 'in.csv'\ndestination.file = '{file}'\n");
    folder.write("job.toml", task("-") + &task("later.csv"));
    let cut_short = folder.command(&["run", "job.toml"]).stdout(closed()).output().unwrap();
    Outcome::from(cut_short).exits(1).says(&["not started: later.csv"]);
}

#[test]
fn a_signal_cancels_the_run_and_leaves_the_old_file() {
    for name in ["INT", "TERM"] {
        let folder = Folder::with("out.csv", "old\n");
        let mut command = folder.command(&["copy", "-", "out.csv", "--json"]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut input, rows) = (child.stdin.take().unwrap(), "1,2\n".repeat(1 << 16));
        // More than a pipe holds, so the command is under way once this returns.
        input.write_all(rows.as_bytes()).unwrap();
        signal(&child, name);
        while input.write_all(rows.as_bytes()).is_ok() {}
        finish(child).exits(1).status("cancelled").says(&["cancelled"]);
        assert_eq!((folder.files(), folder.read("out.csv")), (vec!["out.csv".into()], "old\n".into()));
    }
}

#[test]
fn a_plugin_that_never_returns_cannot_hold_the_command() {
    let folder = Folder::with("in.csv", PEOPLE);
    folder.write("stuck.cpp", STUCK_PLUGIN).write("out.csv", "old\n");
    let mut child =
        folder.command(&["copy", "in.csv", "out.csv", "--transform", "stuck.cpp", "--json"]).spawn().unwrap();
    wait_until(|| folder.path("stuck").exists() || child.try_wait().unwrap().is_some());
    signal(&child, "INT");
    finish(child).exits(1).status("cancelled").says(&["ended by force"]);
    assert_eq!(folder.files(), ["in.csv", "out.csv", "stuck", "stuck.cpp"]);
    assert_eq!(folder.read("out.csv"), "old\n");
}
