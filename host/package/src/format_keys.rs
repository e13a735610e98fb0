//! The keys that only some formats have. They are checked once a file's name has told its format.

use dtspump_runtime::keys::{FIRST_ROW, FORMAT, Key, LAST_ROW, for_destination};

use crate::connection::Location;
use crate::error::{Checked, PackageError, Span};
use crate::spec::{EndSpec, Task, TextOptions};
use crate::values::{Compression, Format};

/// The listed keys that `owner` has set, each with its place.
macro_rules! given {
    ($owner:expr => $($key:ident),+) => {
        [$($owner.$key.as_ref().map(|value| (stringify!($key), value.span.clone()))),+].into_iter().flatten()
    };
}
pub(crate) use given;

/// Fails at the first of the `given` keys.
pub fn refuse(mut given: impl Iterator<Item = (&'static str, Option<Span>)>, reason: &str) -> Checked {
    let Some((key, span)) = given.next() else { return Ok(()) };
    Err(PackageError::new(format!("{} {reason}", Key::new(key))).at(span))
}

pub fn check_format_keys(task: &Task, from: &Location, to: &Location) -> Checked {
    let (source, destination) = (&*task.source, &*task.destination);
    check_end("source", from, &source.end)?;
    for_destination(|| check_end("destination", to, &destination.end))?;
    if from.format() == Some(Format::Parquet) {
        let reason = &format!("counts lines, and a Parquet file has none; use {FIRST_ROW} and {LAST_ROW}");
        refuse(given!(source => skip, skip_footer), reason)?;
    }
    if let Some(format) = from.format().filter(|format| !format.is_text()) {
        refuse(given!(source => keep_empty_rows), &not_text("source", format))?;
    }
    let Some(format) = to.format().filter(|format| !format.is_text()) else { return Ok(()) };
    let reason = not_text("destination", format);
    for_destination(|| refuse(given!(destination.end.text => date_format, decimal), &reason))
}

fn check_end(side: &str, location: &Location, end: &EndSpec) -> Checked {
    let (format, text) = (location.format(), &end.text);
    if !format.is_some_and(Format::is_workbook) {
        refuse(given!(end => sheet), &format!("is for workbooks, and this {side} is not one"))?;
    }
    let Some(format) = format.filter(|format| !format.is_text()) else { return Ok(()) };
    if let Some(file) = end.file.as_ref().filter(|file| Compression::of_file(file).is_some()) {
        let message = format!("only text files can be .gz or .zst, and this {side} is {}", format.name());
        return Err(file.error(message));
    }
    let reason = not_text(side, format);
    refuse(given!(text => delimiter, line_end, quote, escape, encoding, null), &reason)?;
    if format.is_workbook() { Ok(()) } else { refuse(given!(text => header), &reason) }
}

/// Refuses the text keys that mean nothing in `format`.
pub fn check_keys_of(format: Format, text: &TextOptions) -> Checked {
    let reason = format!("does not go with the format {}; take it out, or set {FORMAT}", format.name());
    if matches!(format, Format::Fixed | Format::JsonLines) {
        refuse(given!(text => delimiter, quote, escape), &reason)?;
    }
    if format == Format::JsonLines {
        refuse(given!(text => header, null, decimal), &reason)?;
    }
    refuse(given!(text => widths).filter(|_| format != Format::Fixed), &reason)
}

fn not_text(side: &str, format: Format) -> String {
    format!("is for text files, but this {side} is {}", format.name())
}
