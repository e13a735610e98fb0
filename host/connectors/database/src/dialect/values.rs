//! Refuses each value that the database would take and change.

use dtspump_core::database::{NativeType, TableColumn};
use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::{
    Cells, ColumnMapping, ColumnOrigin, ColumnSchema, Content, OutputRows, Scratch, fit,
};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::postgres::values::normalize::TextNormalizer;
use super::postgres::values::type_tree::TypeTree;
use super::{TableDetails, TypeRules, ValueLimit};
use crate::load::Load;
use crate::values::{ValueEncoder, has_zone};

struct CheckedColumn {
    mapping: ColumnMapping,
    /// The column that the values must be converted to, unless the mapping gives them so.
    stored_as: Option<ColumnSchema>,
    limit: ValueLimit,
    normalizer: Option<TextNormalizer>,
    /// Whether MySQL takes the column's times to be in another zone than UTC.
    is_local_time: bool,
}

const NOT_IN_UTC: &str = "the server would take it for a time in its own zone, which is not UTC; \
    add InitStmt=SET time_zone='+00:00' to the connection";

/// Encodes values by the rules of a dialect.
pub struct CheckingEncoder {
    columns: Vec<CheckedColumn>,
    types: &'static TypeRules,
    rules: Rules,
}

impl CheckingEncoder {
    pub fn new(load: &Load, table: &TableDetails, types: &'static TypeRules) -> Self {
        let new = NativeType { modifier: types.second_digits, ..NativeType::default() };
        let column = |(mapping, kept): (&ColumnMapping, Option<&TableColumn>)| {
            let (schema, native) = kept.map_or((&mapping.target, &new), |kept| (&kept.schema, &kept.native));
            let is_other = !schema.untyped && schema.column.data_type != mapping.target.column.data_type;
            let tree = table.type_trees.iter().find(|(name, _)| kept.is_some() && name == schema.name());
            let tree = tree.map(|(_, tree)| tree);
            let limit = match schema.content() {
                // Its type tree knows its decimal places.
                _ if matches!(tree, Some(TypeTree::Money { .. })) => ValueLimit::Number(None),
                Content::Number(digits) => {
                    ValueLimit::Number(types.number_size(*digits).map(|(_, scale)| scale.into()))
                }
                _ => types.limit(native, schema.column.data_type),
            };
            // A column for values of any type is made for text.
            let as_text = (mapping.target.untyped && limit == ValueLimit::None)
                .then(|| ColumnSchema::new(schema.name(), DataType::TEXT));
            let stored_as = is_other.then(|| schema.clone()).or(as_text);
            let normalizer = tree.map(|tree| TextNormalizer::by_type(tree, &load.source_spelling));
            let is_local_time = table.has_local_time && native.name.starts_with("timestamp");
            CheckedColumn { mapping: mapping.clone(), stored_as, limit, normalizer, is_local_time }
        };
        Self { columns: load.written().map(column).collect(), types, rules: load.source_rules() }
    }

    /// Refuses a time that has a zone. A transform's cell has none, so there it is told by the source's value.
    fn refuse_zone(&self, rows: OutputRows<'_>, row: usize, mapping: &ColumnMapping) -> Result<(), RowError> {
        let is_zoned = |value: &Value<'_>| match value {
            Value::Text(text) => has_zone(text),
            value => matches!(value, Value::TimestampTz(..)),
        };
        let (mut first, mut second) = (String::new(), String::new());
        let written = rows.raw_value(row, mapping.origin, &mut first);
        let read = mapping.input.map(|slot| rows.raw_value(row, ColumnOrigin::Source(slot), &mut second));
        let is_passed_on = |read: &Value<'_>| {
            convert(*read, DataType::Timestamp, &self.rules, &mut Vec::new()).is_ok_and(|it| it == written)
        };
        let zoned = Some(written).filter(is_zoned).or_else(|| read.filter(is_zoned).filter(is_passed_on));
        zoned.map_or(Ok(()), |value| Err(mapping.refuse(value, NOT_IN_UTC)))
    }
}

impl ValueEncoder for CheckingEncoder {
    #[inline]
    fn encode_value(
        &self,
        rows: OutputRows<'_>,
        row: usize,
        column: usize,
        (scratch, room): &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError> {
        let column = &self.columns[column];
        if column.is_local_time {
            self.refuse_zone(rows, row, &column.mapping)?;
        }
        let (value, converted) = (rows.value(row, &column.mapping, scratch)?, &mut Vec::new());
        let refuse = |cause: &str| column.mapping.refuse(value, cause);
        let mut stored = match &column.stored_as {
            Some(schema) => fit(value, schema, &Rules::default(), converted, Side::Destination)?,
            None => value,
        };
        if column.limit != ValueLimit::None {
            stored = column.limit.apply(stored, &self.rules, room).map_err(|cause| refuse(&cause))?;
        }
        let normalized;
        if let (Some(normalizer), Value::Text(_)) = (&column.normalizer, stored) {
            normalized =
                normalizer.apply(stored, &column.mapping, rows, row).map_err(|cause| refuse(&cause))?;
            stored = Value::Text(&normalized);
        }
        self.types.objection(stored).map_or(Ok(()), |cause| Err(refuse(cause)))?;
        out.push(stored);
        Ok(())
    }
}
