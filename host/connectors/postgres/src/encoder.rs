//! Makes a load's rows ready for COPY or for statements, on every core.

use dtspump_core::error::RowError;
use dtspump_core::rows::{Cells, ColumnMapping, Encoded, Encoder, OutputRows, Scratch};
use dtspump_database::{Load, ValueEncoder};
use dtspump_plugin::Value;

use super::declared::TargetType;
use super::encode;
use super::normalize::TextNormalizer;
use super::types::ScalarType;

struct EncodedColumn {
    mapping: ColumnMapping,
    /// The column's mapping with no conversion.
    raw: ColumnMapping,
    kind: ScalarType,
    /// Whether the mapping's values may be of another type than the kind's.
    converts: bool,
    normalizer: Option<TextNormalizer>,
}

pub struct PostgresEncoder {
    columns: Vec<EncodedColumn>,
    /// Whether COPY gets the binary format. One column that only the server can read makes it text.
    pub is_binary: bool,
}

impl EncodedColumn {
    /// Calls `emit` with the column's value in `row`.
    #[inline(always)]
    fn with_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        scratch: &mut Scratch,
        buffer: &mut Vec<u8>,
        emit: impl FnOnce(Value<'_>),
    ) -> Result<(), RowError> {
        let normalized;
        let value = match rows.value(row, &self.mapping, scratch) {
            Ok(value)
                if let Some(normalizer) = &self.normalizer
                    && !matches!(value, Value::Null) =>
            {
                let text = normalizer.apply(value, &self.mapping, rows, row);
                normalized = text.map_err(|cause| self.mapping.refuse(value, &cause))?;
                Value::Text(&normalized)
            }
            Ok(value) => value,
            Err(error) => match rows.value(row, &self.raw, scratch) {
                Ok(Value::Text(text)) if encode::is_beyond_type(text, self.kind) => Value::Text(text),
                _ => return Err(error),
            },
        };
        let admitted = encode::admit(value, self.kind, self.converts, buffer);
        admitted.map(emit).map_err(|cause| self.mapping.refuse(value, &cause))
    }
}

impl PostgresEncoder {
    pub fn new(load: &Load, targets: &[TargetType]) -> Self {
        let stored = |((mapping, _), target): ((&ColumnMapping, _), &TargetType)| {
            let (schema, kind) = (&mapping.target, target.kind);
            let is_other_type = schema.untyped || schema.column.data_type != kind.data_type();
            let converts = is_other_type || matches!(kind, ScalarType::Money { .. });
            let normalizer = TextNormalizer::of(mapping, &target.tree, &load.source_spelling);
            let raw = ColumnMapping { conversion: None, ..mapping.clone() };
            EncodedColumn { mapping: mapping.clone(), raw, kind, converts, normalizer }
        };
        let columns: Vec<_> = load.written().zip(targets).map(stored).collect();
        Self { is_binary: columns.iter().all(|column| column.kind.is_sent_in_binary()), columns }
    }

    /// Whether the rows can go by COPY. As text, `money` would be read by the server's locale.
    pub fn suits_copy(&self) -> bool {
        let has_money = self.columns.iter().any(|column| matches!(column.kind, ScalarType::Money { .. }));
        !self.columns.is_empty() && (self.is_binary || !has_money)
    }
}

#[inline(always)]
fn binary_field(value: Value<'_>, kind: ScalarType, out: &mut Vec<u8>) {
    out.extend((-1_i32).to_be_bytes());
    if !matches!(value, Value::Null) {
        let start = out.len();
        encode::binary(value, kind, out);
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
}

/// Writes a field of COPY's text format, and a tab.
fn text_field(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"\\N"),
        Value::Text(text) => {
            for byte in text.bytes() {
                match byte {
                    b'\\' => out.extend_from_slice(b"\\\\"),
                    b'\t' => out.extend_from_slice(b"\\t"),
                    b'\n' => out.extend_from_slice(b"\\n"),
                    b'\r' => out.extend_from_slice(b"\\r"),
                    plain => out.push(plain),
                }
            }
        }
        _ => {
            out.extend(matches!(value, Value::Binary(_)).then_some(b'\\'));
            encode::text(value, out);
        }
    }
    out.push(b'\t');
}

impl Encoder for PostgresEncoder {
    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let (mut scratch, mut buffer, bytes) = (Scratch::default(), Vec::new(), &mut out.bytes);
        for row in first..rows.output.sources.len() {
            if self.is_binary {
                bytes.extend((self.columns.len() as u16).to_be_bytes());
            }
            for column in &self.columns {
                let emit = |value: Value<'_>| {
                    if self.is_binary {
                        binary_field(value, column.kind, bytes)
                    } else {
                        text_field(value, bytes)
                    }
                };
                let written = column.with_value(rows, row, &mut scratch, &mut buffer, emit);
                written.map_err(|error| (row, error))?;
            }
            if !self.is_binary {
                bytes.pop();
                bytes.push(b'\n');
            }
            out.ends.push(bytes.len());
        }
        Ok(())
    }
}

impl ValueEncoder for PostgresEncoder {
    fn encode_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        column: usize,
        (scratch, buffer): &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError> {
        self.columns[column].with_value(rows, row, scratch, buffer, |value| out.push(value))
    }
}
