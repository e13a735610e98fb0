//! Chooses types for the text columns, and the untyped ones of SQLite, that are copied into a new destination.
//!
//! The pump itself runs over the whole source first, with an encoder that only looks. So the types rest on
//! just the rows that the task will take: none that is malformed, or outside its row range.

mod earlier;
pub mod tally;

use std::sync::{Arc, Mutex};

use dtspump_connectors::SourceFiles;
use dtspump_core::connector::{Context, Encoder, Source};
use dtspump_core::error::{Error, RowError};
use dtspump_core::mutex::lock;
use dtspump_core::report::TaskReport;
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, Detail, Encoded, NameIndex, OutputRows, Slot};
use dtspump_package::{Format, MaxErrors, Task};
use dtspump_plugin::DataType;
use dtspump_plugin_host::lookup::TaskConnections;
use dtspump_pump::Pump;
use dtspump_pump::plan::SourcePlan;
pub use earlier::EarlierTypes;
use tally::{Tally, TallyRules};

use crate::preview::collector::Collector;

/// The inference of one task's types.
pub struct Inference<'a> {
    /// The source's text files. `None` if the source is a database whose columns take any value.
    files: Option<&'a SourceFiles>,
    /// Whether the destination is JSON Lines, which keeps no types for a later load to find.
    to_json: bool,
}

impl<'a> Inference<'a> {
    /// `None` unless the task goes from text or SQLite to a new destination that needs types. Call it before the
    /// source's `files` are opened.
    pub fn of_task(context: &Context<'_>, files: Option<&'a SourceFiles>) -> Result<Option<Self>, Error> {
        let (from, to) = (context.task.source.format(), context.task.destination.format());
        let to_json = to == Some(Format::JsonLines);
        let is_new_and_typed = || {
            // If it does not open, the task will say so.
            let opened = context.connectors.open_destination(&Context { listener: &(), ..*context });
            opened.is_ok_and(|(shape, _)| shape.is_typed && shape.existing.is_none())
        };
        let is_dynamically_typed = |end| context.connectors.capabilities(end).is_dynamically_typed;
        let is_wanted = if is_dynamically_typed(&context.task.source) {
            let takes_any_value =
                is_dynamically_typed(&context.task.destination) || to.is_some_and(Format::is_workbook);
            !takes_any_value && is_new_and_typed()
        } else {
            // From JSON to JSON, each value keeps its own kind.
            from.is_some_and(Format::is_text) && if to_json { from != to } else { is_new_and_typed() }
        };
        if is_wanted {
            files.map(|files| files.make_rereadable(context)).transpose()?;
        }
        Ok(is_wanted.then_some(Self { files, to_json }))
    }

    /// Gives a type to each mapping that copies untyped text and has one, and lists those.
    ///
    /// Transforms go on seeing text, and the columns that they write keep the types that they have.
    pub fn apply(
        &self,
        mappings: &mut [ColumnMapping],
        plan: &SourcePlan,
        context: &Context<'_>,
    ) -> Result<Vec<(String, DataType)>, Error> {
        let given = NameIndex::new(context.task.spec.destination.end.types.keys().map(|name| name.as_str()));
        let (mappings, slots): (Vec<_>, Vec<_>) = mappings
            .iter_mut()
            .filter(|mapping| given.find(mapping.target.name()).is_none())
            .filter(|mapping| self.files.is_some() || mapping.target.untyped)
            .filter_map(|mapping| match mapping.origin {
                ColumnOrigin::Source(slot @ (Slot::Field(_) | Slot::Cell(_))) => Some((mapping, slot)),
                _ => None,
            })
            .unzip();
        if mappings.is_empty() {
            return Ok(Vec::new());
        }
        let tallies = self.survey(&slots, plan, context)?;

        let mut chosen = Vec::new();
        for (mapping, tally) in mappings.into_iter().zip(tallies) {
            if let Some(content) = tally.nested_content() {
                mapping.target.detail.content = content;
            }
            // An untyped column has a guess from its first rows, which text must replace.
            let fallback = mapping.target.untyped.then_some(DataType::TEXT);
            let Some(data_type) = tally.best_type(self.to_json).or(fallback) else { continue };
            (mapping.target.column.data_type, mapping.target.untyped) = (data_type, false);
            mapping.target.detail = Detail::default();
            mapping.target.has_bare_wholes = tally.has_bare_wholes();
            mapping.conversion = Some(plan.rules.clone());
            chosen.push((mapping.target.name().to_owned(), data_type));
        }
        Ok(chosen)
    }

    fn survey(&self, slots: &[Slot], plan: &SourcePlan, context: &Context<'_>) -> Result<Vec<Tally>, Error> {
        let has_kinds = context.task.source.format().is_none_or(|format| format == Format::JsonLines);
        let with_dates = self.files.is_some() && !self.to_json;
        let rules = TallyRules::new(plan.rules.clone(), has_kinds, with_dates);
        let tallies = Arc::new(Mutex::new(vec![Tally::default(); slots.len()]));
        let last_row = *context.task.spec.last_row;
        let pump = Pump {
            task: &Task {
                max_errors: MaxErrors::Unlimited,
                batch_size: 0,
                bulk: None,
                last_row: context.look_ahead.unwrap_or(last_row).into(),
                ..context.task.spec.clone()
            },
            source: open_source(self.files, &Context { listener: &(), ..*context })?,
            source_plan: plan,
            instances: Vec::new(),
            more_instances: &|| Ok(Vec::new()),
            copies_columns: true,
            null_columns: 0,
            destination: Box::new(Collector::default()),
            encoder: Box::new(Surveyor { slots: slots.to_vec(), rules, tallies: tallies.clone() }),
            rejects: None,
            last_commit: None,
            checkpointer: None,
            connections: &TaskConnections::default(),
            variables: context.variables,
            has_writing_lookup: false,
            threads: context.threads,
            listener: &(),
            cancel: context.cancel,
        };
        let mut report = TaskReport::default();
        pump.run(&mut report)?;
        let reached = report.counts.rows_read.saturating_add(context.task.spec.first_row.saturating_sub(1));
        if context.look_ahead == Some(reached) && reached != last_row {
            let notice = format!("these types rest on the rows up to {reached}; the copy will look at all");
            context.listener.notice(&notice);
        }
        Ok(std::mem::take(&mut lock(&tallies)))
    }
}

/// Opens the task's source, from its `files` if those have been found.
pub fn open_source(files: Option<&SourceFiles>, context: &Context<'_>) -> Result<Source, Error> {
    files.map_or_else(|| context.connectors.open_source(context), |files| files.open(context))
}

/// An encoder that only notes which types each column's values would fit.
struct Surveyor {
    slots: Vec<Slot>,
    rules: TallyRules,
    /// A tally for each slot, over the chunks that are done.
    tallies: Arc<Mutex<Vec<Tally>>>,
}

impl Encoder for Surveyor {
    fn encode(&self, rows: OutputRows<'_>, _: usize, _: &mut Encoded) -> Result<(), (usize, RowError)> {
        let shared = || lock(&self.tallies);
        let mut tallies = shared().clone();
        let (mut unquoted, mut written) = (String::new(), Vec::new());
        for (tally, &slot) in tallies.iter_mut().zip(&self.slots) {
            for (row, &source) in rows.output.sources.iter().enumerate() {
                if tally.is_text() {
                    break;
                }
                let value = rows.chunk.value(source as usize, slot, &mut unquoted);
                tally.add(value, rows.is_json(row, ColumnOrigin::Source(slot)), &self.rules, &mut written);
            }
        }
        shared().iter_mut().zip(tallies).for_each(|(all, more)| all.merge(more));
        Ok(())
    }
}
