//! The rules between keys, which hold whatever the files and databases contain.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use bitflags::Flags;
use dtspump_runtime::keys::{
    COLUMNS, DECIMAL, FIRST_ROW, KEY, LAST_ROW, MODE, PARAMETERS, PLUGIN, QUERY, QUOTE, TABLE,
    for_destination,
};

use crate::error::{Checked, PackageError};
use crate::format_keys::{given, refuse};
use crate::located::Located;
use crate::spec::{
    DestinationSpec, EndSpec, Names, Package, SourceSpec, Task, TaskSpec, TextOptions, TransformSpec,
};
use crate::template::has_reference;
use crate::values::{Encoding, Mode};

impl Package {
    /// Finds impossible values, and keys that contradict each other. Reading a package does this; one built in code needs it.
    pub fn validate(&self) -> Checked {
        self.check_all().map_err(|error| self.locate(error))
    }

    fn check_all(&self) -> Checked {
        if self.tasks.is_empty() {
            return Err(PackageError::new("the package has no tasks")
                .help("add a [[task]] with a `source` and a `destination`"));
        }
        for variable in self.variables.values() {
            variable.data_type.iter().try_for_each(|data_type| check_readable(&variable.with(*data_type)))?;
        }
        self.declared_variables()?;
        let tasks = || self.tasks.iter();
        no_repeats(tasks().filter_map(|task| task.name.as_ref()), "the task name")?;
        no_repeats(tasks().filter_map(|task| task.source.end.stream.as_ref()), "the source stream")?;
        no_repeats(tasks().filter_map(|it| it.destination.end.stream.as_ref()), "the destination stream")?;
        tasks().try_for_each(|task| self.check_task(task).map_err(|error| error.at(task.span.clone())))?;
        self.check_locations()
    }

    /// Checks now what needs no variable, so that a mistake in a late task stops the first one too.
    fn check_locations(&self) -> Checked {
        let is_fixed = |path: &&Located<PathBuf>| !has_reference(&path.to_string_lossy());
        self.used_variables()?;
        for path in self.connections.values().filter(|it| !has_reference(&it.reveal().to_string_lossy())) {
            self.database_location(path)?;
        }
        let check_file = |end: &EndSpec| {
            end.file.iter().filter(is_fixed).try_for_each(|file| self.file_location(file, end).map(drop))
        };
        for Task { source, destination, .. } in self.tasks.iter().map(|task| &task.value) {
            check_file(&source.end)?;
            for_destination(|| check_file(&destination.end))?;
        }
        Ok(())
    }

    fn check_task(&self, task: &Task) -> Checked {
        forbid(task.name.as_ref().filter(|name| name.trim().is_empty()), "a task's name cannot be empty")?;
        task.check_keys()?;
        match TaskSpec::of(task)? {
            TaskSpec::Pump(task) => self.check_pump(task),
            TaskSpec::Sql(spec) => {
                self.connection(spec.connection)?;
                check_sql(spec.sql).and(check_columns(&task.into))
            }
        }
    }

    fn check_pump(&self, task: &Task) -> Checked {
        if *task.last_row != 0 && *task.first_row > *task.last_row {
            let message = format!("{FIRST_ROW} ({}) is after {LAST_ROW} ({})", task.first_row, task.last_row);
            let help = "both count source rows from 1, and both are included";
            return Err(task.first_row.error(message).help(help));
        }
        self.check_source(&task.source).map_err(|error| error.at(task.source.span.clone()))?;
        for_destination(|| self.check_destination(&task.destination))
            .map_err(|error| error.at(task.destination.span.clone()))?;
        check_columns(&task.destination.key).and(check_writing(task))?;
        self.check_lookups(task)?;
        task.transforms.iter().try_for_each(|transform| check_transform(transform))
    }

    fn check_lookups(&self, task: &Task) -> Checked {
        let mut seen = HashSet::new();
        for (name, lookup) in &task.lookups {
            self.connection(&lookup.connection)?;
            if !seen.insert(name.to_lowercase()) {
                return Err(name.error(format!("lookup `{name}` differs from another only by letter case")));
            } else if has_reference(&lookup.sql) {
                let error = lookup.sql.error("variables are not pasted into SQL");
                return Err(error.help("write `?`, and let the transform pass the value"));
            }
        }
        Ok(())
    }

    fn check_source(&self, source: &SourceSpec) -> Checked {
        self.check_end("source", &source.end)?;
        if source.end.stream.is_some() {
            refuse(given!(source => query, skip, skip_footer, keep_empty_rows), "does not go with `stream`")?;
        } else if source.end.file.is_some() {
            refuse(given!(source => query), "needs a database, but this source is a file")?;
        } else {
            let reason = "is about a file's lines, but this source is a database";
            refuse(given!(source => skip, skip_footer, keep_empty_rows), reason)?;
        }
        if source.query.is_some() {
            let reason = format!("and {QUERY} both say which rows to read; keep one");
            refuse(given!(source.end => table), &reason)?;
        } else {
            let reason = format!("fills a query's `?` marks, but this source has no {QUERY}");
            refuse(given!(source => parameters), &reason)?;
        }
        source.query.iter().try_for_each(check_sql)?;
        check_columns(&source.select)
    }

    fn check_destination(&self, destination: &DestinationSpec) -> Checked {
        self.check_end("destination", &destination.end)?;
        if destination.end.stream.is_some() {
            refuse(given!(destination => mode, key), "does not go with `stream`")?;
        }
        if destination.end.connection.is_some() && destination.end.table.is_none() {
            return Err(PackageError::new(format!("the destination needs a {TABLE}")));
        }
        Ok(())
    }

    fn check_end(&self, side: &str, end: &EndSpec) -> Checked {
        end.types.values().try_for_each(check_readable)?;
        end.format.iter().try_for_each(check_readable)?;
        let text = &end.text;
        match (&end.file, &end.connection) {
            _ if end.stream.is_some() => {
                let reason = format!("does not go with `stream`, which this {side} has");
                refuse(given!(end => file, format, connection, table, sheet), &reason)?;
                refuse(given!(text => delimiter, line_end, quote, escape, header, encoding), &reason)?;
                refuse(given!(text => null, widths), &reason)?;
                refuse(given!(text => date_format, decimal).filter(|_| side != "source"), &reason)?;
                check_text(text)?;
            }
            (None, None) => {
                return Err(PackageError::new(format!("the {side} needs a `file` or a `connection`")));
            }
            (Some(_), connection) => {
                let message = format!("the {side} has both a `file` and a `connection`; keep one");
                forbid(connection.as_ref(), &message)?;
                refuse(given!(end => table), &format!("needs a database, but this {side} is a file"))?;
                check_text(text)?;
            }
            (None, Some(connection)) => {
                self.connection(connection)?;
                let reason = format!("is for text files, but this {side} is a database");
                refuse(given!(end => format), &reason)?;
                refuse(given!(text => delimiter, line_end, quote, escape, header, encoding), &reason)?;
                refuse(given!(text => null, date_format, decimal, widths), &reason)?;
            }
        }
        let variable_table = end.table.as_ref().filter(|table| has_reference(table));
        forbid(variable_table, "a table's name cannot come from a variable")?;
        check_columns(&end.columns)
    }
}

/// Refuses a value that code has made and no package could spell, such as `binary(0)`, by reading it back.
fn check_readable<T: Display + FromStr<Err: Display>>(value: &Located<T>) -> Checked {
    value.to_string().parse::<T>().map(drop).map_err(|cause| value.error(cause.to_string()))
}

/// Fails at `found`, if there is such a value.
fn forbid<T>(found: Option<&Located<T>>, message: &str) -> Checked {
    found.map_or(Ok(()), |value| Err(value.error(message)))
}

fn check_bits<F: Flags>(set: &Option<Located<F>>, key: &str) -> Checked {
    let unknown = set.as_ref().filter(|set| set.contains_unknown_bits());
    forbid(unknown, &format!("`{key}` has a bit that stands for nothing"))
}

fn check_text(text: &TextOptions) -> Checked {
    if let Some(encoding) = &text.encoding {
        encoding.0.name().parse::<Encoding>().map_err(|error| error.at(encoding.span.clone()))?;
    }
    let odd_mark = text.decimal.as_ref().filter(|mark| !matches!(mark.value, '.' | ','));
    forbid(odd_mark, &format!("{DECIMAL} is the mark before a number's fraction: \".\" or \",\""))?;
    let Some(delimiter) = &text.delimiter else { return Ok(()) };
    let quote = text.quote.as_ref().map_or(Some('"'), |quote| quote.0);
    if quote.is_some_and(|quote| delimiter.contains(quote)) {
        let help = format!("set {QUOTE} to another, or to \"\"");
        return Err(delimiter.error("the delimiter holds the quote character").help(help));
    }
    let ends_line = match &text.line_end {
        Some(line_end) => delimiter.contains(&*line_end.value),
        None => delimiter.contains(['\r', '\n']),
    };
    if ends_line { Err(delimiter.error("the delimiter holds the line end")) } else { Ok(()) }
}

fn check_transform(transform: &TransformSpec) -> Checked {
    if transform.plugin.is_empty() {
        return Err(transform.plugin.error(format!("{PLUGIN} cannot be empty")));
    }
    if transform.columns.is_some() {
        let reason = format!("cannot go with {COLUMNS}, which is the list for both sides; keep one");
        refuse(given!(transform => source, destination), &reason)?;
    }
    check_bits(&transform.flags, "flags").and(check_bits(&transform.phases, "phases"))?;
    check_columns(&transform.columns)?;
    // One source column may feed several destination columns.
    no_repeats(transform.destination.iter().flat_map(|names| names.iter()), "the column")
}

fn check_columns(names: &Option<Names>) -> Checked {
    forbid(names.as_ref().filter(|names| names.is_empty()), "the list of columns is empty")?;
    no_repeats(names.iter().flat_map(|names| names.iter()), "the column")
}

fn no_repeats<'a>(mut names: impl Iterator<Item = &'a Located<String>>, what: &str) -> Checked {
    let mut seen = HashSet::new();
    let Some(name) = names.find(|name| !seen.insert(name.as_str())) else { return Ok(()) };
    Err(name.error(format!("{what} `{name}` appears twice")))
}

fn check_sql(sql: &Located<String>) -> Checked {
    if has_reference(sql) {
        let help = format!("write the value itself, or write `?` and list the variable in {PARAMETERS}");
        return Err(sql.error("variables are not pasted into SQL").help(help));
    }
    Ok(())
}

/// Checks the rules for `queries`, and for `key`.
fn check_writing(task: &Task) -> Checked {
    let destination = &task.destination;
    let upsert = destination.mode.as_ref().filter(|mode| mode.value == Mode::Upsert);
    if destination.end.connection.is_none() {
        forbid(upsert, "only a table can take an upsert, and this destination is a file")?;
    }
    match &destination.key {
        None => forbid(upsert, &format!("an upsert needs a {KEY}: the columns that identify a row"))?,
        Some(key) if upsert.is_none() => {
            return Err(key.error(format!("{KEY} is for {}", MODE.set_to("\"upsert\""))));
        }
        Some(_) => {}
    }
    for (_, query) in task.queries.given() {
        check_sql(&query.sql)?;
        if destination.end.connection.is_none() {
            return Err(query.sql.error("`queries` need a database, and the destination is not one"));
        } else if let Some(mode) = &destination.mode {
            let message = format!("{MODE} cannot go with `queries`, which alone say what is written");
            return Err(mode.error(message));
        } else if task.transforms.is_empty() {
            return Err(query.sql.error("`queries` need a transform, whose status picks one for each row"));
        }
    }
    Ok(())
}
