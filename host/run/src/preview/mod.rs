//! A preview: a task's first rows go through the pump, to a destination that only collects them.

pub(crate) mod collector;

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Mutex;

use collector::{Collected, Collector, TextEncoder};
use dtspump_core::caller::{Listener, LogLine};
use dtspump_core::connector::{Shape, Source};
use dtspump_core::error::{Error, RowError};
use dtspump_core::mutex::lock;
use dtspump_core::report::{Mapping, Preview, PreviewColumn, TaskReport};
use dtspump_core::rows::{ColumnMapping, ColumnOrigin, ColumnSchema, Content};
use dtspump_package::{Format, Location, MaxErrors, ResolvedTask, Task};
use dtspump_plugin_host::TransformColumns;
use dtspump_pump::Pump;
use dtspump_pump::plan::SourcePlan;
use serde_json::{Map, Value};

/// Enough rows for most columns to show their type, and few enough to read in a moment.
const SAMPLE_ROWS: u64 = 10_000;

/// How many more destination rows than source rows a preview takes. A transform may make them for ever.
const EXTRA_ROWS: usize = 1000;

/// What a preview needs to know of a planned task, beside its pump.
pub(crate) struct Planned<'a> {
    pub task: &'a ResolvedTask,
    pub shape: &'a Shape,
    pub mappings: &'a [ColumnMapping],
    /// The name and columns of each transform.
    pub transforms: Vec<(&'a str, &'a TransformColumns)>,
}

/// Runs `pump` on its first `rows` source rows. Its own destination is never begun, so nothing changes.
pub(crate) fn run(
    pump: Pump<'_>,
    planned: &Planned<'_>,
    rows: NonZeroU64,
    report: &mut TaskReport,
) -> Result<(), Error> {
    let mut preview = Preview::default();
    preview.dialect = dialect(&pump.source, planned.task);
    preview.source_columns =
        pump.source_plan.columns.iter().map(|(column, _)| preview_column(column)).collect();
    preview.mapping = mapping(planned, pump.source_plan);
    preview.mode = pump.task.destination.mode.as_deref().copied();
    preview.create_table = pump.destination.create_table();
    let (listener, limit) = (pump.listener, pump.task.max_errors.limit());
    let failures = Failures { listener, rows: Mutex::default() };
    let (collected, last_row) = (Collected::default(), last_of(pump.task, rows.get()).into());
    let most_rows = Some(usize::try_from(rows.get()).unwrap_or(usize::MAX).saturating_add(EXTRA_ROWS));
    let (mappings, spelling) = (planned.mappings.to_vec(), planned.shape.spelling.clone());
    let outcome = Pump {
        // The task goes past every failure, so that all of them are shown.
        task: &Task { last_row, max_errors: MaxErrors::Unlimited, ..pump.task.clone() },
        destination: Box::new(Collector { collected: collected.clone(), most_rows, mark: 0 }),
        encoder: Box::new(TextEncoder { real: pump.encoder, mappings, spelling }),
        rejects: None,
        last_commit: None,
        threads: 1,
        listener: &failures,
        ..pump
    }
    .run(report);

    (report.counts.destination_rows, report.counts.batches) = (0, 0);
    preview.rows = std::mem::take(&mut lock(&collected));
    preview.failed = failures.rows.into_inner().unwrap_or_default();
    let one_too_many = usize::try_from(limit).ok().and_then(|limit| preview.failed.get(limit)).cloned();
    report.preview = Some(preview);
    match outcome {
        Err(Error::OutputClosed) => listener.notice("the transforms make more rows than a preview shows"),
        other => other?,
    }
    one_too_many.map_or(Ok(()), |last| Err(Error::TooManyErrors { limit, last }))
}

/// The source row up to which a preview of `rows` rows looks for keys and types.
pub(crate) fn look_ahead(task: &Task, rows: NonZeroU64) -> u64 {
    last_of(task, rows.get().max(SAMPLE_ROWS))
}

/// The last of the task's first `rows` rows.
fn last_of(task: &Task, rows: u64) -> u64 {
    let last = task.first_row.value.max(1).saturating_add(rows - 1);
    if *task.last_row == 0 { last } else { last.min(*task.last_row) }
}

fn preview_column(end: &ColumnSchema) -> PreviewColumn {
    let column_type = match end.content() {
        _ if end.untyped => "any".to_owned(),
        Content::Plain | Content::JsonMember(_) => end.column.column_type().to_string(),
        Content::Number(_) => "number".to_owned(),
        Content::Json => "json".to_owned(),
        Content::List(_) | Content::Array(..) => "list".to_owned(),
        Content::Map(_) => "map".to_owned(),
        Content::Struct(_) => "struct".to_owned(),
    };
    PreviewColumn { name: end.name().to_owned(), column_type }
}

fn mapping(planned: &Planned<'_>, source: &SourcePlan) -> Vec<Mapping> {
    let writers: Vec<_> = planned
        .transforms
        .iter()
        .flat_map(|transform| std::iter::repeat_n(transform, transform.1.destination.len()))
        .collect();
    let names: HashMap<_, _> = source.columns.iter().map(|(end, slot)| (*slot, end.name())).collect();
    let of_mapping = |mapping: &ColumnMapping| {
        let (transform, from) = match mapping.origin {
            ColumnOrigin::Transform(position) => {
                let (name, columns) = writers[position];
                let from = columns.source.iter().map(|(end, _)| end.name().to_owned());
                (Some(name.to_string()), from.collect())
            }
            ColumnOrigin::Source(slot) => (None, Vec::from_iter(names.get(&slot).map(ToString::to_string))),
            ColumnOrigin::Nothing => (None, Vec::new()),
        };
        Mapping { column: preview_column(&mapping.target), transform, from }
    };
    planned.mappings.iter().map(of_mapping).collect()
}

/// Keeps the failed rows for the preview, and passes the log on.
struct Failures<'a> {
    listener: &'a dyn Listener,
    rows: Mutex<Vec<RowError>>,
}

impl Listener for Failures<'_> {
    fn notice(&self, text: &str) {
        self.listener.notice(text);
    }

    fn log(&self, line: &LogLine) {
        self.listener.log(line);
    }

    fn row_failed(&self, error: &RowError) {
        lock(&self.rows).push(error.clone());
    }
}

/// How a source file is read: the keys that the package gives, and those that were worked out from the file.
fn dialect(source: &Source, task: &ResolvedTask) -> Map<String, Value> {
    let (Location::File(_, format) | Location::Standard(format)) = &*task.source else { return Map::new() };
    let mut keys = Map::new();
    let mut set = |key: &str, value: Value| {
        if !value.is_null() {
            keys.insert(key.to_owned(), value);
        }
    };
    set("format", format.name().into());
    if let (Some(syntax), Format::Csv | Format::Tsv) = (&source.syntax, format) {
        set("delimiter", syntax.delimiter.as_str().into());
        set("quote", String::from_iter(syntax.quote.map(char::from)).into());
        set("null", syntax.null.as_str().into());
        set("header", true.into());
    }
    if let Ok(Value::Object(given)) = serde_json::to_value(&task.spec.source.end.text) {
        given.into_iter().for_each(|(key, value)| set(&key, value));
    }
    set("encoding", source.encoding.map(str::to_ascii_lowercase).into());
    keys
}
