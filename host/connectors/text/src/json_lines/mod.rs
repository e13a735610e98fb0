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

use crate::file::InputFile;
use crate::text::Top;

/// Any line end is read, whichever one is written.
fn syntax() -> Syntax {
    Syntax { quote: None, ..Syntax::default() }
}

fn open_top<'a>(file: &InputFile, context: &Context<'a>) -> Result<Top<'a>, Error> {
    let mut top = Top::of_source(file, syntax(), context)?;
    top.skip_lines(context.task.spec.source.skip.as_deref().copied().unwrap_or(0))?;
    Ok(top)
}
