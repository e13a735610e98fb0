//! A package that is written reads back the same.

use std::path::Path;

use dtspump_runtime::variables::Parameter;
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// All that a package says, less the places where its text said it.
fn contents(mut package: Package) -> String {
    package.name_tasks();
    package.origin = None;
    package.tasks.iter_mut().flat_map(|task| &mut task.transforms).for_each(|it| it.parameter_keys.clear());
    let lines = format!("{package:#?}");
    let is_place = |line: &&str| {
        let line = line.trim().trim_end_matches(',');
        line.starts_with("span: ")
            || line == ")"
            || line.split_once("..").is_some_and(|(at, _)| at.parse::<u32>().is_ok())
    };
    lines.lines().filter(|line| !is_place(line)).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_reads_back(package: Package) {
    let text = package.to_toml().unwrap();
    let read = Package::from_toml(&text, "job.toml").unwrap_or_else(|error| panic!("{error} in:\n{text}"));
    assert!(contents(read) == contents(package), "it reads back otherwise:\n{text}");
}

#[test]
fn the_package_with_every_key_reads_back() {
    assert_reads_back(Package::from_toml(super::tests::FULL, "job.toml").unwrap());
}

/// Text that TOML, the templates and the reader's own keys could each trip over.
fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "é😀",
        "$end",
        "${X}",
        "$",
        "{",
        "'",
        "\"",
        "\\",
        "\n",
        "\t",
        "\0",
        ".",
        " = ",
        "#",
        "a_long_name_of_a_column",
    ];
    vec(select(pieces.to_vec()), 1..5).prop_map(|pieces| pieces.concat())
}

fn literal() -> impl Strategy<Value = String> {
    text().prop_map(|text| literal_path(Path::new(&text)).to_string_lossy().into_owned())
}

fn names() -> impl Strategy<Value = Option<Names>> {
    option::of(
        btree_set(text(), 1..9).prop_map(|names| Vec::from_iter(names.into_iter().map(Into::into)).into()),
    )
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Debug> + std::fmt::Debug>(
    spellings: &'static [&'static str],
) -> impl Strategy<Value = Located<T>> {
    select(spellings).prop_map(|spelling| spelling.parse::<T>().unwrap().into())
}

fn parameter() -> impl Strategy<Value = Parameter> {
    let leaf = prop_oneof![
        literal().prop_map(Parameter::Text),
        any::<i64>().prop_map(Parameter::Integer),
        any::<f64>().prop_map(Parameter::Float),
        any::<bool>().prop_map(Parameter::Bool),
        (1..9999_i16, 0..24_i8)
            .prop_map(|(year, hour)| Parameter::Date(jiff::civil::date(year, 3, 9).at(hour, 0, 0, 0))),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Parameter::List),
            btree_map(text(), inner, 0..4).prop_map(|table| Parameter::Table(table.into_iter().collect())),
        ]
    })
}

prop_compose! {
    fn source()(
        file in literal(),
        format in parsed(&["csv", "tsv.gz"]),
        columns in names(),
        select in names(),
        types in btree_map(text().prop_map(Located::from), parsed(&["int8", "decimal(9,2) not null", "text(3)"]), 0..9),
        delimiter in option::of(parsed(&["tab", "||", "\\", "\u{1f}"])),
        line_end in option::of(parsed(&["crlf", "lf", "~\\n"])),
        quote in option::of(parsed(&["", "'"])),
        encoding in option::of(parsed(&["latin1", "utf-16", "sjis"])),
        null in option::of(text().prop_map(Located::from)),
        header in option::of(any::<bool>().prop_map(Located::from)),
    ) -> SourceSpec {
        let file = Some(Path::new(&file.replace(char::is_control, "_")).to_owned().into());
        let text = TextOptions { delimiter, line_end, quote, encoding, null, header, ..TextOptions::default() };
        SourceSpec {
            end: EndSpec { file, format: Some(format), columns, types, text, ..EndSpec::default() },
            select,
            ..SourceSpec::default()
        }
    }
}

prop_compose! {
    fn transform()(plugin in literal(), columns in names(), parameters in option::of(parameter())) -> Located<TransformSpec> {
        let parameters = parameters.unwrap_or_default().into();
        TransformSpec { plugin: plugin.into(), columns, parameters, ..TransformSpec::default() }.into()
    }
}

prop_compose! {
    fn task()(
        source in source(),
        mode in option::of(parsed(&["append", "replace"])),
        transforms in vec(transform(), 0..3),
        max_errors in parsed::<MaxErrors>(&["0", "7", "unlimited"]),
        batch_size in 0..3_u64,
        copy_rest in any::<Option<bool>>(),
    ) -> Located<Task> {
        let end = EndSpec { file: Some(Path::new("out.csv").to_owned().into()), ..EndSpec::default() };
        let destination = DestinationSpec { end, mode, ..DestinationSpec::default() }.into();
        let max_errors = *max_errors;
        Task { source: source.into(), destination, transforms, max_errors, batch_size, copy_rest, ..Task::default() }.into()
    }
}

proptest! {
    #![proptest_config(dtspump_seeded::seeded(200))]

    #[test]
    fn any_package_reads_back(tasks in vec(task(), 1..3)) {
        assert_reads_back(Package { tasks, ..Package::default() });
    }
}

#[test]
fn passwords_give_way_to_variables() {
    for (connection, expected) in [
        ("postgresql://me@localhost:5432/db", "postgresql://me@localhost:5432/db"),
        ("postgresql://me:p@ss%2F@localhost/db", "postgresql://me:${P}@localhost/db"),
        (
            "postgres://localhost:1/db?password=a@b;c&user=me",
            "postgres://localhost:1/db?password=${P}&user=me",
        ),
        ("odbc:DSN=erp;Pwd=a&b;UID=me", "odbc:DSN=erp;Pwd=${P};UID=me"),
        ("odbc:PWD={a;}};b};KeyPassword=c", "odbc:PWD=${P};KeyPassword=${P}"),
    ] {
        assert_eq!(replace_passwords(connection, || "P".into()), expected);
    }
}
