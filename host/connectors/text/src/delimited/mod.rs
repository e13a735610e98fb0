//! Delimited text: CSV, TSV and their dialects.

mod decode;
mod destination;
mod encode;
mod field;
mod header;
mod parse;
mod rejects;
mod scan;
mod sniff;
mod source;
#[cfg(test)]
mod tests;
mod verbatim;

pub use destination::open_destination;
pub use header::has_header;
pub use rejects::{CsvRejects, typed_source};
pub use sniff::{Ambiguity, SAMPLE_RECORDS, SampleLine, find_title};
pub use source::{check_is_header, open_source};

use dtspump_core::rows::Syntax;
use dtspump_package::{Format, Located, PackageError, TextOptions};

use crate::common::line_syntax;

/// The syntax that the package asks for, with the format's defaults.
fn syntax_of(options: &TextOptions, format: Format) -> Result<Syntax, PackageError> {
    let ascii = |character: Located<char>| match u8::try_from(*character) {
        Ok(byte) if byte.is_ascii() => Ok(byte),
        _ => Err(character.error("the quote and the escape must be ASCII characters")),
    };
    let quote = match &options.quote {
        Some(quote) => quote.0.map(|character| ascii(quote.with(character))).transpose()?,
        None => Some(b'"'),
    };
    let default_delimiter = if format == Format::Tsv { "\t" } else { "," };
    Ok(Syntax {
        delimiter: options.delimiter.as_ref().map_or(default_delimiter, |text| text).to_owned(),
        quote,
        // A quote that escapes a quote is the default rule.
        escape: options.escape.clone().map(ascii).transpose()?.filter(|&escape| Some(escape) != quote),
        ..line_syntax(options)
    })
}
