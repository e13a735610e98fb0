//! What the text formats share: compression, encodings, lines, rejects and appending.

mod append;
pub mod charset;
mod destination;
mod input;
mod line_format;
mod lines;
mod lookahead;
mod reader;
mod source;

pub use append::ExistingHeader;
pub use destination::{TextFormat, TextStyle, open_destination};
pub use input::TextInput;
pub use line_format::{LineDecoder, LineEncoder, LineParser, LineWriter, lines_of};
pub use lines::{count_lines, last_line_end, line_end_at, next_line_end};

use dtspump_core::rows::Syntax;
use dtspump_package::{Compression, EndSpec, TextOptions};

/// The syntax of a format in which each line is a row.
pub fn line_syntax(options: &TextOptions) -> Syntax {
    Syntax {
        line_end: options.line_end.as_ref().map(|text| String::from(&***text)),
        quote: None,
        null: options.null.as_deref().cloned().unwrap_or_default(),
        ..Syntax::default()
    }
}

/// The compression that `format` or the file's name asks for.
fn named_compression(end: &EndSpec, path: Option<&std::path::Path>) -> Option<Compression> {
    end.format.as_ref().and_then(|format| format.compression).or_else(|| Compression::of_file(path?))
}
