//! Reads the rejects of a database as the database would give them.

use dtspump_connectors::has_zone;
use dtspump_core::connector::{Decoder, Source};
use dtspump_core::rows::{Chunk, NameIndex, Slot};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::layout::LayoutColumn;
use crate::infer::tally::TallyRules;

/// Gives the columns of a delimited source the types of `columns`. Unlike with `types`, a value that is not of its
/// type, such as the date `infinity`, stays text for a destination that can take it.
pub fn apply(mut source: Source, columns: &[LayoutColumn]) -> Source {
    let names = NameIndex::new(columns.iter().map(|column| column.name.as_str()));
    let mut fields = Vec::new();
    for (index, (end, slot)) in source.columns.iter_mut().enumerate() {
        let found = names.find(end.name()).map(|found| &columns[found]);
        end.column.data_type = found.map_or(DataType::TEXT, |it| it.data_type);
        let slot = std::mem::replace(slot, Slot::Cell(index));
        fields.push((slot, end.column.data_type, found.is_some_and(|it| it.untyped)));
    }
    let rules = Rules { spelling: source.spelling.clone(), ..Rules::default() };
    let text = source.decoder.take().expect("delimited text has a decoder");
    Source { decoder: Some(Box::new(TypingDecoder { text, fields, rules })), syntax: None, ..source }
}

struct TypingDecoder {
    text: Box<dyn Decoder>,
    /// Where each field is, its column's type, and whether that is only a guess.
    fields: Vec<(Slot, DataType, bool)>,
    rules: Rules,
}

impl Decoder for TypingDecoder {
    fn decode(&self, chunk: &mut Chunk) {
        self.text.decode(chunk);
        let mut cells = std::mem::take(&mut chunk.cells);
        cells.reset(self.fields.len());
        let (mut unquoted, mut converted) = (String::new(), Vec::new());
        let judge = TallyRules::new(self.rules.clone(), false, false);
        let mut faults = chunk.faults.iter().peekable();
        for row in 0..chunk.len {
            let is_malformed = faults.next_if(|(failed, _)| *failed == row).is_some();
            for &(slot, data_type, is_guess) in &self.fields {
                let text = if is_malformed { Value::Null } else { chunk.value(row, slot, &mut unquoted) };
                // A time keeps its zone, and text among untyped numbers keeps its spelling.
                let data_type = match (text, data_type) {
                    (Value::Text(text), DataType::Timestamp) if has_zone(text) => DataType::TimestampTz,
                    (Value::Text(text), DataType::Date | DataType::Time) if has_zone(text) => DataType::TEXT,
                    (Value::Text(text), DataType::Int64 | DataType::Float64) if is_guess => {
                        let mut numbers = [DataType::Int64, DataType::Float64].into_iter();
                        numbers
                            .find(|&to| judge.reads_back(text, to, &mut converted))
                            .unwrap_or(DataType::TEXT)
                    }
                    _ => data_type,
                };
                cells.push(convert(text, data_type, &self.rules, &mut converted).unwrap_or(text));
            }
        }
        chunk.cells = cells;
    }
}
