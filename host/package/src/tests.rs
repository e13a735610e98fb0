use std::path::Path;

use dtspump_plugin::{ColumnType, DataType, Phases, TransformFlags};
use dtspump_runtime::variables::Parameter;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

const COPY: &str = "[[task]]\nsource = { file = 'in.csv' }\ndestination = { file = 'out.csv' }\n";

pub(super) const FULL: &str = r#"
[connections]
shop = "${DB}"

[variables]
DB = "shop.db"
Rows = 0
Turnover = { type = "money", value = "1.5" }
Day = 2031-03-09
Since = { value = 2031-03-09T02:30:00 }
Key = { value = "hunter2", secret = true }

[[task]]
name = "load"
destination = { connection = "shop", table = "customers", mode = "truncate" }
max_errors = "unlimited"
rejects = "bad-${Day}.csv"
batch_size = 100

[task.source]
file = "customers.dat"
format = "csv"
delimiter = '\t'
quote = ""
encoding = "latin1"
skip = 2
types = { ID = "INT32  not null", PRICE = "decimal(10,2)" }

[[task.transform]]
plugin = "phone.c"
columns = ["PHONE"]
flags = ["default", "allow_string_truncation"]
phases = ["transform", "post_source_data"]
text = "utf16"

[[task.transform]]
plugin = "mid"
source = ["CODE"]
parameters = { start = 1, words = ["${Rows} rows", "$${Rows}"] }

[[task]]
source = { connection = "shop", query = "SELECT * FROM customers WHERE id > ?", parameters = ["Rows"] }
destination = { file = "-" }
max_errors = 3
"#;

fn read(text: &str) -> Result<Package, PackageError> {
    Package::from_toml(text, "jobs/p.toml")
}

fn set(package: &Package, name: &str, value: &str) -> Result<serde_json::Value, PackageError> {
    Ok(package.start_variables(&[(name.into(), value.into())])?.to_json().into())
}

/// Checks the text that an error points at, and words from its message or help.
#[track_caller]
fn assert_refused(text: &str, marked: &str, words: &str) {
    let error = read(text).expect_err(text);
    assert_eq!(&text[error.span.clone().expect(text)], marked, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

fn with_source(keys: &str) -> String {
    format!("connections.shop = 's.db'\n{}", COPY.replace("file = 'in.csv'", keys))
}

#[test]
fn every_key_reaches_its_field() {
    let package = read(FULL).unwrap();
    let task = &package.tasks[0];
    assert_eq!((task.max_errors, task.batch_size), (MaxErrors::Unlimited, 100));
    assert_eq!(package.tasks[1].max_errors.limit(), 3);
    assert_eq!(task.destination.mode.as_deref(), Some(&Mode::Truncate));

    let source = &task.source;
    assert_eq!(&*source.end.text.delimiter.as_ref().unwrap().value, "\t");
    assert_eq!(source.end.text.quote.as_deref(), Some(&Quote(None)));
    assert_eq!(source.end.text.encoding.as_deref(), Some(&Encoding(encoding_rs::WINDOWS_1252)));
    assert_eq!(*source.end.types["ID"], ColumnType { data_type: DataType::Int32, nullable: false });
    assert!(source.end.types["PRICE"].nullable);

    let [phone, mid] = &task.transforms[..] else { panic!("two transforms") };
    let flags = TransformFlags::default() | TransformFlags::ALLOW_STRING_TRUNCATION;
    assert_eq!(phone.flags.as_deref(), Some(&flags));
    assert_eq!(phone.phases.as_deref(), Some(&(Phases::TRANSFORM | Phases::POST_SOURCE_DATA)));
    assert_eq!(phone.text, TextBinding::Utf16);
    assert_eq!(phone.lists().unwrap().map(<[_]>::len), [1, 1]);
    assert_eq!(mid.lists().unwrap().map(<[_]>::len), [1, 0]);
    assert_eq!(TransformSpec::default().lists(), None);
}

#[test]
fn later_errors_point_at_their_line() {
    let package = read(FULL).unwrap();
    let task = &package.tasks[0];
    let (name, _) = task.source.end.types.first_key_value().unwrap();
    assert_eq!(package.locate(name.error("no such column")).to_string(), "jobs/p.toml:27: no such column");
    assert_eq!(&FULL[task.transforms[1].parameter_error("words", "").span.unwrap()], "words");
    assert_eq!(&FULL[task.transforms[0].parameter_error("words", "").span.unwrap()], "\"phone.c\"");
}

#[test]
fn resolving_uses_the_values_of_the_moment_and_the_packages_folder() {
    let package = read(FULL).unwrap();
    let variables = package.start_variables(&[]).unwrap();
    variables.set_text("Rows", "7").unwrap();
    let task = package.resolve(0, &variables).unwrap();
    assert_eq!(*task.source, Location::File("jobs/customers.dat".into(), Format::Csv));
    assert_eq!(*task.destination, Location::Sqlite("jobs/shop.db".into()));
    assert_eq!(task.spec.rejects.unwrap().value, Path::new("jobs/bad-2031-03-09.csv"));
    let words = Parameter::List(["7 rows", "${Rows}"].map(|text| Parameter::Text(text.into())).into());
    let expected = Parameter::Table(vec![("start".into(), Parameter::Integer(1)), ("words".into(), words)]);
    assert_eq!(*task.spec.transforms[1].parameters, expected);
    assert_eq!(*package.resolve(1, &variables).unwrap().destination, Location::Standard(Format::Csv));
}

#[test]
fn an_unset_or_empty_variable_is_an_error() {
    let package = read(&COPY.replace("in.csv", "${NOT_SET_ANYWHERE}")).unwrap();
    let error = package.resolve(0, &package.start_variables(&[]).unwrap()).unwrap_err();
    assert_eq!((error.message.as_str(), error.line()), ("`NOT_SET_ANYWHERE` is not set", Some(2)));

    let package = read(FULL).unwrap();
    for (value, words) in [("", "empty"), (":memory:", "SQLite"), ("mysql://u:hunter2@h/d", "SQLite")] {
        let variables = package.start_variables(&[("DB".into(), value.into())]).unwrap();
        let shown = package.resolve(0, &variables).unwrap_err().render(false);
        assert!(shown.contains(words) && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn settings_take_the_declared_type_and_secrets_stay_out_of_reports() {
    let package = read(FULL).unwrap();
    let expected =
        json!({"Rows": 12, "Turnover": "1.5000", "Day": "2031-03-09", "Since": "2031-03-09 02:30:00"});
    assert_eq!(set(&package, "Rows", "12").unwrap(), expected);
    assert_eq!(set(&package, "Region", "007").unwrap()["Region"], "007");
    assert_eq!(set(&package, "Rows", "many").unwrap_err().line(), Some(7));
    for slip in ["Turnovr", "turnover"] {
        assert!(set(&package, slip, "1").unwrap_err().help.unwrap().starts_with("did you mean `Turnover`?"));
    }
}

#[test]
fn unknown_keys_and_values_get_a_suggestion() {
    assert_refused(&format!("{COPY}max_erors = 1"), "max_erors", "did you mean `max_errors`?");
    assert_refused(&COPY.replace("[[task]]", "[[tasks]]"), "tasks", "did you mean `task`?");
    assert_refused(&with_source("file = 'a.csv', delimeter = ';'"), "delimeter", "did you mean `delimiter`?");
    assert_refused(&with_source("fiel = 'a.csv'"), "fiel", "did you mean `file`?");
    assert_refused(&with_source("file = 'a.csv', sep = ';'"), "sep", "`delimiter`, `encoding`");
    assert_refused(&with_source("file = 'a', format = 'cvs'"), "'cvs'", "did you mean `csv`?");
    assert_refused(&with_source("connection = 'shpo'"), "'shpo'", "did you mean `shop`?");
    assert_refused(
        &format!("{COPY}[[task.transform]]\nplugin = 'a'\nrejects = 'r'"),
        "rejects",
        "under [[task]]",
    );
    assert_refused(
        &format!("{COPY}transform = [{{ plugin = 'a', phases = ['tranform'] }}]"),
        "['tranform']",
        "`transform`?",
    );
    assert_refused(&format!("variables.A = {{ tpye = 'text' }}\n{COPY}"), "{ tpye = 'text' }", "`type`?");
}

#[test]
fn values_of_the_wrong_kind_are_explained() {
    assert_refused(&format!("{COPY}max_errors = -1"), "-1", "\"unlimited\"");
    assert_refused(&format!("{COPY}batch_size = '5'"), "'5'", "a whole number");
    assert_refused(&COPY.replace("{ file = 'in.csv' }", "'in.csv'"), "'in.csv'", "{ file = \"in.csv\" }");
    assert_refused(&COPY.replace("[[task]]", "[task]"), "[task]", "[[task]]");
    assert_refused("[[task]]\nsource.file = 'a.csv'", "[[task]]", "the destination needs a `file`");
    assert_refused(&with_source("file = 'a.csv', types.A = 'integr'"), "'integr'", "integr");
    assert_refused(&with_source("file = 'a.csv', select = 'A'"), "'A'", "a list");
    assert_refused(&with_source("file = 'a.csv', encoding = 'ansi'"), "'ansi'", "windows-1252");
    assert_refused(&with_source("file = 'a.csv', date_format = 'dd/mm/yyyy'"), "'dd/mm/yyyy'", "dd/MM/yyyy");
    assert_refused(&with_source(r#"file = "data\new.csv""#), r#""data\new.csv""#, "single quotes");
    assert!(read(&with_source(r#"file = "C:\data.csv""#)).unwrap_err().to_string().contains("single quotes"));
    assert_refused(&with_source("file = 'a.avro'"), "'a.avro'", "`format`");
    assert_refused(&with_source("file = '${A.csv'"), "'${A.csv'", "`$${`");
    assert_refused(
        &format!("variables.A = {{ type = 'money', value = 0.1 }}\n{COPY}"),
        "{ type = 'money', value = 0.1 }",
        "quotes",
    );
}

#[test]
fn keys_that_contradict_each_other_are_refused() {
    for (keys, marked, words) in [
        ("file = 'a.csv', connection = 'shop'", "'shop'", "both"),
        ("header = true", "{ header = true }", "needs a `file` or a `connection`"),
        ("file = 'a.csv', table = 't'", "'t'", "needs a database"),
        ("file = 'a.csv', query = 'q'", "'q'", "needs a database"),
        ("connection = 'shop', table = 't', query = 'q'", "'t'", "keep one"),
        ("connection = 'shop', table = 't', parameters = ['A']", "['A']", "no `query`"),
        ("connection = 'shop', table = 't', header = false", "false", "for text files"),
        ("connection = 'shop', table = 't', skip = 1", "1", "a file's lines"),
        ("connection = 'shop', query = 'SELECT ${A}'", "'SELECT ${A}'", "`parameters`"),
        ("file = 'a.csv', select = ['A', \"A\"]", "\"A\"", "twice"),
        ("file = 'a.csv', delimiter = '\"'", "'\"'", "quote"),
        ("file = 'a.csv', delimiter = ';', line_end = \";\"", "';'", "line end"),
    ] {
        assert_refused(&with_source(keys), marked, words);
    }
    assert_refused(&COPY.replace("'out.csv'", "'out.csv', query = 'q'"), "query", "a task's source");
    assert_refused(&format!("{COPY}first_row = 5\nlast_row = 4"), "5", "is after");
    assert_refused(&format!("{COPY}name = 'a'\n{COPY}name = \"a\""), "\"a\"", "twice");
    let both = "transform = [{ plugin = 'copy', columns = ['A'], source = ['B'] }]";
    assert_refused(&format!("{COPY}{both}"), "['B']", "cannot go with `columns`");
    assert!(read("# nothing\n").unwrap_err().message.contains("no tasks"));
}

#[test]
fn unnamed_tasks_are_called_after_what_they_move() {
    let to_table = COPY.replace("file = 'out.csv'", "connection = 'shop', table = 'orders'");
    let unknown = COPY.replace("in.csv", "${A}").replace("out.csv", "-");
    let package =
        read(&format!("connections.shop = 's.db'\n{COPY}{COPY}{to_table}{unknown}{COPY}name = 'orders'"));
    let package = package.unwrap();
    assert_eq!(package.task_names(), ["in", "in-2", "orders-3", "task-4", "orders"]);
    assert_eq!(package.select_tasks(Some("orders")).unwrap(), [4]);
    assert_eq!(package.select_tasks(Some("order")).unwrap_err().help.unwrap(), "did you mean `orders`?");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("p.toml");
    let text = format!("\u{feff}{COPY}bulck = true\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        std::fs::write(&path, bytes).unwrap();
        let shown = Package::load(&path).unwrap_err().render(false);
        assert!(shown.contains("p.toml:4:1") && shown.contains("4 | bulck = true\n  | ^^^^^\n"), "{shown}");
    }
}

#[test]
fn no_message_shows_a_password() {
    for line in [
        "connections.a = 'mysql://loader:hunter2@db/dw'",
        "connections.a = 'postgresql://loader:p@ss/hunter2@db/dw' oops",
        "connections.a = 'odbc:DSN=erp;PWD={a;hunter2};UID=me' oops",
        "connections.a = 'DSN=erp;PWD={a;hunter2};UID=me'",
        "connections = 'postgresql://db/dw?password=hunter2'",
        "variables.DbPassword = 'hunter2",
    ] {
        let error = read(&format!("{line}\n{COPY}")).unwrap_err();
        let shown = format!("{error}\n{}\n{error:?}", error.render(false));
        assert!(error.line() == Some(1) && !shown.contains("hunter2"), "{shown}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_literal_path_comes_out_as_it_went_in(path in "[a${}]{0,12}") {
        let written = literal_path(Path::new(&path));
        prop_assert_eq!(template::fill(written.to_str().unwrap(), |_| Ok("!".into())), Ok(path));
    }

    #[test]
    fn a_damaged_package_is_read_or_explained(at in 0..FULL.len(), cut in 0..9usize, put in "[\\[\\]{}=\"'é\n.$]{0,2}") {
        let text = format!("{}{put}{}", &FULL[..at], &FULL[FULL.len().min(at + cut)..]);
        if let Err(error) = read(&text) {
            let shown = error.render(false);
            prop_assert!(shown.starts_with("error: ") && !shown.contains("`$end`"), "{}", shown);
        }
    }
}

#[test]
fn each_kind_of_task_refuses_the_keys_of_the_other() {
    let sql = "connections.shop = 's.db'\n[[task]]\nconnection = 'shop'\nsql = 'SELECT 1'\n";
    for keys in ["max_errors = 0", "batch_size = 5", "rejects = 'bad.csv'", "bulk = true", "source = {}"] {
        let key = keys.split(' ').next().unwrap();
        assert_refused(
            &format!("{sql}{keys}"),
            key,
            "is for a task that pumps rows, but this one runs `sql`",
        );
    }
    assert_refused(&format!("{COPY}into = ['N']"), "into", "is for a task that runs `sql`");

    let mut package = read(sql).unwrap();
    assert_eq!(package.tasks[0].kind(), TaskKind::Sql);
    package.tasks[0].batch_size = 5;
    assert!(package.validate().unwrap_err().to_string().contains("`batch_size` is for a task that pumps"));
}

#[test]
fn each_key_of_a_task_belongs_to_a_kind() {
    let keys = serde_json::to_value(Task::default()).unwrap();
    let owned = std::collections::BTreeSet::from_iter(TaskKind::ALL.into_iter().flat_map(TaskKind::keys));
    assert_eq!(owned, keys.as_object().unwrap().keys().map(String::as_str).collect());
}
