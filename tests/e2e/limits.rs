//! The limits of `docs/limits.md`, each at its figure and just past it, with memory and processor time capped.

use std::process::Command;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StructArray};
use parquet::arrow::ArrowWriter;

use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome};

const TASK: &str = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n";

/// The caps are far more than a debug build needs, so they catch only work that has run away.
fn capped(folder: &Folder, arguments: &str) -> Outcome {
    within(1000, folder, arguments)
}

fn within(mebibytes: usize, folder: &Folder, arguments: &str) -> Outcome {
    let (mut shell, caps) =
        (Command::new("sh"), format!("ulimit -d {}; ulimit -t 120; exec \"$@\"", mebibytes << 10));
    shell
        .args(["-c", &caps, "sh", env!("CARGO_BIN_EXE_dtspump"), "--threads", "2"])
        .args(arguments.split(' '));
    shell.current_dir(folder.path("")).output().unwrap().into()
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

fn wide(columns: usize) -> String {
    [list(columns, |at| format!("c{at}")), list(columns, |at| format!("v{at}")), String::new()].join("\n")
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn padded(text: &str, comment: &str, bytes: usize) -> String {
    text.to_owned() + &comment.repeat(bytes - text.len())
}

fn vbscript(body: &str) -> String {
    format!("Function Main()\n{body}\nDTSDestination(1) = 1\nMain = 1\nEnd Function\n")
}

#[test]
fn the_widest_row_goes_through_each_format() {
    for (file, columns) in
        [("csv", 32_000), ("jsonl", 32_000), ("parquet", 32_000), ("xlsx", 16_384), ("db", 2000)]
    {
        let folder = Folder::with("t.csv", wide(columns));
        capped(&folder, &format!("copy t.csv wide.{file}")).exits(0);
        let table = if file == "db" { " --table t" } else { "" };
        capped(&folder, &format!("copy wide.{file} back.csv{table}")).exits(0);
        assert!(folder.read("back.csv") == wide(columns), "{file}");
        let refusal = capped(folder.write("t.csv", wide(columns + 1)), &format!("copy t.csv wider.{file}"));
        refusal.exits(2).says(&[&columns.to_string()]);
    }
}

#[test]
fn the_widest_row_goes_through_fixed_width_transforms_and_a_preview() {
    let folder = Folder::with("in.csv", wide(32_000));
    let widths = list(32_000, |_| "6".into());
    let back = format!(
        "[[task]]\nsource = {{ file = 'out.csv', widths = [{widths}], header = true }}\ndestination.file = 'back.csv'"
    );
    folder.write(
        "job.toml",
        format!("{TASK}destination.widths = [{widths}]\ndestination.header = true\n{back}"),
    );
    capped(&folder, "run job.toml").exits(0);
    assert!(folder.read("back.csv") == wide(32_000));

    let by_name = "For Each c In DTSSource : DTSDestination(c.Name) = UCase(c) : Next";
    folder.write("upper.vbs", format!("Function Main()\n{by_name}\nMain = 1\nEnd Function"));
    for transform in ["upper", "upper.vbs"] {
        capped(&folder, &format!("copy in.csv out.csv --transform {transform}")).exits(0);
        assert!(folder.read("out.csv") == wide(32_000).replace('v', "V"), "{transform}");
    }
    assert!(capped(&folder, "copy in.csv out.csv --preview").exits(0).stdout.contains("v31999"));
}

#[test]
fn a_header_of_millions_of_columns_is_refused_in_little_memory() {
    let folder = Folder::with("in.csv", ",".repeat(5_000_000));
    within(200, &folder, "copy in.csv out.csv --delimiter ,").exits(2).says(&["the limit is 32000"]);
}

#[test]
fn short_rows_into_a_wide_file_take_little_memory() {
    let folder = Folder::with("in.csv", "n\n".repeat(60_001));
    let names = list(200, |at| format!("'{}{at}'", "c".repeat(100)));
    let destination = format!("{{ file = '/dev/null', format = 'jsonl', columns = ['n', {names}] }}");
    folder.write("job.toml", format!("[[task]]\nsource.file = 'in.csv'\ndestination = {destination}"));
    capped(&folder, "run job.toml --json").exits(0).counts([60_000, 60_000, 0, 0]);
}

#[test]
fn each_size_and_depth_may_reach_its_limit_and_not_pass_it() {
    type Case = (&'static str, usize, fn(usize) -> String, &'static str);
    // The file, the limit, the file's contents for a figure, and the words of the refusal.
    let cases: [Case; 12] = [
        ("job.toml", 16 << 20, |bytes| padded(TASK, "#", bytes), "limit of 16 MiB"),
        ("job.toml", 80, |depth| format!("variables.v = {}\n{TASK}", nested(depth)), "limit of 80 levels"),
        (
            "job.toml",
            32_000,
            |n| format!("{TASK}destination.columns = [{}]", list(n, |at| format!("'c{at}'"))),
            "32000",
        ),
        ("in.jsonl", 512, |depth| format!("{{\"a\":{}}}", nested(depth - 1)), "limit of 512 levels"),
        (
            "in.jsonl",
            32_000,
            |keys| format!("{{{}}}", list(keys, |at| format!("\"c{at}\":1"))),
            "32000 different",
        ),
        ("a.vbs", 16 << 20, |bytes| padded(&vbscript(""), "'", bytes), "16 MiB"),
        (
            "a.vbs",
            10_000,
            |calls| {
                vbscript(&format!("Down {}", calls - 1)) + "Sub Down(n)\nIf n > 1 Then Down n - 1\nEnd Sub"
            },
            "10000",
        ),
        // The function, its statement and the innermost value take a level each.
        (
            "a.vbs",
            1000,
            |depth| vbscript(&format!("x = {}1{}", "(".repeat(depth - 3), ")".repeat(depth - 3))),
            "1000 deep",
        ),
        ("a.vbs", 1 << 29, |length| vbscript(&format!("x = Space({length})")), "536870912 characters"),
        ("a.vbs", 50_000_000, |count| vbscript(&format!("ReDim a({})", count - 1)), "50000000 elements"),
        (
            "a.js",
            1023,
            |size| {
                format!(
                    "function Main() {{ DTSDestination(1) = new ArrayBuffer({size} << 20).byteLength; return 1 }}"
                )
            },
            "1024 MiB",
        ),
        (
            "a.vbs",
            256,
            |depth| {
                vbscript(&format!(
                    "Set r = New RegExp : r.Pattern = String({depth}, \"(\") & String({depth}, \")\") : r.Test \"a\""
                ))
            },
            "256",
        ),
    ];
    for (file, limit, contents, refusal) in cases {
        let folder = Folder::with("in.csv", wide(1));
        let arguments = match file {
            "job.toml" => "run job.toml".into(),
            "in.jsonl" => "copy in.jsonl out.csv".into(),
            _ => format!("copy in.csv out.csv --transform {file}"),
        };
        within(2000, folder.write(file, contents(limit)), &arguments).exits(0);
        let outcome = within(2000, folder.write(file, contents(limit + 1)), &arguments).says(&[refusal]);
        assert!(matches!(outcome.code, Some(1 | 2)), "{outcome:?}");
    }
}

#[test]
fn parquet_may_nest_to_the_limit_and_no_deeper() {
    let read = |depth: usize| {
        // The root and the number take a level each.
        let write = move || {
            let wrap = |inner, _| Arc::new(StructArray::try_from(vec![("a", inner)]).unwrap()) as ArrayRef;
            let column = (2..depth).fold(Arc::new(Int64Array::from(vec![7])) as ArrayRef, wrap);
            let batch = RecordBatch::try_from_iter([("a", column)]).unwrap();
            let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
            writer.write(&batch).and_then(|()| writer.into_inner()).unwrap()
        };
        let bytes = std::thread::Builder::new().stack_size(64 << 20).spawn(write).unwrap().join().unwrap();
        capped(&Folder::with("in.parquet", bytes), "copy in.parquet - --to jsonl")
    };
    assert_eq!(read(128).exits(0).stdout.matches('{').count(), 127);
    read(129).exits(2).says(&["limit of 128 levels"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn the_widest_row_goes_through_postgres() {
    // Its own limit on a row's bytes leaves room for little but NULLs.
    let sparse =
        |columns| format!("{}\nv{}\n", list(columns, |at| format!("c{at}")), ",".repeat(columns - 1));
    let (server, folder) = (PostgresServer::new(), Folder::with("t.csv", sparse(1600)));
    capped(&folder, &format!("copy t.csv {}", server.url())).exits(0);
    assert!(capped(&folder, &format!("copy {} - --table t", server.url())).exits(0).stdout == sparse(1600));
    capped(folder.write("u.csv", sparse(1601)), &format!("copy u.csv {}", server.url()))
        .exits(2)
        .says(&["1600"]);
}

#[test]
fn threads_past_the_limit_are_not_started() {
    let rows = "n\n".repeat(1_000_000);
    let folder = Folder::with("in.csv", &rows);
    for threads in ["256", "257", "1000000"] {
        folder.dtspump(&["copy", "in.csv", "out.csv", "--threads", threads]).exits(0);
        assert!(folder.read("out.csv") == rows);
    }
}
