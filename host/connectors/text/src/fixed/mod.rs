//! Fixed-width text: each field has a set number of characters.

mod read;
mod write;

pub use read::open_source;
pub use write::open_destination;

use dtspump_core::error::Error;
use dtspump_core::rows::RECORD_LIMIT;
use dtspump_package::{Located, Location, PackageError, TextOptions};
use dtspump_runtime::keys::WIDTHS;

use crate::common::TextInput;

fn widths_of(options: &TextOptions, place: &Located<Location>) -> Result<Vec<usize>, PackageError> {
    let widths = options.widths.as_ref().filter(|widths| !widths.is_empty()).ok_or_else(|| {
        place
            .error(format!("a fixed-width file needs {WIDTHS}"))
            .help("give the characters in each field, such as [8, 30, 10]")
    })?;
    if widths.iter().map(|width| u64::from(width.get())).sum::<u64>() > RECORD_LIMIT as u64 {
        return Err(
            widths.error(format!("these add up to more than the limit of {} MiB", RECORD_LIMIT >> 20))
        );
    }
    Ok(widths.iter().map(|width| width.get() as usize).collect())
}

fn has_header(options: &TextOptions) -> bool {
    options.header.as_deref() == Some(&true)
}

/// Gives `take` each field of `line`, trimmed. A short line ends in blank fields, and a long one is an error.
#[inline(always)]
fn split<'a>(line: &'a str, widths: &[usize], mut take: impl FnMut(&'a str)) -> Result<(), String> {
    let (mut rest, is_ascii) = (line, line.is_ascii());
    for &width in widths {
        let len = match is_ascii {
            true => width.min(rest.len()),
            false => rest.char_indices().nth(width).map_or(rest.len(), |(at, _)| at),
        };
        let (field, after) = rest.split_at(len);
        take(field.trim_ascii());
        rest = after;
    }
    if rest.trim_ascii().is_empty() {
        return Ok(());
    }
    Err(format!(
        "the line has {} characters, and {WIDTHS} add up to {}; mend the line, or add a width for the rest",
        line.trim_ascii_end().chars().count(),
        widths.iter().sum::<usize>()
    ))
}

/// Reads the next line that is not blank as a header. `None` if there is none.
fn read_header(input: &mut TextInput<'_>, widths: &[usize]) -> Result<Option<Vec<String>>, Error> {
    let Some((end, next)) = input.first_filled_line()? else { return Ok(None) };
    let mut names = Vec::new();
    split(input.header_text(end)?, widths, |name| names.push(name.to_owned()))
        .map_err(|cause| input.refuse(&cause))?;
    input.consume_header(next);
    Ok(Some(names))
}
