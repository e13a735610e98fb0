//! Opens a delimited file as a source.

use dtspump_core::connector::{Context, Source, names};
use dtspump_core::error::Error;
use dtspump_file::InputFile;
use dtspump_package::{Format, PackageError, SourceSpec};
use dtspump_runtime::keys::HEADER;

use super::decode::DelimitedDecoder;
use super::header::{Header, has_header};
use super::sniff::looks_numeric;
use super::syntax_of;
use crate::common::TextInput;

pub fn open_source(file: &InputFile, format: Format, context: &Context<'_>) -> Result<Source, Error> {
    let (spec, name) = (&*context.task.spec.source, &file.name);
    let mut input = TextInput::of_source(file, syntax_of(&spec.end.text, format)?, context)?;
    let Header { first_record: mut found, mut spare_fields, notices, .. } =
        Header::read(&mut input, format, spec.skip.as_deref().copied())?;
    notices.iter().for_each(|notice| context.listener.notice(notice));

    if let Some(unnamed) = spec.end.columns.as_ref().and_then(|given| found.len().checked_sub(given.len())) {
        spare_fields = spare_fields.min(unnamed);
    }
    found.truncate(found.len() - spare_fields);
    if found.is_empty() {
        found = vec![String::new(); names::of_empty_source(name, context)?.len()];
    } else if has_header(&spec.end.text) {
        check_is_header(&found, spec, name)?;
        let is_assumed = spec.end.text.header.is_none() && spec.end.columns.is_none();
        if is_assumed && found.iter().any(|it| looks_numeric(it)) {
            let cause = "has a figure among the names on its first line; if that is a row, set";
            context.listener.notice(&format!("{name} {cause} {}", HEADER.set_to("false")));
        }
    } else {
        found = (0..found.len()).map(names::numbered).collect();
    }
    let names = names::of_source(&found, name, context)?;

    let spare_names = (names.len()..names.len() + spare_fields).map(names::numbered);
    let field_names: Vec<_> = names.iter().cloned().chain(spare_names).collect();
    let (syntax, encoding) = (input.syntax.clone(), input.encoding.name());
    // A spreadsheet's blank row looks like a row of NULLs. Delimited output can leave that question open.
    let stays_delimited = matches!(context.task.destination.format(), Some(Format::Csv | Format::Tsv));
    let keeps_empty_rows = spec.keep_empty_rows.as_deref().copied().unwrap_or(stays_delimited);
    // With one column, or with a word for NULL, an empty field is a value that somebody meant.
    let skips_empty_rows = !keeps_empty_rows && field_names.len() > 1 && syntax.null.is_empty();
    let empty_len = skips_empty_rows.then(|| (field_names.len() - 1) * syntax.delimiter.len());
    let decoder = DelimitedDecoder { syntax, names: field_names, encoding, spare_fields, empty_len };
    Ok(input.into_source(format, &names, Box::new(decoder), context))
}

/// Refuses a first line that looks like a row. `columns` hides that line, so the row would be lost unseen.
pub fn check_is_header(first_line: &[String], spec: &SourceSpec, name: &str) -> Result<(), PackageError> {
    let Some(columns) = spec.end.columns.as_ref().filter(|_| spec.end.text.header.is_none()) else {
        return Ok(());
    };
    let mut pairs = first_line.iter().zip(columns.iter());
    if pairs.any(|(found, given)| looks_numeric(found) && *found != given.value) {
        let (off, on) = (HEADER.set_to("false"), HEADER.set_to("true"));
        return Err(columns
            .error(format!("the first line of {name} looks like a row, not a header"))
            .help(format!("set {off} if it is a row, or {on} to pass over it")));
    }
    Ok(())
}
