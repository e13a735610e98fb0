//! JSON Lines: one object on each line, whose keys are the columns.

mod keys;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use keys::{Keys, find_keys};
pub use read::open_source;
pub use write::open_destination;

use dtspump_core::connector::Context;
use dtspump_core::error::Error;
use dtspump_core::rows::Syntax;
use dtspump_file::InputFile;

use crate::common::TextInput;

/// The syntax for reading. Any line end is read, whichever one is written.
fn syntax() -> Syntax {
    Syntax { quote: None, ..Syntax::default() }
}

fn open_input<'a>(file: &InputFile, context: &Context<'a>) -> Result<TextInput<'a>, Error> {
    let mut input = TextInput::of_source(file, syntax(), context)?;
    input.skip_lines(context.task.spec.source.skip.as_deref().copied().unwrap_or(0))?;
    Ok(input)
}
