//! Gets a pump task ready: opens its ends, starts its transforms and plans its columns.

use std::path::{Path, PathBuf};

use dtspump_connectors::{CONNECTORS, SourceFiles};
use dtspump_core::caller::LogLine;
use dtspump_core::connector::{Context, Destination, destination_file, source_file};
use dtspump_core::crash::{self, CrashNote};
use dtspump_core::error::Error;
use dtspump_core::files::rejects::{RejectsFile, default_rejects_path, rejects_paths};
use dtspump_core::files::{folder_of, is_same_file};
use dtspump_core::mutex::lock;
use dtspump_core::report::TaskReport;
use dtspump_core::rows::ColumnOrigin;
use dtspump_package::{Compression, Location, Mode, PackageError, ResolvedTask, server_of};
use dtspump_plugin::Phases;
use dtspump_plugin::sys::S_OK;
use dtspump_plugin_host::{LoadedTransform, TransformColumns, lookup};
use dtspump_pump::checkpoint::{Checkpointer, InferredType, ResumePoint};
use dtspump_pump::plan::{ColumnUsage, SourcePlan, column_usage, plan_destination};
use dtspump_pump::{LastCommit, Pump};
use dtspump_runtime::instance::{Instance, TaskPosition};
use dtspump_runtime::objects;

use crate::Run;
use crate::fingerprint::Digester;
use crate::infer::{EarlierTypes, Inference, open_source};
use crate::options::Purpose;
use crate::preview::{self, Planned};
use crate::record::Stage;
use crate::retry::RejectsLayout;

/// Runs the pump task at `index` or, for a check or a preview, stops short of changing anything.
/// `resume_point` is the checkpoint from which it goes on.
pub(crate) fn run_pump_task(
    run: &Run<'_>,
    index: usize,
    task: &ResolvedTask,
    transforms: &[LoadedTransform],
    resume_point: Option<ResumePoint>,
    report: &mut TaskReport,
) -> Result<(), Error> {
    let (Run { options, environment, inner_tally, retry, .. }, purpose) = (run, run.purpose);
    let follows_others = run.started_tasks > 1;
    let listener = &*options.listener;
    let log = &mut |line: LogLine| listener.log(&line);
    check_files_differ(task)?;
    let context = Context {
        connectors: CONNECTORS,
        task,
        variables: &environment.variables,
        listener,
        caller: options.caller.as_ref(),
        cancel: &options.cancel,
        threads: options.thread_count(),
        look_ahead: match purpose {
            Purpose::Preview(rows) if !options.preview_surveys_all => {
                Some(preview::look_ahead(&task.spec, rows))
            }
            _ => None,
        },
    };
    let files = SourceFiles::of_task(&context)?;
    let source_files = files.as_ref().map_or(&[][..], |files| &files.paths);
    let inference = if options.infer_types { Inference::of_task(&context, files.as_ref())? } else { None };
    let source = open_source(files.as_ref(), &context)?;
    report.source.clone_from(&source.name);
    let (source_plan, mut source) = match retry {
        Some(retry) => retry.plan_source(source, &task.spec.source)?,
        None => (SourcePlan::new(&source, &task.spec.source)?, source),
    };
    let (shape, mut destination) = CONNECTORS.open_destination(&context)?;
    report.destination.clone_from(&shape.name);
    crash::note(|| CrashNote::EndsOpened { source: source.name.clone(), destination: shape.name.clone() });

    let record = run.record.as_ref();
    // If this cannot be written, the end of the task tries again.
    let note_batch = || record.into_iter().for_each(|record| _ = lock(record).note_batch());
    let mut checkpointer = None;
    if purpose == Purpose::Run {
        let start = (&options.start, &options.variables[..]);
        checkpointer =
            Checkpointer::new(&context, &*destination, start, resume_point, follows_others, inner_tally)?;
    }
    if let Some(it) = checkpointer.as_mut().filter(|it| it.is_wanted()) {
        let digester =
            Digester { package: run.package, variables: context.variables, salt: &it.checkpoint.token };
        if record.is_some() || options.task.is_none() {
            it.checkpoint.earlier_tasks = Some(digester.tasks_before(index));
        }
        it.on_first_batch = Some(&note_batch);
    }
    let connections = &run.connections;
    let _open_connections = connections.start_task();
    let follows_unrun_tasks = follows_others && environment.preview;
    let lookups = lookup::open(task, (&shape, &*destination), connections, follows_unrun_tasks, listener)?;
    let has_writing_lookup = || lookups.iter().any(|lookup| lookup.may_write());
    let lookups = lookups.iter().map(|lookup| lookup.clone() as _).collect();
    let environment = &objects::Context { spelling: source.spelling.clone(), lookups, ..environment.clone() };
    let mut instances = Vec::new();
    let mut usages = Vec::new();
    for transform in transforms {
        let instance = instances.push_mut(transform.start(environment, log)?);
        usages.push(column_usage(instance, transform, &source_plan, log)?);
    }
    let mut plan = plan_destination(&task.spec, &source_plan, &shape, &usages)?;
    let columns_of = |(usage, destination): (&ColumnUsage, _)| TransformColumns {
        source: source_plan.pick(&usage.reads),
        source_indexes: usage.reads.clone(),
        destination,
    };
    let columns: Vec<_> = usages.iter().zip(plan.written).map(columns_of).collect();
    for ((instance, transform), columns) in instances.iter_mut().zip(transforms).zip(&columns) {
        transform.validate(instance, columns, log)?;
        report.dependent_transforms.extend((!instance.is_row_independent()).then(|| transform.name.clone()));
    }
    let mut layout = retry.map_or_else(|| RejectsLayout::of(&source), |it| it.layout.clone());
    let checkpoint = checkpointer.as_mut().map(|it| &mut it.checkpoint);
    let mut inferred = layout.inferred_types.take().or_else(|| checkpoint.as_ref()?.inferred_types.clone());
    let mut earlier_types = None;
    if let Some(inference) = &inference {
        report.inferred_types = inference.apply(&mut plan.mappings, &source_plan, &context)?;
        let types =
            report.inferred_types.iter().cloned().map(|(name, data_type)| InferredType { name, data_type });
        inferred = files.is_some().then(|| types.collect());
    } else if let Some(types) = &inferred {
        earlier_types = Some(EarlierTypes::apply(types, &mut plan.mappings, &source_plan, task));
    }
    checkpoint.into_iter().for_each(|checkpoint| checkpoint.inferred_types.clone_from(&inferred));
    layout.inferred_types = inferred;
    report.columns = plan.mappings.iter().map(|mapping| mapping.target.column.clone()).collect();
    let rejects = rejects_file(run, task, source_files, source.rejects.extension(), &layout);
    if let Some(schema) = source.reader.stream_schema() {
        destination.follow_stream(schema);
        let needs_whole_rows =
            rejects.is_some() || checkpointer.is_some() || matches!(purpose, Purpose::Preview(_));
        let copied = plan.mappings.iter().filter(|mapping| destination.reads(mapping));
        let read = source_plan.slots_read(&usages, copied);
        source.reader.narrow(&|slot| needs_whole_rows || read.contains(&slot))?;
    }
    let mut encoder = destination.prepare(&plan.mappings, source.syntax.as_ref())?;
    if let Some(types) = earlier_types {
        encoder = types.guard(encoder);
    }
    plan.notices.iter().for_each(|notice| listener.notice(notice));

    if purpose == Purpose::Check {
        let close = |mut instance: Instance| instance.close(&TaskPosition::default(), S_OK, log);
        return Ok(instances.into_iter().try_for_each(close)?);
    }
    let more_instances = || {
        let make = |(transform, columns): (&LoadedTransform, _)| {
            let mut instance = transform.start(environment, &mut drop)?;
            column_usage(&mut instance, transform, &source_plan, &mut drop)?;
            transform.validate(&mut instance, columns, &mut drop)?;
            Ok(instance)
        };
        let made = transforms.iter().zip(&columns).map(make).collect::<Result<_, PackageError>>();
        made.map_err(|error| Error::SecondInstance(error.message))
    };
    // The rows that a filter passes on are its own, so its DestDataNotSet holds them back.
    let has_filter = task.spec.copy_rest.is_none()
        && usages.iter().zip(&instances).any(|(usage, it)| usage.is_filter() && it.takes(Phases::TRANSFORM));
    let is_repeatable = record.is_some() && is_repeatable(&context, &*destination);
    run.warn_if_apart(index)?;
    run.with_record(|record| {
        let goes_on = checkpointer.as_ref().is_some_and(Checkpointer::is_resumed);
        record.check_batches(index, goes_on, is_repeatable)?;
        record.begin(index, source_files, checkpointer.as_ref())
    })?;
    let announce = &|has_checkpoint| match (retry, has_checkpoint) {
        (Some(retry), _) => retry.before_commit(),
        (None, true) => run.with_record(|record| record.before_commit(Stage::Committing)),
        (None, false) if is_repeatable => Ok(()),
        (None, false) => run.with_record(|record| record.before_commit(Stage::InDoubt)),
    };
    let confirm = &|rejects: Option<&Path>| {
        if let Some(Err(error)) = rejects.map(|path| RejectsLayout::update(path, |it| it.finished = true)) {
            listener.notice(&error.to_string());
        }
        retry.inspect(|retry| retry.after_commit(rejects, listener));
    };
    // A stream has no old rows to lose, and may be one part of the caller's table, as it is on Spark.
    let needs_a_row = !matches!(*task.destination, Location::Stream(_));
    let pump = Pump {
        last_commit: Some(LastCommit { needs_a_row, announce, confirm }),
        task: &task.spec,
        rejects,
        source,
        source_plan: &source_plan,
        instances,
        more_instances: &more_instances,
        copies_columns: !has_filter
            && plan.mappings.iter().any(|mapping| matches!(mapping.origin, ColumnOrigin::Source(_))),
        null_columns: plan.mappings.iter().filter(|mapping| mapping.origin == ColumnOrigin::Nothing).count(),
        checkpointer,
        connections,
        variables: &environment.variables,
        has_writing_lookup: has_writing_lookup(),
        destination,
        encoder,
        threads: options.thread_count(),
        listener,
        cancel: &options.cancel,
    };
    let Purpose::Preview(rows) = purpose else {
        let outcome = pump.run(report);
        retry.inspect(|retry| retry.end(report, &outcome));
        return outcome;
    };
    connections.plan_table(pump.destination.create_table());
    let transforms = transforms.iter().map(|transform| transform.name.as_str()).zip(&columns).collect();
    preview::run(pump, &Planned { task, shape: &shape, mappings: &plan.mappings, transforms }, rows, report)
}

/// Whether a task can simply run again, since it replaces all that it wrote and reads none of it.
fn is_repeatable(context @ Context { task, .. }: &Context<'_>, destination: &dyn Destination) -> bool {
    let replaces = match (&*task.destination, task.spec.destination.mode.as_deref()) {
        (Location::Standard(_) | Location::Stream(_), _) | (Location::File(..), None) => true,
        (_, mode) => matches!(mode, Some(Mode::Truncate | Mode::Replace | Mode::Upsert)),
    };
    replaces
        && task.lookups.is_empty()
        && destination.is_read_by_source(context).is_ok_and(|is_read| !is_read)
}

/// Where a task keeps its failed rows. `None` if they are only reported.
fn rejects_file(
    Run { package, options, nesting, .. }: &Run<'_>,
    task: &ResolvedTask,
    source_files: &[PathBuf],
    extension: &str,
    layout: &RejectsLayout,
) -> Option<RejectsFile> {
    let (path, is_named) = match &task.spec.rejects {
        Some(named) => (named.value.clone(), true),
        None if options.default_rejects && task.spec.max_errors.limit() > 0 => {
            (default_rejects_path(&package.folder, &task.name, extension), false)
        }
        None => return None,
    };
    Some(RejectsFile {
        is_stale: is_named && !nesting.has_written_rejects(&path),
        ends: [source_files, &[source_file(task), destination_file(task)].map(Path::to_owned)].concat(),
        layout: layout.to_text(),
        has_server: server_of(&task.source).or(server_of(&task.destination)).is_some(),
        path,
        is_named,
    })
}

/// Refuses a task that would write over its own source, or put its rejects where they cannot go.
fn check_files_differ(task: &ResolvedTask) -> Result<(), PackageError> {
    let (source, destination) = (source_file(task), destination_file(task));
    let are_tables =
        task.spec.source.end.connection.is_some() && task.spec.destination.end.connection.is_some();
    if !are_tables && is_same_file(source, destination) {
        let error = task.destination.error("the destination is the same file as the source");
        return Err(error.help("write to another file"));
    }
    let Some(rejects) = &task.spec.rejects else { return Ok(()) };
    for (end, file) in [("source", source), ("destination", destination)] {
        if rejects_paths(rejects).iter().any(|path| is_same_file(path, file)) {
            let error = rejects.error(format!("the rejects file is the same file as the {end}"));
            return Err(error.help("name another file"));
        }
    }
    if Compression::of_file(rejects).is_some() {
        return Err(rejects.error("rejects are not compressed").help("name a file without .gz or .zst"));
    }
    if !folder_of(rejects).is_dir() {
        return Err(rejects.error(format!("the folder {} does not exist", folder_of(rejects).display())));
    }
    let paths = rejects_paths(rejects);
    let Some(path) = paths.iter().find(|path| path.exists() && !path.is_file()) else { return Ok(()) };
    Err(rejects.error(format!("{} is not a file, so it cannot keep the rejects", path.display())))
}
