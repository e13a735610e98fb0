//! A fixed-width file as a source.

use dtspump_core::connector::{Context, Source, names};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::rows::Cells;
use dtspump_file::InputFile;
use dtspump_package::Format;
use dtspump_plugin::Value;

use super::{has_header, read_header, split, widths_of};
use crate::common::{LineDecoder, LineParser, TextInput, line_syntax};

pub fn open_source(file: &InputFile, context: &Context<'_>) -> Result<Source, Error> {
    let spec = &*context.task.spec.source;
    let widths = widths_of(&spec.end.text, &context.task.source)?;
    let mut input = TextInput::of_source(file, line_syntax(&spec.end.text), context)?;
    input.skip_lines(spec.skip.as_deref().copied().unwrap_or(0))?;
    let header = if has_header(&spec.end.text) { read_header(&mut input, &widths)? } else { None };
    let found = header.unwrap_or_else(|| (0..widths.len()).map(names::numbered).collect());
    let names = names::of_source(found, &file.name, context)?;

    let parser =
        FixedParser { total: widths.iter().sum(), widths, null: input.syntax.null.trim_ascii().to_owned() };
    let decoder = Box::new(LineDecoder::new(parser, &input));
    Ok(input.into_source(Format::Fixed, &names, decoder, context))
}

struct FixedParser {
    widths: Vec<usize>,
    total: usize,
    null: String,
}

impl LineParser for FixedParser {
    type Scratch = ();

    fn width(&self) -> usize {
        self.widths.len()
    }

    /// Whether a line is no row. Blanks that fill every field are a row of NULLs.
    fn is_blank(&self, line: &[u8]) -> bool {
        line.len() != self.total && line.trim_ascii().is_empty()
    }

    fn parse(&self, line: &str, (): &mut (), cells: &mut Cells) -> Result<(), RowError> {
        let push = |field: &str| {
            cells.push(if field.is_empty() || field == self.null { Value::Null } else { Value::Text(field) });
        };
        split(line, &self.widths, push).map_err(|cause| RowError::new(Side::Source, cause))
    }
}
