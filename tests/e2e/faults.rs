//! A disk that fails at each call in turn, and pipes that close.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, Stdio};

use crate::probe::probe;
use crate::support::{Folder, Outcome, project};

const FORMATS: [&str; 6] = ["csv", "csv.gz", "csv.zst", "jsonl", "parquet", "xlsx"];

/// Each fault of `plugins/bad_disk.c`, with the words of which an error must have one. The first are the
/// system's and the others SQLite's.
const FAULTS: [(&str, &[&str]); 3] = [
    ("full", &["No space left", "disk is full", "room for a journal"]),
    ("read-only", &["Read-only file system", "room for a journal"]),
    ("hiccup", &["Input/output error", "room for a journal", "disk I/O error", "disk image is malformed"]),
];

fn copy_files(from: &Folder) -> Folder {
    let to = Folder::new();
    from.files().iter().for_each(|name| _ = fs::copy(from.path(name), to.path(name)).unwrap());
    to
}

/// What a task may change: `out.*`, less a journal, and table `t` of `log.db`.
fn contents(folder: &Folder) -> (Vec<u8>, Vec<String>, Vec<String>) {
    let is_output = |name: &String| name.starts_with("out.") && !name.starts_with("out.db");
    let files =
        folder.files().into_iter().filter(is_output).flat_map(|name| fs::read(folder.path(&name)).unwrap());
    let rows = |database| folder.query(database, "SELECT * FROM t");
    (files.collect(), rows("out.db"), rows("log.db"))
}

fn rejects(folder: &Folder) -> [Option<Vec<u8>>; 2] {
    ["bad.csv", "bad.csv.errors.jsonl"].map(|name| fs::read(folder.path(name)).ok())
}

/// A source with two bad numbers in seven rows, and a row of old data in each kind of destination.
fn prepared(source: &str, destination: &str) -> Folder {
    let folder = Folder::with("in.csv", "n,t\n1,a\nx,b\n3,c\n4,d\ny,e\n6,f\n7,g\n");
    folder.write("old.csv", "n,t\n0,old\n");
    for (from, to) in
        [("in.csv", source), ("old.csv", destination)].into_iter().filter(|(from, to)| from != to)
    {
        folder.dtspump(&["copy", from, to]).exits(0);
    }
    for database in ["out.db", "log.db"] {
        folder.sql(database, "CREATE TABLE t (n, t); INSERT INTO t VALUES (0, 'old')");
    }
    folder
}

/// A folder that has `bad_disk.so`.
fn bad_disk() -> Folder {
    let library = Folder::new();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).arg(library.path("bad_disk.so"));
    assert!(compiler.arg(project("tests/e2e/plugins/bad_disk.c")).arg("-ldl").status().unwrap().success());
    library
}

/// Runs a command with each call to the disk failing in turn. Either it does all that it would have done, or it
/// says where and why it failed, has changed only what it says, and can be finished with `--resume`.
fn sweep(start: &Folder, arguments: &str, faults: &[(&str, &[&str])]) {
    let library = bad_disk();
    let command = |folder: &Folder| {
        let mut command = folder.command(&Vec::from_iter(arguments.split(' ').chain(["--json"])));
        command.env("TMPDIR", folder.path("")).env("XDG_CACHE_HOME", folder.path("cache"));
        command.env("CFLAGS", "-O0").stdin(File::open(folder.path("in.csv")).unwrap());
        command
    };
    let (old, done) = (contents(start), copy_files(start));
    Outcome::from(command(&done).output().unwrap()).exits(0);
    let expected = (contents(&done), rejects(&done));

    for (fault, causes) in faults {
        for good_calls in 0.. {
            let (folder, setting) = (copy_files(start), format!("{fault} {good_calls}"));
            let mut command_on_bad_disk = command(&folder);
            // A child process would get a sound disk.
            command_on_bad_disk.env("DTSPUMP_ONE_PROCESS", "1");
            command_on_bad_disk.env("LD_PRELOAD", library.path("bad_disk.so")).env("BAD_DISK", &setting);
            let outcome = Outcome::from(command_on_bad_disk.output().unwrap());
            let case = format!("{arguments}, {setting}: {}{:?}", outcome.stderr, folder.files());
            if !outcome.stderr.contains("bad disk") {
                assert!(good_calls > 0, "{case}");
                break;
            }
            assert!(
                folder.files().iter().all(|name| !name.contains("tmp") && !name.contains("build")),
                "{case}"
            );
            if outcome.code != Some(0) {
                let error = outcome.stderr.lines().find(|line| line.starts_with("error: ")).expect(&case);
                assert!(causes.iter().any(|cause| error.contains(cause)), "{case}");
                let places = ["in.", "out.", "bad.csv", "log.", "job.toml", "standard input", "probe.c"];
                assert!(places.iter().any(|place| error.contains(place)), "{case}");

                let committed =
                    outcome.report()["tasks"][0]["destination_rows"].as_u64().unwrap_or(0) as usize;
                let (files, rows, log) = contents(&folder);
                assert_eq!(
                    (&files, &rows[..]),
                    (&old.0, if committed > 0 { &expected.0.1[..committed] } else { &old.1 }),
                    "{case}"
                );
                if outcome.stderr.contains("what lookups wrote") {
                    // Only the rename of the file comes after their commit.
                    assert!(["linkat", "rename"].iter().any(|call| outcome.stderr.contains(call)), "{case}");
                    continue;
                }
                assert_eq!(log, old.2, "{case}");
                Outcome::from(command(&folder).arg("--resume").output().unwrap()).exits(0);
            }
            assert!((contents(&folder), rejects(&folder)) == expected, "{case}");
        }
    }
}

#[test]
fn a_bad_disk_under_each_format() {
    for format in FORMATS {
        let (source, destination) = (format!("in.{format}"), format!("out.{format}"));
        sweep(&prepared(&source, &destination), &format!("copy {source} {destination}"), &FAULTS);
    }
}

const REJECTING: &str = "--type n=int32 --max-errors 2 --rejects bad.csv";

#[test]
fn a_bad_disk_under_rejects_appending_and_a_kept_source() {
    let folder = prepared("in.csv", "out.csv");
    folder.write("bad.csv", "older\n").write("bad.csv.errors.jsonl", "older\n");
    sweep(&folder, &format!("copy in.csv out.csv --mode append {REJECTING}"), &FAULTS);
    let many_chunks = format!("n,t\n{}", format!("1,{}\n", "x".repeat(999)).repeat(1000));
    sweep(prepared("in.csv", "out.jsonl").write("in.csv", many_chunks), "copy - out.jsonl", &FAULTS[..1]);
}

#[test]
fn a_bad_disk_under_an_append_in_place() {
    let folder = prepared("in.csv", "out.csv");
    folder.write("out.csv", format!("n,t\n{}", "0,old\n".repeat(100)));
    sweep(&folder, "copy in.csv out.csv --mode append", &[FAULTS[0], FAULTS[2]]);
}

#[test]
fn an_append_that_is_killed_at_any_call_adds_all_of_its_rows_or_none() {
    let rows = |tag: &str, count| format!("{}\n", tag.repeat(999)).repeat(count);
    // The new rows take two writes.
    let (old, new) = (format!("t\n{}", rows("o", 4500)), rows("n", 1100));
    let (library, folder) = (bad_disk(), Folder::with("in.csv", format!("t\n{new}")));
    let kill_after = |good_calls: usize| {
        let mut command =
            folder.write("out.csv", &old).command(&["copy", "in.csv", "out.csv", "--mode", "append"]);
        command.env("LD_PRELOAD", library.path("bad_disk.so")).env("BAD_DISK", format!("kill {good_calls}"));
        !command.output().unwrap().status.success()
    };
    let append_one = || folder.write("one.csv", "t\nlast\n").copy("one.csv out.csv --mode append");
    let mut tearing_call = None;
    for good_calls in (0..).take_while(|&good_calls| kill_after(good_calls)) {
        let len = folder.read("out.csv").len();
        let expected = if len == old.len() + new.len() { format!("{old}{new}") } else { old.clone() };
        tearing_call = tearing_call.or((len != expected.len()).then_some(good_calls));
        assert!(folder.printed("out.csv -") == expected, "after {good_calls} calls");
        append_one().exits(0);
        assert!(folder.read("out.csv") == expected + "last\n", "after {good_calls} calls");
        assert!(folder.files().iter().all(|name| !name.contains("journal")));
    }

    // What another program adds after a torn append is never cut off.
    kill_after(tearing_call.expect("some kill tore the file"));
    let mixed = folder.read("out.csv") + "theirs\n";
    folder.write("out.csv", &mixed);
    append_one().exits(2).says(&["was killed", ".journal"]);
    assert!(folder.read("out.csv") == mixed);
    folder.copy("one.csv out.csv").exits(0);
    assert!(folder.files().iter().all(|name| !name.contains("journal")));
}

#[test]
fn a_bad_disk_under_batches_and_checkpoints() {
    let arguments = format!("copy in.csv out.db --into t --mode truncate --batch-size 3 {REJECTING}");
    sweep(&prepared("in.csv", "out.csv"), &arguments, &FAULTS);
}

#[test]
fn a_bad_disk_under_a_database_source_and_a_lookup_that_writes() {
    let folder = prepared("in.db", "out.parquet");
    folder.write("log.vbs", "Function Main()\nDTSLookups(1).Execute DTSSource(1)\nMain = 1\nEnd Function");
    folder.write(
        "job.toml",
        "connections = { in = 'in.db', log = 'log.db' }\n[[task]]\nsource = { connection = 'in', table = 'in' }\n\
         destination.file = 'out.parquet'\ntransform = [{ plugin = 'log.vbs', columns = ['t'] }]\n\
         lookups.log = { connection = 'log', sql = 'INSERT INTO t (t) VALUES (?)' }",
    );
    sweep(&folder, "run job.toml", &FAULTS);
}

#[test]
fn a_full_disk_under_the_plugin_cache() {
    let folder = prepared("in.csv", "out.csv");
    let ends = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n";
    folder
        .write("in.csv", "id,do\n1,1\n")
        .write("job.toml", ends.to_owned() + &probe("a", "first", "do", ""));
    sweep(&folder, "run job.toml", &FAULTS[..1]);
}

#[test]
fn a_workbook_too_large_for_memory_names_the_temporary_folder() {
    let noise = |row: u64| format!("x{:x}", row.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_pow(3));
    let rows = (0..1000).map(|row| (0..400).map(|at| noise(row * 400 + at)).collect::<String>() + "\n");
    let folder = Folder::with("in.csv", rows.collect::<String>());
    folder.dtspump(&["copy", "in.csv", "in.xlsx"]).exits(0);
    for ends in [["in.csv", "out.xlsx"], ["in.xlsx", "out.csv"]] {
        let output = folder.command(&["copy", ends[0], ends[1]]).env("TMPDIR", "missing").output();
        let outcome = Outcome::from(output.unwrap()).exits(1).says(&[".xlsx", "missing", "TMPDIR"]);
        assert!(outcome.stderr.starts_with("error: "), "{outcome:?}");
        assert_eq!(folder.files(), ["in.csv", "in.xlsx"]);
    }
}

fn full_device() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn standard_output_that_is_full_fails_and_one_that_is_closed_is_a_quiet_end() {
    let folder = Folder::with("in.csv", "n\n1\n");
    for arguments in
        ["- --to csv", "- --to jsonl", "- --to parquet", "- --to xlsx", "- --preview", "out.csv --json"]
    {
        let arguments = Vec::from_iter(["copy", "-q", "in.csv"].into_iter().chain(arguments.split(' ')));
        let run = |output: Stdio| Outcome::from(folder.command(&arguments).stdout(output).output().unwrap());
        run(full_device().into()).exits(1).says(&["standard output", "No space left"]);
        assert_eq!(run(closed_pipe()).exits(0).stderr, "");
    }
}

#[test]
fn rows_move_though_nothing_can_be_said() {
    for messages in [full_device().into(), closed_pipe()] {
        let folder = Folder::with("in.csv", "n\nx\n1\n");
        let arguments = Vec::from_iter("copy in.csv out.csv".split(' ').chain(REJECTING.split(' ')));
        Outcome::from(folder.command(&arguments).stderr(messages).output().unwrap()).exits(0);
        assert_eq!([folder.read("out.csv"), folder.read("bad.csv")], ["n\n1\n", "n\nx\n"]);
    }
}

#[test]
fn a_named_pipe_that_closes_fails_the_task() {
    let folder = Folder::with("in.csv", "n\n".repeat(500_000));
    assert!(Command::new("mkfifo").arg(folder.path("out.csv")).status().unwrap().success());
    let child = folder.command(&["copy", "in.csv", "out.csv"]).spawn().unwrap();
    File::open(folder.path("out.csv")).unwrap().read_exact(&mut [0; 10]).unwrap();
    Outcome::from(child.wait_with_output().unwrap()).exits(1).says(&["cannot write out.csv: Broken pipe"]);
}

#[test]
fn reasons_that_have_no_place_stop_the_task_before_it_starts() {
    let folder = Folder::with("bad.csv.errors.jsonl/file", "");
    folder
        .write("in.csv", "n\n1\n")
        .pump("rejects = 'bad.csv'")
        .exits(2)
        .says(&["errors.jsonl is not a file"]);
}
