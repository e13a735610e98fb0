//! JSON Lines as a source.

use dtspump_plugin::Value;

use super::keys::Keys;
use super::open_top;
use super::parse::{Kind, Malformed, Token, members};
use crate::connector::file::InputFile;
use crate::connector::text::{Body, LineDecoder, LineParser};
use crate::connector::{Context, Source, names};
use crate::error::Error;
use crate::package::Format;
use crate::report::{RowError, Side};
use crate::rows::Cells;

pub fn open_source(file: &InputFile, keys: &Keys, context: &Context<'_>) -> Result<Source, Error> {
    let top = open_top(file, context)?;
    let names = names::of_source(keys.names().to_vec(), &file.name, context)?;
    let decoder = Box::new(LineDecoder::new(JsonParser { keys: keys.clone() }, &top));
    Ok(top.into_source(Body { format: Format::JsonLines, names, decoder }, context))
}

pub(super) struct JsonParser {
    pub keys: Keys,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// The line's value for each key.
    values: Vec<Option<Token>>,
    unescaped: String,
}

impl LineParser for JsonParser {
    type Scratch = Scratch;

    fn width(&self) -> usize {
        self.keys.names().len()
    }

    fn parse(&self, line: &str, scratch: &mut Scratch, cells: &mut Cells) -> Result<(), RowError> {
        let Scratch { values, unescaped } = scratch;
        let fail = |malformed: Malformed| RowError::new(Side::Source, malformed.explain(line));
        values.clear();
        values.resize(self.width(), None);
        let (mut guess, mut stray) = (0, None);
        members(line, |key, value| {
            match key.text(line, unescaped).ok().and_then(|key| self.keys.find(key, guess)) {
                Some(column) if values[column].is_none() => {
                    (values[column], guess) = (Some(value), column + 1)
                }
                _ => stray = stray.or(Some(key)),
            }
        })
        .map_err(fail)?;
        if let Some(key) = stray {
            return Err(self.explain_stray(key.text(line, unescaped).map_err(fail)?));
        }

        for (value, name) in values.iter().zip(self.keys.names()) {
            match *value {
                None | Some(Token { kind: Kind::Null, .. }) => cells.push(Value::Null),
                Some(Token { kind: Kind::Bool(flag), .. }) => cells.push(Value::Bool(flag)),
                Some(token) => {
                    let text =
                        token.text(line, unescaped).map_err(|malformed| fail(malformed).in_column(name))?;
                    if token.kind == Kind::Json {
                        cells.push_json(text)
                    } else {
                        cells.push(Value::Text(text))
                    }
                }
            }
        }
        Ok(())
    }
}

impl JsonParser {
    #[cold]
    fn explain_stray(&self, key: &str) -> RowError {
        let cause = match self.keys.find(key, 0) {
            Some(_) => "the line has this key twice; keep one",
            None => "this key is not in `columns`; add it, or leave `columns` out to take every key",
        };
        RowError::new(Side::Source, cause).in_column(key)
    }
}
