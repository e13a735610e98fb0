//! The source's columns as the task sees them, after `select` and `types`.

use std::collections::HashSet;

use dtspump_core::connector::Source;
use dtspump_core::error::{RowError, Side};
use dtspump_core::rows::{
    Chunk, ColumnMapping, ColumnOrigin, ColumnSchema, Detail, NameIndex, Scratch, Slot, fit,
};
use dtspump_package::{Checked, SourceSpec};
use dtspump_plugin::{Column, ColumnType, DataType, Value};
use dtspump_runtime::convert::Rules;

/// Text of this width, plus a column's index, is that column's mark. No database declares text so wide.
const FIRST_MARK: u32 = 0x3F00_0000;

pub struct SourcePlan {
    /// The source's name, as messages show it.
    pub name: String,
    pub columns: Vec<(ColumnSchema, Slot)>,
    pub names: NameIndex,
    /// How the source's text is read as other types.
    pub rules: Rules,
    /// For each column of [`Chunk::typed`]: its type, and where the source put it.
    typed: Vec<(ColumnSchema, Slot)>,
}

impl SourcePlan {
    pub fn new(source: &Source, spec: &SourceSpec) -> Checked<Self> {
        let all = NameIndex::new(source.columns.iter().map(|(column, _)| column.name()));
        let mut types = vec![None; source.columns.len()];
        for (name, column_type) in &spec.end.types {
            types[all.require(name, &source.name)?] = Some(**column_type);
        }
        let selected = match &spec.select {
            Some(names) => {
                names.iter().map(|name| all.require(name, &source.name)).collect::<Checked<_>>()?
            }
            None => Vec::from_iter(0..source.columns.len()),
        };

        let (mut columns, mut typed) = (Vec::new(), Vec::new());
        for index in selected {
            let (found, slot) = source.columns[index].clone();
            columns.push(match types[index] {
                Some(ColumnType { data_type, nullable }) => {
                    let column = ColumnSchema::from(Column { data_type, nullable, ..found.column });
                    typed.push((column.clone(), slot));
                    (column, Slot::Typed(typed.len() - 1))
                }
                None => (found, slot),
            });
        }
        let names = NameIndex::new(columns.iter().map(|(column, _)| column.name()));
        let rules = Rules { spelling: source.spelling.clone(), ..Rules::default() };
        Ok(Self { name: source.name.clone(), names, columns, rules, typed })
    }

    /// Where the source itself put a column, before `types` was applied.
    pub(crate) fn raw_slot(&self, column: usize) -> Slot {
        match self.columns[column].1 {
            Slot::Typed(index) => self.typed[index].1,
            slot => slot,
        }
    }

    pub fn pick(&self, indexes: &[usize]) -> Vec<(ColumnSchema, Slot)> {
        indexes.iter().map(|&index| self.columns[index].clone()).collect()
    }

    /// The columns at `indexes`, with a mark for the type of each column that is more than text. `None` if there is no such column.
    ///
    /// Transforms see only types. One that describes a column with a mark passes on the column that has it.
    pub(crate) fn pick_marked(&self, indexes: &[usize]) -> Option<Vec<(ColumnSchema, Slot)>> {
        let (mut columns, mut has_marks) = (self.pick(indexes), false);
        for ((end, _), &index) in columns.iter_mut().zip(indexes) {
            if matches!(end.column.data_type, DataType::Text { .. }) && end.detail != Detail::default() {
                end.column.data_type = DataType::Text { width: Some(FIRST_MARK + index as u32) };
                has_marks = true;
            }
        }
        has_marks.then_some(columns)
    }

    /// The column whose mark `data_type` is.
    pub(crate) fn marked_by(&self, data_type: DataType) -> Option<usize> {
        let DataType::Text { width: Some(width) } = data_type else { return None };
        Some(width.checked_sub(FIRST_MARK)? as usize).filter(|&index| index < self.columns.len())
    }

    /// Where the source keeps the columns that `types`, the transforms and these mappings read.
    pub fn slots_read<'a>(
        &self,
        usages: &[super::ColumnUsage],
        mappings: impl Iterator<Item = &'a ColumnMapping>,
    ) -> HashSet<Slot> {
        let transformed = usages.iter().flat_map(|usage| &usage.reads).map(|&index| &self.columns[index]);
        let copied = mappings.filter_map(|mapping| match mapping.origin {
            ColumnOrigin::Source(slot) => Some(slot),
            _ => None,
        });
        transformed.chain(&self.typed).map(|(_, slot)| *slot).chain(copied).collect()
    }

    /// Fills a decoded chunk's `typed` columns, and fails the rows whose values do not convert.
    pub fn apply_types(&self, chunk: &mut Chunk) {
        if self.typed.is_empty() {
            return;
        }
        let mut typed = std::mem::take(&mut chunk.typed);
        typed.reset(self.typed.len());
        let mut earlier = std::mem::take(&mut chunk.faults).into_iter().peekable();
        let (mut faults, mut scratch) = (Vec::new(), Scratch::default());
        for row in 0..chunk.len {
            let mut fault = earlier.next_if(|(failed, _)| *failed == row).map(|(_, error)| error);
            for (target, slot) in &self.typed {
                let mut value = Value::Null;
                if fault.is_none() {
                    let found = chunk.value(row, *slot, &mut scratch.unquoted);
                    match fit(found, target, &self.rules, &mut scratch.converted, Side::Source) {
                        Ok(Value::Null) if !target.column.nullable => {
                            fault = Some(RowError::null_in(Side::Source, target.name()));
                        }
                        Ok(converted) => value = converted,
                        Err(error) => fault = Some(error),
                    }
                }
                typed.push(value);
            }
            faults.extend(fault.map(|error| (row, error)));
        }
        (chunk.typed, chunk.faults) = (typed, faults);
    }
}
