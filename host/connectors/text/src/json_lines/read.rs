//! JSON Lines as a source.

use dtspump_core::connector::{Context, Source, names};
use dtspump_core::error::{Error, RowError, Side};
use dtspump_core::nested::scan::{MalformedJson, Token, TokenKind};
use dtspump_core::rows::{Cells, Content};
use dtspump_file::InputFile;
use dtspump_package::Format;
use dtspump_plugin::Value;
use dtspump_runtime::keys::COLUMNS;

use super::keys::Keys;
use super::open_input;
use crate::common::{LineDecoder, LineParser};

pub fn open_source(file: &InputFile, keys: &Keys, context: &Context<'_>) -> Result<Source, Error> {
    let input = open_input(file, context)?;
    let names = names::of_source(keys.names().to_vec(), &file.name, context)?;
    let decoder = Box::new(LineDecoder::new(keys.clone(), &input));
    let mut source = input.into_source(Format::JsonLines, &names, decoder, context);
    for (cell, (column, _)) in source.columns.iter_mut().enumerate() {
        column.detail.content = Content::JsonMember(cell);
    }
    Ok(source)
}

#[derive(Default)]
pub struct ParseBuffers {
    /// The line's value for each key.
    values: Vec<Option<Token>>,
    unescaped: String,
}

impl LineParser for Keys {
    type Scratch = ParseBuffers;

    fn width(&self) -> usize {
        self.names().len()
    }

    fn parse(&self, line: &str, scratch: &mut ParseBuffers, cells: &mut Cells) -> Result<(), RowError> {
        let ParseBuffers { values, unescaped } = scratch;
        let fail = |malformed: MalformedJson| RowError::new(Side::Source, malformed.explain(line));
        values.clear();
        values.resize(self.width(), None);
        let mut stray = None;
        let take = |key: Result<usize, Token>, value| match key {
            Ok(column) if values[column].is_none() => values[column] = Some(value),
            _ => stray = stray.or(Some(key)),
        };
        self.members(line, unescaped, take).map_err(fail)?;
        if let Some(key) = stray {
            let (name, cause) = match key {
                Ok(column) => (self.names()[column].as_str(), "the line has this key twice; keep one".into()),
                Err(key) => (
                    key.text(line, unescaped).map_err(fail)?,
                    format!("this key is not in {COLUMNS}; add it, or leave {COLUMNS} out to take every key"),
                ),
            };
            return Err(RowError::new(Side::Source, cause).in_column(name));
        }

        // One copy of the line takes less time than one of each value.
        let start = cells.keep(line);
        for (value, name) in values.iter().zip(self.names()) {
            match *value {
                None => cells.push_absent(),
                Some(Token { kind: TokenKind::Null, .. }) => cells.push(Value::Null),
                Some(Token { kind: TokenKind::Bool(flag), .. }) => cells.push(Value::Bool(flag)),
                Some(token @ Token { kind: TokenKind::Escaped, .. }) => {
                    let text = token.text(line, unescaped);
                    cells.push(Value::Text(text.map_err(|malformed| fail(malformed).in_column(name))?));
                }
                Some(token) => cells.push_part(start, token.range(), token.kind == TokenKind::Json),
            }
        }
        Ok(())
    }
}
