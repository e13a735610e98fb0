//! Holds a retry or a resumed task to the types that an earlier run inferred.
//!
//! That run never saw the rows that have been mended since. So each value is judged as inference would have judged
//! it, and one that its column's type would change, such as `00123`, fails its row.

use dtspump_core::connector::Encoder;
use dtspump_core::error::RowError;
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Detail, Encoded, NameIndex, OutputRows, Slot};
use dtspump_package::{Format, ResolvedTask};
use dtspump_plugin::DataType;
use dtspump_pump::checkpoint::InferredType;
use dtspump_pump::plan::SourcePlan;

use super::tally::{Tally, TallyRules};

/// The columns that copy text into a type that an earlier run inferred.
pub struct EarlierTypes {
    /// Each such column, with that type.
    columns: Vec<(ColumnMapping, DataType)>,
    rules: TallyRules,
    to_json: bool,
}

impl EarlierTypes {
    /// Finds the columns, and gives them their types if the destination is JSON Lines, which keeps none. A type
    /// that the user gives wins.
    pub fn apply(
        types: &[InferredType],
        mappings: &mut [ColumnMapping],
        plan: &SourcePlan,
        task: &ResolvedTask,
    ) -> Self {
        let to_json = task.destination.format() == Some(Format::JsonLines);
        let given = NameIndex::new(task.spec.destination.end.types.keys().map(|name| name.as_str()));
        let inferred = NameIndex::new(types.iter().map(|it| it.name.as_str()));
        let take = |mapping: &mut ColumnMapping| {
            let name = mapping.target.name();
            let data_type = types[inferred.find(name).filter(|_| given.find(name).is_none())?].data_type;
            let (source, slot) = &plan.columns[plan.names.find(name)?];
            let copies_text = mapping.origin == ColumnOrigin::Source(*slot)
                && matches!(source.column.data_type, DataType::Text { .. });
            if !copies_text || to_json && matches!(slot, Slot::Typed(_)) {
                return None;
            } else if to_json {
                (mapping.target.column.data_type, mapping.target.detail) = (data_type, Detail::default());
                mapping.conversion = Some(plan.rules.clone());
            }
            Some((mapping.clone(), data_type))
        };
        let has_kinds = task.source.format() == Some(Format::JsonLines);
        let rules = TallyRules::new(plan.rules.clone(), has_kinds, true);
        Self { columns: mappings.iter_mut().filter_map(take).collect(), rules, to_json }
    }

    /// An encoder that works as `real` does, but fails each row that the types would change.
    pub fn guard(self, real: Box<dyn Encoder>) -> Box<dyn Encoder> {
        Box::new(Guard(self, real))
    }
}

struct Guard(EarlierTypes, Box<dyn Encoder>);

impl Encoder for Guard {
    fn cell_count(&self) -> usize {
        self.1.cell_count()
    }

    fn encode(&self, rows: OutputRows<'_>, first: usize, out: &mut Encoded) -> Result<(), (usize, RowError)> {
        let Self(EarlierTypes { columns, rules, to_json }, real) = self;
        let outcome = real.encode(rows, first, out);
        let end = outcome.as_ref().map_or_else(|(row, _)| *row, |()| rows.output.sources.len());
        let (mut unquoted, mut written) = (String::new(), Vec::new());
        for row in first..end {
            for (mapping, inferred) in columns {
                let (value, mut tally) =
                    (rows.raw_value(row, mapping.origin, &mut unquoted), Tally::default());
                tally.add(value, rows.is_json(row, mapping.origin), rules, &mut written);
                // The table's column may have been given a wider type since.
                if !tally.fits(*inferred, *to_json) && !tally.fits(mapping.target.column.data_type, *to_json)
                {
                    let cause = format!(
                        "the type {inferred} was inferred without this value, and would change it; mend the \
                         value, or give the column another type"
                    );
                    return Err((row, mapping.refuse(value, cause)));
                }
            }
        }
        outcome
    }
}
