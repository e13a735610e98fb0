//! Text files against a plain model of their formats: dialects crossed with encodings, sources and transforms.

use std::collections::HashSet;
use std::fs::{self, File};
use std::process::Stdio;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::{Folder, Outcome};
use crate::text_support::{pack, utf16};

type Row = Vec<Option<String>>;

const NAMES: [&str; 3] = ["a", "b", "c"];
const WIDTH: usize = 48;
const ENCODINGS: [&str; 3] = ["utf-8", "windows-1252", "utf-16le"];

#[derive(Clone, Copy, Debug)]
struct Dialect {
    format: &'static str,
    /// What the package says of it.
    keys: &'static str,
    delimiter: &'static str,
    line_end: &'static str,
    quote: &'static str,
    escape: &'static str,
    null: &'static str,
}

const CSV: Dialect =
    Dialect { format: "csv", keys: "", delimiter: ",", line_end: "\n", quote: "\"", escape: "", null: "" };
const JSON: Dialect = Dialect { format: "jsonl", ..CSV };
const SEMICOLONS: Dialect = Dialect { keys: "delimiter = ';'", delimiter: ";", ..CSV };
const WORD_FOR_NULL: Dialect = Dialect { keys: "null = 'NA'", null: "NA", ..CSV };
const ESCAPES: Dialect = Dialect { keys: "escape = '\\'", escape: "\\", ..CSV };

const DIALECTS: [Dialect; 13] = [
    CSV,
    Dialect { delimiter: ", ", ..CSV },
    Dialect { delimiter: "\t", line_end: "\r\n", ..CSV },
    Dialect { delimiter: "; ", line_end: "\r", keys: "null = 'NA'", null: "NA", ..CSV },
    Dialect { keys: "delimiter = '||'", delimiter: "||", ..CSV },
    Dialect { keys: "line_end = '~~'", line_end: "~~", ..CSV },
    Dialect { keys: "quote = \"'\"", quote: "'", ..CSV },
    Dialect { keys: "quote = ''\nescape = '\\'\nnull = '\\N'", quote: "", escape: "\\", null: "\\N", ..CSV },
    SEMICOLONS,
    WORD_FOR_NULL,
    ESCAPES,
    Dialect { format: "fixed", keys: "widths = [48, 48, 48]\nheader = true", delimiter: "", ..CSV },
    JSON,
];

impl Dialect {
    fn field(&self, text: &str) -> String {
        if self.format == "fixed" {
            return format!("{text:WIDTH$}");
        }
        let separators =
            [&self.delimiter[..1], &self.line_end[..1], self.quote, self.escape, "\r\n"].concat();
        let is_special = |character| separators.contains(character);
        let escape = if self.escape.is_empty() { self.quote } else { self.escape };
        let escaped = |is_escaped: &dyn Fn(char) -> bool| -> String {
            text.chars().map(|it| if is_escaped(it) { format!("{escape}{it}") } else { it.into() }).collect()
        };
        let loses_blank = self.delimiter.ends_with(' ') && text.starts_with(' ');
        if self.quote.is_empty() {
            escaped(&is_special)
        } else if text.is_empty() || text == self.null || loses_blank || text.contains(is_special) {
            let inside = escaped(&|it| self.quote.contains(it) || escape.contains(it));
            format!("{0}{inside}{0}", self.quote)
        } else {
            text.into()
        }
    }

    fn file(&self, rows: &[Row]) -> String {
        if self.format == "jsonl" {
            let member = |(name, value): (_, &Option<String>)| {
                format!("\"{name}\":{}", serde_json::to_string(value).unwrap())
            };
            let line =
                |row: &Row| format!("{{{}}}\n", Vec::from_iter(NAMES.iter().zip(row).map(member)).join(","));
            return rows.iter().map(line).collect();
        }
        let null = if self.format == "fixed" { self.field("") } else { self.null.into() };
        let field = |value: &Option<String>| value.as_ref().map_or(null.clone(), |text| self.field(text));
        let line = |row: &Row| Vec::from_iter(row.iter().map(field)).join(self.delimiter) + self.line_end;
        line(&NAMES.map(|name| Some(name.into())).into()) + &rows.iter().map(line).collect::<String>()
    }

    /// The nearest row that it can hold.
    fn nearest(&self, row: &Row) -> Row {
        let fit = |text: &String| {
            Some(text.replace(['\r', '\n', '\t'], "").trim().to_owned()).filter(|it| !it.is_empty())
        };
        row.iter()
            .map(|value| if self.format == "fixed" { value.as_ref().and_then(fit) } else { value.clone() })
            .collect()
    }
}

fn encoded(text: &str, encoding: &str) -> Vec<u8> {
    match encoding {
        "utf-16le" => utf16(text),
        // The values' characters have the same numbers there.
        "windows-1252" => text.chars().map(|character| u8::try_from(character).unwrap()).collect(),
        _ => text.into(),
    }
}

/// More than a chunk of rows. Most values are short and plain, as the short cuts like them.
fn many_rows() -> Vec<Row> {
    let value = prop_oneof![
        6 => "[a-z]{1,12}",
        4 => "[a-z][a-z é]{28,44}",
        2 => "[ab ,;|\t\"'\\\\\r\n~é]{0,6}",
        1 => select(vec!["NA", "\\N", " x", ""]).prop_map(String::from),
    ];
    let row = ("[a-z]{1,9}", vec(proptest::option::weighted(0.9, value), 2));
    let rows = vec(row.prop_map(|(first, rest)| [vec![Some(first)], rest].concat()), 997);
    let rows = rows.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    // The first rows settle the dialect, which is not what is tested here.
    let first = std::iter::repeat_n(vec![Some("x".into()); 3], 70);
    first.chain(rows.into_iter().cycle().take(7000)).collect()
}

#[derive(Clone, Copy, Debug)]
enum Source {
    File,
    Pipe,
    Compressed,
    LikeFiles,
    /// The second has another encoding.
    UnlikeFiles,
}

fn check_crossing(rows: &[Row], from: Dialect, source: Source, turn: usize) {
    let (encoding, transforms) = (ENCODINGS[turn % 3], turn.is_multiple_of(2));
    let to = [CSV, JSON, SEMICOLONS, CSV, WORD_FOR_NULL, CSV, ESCAPES][turn % 7];
    let mut rows = Vec::from_iter(rows.iter().map(|row| from.nearest(row)));
    let (folder, text) = (Folder::new(), from.file(&rows));
    let second = |encoding| encoded(&from.file(&rows[..1000]), encoding);
    match source {
        Source::Compressed => folder.write("in1", pack(["gz", "zst"][turn % 2], encoded(&text, encoding))),
        Source::File | Source::Pipe => folder.write("in1", encoded(&text, encoding)),
        Source::LikeFiles => folder.write("in1", encoded(&text, encoding)).write("in2", second(encoding)),
        Source::UnlikeFiles => folder.write("in1", encoded(&text, encoding)).write("in2", second("utf-16le")),
    };
    if folder.path("in2").exists() {
        rows.extend_from_within(..1000);
    }
    let package = format!(
        "[[task]]\n{}\n[task.source]\nfile = '{}'\nformat = '{}'\nencoding = '{encoding}'\n{}\n\
         [task.destination]\nfile = 'out'\nformat = '{}'\n{}",
        if transforms { "transform = [{ plugin = 'upper', columns = ['b'] }]" } else { "" },
        if let Source::Pipe = source { "-" } else { "in?" },
        from.format,
        from.keys,
        to.format,
        to.keys,
    );
    let threads = ["1", "2", "3", "2", "4"][turn % 5];
    let mut command = folder.write("job.toml", &package).command(&["run", "job.toml", "--threads", threads]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    if let Source::Pipe = source {
        // A failure closes the pipe, and is reported below.
        let _ = std::io::copy(&mut File::open(folder.path("in1")).unwrap(), child.stdin.as_mut().unwrap());
    }
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    let case = format!("{from:?} from {source:?}\n{package}");
    assert_eq!(outcome.code, Some(0), "{case}\n{}", outcome.stderr);

    for text in rows.iter_mut().filter_map(|row| row[1].as_mut()).filter(|_| transforms) {
        *text = text.to_uppercase();
    }
    let (found, expected) = (folder.read("out"), to.file(&rows));
    let difference = found.split('\n').zip(expected.split('\n')).find(|(found, expected)| found != expected);
    assert!(found == expected, "{difference:?} in {case}");
}

/// Each dialect meets each kind of source and each encoding, with a transform and without.
#[test]
fn each_dialect_encoding_and_source_gives_the_models_rows() {
    let rows = many_rows();
    assert!(CSV.file(&rows).len() > 256 << 10);
    for (index, dialect) in DIALECTS.into_iter().enumerate() {
        let sources =
            [Source::File, Source::Pipe, Source::Compressed, Source::LikeFiles, Source::UnlikeFiles];
        for (offset, source) in sources.into_iter().enumerate() {
            check_crossing(&rows, dialect, source, index + offset);
        }
        check_crossing(&rows, dialect, Source::File, index + 5);
    }
}

/// Values that look like a part of some format.
fn misleading_rows(width: usize) -> impl Strategy<Value = Vec<Row>> {
    let looks = vec![
        "",
        " ",
        "NA",
        "\\N",
        "\u{FEFF}x",
        "ï»¿",
        "ÿþ",
        "#x",
        "sep=",
        "sep=;",
        "\x1A",
        "x\x1A",
        "¥",
        "\"\"",
    ];
    let value = prop_oneof![select(looks).prop_map(String::from), "[ax ,|\t\"\\\\\r\n~]{1,4}", "[a-z]{1,4}"];
    vec(vec(proptest::option::weighted(0.8, value), width), 1..8)
}

/// The keys of a destination with `width` columns, which read it too.
fn keys(width: usize) -> impl Strategy<Value = String> {
    let fixed = format!("format = 'fixed'\nwidths = {:?}", vec![6; width]);
    let quoting = select(vec!["", "", "quote = ''", "escape = '\\'", "quote = ''\nescape = '\\'"]);
    let delimited = (select(vec![",", "\t", "||"]), quoting)
        .prop_map(|(delimiter, quoting)| format!("format = 'csv'\ndelimiter = {delimiter:?}\n{quoting}"));
    let null = select(vec!["", "", "null = 'NA'", "null = '\\N'"]);
    let line_end = select(vec!["", "", "line_end = 'crlf'", "line_end = '~~'"]);
    let encoding = select(vec!["utf-8", "utf-8", "windows-1252", "utf-16le", "shift_jis"]);
    (prop_oneof![3 => delimited, 1 => Just(fixed)], null, line_end, encoding, any::<bool>()).prop_map(
        |(format, null, line_end, encoding, header)| {
            format!("{format}\n{null}\n{line_end}\nencoding = '{encoding}'\nheader = {header}")
        },
    )
}

/// Appends `rows` to the file `out`, and gives those that did not fail.
fn append(rows: &[Row], keys: &str, folder: &Folder) -> Vec<Row> {
    let package = format!(
        "[[task]]\nsource.file = 'in.jsonl'\nmax_errors = 'unlimited'\nrejects = 'bad.jsonl'\n\
         [task.destination]\nfile = 'out'\nmode = 'append'\n{keys}"
    );
    // One row that is sure to be written keeps the task from failing as a whole.
    let rows = [rows, &[vec![Some("z".into()); rows[0].len()]]].concat();
    let _ = fs::remove_file(folder.path("bad.jsonl.errors.jsonl"));
    folder.write("in.jsonl", JSON.file(&rows)).run(&package).exits(0);
    let reasons = fs::read_to_string(folder.path("bad.jsonl.errors.jsonl")).unwrap_or_default();
    let number = |line: &str| line.parse::<Value>().unwrap()["row"].as_u64().unwrap();
    let failed: HashSet<_> = reasons.lines().map(number).collect();
    let has_every_spelling = keys.contains("csv") && keys.contains("utf") && !keys.contains("quote = ''");
    assert!(!has_every_spelling || reasons.lines().all(|line| line.contains("first line")), "{reasons}");
    rows.into_iter().zip(1..).filter(|(_, number)| !failed.contains(number)).map(|(row, _)| row).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 150,
        rng_seed: RngSeed::Fixed(2000),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn a_row_fails_or_is_read_back_as_it_was(
        (keys, first, second) in (1..4usize).prop_flat_map(|it| (keys(it), misleading_rows(it), misleading_rows(it))),
    ) {
        let folder = Folder::new();
        let mut written = [append(&first, &keys, &folder), append(&second, &keys, &folder)].concat();
        let empty_rows = if keys.contains("csv") { "keep_empty_rows = true" } else { "" };
        let package = format!(
            "[[task]]\ndestination.file = 'back.jsonl'\n[task.source]\nfile = 'out'\nskip = 0\ncolumns = {:?}\n\
             {empty_rows}\n{keys}",
            &NAMES[..first[0].len()]
        );
        folder.run(&package).exits(0);
        for text in written.iter_mut().flatten().flatten().filter(|_| keys.contains("fixed")) {
            text.truncate(text.trim_end_matches(' ').len());
        }
        prop_assert_eq!(folder.read("back.jsonl"), JSON.file(&written));
    }
}

#[test]
fn text_that_has_no_spelling_fails_its_row_and_names_the_way_out() {
    let folder = Folder::with("in.csv", "a,b\n\"\",1\n");
    for (flags, alike) in [("--to-quote=", "a,b\n,1\n"), ("--to fixed --widths 3,1", "   1\n")] {
        folder.copy(&format!("in.csv - {flags}")).exits(1).says(&[
            "line 2",
            "read back as NULL",
            "--to-null",
        ]);
        assert_eq!(folder.printed(&format!("in.csv - {flags} --to-null=")), alike);
    }
    folder.copy("in.csv - --to-null x,y").exits(2).says(&["choose another --to-null"]);
    folder.write("in.csv", "a\nNA\n").copy("in.csv - --to-quote= --to-null NA").exits(1).says(&["as NULL"]);

    folder.write("in.csv", "a\n  7\n").copy("in.csv - --to fixed --widths 4").exits(1).says(&["`trim`"]);
    assert_eq!(folder.printed("in.csv - --to fixed --widths 3"), "  7\n");
    folder.write("out.csv", "a, b\n1, 2\n").write("in.csv", "a,b\nx, y\n");
    folder.copy("in.csv out.csv --mode append --to-quote=").exits(1).says(&["starts with a blank"]);
}

#[test]
fn a_first_name_keeps_what_looks_like_a_byte_order_mark() {
    let folder = Folder::with("in.jsonl", "{\"\u{FEFF}a\":\"x\"}\n");
    folder.copy("in.jsonl out.csv").exits(0);
    assert_eq!(folder.printed("out.csv - --to jsonl"), folder.read("in.jsonl"));
}
