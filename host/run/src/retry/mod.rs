//! Runs a task on its mended rejects, by making them the source in a copy of its package.

mod layout;
mod typed_text;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{self, Path, PathBuf};

use dtspump_connectors::{CONNECTORS, SourceFiles};
use dtspump_core::caller::Listener;
use dtspump_core::connector::{Context, Source, names};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_core::files::rejects::{
    aside_path, default_rejects_prefix, explained_rejects, layout_path, lock, reasons_path, rename_rejects,
    set_locked_rejects_aside,
};
use dtspump_core::os;
use dtspump_core::report::TaskReport;
use dtspump_core::rows::Detail;
use dtspump_package::{
    EndSpec, FileFormat, Format, Located, Location, Names, Package, PackageError, ResolvedTask, Separator,
    SourceSpec, TaskKind, TextOptions, literal_path,
};
use dtspump_plugin::ColumnType;
use dtspump_pump::plan::SourcePlan;
use layout::LayoutColumn;
pub use layout::RejectsLayout;

use crate::checkpoints::keep_rows;
use crate::options::Invocation;
use crate::record::{UnfinishedRun, refuse_if_due};

/// A task that is set up to read its rejects.
pub struct Retry {
    /// A copy of the package, with only that task.
    pub package: Package,
    /// The layout of the rejects, which holds for those that fail again too.
    pub layout: RejectsLayout,
    /// Whether types are still to be inferred from the rejects themselves.
    pub infers_types: bool,
    /// The path of the rejects, as the user typed it.
    pub file: PathBuf,
    /// Whether the destination keeps the rows, as a stream or standard output does not.
    stores_rows: bool,
    /// Whether the rejects are of a database whose types are known.
    has_database_types: bool,
    /// What the source knew of its columns beyond their types.
    details: Vec<(String, Detail)>,
    /// The task's `rejects`, if that is the file being read. New rejects take its place only on success.
    own_rejects: Option<PathBuf>,
}

impl Retry {
    pub fn new(invocation: Invocation<'_>, file: &Path) -> Result<Self, Error> {
        let Invocation { package, options, variables } = invocation;
        if !file.is_file() {
            return Err(PackageError::new(format!("there is no file {} to retry", file.display())).into());
        } else if let Some(rows) = explained_rejects(file) {
            let message = format!("{} explains the rejects, and does not have the rows", file.display());
            return Err(PackageError::new(message).help(format!("retry {}", rows.display())).into());
        }
        let index = choose_task(invocation, file)?;
        let task = package.resolve(index, variables)?;
        let advice =
            "mend the source and finish that run with --resume; then retry the rejects that it leaves";
        refuse_if_due(&UnfinishedRun::all(invocation)?, &task.name, advice)?;
        let text_format = task.source.format().filter(|format| format.is_text());
        let mut layout = match RejectsLayout::read(file)? {
            Some(layout) if layout.finished && !layout.retried => RejectsLayout { finished: false, ..layout },
            Some(layout) => return Err(loaded_twice(file, &layout).into()),
            None => layout_of_source(&task, text_format.is_none(), invocation),
        };

        let mut spec = package.tasks[index].clone();
        let (source, mut details) = (&mut spec.value.source.value, Vec::new());
        if text_format.is_none() {
            *source = csv_with_types(&task.spec.source, &layout, &mut details)?;
        }
        let format = text_format.unwrap_or(Format::Csv);
        let whole = path::absolute(file).map_err(Error::file("find", file.display()))?;
        (source.end.file, source.end.format) =
            (Some(literal_path(&whole).into()), Some(FileFormat::from(format).into()));
        (source.skip, source.skip_footer) = (Some(0.into()).filter(|_| format != Format::JsonLines), None);

        let own_rejects =
            task.spec.rejects.clone().map(|named| named.value).filter(|named| is_same_file(named, file));
        if let Some(own) = &own_rejects {
            let aside = aside_path(own);
            spec.value.rejects =
                Some(literal_path(aside.strip_prefix(&package.folder).unwrap_or(&aside)).into());
        }
        spec.value.name = Some(task.name.clone().into());
        // All or nothing, so that a retry that fails can simply be run again.
        (spec.value.first_row, spec.value.last_row, spec.value.batch_size) = (0.into(), 0.into(), 0);
        if spec.queries.is_empty() {
            keep_rows(&mut spec.value.destination.value.mode);
        }
        // A few rejects could be given other types than the whole source had.
        let to_json = task.destination.format() == Some(Format::JsonLines);
        layout.inferred_types.take_if(|_| to_json && !options.infer_types);
        let has_json_types = to_json && layout.inferred_types.is_some();

        let mut package = Package { tasks: vec![spec], ..package.clone() };
        match text_format {
            Some(Format::JsonLines) => add_json_keys(&mut package, &layout, invocation),
            Some(Format::Csv | Format::Tsv) => {
                package = in_source_dialect(&package, &layout, invocation).unwrap_or(package);
            }
            _ => {}
        }
        let has_database_types = task.spec.source.end.connection.is_some() && !layout.columns.is_empty();
        Ok(Self {
            package,
            layout,
            infers_types: options.infer_types && !has_json_types && !has_database_types,
            file: file.into(),
            stores_rows: !matches!(*task.destination, Location::Standard(_) | Location::Stream(_)),
            has_database_types,
            details,
            own_rejects,
        })
    }

    /// Plans the columns of the open rejects as those of the source that they came from.
    pub fn plan_source(&self, mut source: Source, spec: &SourceSpec) -> Result<(SourcePlan, Source), Error> {
        if self.has_database_types {
            source = typed_text::apply(source, &self.layout.columns);
        }
        let mut plan = SourcePlan::new(&source, spec)?;
        for (name, detail) in &self.details {
            if let Some(index) = plan.names.find(name) {
                plan.columns[index].0.detail = detail.clone();
            }
        }
        Ok((plan, source))
    }

    /// Keeps other runs from the task's own rejects while the result is held, so that each row is loaded once.
    pub fn lock_rejects(&self) -> Result<Option<File>, Error> {
        let Some(own) = &self.own_rejects else { return Ok(None) };
        let locked = File::open(own).and_then(|file| {
            lock(&file)?;
            let locked = file.metadata()?;
            let is_same = own.metadata().is_ok_and(|named| os::is_same_file(&named, &locked));
            is_same.then_some(file).ok_or(io::Error::other("another run has just retried it or set it aside"))
        });
        locked.map(Some).map_err(Error::file("retry", own.display()))
    }

    /// Notes beside the rejects that they are loaded, so that no kill from here on lets them be loaded twice.
    pub fn before_commit(&self) -> Result<(), Error> {
        if self.stores_rows { RejectsLayout::update(&self.file, |it| it.retried = true) } else { Ok(()) }
    }

    /// Leaves under the task's `rejects` only the rows that have `failed_again`.
    pub fn after_commit(&self, failed_again: Option<&Path>, listener: &dyn Listener) {
        let Some(own) = &self.own_rejects else { return };
        let moved = set_locked_rejects_aside(own, listener)
            .and_then(|()| failed_again.map_or(Ok(()), |new| rename_rejects(new, own)));
        if let Err(cause) = moved {
            listener.notice(&format!("{} has been loaded, and cannot be set aside: {cause}", own.display()));
        }
    }

    /// Reports where the new rejects now are, or lets a retry that is known to have loaded nothing run again.
    pub fn end(&self, report: &mut TaskReport, outcome: &Result<(), Error>) {
        if !report.is_committed && !matches!(outcome, Err(Error::CommitInDoubt { .. })) {
            // If this fails, the next retry is refused, and says what to do.
            let _ = RejectsLayout::update(&self.file, |it| it.retried = false);
        } else if let Some(own) = &self.own_rejects
            && report.rejects.as_ref().is_some_and(|new| !new.exists())
        {
            (report.rejects, report.reasons) = (Some(own.clone()), Some(reasons_path(own)));
        }
    }
}

/// The task that `--task` names, or the only one, or the one that calls its rejects so.
fn choose_task(invocation: Invocation<'_>, file: &Path) -> Result<usize, PackageError> {
    let Invocation { package, options, variables } = invocation;
    let mut tasks = package.select_tasks(options.task.as_deref())?;
    tasks.retain(|&index| package.tasks[index].kind() == TaskKind::Pump);
    if tasks.len() > 1 {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let has_made_it = |task: ResolvedTask| match &task.spec.rejects {
            Some(named) => is_same_file(named, file),
            None => name.starts_with(&default_rejects_prefix(&task.name)),
        };
        tasks.retain(|&index| package.resolve(index, variables).is_ok_and(has_made_it));
    }
    let message = format!("it is not clear which task rejected the rows in {}", file.display());
    let [only] = tasks[..] else { return Err(PackageError::new(message).help("name it with --task")) };
    Ok(only)
}

/// The refusal of rejects whose rows a retry could load a second time.
fn loaded_twice(file: &Path, layout: &RejectsLayout) -> PackageError {
    let (cause, way_out, edit) = if layout.retried {
        let cause = "has been retried, so its rows may be loaded already";
        (cause, "look in the destination", "`retried` to false")
    } else {
        let cause = "is from a task that did not finish, and to finish it loads these rows too";
        (cause, "mend the source, and run the task again or use --resume", "`finished` to true")
    };
    PackageError::new(format!("{} {cause}", file.display()))
        .help(format!("{way_out}. To load the file even so, set {edit} in {}", layout_path(file).display()))
}

/// The layout of the task's source as it is now, for rejects that have none beside them.
fn layout_of_source(task: &ResolvedTask, needs_types: bool, invocation: Invocation<'_>) -> RejectsLayout {
    let message_of =
        |error| if let Error::Package(error) = error { error.message } else { error.to_string() };
    let opened = match &*task.source {
        Location::File(path, _) if path.exists() && !path.is_file() => Err("it is a pipe".to_owned()),
        Location::Standard(_) => Err("it is standard input".to_owned()),
        _ => CONNECTORS.open_source(&quiet_context(task, invocation)).map_err(message_of),
    };
    if let (Err(cause), true) = (&opened, needs_types) {
        let text = format!("the rejects are read as text, since the source's types are unknown: {cause}");
        invocation.options.listener.notice(&text);
    }
    opened.map(|source| RejectsLayout::of(&source)).unwrap_or_default()
}

/// The keys that read the rejects of a typed source, which are CSV. `details` gets what `types` cannot say.
fn csv_with_types(
    source: &SourceSpec,
    layout: &RejectsLayout,
    details: &mut Vec<(String, Detail)>,
) -> Result<SourceSpec, PackageError> {
    let mut types = source.end.types.clone();
    for LayoutColumn { name, data_type, detail, .. } in &layout.columns {
        let is_it = |other: &Located<String>| other.eq_ignore_ascii_case(name);
        if source.end.types.keys().any(is_it) {
            continue;
        }
        details.push((name.clone(), detail.clone()));
        let is_selected = source.select.as_ref().is_none_or(|names| names.iter().any(is_it));
        // A database's values may lie outside their types, so `typed_text` reads them.
        if source.end.connection.is_none() && is_selected {
            types.insert(name.as_str().into(), ColumnType { data_type: *data_type, nullable: true }.into());
        }
    }
    // Text in the rejects is spelt as it was in the source.
    let TextOptions { date_format, decimal, .. } = source.end.text.clone();
    let delimiter = Some(",".parse::<Separator>()?.into());
    let text = TextOptions { date_format, decimal, delimiter, ..TextOptions::default() };
    Ok(SourceSpec {
        end: EndSpec { types, text, ..EndSpec::default() },
        select: source.select.clone(),
        // A row of only delimiters is no spreadsheet's blank row here: it was a row of NULLs.
        keep_empty_rows: Some(true.into()),
        ..SourceSpec::default()
    })
}

/// A few lines of JSON may lack keys that the task uses, or have them in another order. So the source's keys
/// come first, and then any others of the rejects.
fn add_json_keys(retry: &mut Package, layout: &RejectsLayout, invocation: Invocation<'_>) {
    let Ok(task) = retry.resolve(0, invocation.variables) else { return };
    let Ok(Some(rejects)) = SourceFiles::of_task(&quiet_context(&task, invocation)) else { return };
    let (mut keys, mut seen) = ([&layout.names(), rejects.json_keys()].concat(), HashSet::new());
    keys.retain(|key| seen.insert(key.clone()));
    // `columns` would not give a blank key, or two that differ only by case, the names that they had.
    if names::distinct(&keys) == keys {
        retry.tasks[0].value.source.value.end.columns = Some(as_names(keys));
    }
}

/// A few rows may leave the delimiter in doubt, or have no value in a last column that has no name. This gives
/// `retry` those of the source, unless its rows do not fit them, as when a spreadsheet has saved them anew.
fn in_source_dialect(retry: &Package, layout: &RejectsLayout, invocation: Invocation<'_>) -> Option<Package> {
    let names_in = |retry: &Package| {
        let task = retry.resolve(0, invocation.variables).ok()?;
        Some(RejectsLayout::of(&CONNECTORS.open_source(&quiet_context(&task, invocation)).ok()?).names())
    };
    let (mut retry, columns) = (retry.clone(), layout.names());
    if let Some(delimiter) = &layout.delimiter {
        let delimiter = delimiter.parse::<Separator>().ok()?;
        retry.tasks[0].value.source.value.end.text.delimiter = Some(delimiter.into());
    }
    let found = names_in(&retry)?;
    if found == columns {
        return Some(retry);
    }
    let lacks_only_unnamed = columns.starts_with(&found)
        && (found.len()..columns.len()).all(|index| columns[index] == names::numbered(index));
    retry.tasks[0].value.source.value.end.columns = Some(as_names(columns));
    (lacks_only_unnamed && names_in(&retry).is_some()).then_some(retry)
}

fn quiet_context<'a>(task: &'a ResolvedTask, invocation: Invocation<'a>) -> Context<'a> {
    Context::quiet(CONNECTORS, task, invocation.variables, &invocation.options.cancel)
}

fn as_names(names: Vec<String>) -> Names {
    Vec::from_iter(names.into_iter().map(Located::from)).into()
}
