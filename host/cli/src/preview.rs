//! What `--preview` prints.

use std::collections::HashMap;
use std::io::IsTerminal;

use console::{Alignment, Term};
use dtspump::{Mapping, Preview, Report, TaskReport};

use super::table::{self, TableColumn, visible};

/// The width of the tables when standard output is no terminal.
const PLAIN_WIDTH: usize = 120;
const NUMBER_TYPES: [&str; 5] = ["int", "uint", "float", "decimal", "money"];

pub fn render(report: &Report) -> String {
    // Once standard output is reserved, its old descriptor leads to standard error.
    let is_terminal = dtspump::process::standard_output().is_ok_and(|output| output.is_terminal());
    let size = Term::stdout().size_checked().filter(|_| is_terminal);
    let width = size.map_or(PLAIN_WIDTH, |(_, columns)| columns.into());
    let previews = report.tasks.iter().filter_map(|task| Some((task, task.preview.as_ref()?)));
    let sections = previews.flat_map(|(task, preview)| {
        let ends = ends(task, preview, report.tasks.len() > 1);
        [ends, mapping(preview, width), create_table(preview, width), rows(preview, width), failures(preview)]
    });
    sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn ends(task: &TaskReport, preview: &Preview, with_name: bool) -> String {
    let keys: Vec<_> = preview.dialect.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    let mode = serde_json::json!(preview.mode);
    let lines = [
        ("Task:", if with_name { &*task.name } else { "" }),
        ("Source:", &task.source),
        ("Dialect:", &keys.join(", ")),
        ("Destination:", &task.destination),
        ("Mode:", mode.as_str().unwrap_or_default()),
    ];
    let lines = lines.iter().filter(|(_, text)| !text.is_empty());
    lines.map(|(label, text)| format!("{label:13}{}\n", visible(text))).collect()
}

fn mapping(preview: &Preview, width: usize) -> String {
    let types: HashMap<_, _> = preview.source_columns.iter().map(|it| (&it.name, &it.column_type)).collect();
    let column = |heading, cell: &dyn Fn(&Mapping) -> String| {
        TableColumn::new(heading, preview.mapping.iter().map(cell), Alignment::Left)
    };
    let mut columns = vec![
        column("type", &|it| it.column.column_type.clone()),
        column("from", &|it| if it.from.is_empty() { "(nothing)".into() } else { it.from.join(", ") }),
        column("read as", &|it| if let [only] = &it.from[..] { types[only].clone() } else { String::new() }),
    ];
    if preview.mapping.iter().any(|it| it.transform.is_some()) {
        columns.push(column("transform", &|it| it.transform.clone().unwrap_or_default()));
    }
    table::render(&column("column", &|it| it.column.name.clone()), &columns, width)
}

fn create_table(preview: &Preview, width: usize) -> String {
    let Some(sql) = &preview.create_table else { return String::new() };
    let sql: String = sql.lines().map(|line| visible(line) + "\n").collect();
    if sql.len() <= width { sql } else { sql.replacen(" (\"", " (\n  \"", 1).replace(", \"", ",\n  \"") }
}

fn rows(preview: &Preview, width: usize) -> String {
    if preview.rows.is_empty() {
        return "No row would be written.\n".into();
    }
    let numbers = preview.rows.iter().map(|row| row.row.map(|row| row.to_string()).unwrap_or_default());
    let column = |(index, mapping): (usize, &Mapping)| {
        let is_number = NUMBER_TYPES.iter().any(|it| mapping.column.column_type.starts_with(it));
        let alignment = if is_number { Alignment::Right } else { Alignment::Left };
        let is_written = mapping.transform.is_some() || !mapping.from.is_empty();
        let cells =
            preview.rows.iter().map(|row| if is_written { cell(&row.values[index]) } else { String::new() });
        TableColumn::new(&mapping.column.name, cells, alignment)
    };
    let columns: Vec<_> = preview.mapping.iter().enumerate().map(column).collect();
    table::render(&TableColumn::new("row", numbers, Alignment::Right), &columns, width)
}

/// A value as its cell shows it. Quotes go round text that would look like NULL or like nothing, or whose end spaces would not show.
fn cell(value: &Option<String>) -> String {
    match value.as_deref() {
        None => "NULL".into(),
        Some(text) if ["", "NULL"].contains(&text) || text.trim_matches(' ') != text => format!("\"{text}\""),
        Some(text) => text.into(),
    }
}

fn failures(preview: &Preview) -> String {
    let lines: String =
        preview.failed.iter().map(|error| format!("  {}\n", visible(&error.to_string()))).collect();
    if lines.is_empty() { lines } else { format!("Failed rows:\n{lines}") }
}
