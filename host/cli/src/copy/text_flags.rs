//! The flags of `dtspump copy` that stand for text keys, and the end that each goes to.

use std::num::NonZeroU32;

use clap::Args;
use dtspump::package::{Encoding, Format, Quote, Separator, TextOptions};
use dtspump::sdk::DateFormat;

#[derive(Args)]
#[command(
    next_help_heading = "Text file (the source, or the destination if the source has no use for the flag)"
)]
pub struct TextFlags {
    /// The first line holds data, not names
    #[arg(long)]
    pub no_header: bool,
    /// The first line holds names [default: unless the file is fixed-width]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// What stands between fields; \t is a tab
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<Separator>,
    /// What ends a record: lf, crlf, cr or other text
    #[arg(long, value_name = "TEXT")]
    line_end: Option<Separator>,
    /// What encloses a field; '' for nothing
    #[arg(long, value_name = "CHARACTER")]
    quote: Option<Quote>,
    /// What stands before a quote in a quoted field [default: another quote]
    #[arg(long, value_name = "CHARACTER")]
    escape: Option<char>,
    /// Such as windows-1252 [default: utf-8]
    #[arg(long)]
    encoding: Option<Encoding>,
    /// The text that means NULL [default: an empty field]
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    null: Option<String>,
    /// How dates are spelled, such as dd/MM/yyyy
    #[arg(long, value_name = "FORMAT", value_parser = DateFormat::new)]
    date_format: Option<DateFormat>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK")]
    decimal: Option<char>,
    /// The characters in each field of a fixed-width file
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub widths: Vec<NonZeroU32>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Text file (the destination, whatever the source is)")]
pub struct OutputTextFlags {
    /// Whether to write a line of names
    #[arg(long, value_name = "BOOL")]
    to_header: Option<bool>,
    /// Its --delimiter
    #[arg(long, value_name = "TEXT")]
    to_delimiter: Option<Separator>,
    /// Its --line-end
    #[arg(long, value_name = "TEXT")]
    to_line_end: Option<Separator>,
    /// Its --quote
    #[arg(long, value_name = "CHARACTER")]
    to_quote: Option<Quote>,
    /// Its --escape
    #[arg(long, value_name = "CHARACTER")]
    to_escape: Option<char>,
    /// Its --encoding
    #[arg(long, value_name = "ENCODING")]
    to_encoding: Option<Encoding>,
    /// Its --null
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    to_null: Option<String>,
    /// Its --date-format
    #[arg(long, value_name = "FORMAT", value_parser = DateFormat::new)]
    to_date_format: Option<DateFormat>,
    /// Its --decimal
    #[arg(long, value_name = "MARK")]
    to_decimal: Option<char>,
    /// Its --widths
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub to_widths: Vec<NonZeroU32>,
}

impl OutputTextFlags {
    /// The destination's keys: these flags, and `shared` where they are silent.
    pub fn over(self, shared: TextOptions) -> TextOptions {
        TextOptions {
            delimiter: self.to_delimiter.map(Into::into).or(shared.delimiter),
            line_end: self.to_line_end.map(Into::into).or(shared.line_end),
            quote: self.to_quote.map(Into::into).or(shared.quote),
            escape: self.to_escape.map(Into::into).or(shared.escape),
            header: self.to_header.map(Into::into).or(shared.header),
            encoding: self.to_encoding.map(Into::into).or(shared.encoding),
            null: self.to_null.map(Into::into).or(shared.null),
            date_format: self.to_date_format.map(Into::into).or(shared.date_format),
            decimal: self.to_decimal.map(Into::into).or(shared.decimal),
            widths: (!self.to_widths.is_empty()).then(|| self.to_widths.into()).or(shared.widths),
        }
    }
}

impl From<TextFlags> for TextOptions {
    fn from(flags: TextFlags) -> Self {
        Self {
            delimiter: flags.delimiter.map(Into::into),
            line_end: flags.line_end.map(Into::into),
            quote: flags.quote.map(Into::into),
            escape: flags.escape.map(Into::into),
            header: (flags.header || flags.no_header).then(|| flags.header.into()),
            encoding: flags.encoding.map(Into::into),
            null: flags.null.map(Into::into),
            date_format: flags.date_format.map(Into::into),
            decimal: flags.decimal.map(Into::into),
            widths: (!flags.widths.is_empty()).then(|| flags.widths.into()),
        }
    }
}

/// Gives each text key to the source if its format has such a key, and else to the destination.
pub fn share_out(mut text: TextOptions, [from, to]: [Option<Format>; 2]) -> [TextOptions; 2] {
    let mut rest = TextOptions::default();
    match from {
        Some(from) if from.is_text() => {}
        // Its text cells may spell dates and numbers, and a sheet has a header.
        Some(from) => {
            rest.header = text.header.take_if(|_| from.is_workbook());
            (rest.date_format, rest.decimal) = (text.date_format.clone(), text.decimal.clone());
            if !to.is_some_and(Format::is_text) {
                (text.date_format, text.decimal) = (None, None);
            }
            return [rest, text];
        }
        None => return [rest, text],
    }
    if to == Some(Format::Fixed) {
        rest.widths = if from == to { text.widths.clone() } else { text.widths.take() };
    }
    if to.is_some_and(Format::is_text) && matches!(from, Some(Format::Fixed | Format::JsonLines)) {
        (rest.delimiter, rest.quote, rest.escape) =
            (text.delimiter.take(), text.quote.take(), text.escape.take());
    }
    if to.is_some_and(Format::is_text) && from == Some(Format::JsonLines) {
        (rest.header, rest.null) = (text.header.take(), text.null.take());
        (rest.decimal, rest.line_end) = (text.decimal.take(), text.line_end.take());
    }
    // A fixed-width file has no header unless it is asked for.
    if to == Some(Format::Fixed) && text.header.as_deref() == Some(&true) {
        rest.header.clone_from(&text.header);
    }
    [text, rest]
}
