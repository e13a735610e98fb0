//! Reads the rejects of a database as the database would give them.

use dtspump_core::connector::{Decoder, Source};
use dtspump_core::rows::{Chunk, NameIndex, Slot};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::layout::LayoutColumn;

/// Gives the columns of a delimited source the types of `columns`. Unlike with `types`, a value that is not of its
/// type, such as the date `infinity`, stays text for a destination that can take it.
pub fn apply(mut source: Source, columns: &[LayoutColumn]) -> Source {
    let names = NameIndex::new(columns.iter().map(|column| column.name.as_str()));
    let mut fields = Vec::new();
    for (index, (end, slot)) in source.columns.iter_mut().enumerate() {
        end.column.data_type =
            names.find(end.name()).map_or(DataType::TEXT, |found| columns[found].data_type);
        fields.push((std::mem::replace(slot, Slot::Cell(index)), end.column.data_type));
    }
    let rules = Rules { spelling: source.spelling.clone(), ..Rules::default() };
    let text = source.decoder.take().expect("delimited text has a decoder");
    Source { decoder: Some(Box::new(TypingDecoder { text, fields, rules })), syntax: None, ..source }
}

struct TypingDecoder {
    text: Box<dyn Decoder>,
    fields: Vec<(Slot, DataType)>,
    rules: Rules,
}

impl Decoder for TypingDecoder {
    fn decode(&self, chunk: &mut Chunk) {
        self.text.decode(chunk);
        let mut cells = std::mem::take(&mut chunk.cells);
        cells.reset(self.fields.len());
        let (mut unquoted, mut converted) = (String::new(), Vec::new());
        let mut faults = chunk.faults.iter().peekable();
        for row in 0..chunk.len {
            let is_malformed = faults.next_if(|(failed, _)| *failed == row).is_some();
            for &(slot, data_type) in &self.fields {
                let text = if is_malformed { Value::Null } else { chunk.value(row, slot, &mut unquoted) };
                cells.push(convert(text, data_type, &self.rules, &mut converted).unwrap_or(text));
            }
        }
        chunk.cells = cells;
    }
}
