//! The flags of `dtspump copy` that stand for text keys, and the end that each goes to.

use std::num::NonZeroU32;

use clap::Args;
use dtspump::package::{Encoding, Format, Quote, Separator, TextOptions};
use dtspump::sdk::DateFormat;

/// Makes two flags for each text key, of which the second is for the destination alone.
macro_rules! text_flags {
    ($($(#[$help:meta])* $key:ident, $to_key:ident: $type:ty [$($setting:tt)*];)*) => {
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
            $($(#[$help])* #[arg(long, $($setting)*)] $key: Option<$type>,)*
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
            $(
                #[arg(long, help = format!("The destination's --{}", stringify!($key).replace('_', "-")), $($setting)*)]
                $to_key: Option<$type>,
            )*
            /// The destination's --widths
            #[arg(long, value_name = "N,...", value_delimiter = ',')]
            pub to_widths: Vec<NonZeroU32>,
        }

        impl OutputTextFlags {
            /// The destination's keys: these flags, and `shared` where they are silent.
            pub fn over(self, shared: TextOptions) -> TextOptions {
                TextOptions {
                    header: self.to_header.map(Into::into).or(shared.header),
                    $($key: self.$to_key.map(Into::into).or(shared.$key),)*
                    widths: (!self.to_widths.is_empty()).then(|| self.to_widths.into()).or(shared.widths),
                }
            }
        }

        impl From<TextFlags> for TextOptions {
            fn from(flags: TextFlags) -> Self {
                Self {
                    header: (flags.header || flags.no_header).then(|| flags.header.into()),
                    $($key: flags.$key.map(Into::into),)*
                    widths: (!flags.widths.is_empty()).then(|| flags.widths.into()),
                }
            }
        }
    };
}

text_flags! {
    /// What stands between fields; \t is a tab
    delimiter, to_delimiter: Separator [value_name = "TEXT"];
    /// What ends a record: lf, crlf, cr or other text
    line_end, to_line_end: Separator [value_name = "TEXT"];
    /// What encloses a field; '' for nothing
    quote, to_quote: Quote [value_name = "CHARACTER"];
    /// What stands before a quote in a quoted field [default: another quote]
    escape, to_escape: char [value_name = "CHARACTER"];
    /// Such as windows-1252 [default: utf-8]
    encoding, to_encoding: Encoding [value_name = "ENCODING"];
    /// The text that means NULL [default: an empty field]
    null, to_null: String [value_name = "TEXT", allow_negative_numbers = true];
    /// How dates are spelled, such as dd/MM/yyyy
    date_format, to_date_format: DateFormat [value_name = "FORMAT", value_parser = DateFormat::new];
    /// The decimal mark: . or ,
    decimal, to_decimal: char [value_name = "MARK"];
}

/// Gives each text key to the source if its format has such a key, and else to the destination.
pub fn share_out(mut text: TextOptions, [from, to]: [Option<Format>; 2]) -> [TextOptions; 2] {
    let mut rest = TextOptions::default();
    let Some(from) = from else { return [rest, text] };
    // Its text cells may spell dates and numbers, and a sheet has a header.
    if !from.is_text() {
        rest.header = text.header.take_if(|_| from.is_workbook());
        (rest.date_format, rest.decimal) = (text.date_format.clone(), text.decimal.clone());
        if !to.is_some_and(Format::is_text) {
            (text.date_format, text.decimal) = (None, None);
        }
        return [rest, text];
    }
    if to == Some(Format::Fixed) {
        rest.widths = if from == Format::Fixed { text.widths.clone() } else { text.widths.take() };
    }
    if to.is_some_and(Format::is_text) && matches!(from, Format::Fixed | Format::JsonLines) {
        (rest.delimiter, rest.quote, rest.escape) =
            (text.delimiter.take(), text.quote.take(), text.escape.take());
    }
    if to.is_some_and(Format::is_text) && from == Format::JsonLines {
        (rest.header, rest.null) = (text.header.take(), text.null.take());
        (rest.decimal, rest.line_end) = (text.decimal.take(), text.line_end.take());
    }
    // A fixed-width file has no header unless it is asked for.
    if to == Some(Format::Fixed) && text.header.as_deref() == Some(&true) {
        rest.header.clone_from(&text.header);
    }
    [text, rest]
}
