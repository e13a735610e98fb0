//! The keys that only some formats have. They are checked once a file's name has told its format.

use super::validate::{Checked, keys, refuse};
use super::{Compression, EndSpec, Format, Location, ResolvedTask, TextOptions};

pub fn check(task: &ResolvedTask) -> Checked {
    let (source, destination) = (&*task.spec.source, &*task.spec.destination);
    check_end("source", &task.source, &source.end)?;
    check_end("destination", &task.destination, &destination.end)?;
    if format_of(&task.source) == Some(Format::Parquet) {
        let reason = "counts lines, and a Parquet file has none; use `first_row` and `last_row`";
        refuse(keys!(source => skip, skip_footer), reason)?;
    }
    if let Some(format) = format_of(&task.source).filter(|format| !format.is_text()) {
        refuse(keys!(source => keep_empty_rows), &not_text("source", format))?;
    }
    match format_of(&task.destination).filter(|format| !format.is_text()) {
        Some(format) => {
            refuse(keys!(destination.end.text => date_format, decimal), &not_text("destination", format))
        }
        None => Ok(()),
    }
}

fn check_end(side: &str, location: &Location, end: &EndSpec) -> Checked {
    let (format, text) = (format_of(location), &end.text);
    if !format.is_some_and(Format::is_workbook) {
        refuse(keys!(end => sheet), &format!("is for workbooks, and this {side} is not one"))?;
    }
    let Some(format) = format.filter(|format| !format.is_text()) else { return Ok(()) };
    if let Some(file) = end.file.as_ref().filter(|file| Compression::of_file(file).is_some()) {
        return Err(
            file.error(format!("only text files can be .gz or .zst, and this {side} is {}", format.name()))
        );
    }
    let reason = not_text(side, format);
    refuse(keys!(text => delimiter, line_end, quote, escape, encoding, null), &reason)?;
    if format.is_workbook() { Ok(()) } else { refuse(keys!(text => header), &reason) }
}

/// Refuses the text keys that mean nothing in `format`.
pub fn check_keys_of(format: Format, text: &TextOptions) -> Checked {
    let reason = format!("does not go with the format {}; take it out, or set `format`", format.name());
    if matches!(format, Format::Fixed | Format::JsonLines) {
        refuse(keys!(text => delimiter, quote, escape), &reason)?;
    }
    if format == Format::JsonLines {
        refuse(keys!(text => header, null, decimal), &reason)?;
    }
    refuse(keys!(text => widths).into_iter().filter(|_| format != Format::Fixed), &reason)
}

fn not_text(side: &str, format: Format) -> String {
    format!("is for text files, but this {side} is {}", format.name())
}

fn format_of(location: &Location) -> Option<Format> {
    match location {
        Location::File(_, format) | Location::Standard(format) => Some(*format),
        _ => None,
    }
}
