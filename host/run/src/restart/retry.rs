//! Runs a task on its mended rejects, by making them the source in a copy of its package.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use dtspump_connectors::{CONNECTORS, SourceFiles};
use dtspump_core::connector::{Context, names};
use dtspump_core::error::Error;
use dtspump_core::files::is_same_file;
use dtspump_core::files::rejects::{
    aside_path, default_rejects_prefix, lock, reasons_path, set_locked_rejects_aside,
};
use dtspump_core::os;
use dtspump_core::report::TaskReport;
use dtspump_package::{
    EndSpec, FileFormat, Format, Located, Location, Names, Package, PackageError, ResolvedTask, Separator,
    SourceSpec, TextOptions, literal_path,
};
use dtspump_plugin::{ColumnType, DataType};
use dtspump_pump::checkpoint::Start;
use dtspump_runtime::variables::Variables;

use super::keep_rows;
use crate::options::RunOptions;

pub struct Retry {
    /// It has the one task.
    pub package: Package,
    /// That task's name.
    pub task: String,
    /// Whether the task's own source is in files, which can be read again.
    has_source_files: bool,
    /// The task's `rejects`, if that is the file being read. New rejects take its place only on success.
    own_rejects: Option<PathBuf>,
}

/// The package's copy has the file's whole path, since its own start at its folder. This puts back the one typed.
pub(super) fn restore_path(task: &mut ResolvedTask, start: &Start) {
    if let (Start::Retry(typed), Location::File(path, _)) = (start, &mut task.source.value) {
        path.clone_from(typed);
    }
}

impl Retry {
    pub fn new(
        package: &Package,
        file: &Path,
        options: &RunOptions,
        variables: &Variables,
    ) -> Result<Self, Error> {
        if !file.is_file() {
            return Err(PackageError::new(format!("there is no file {} to retry", file.display())).into());
        } else if file.as_os_str().as_encoded_bytes().ends_with(b".errors.jsonl") {
            let message = format!("{} has the reasons, not the rows", file.display());
            return Err(PackageError::new(message).help("leave off `.errors.jsonl`").into());
        }
        let index = choose_task(package, file, options, variables)?;
        let task = package.resolve(index, variables)?;
        let mut spec = package.tasks[index].clone();
        let source = &mut spec.value.source.value;
        let format = match *task.source {
            Location::File(_, format) | Location::Standard(format) if format.is_text() => {
                (source.skip, source.skip_footer) =
                    (Some(0.into()).filter(|_| format != Format::JsonLines), None);
                format
            }
            _ => {
                *source = typed_source(&task, options, variables);
                (source.end.text.delimiter, source.skip) =
                    (Some(",".parse::<Separator>()?.into()), Some(0.into()));
                // A row of only delimiters is no spreadsheet's blank row here: it was a row of NULLs.
                source.keep_empty_rows = Some(true.into());
                Format::Csv
            }
        };
        let whole = path::absolute(file).map_err(Error::file("find", file.display()))?;
        (source.end.file, source.end.format) =
            (Some(literal_path(&whole).into()), Some(FileFormat::from(format).into()));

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
        let mut package = Package { tasks: vec![spec], ..package.clone() };
        if let Some(keys) = json_keys([&task, &package.resolve(0, variables)?], options, variables) {
            package.tasks[0].value.source.value.end.columns = Some(keys);
        }
        package = in_dialect_of(&task, &package, options, variables).unwrap_or(package);
        let has_source_files = dtspump_connectors::source_paths(&task).iter().all(|path| path.is_file())
            && dtspump_package::path_of(&task.source).is_some();
        Ok(Self { package, task: task.name, has_source_files, own_rejects })
    }

    /// Whether the task infers types for a destination that does not keep them, as JSON Lines does not. A few
    /// rejects could be given other types than the whole source had.
    pub fn needs_source_types(&self, options: &RunOptions, variables: &Variables) -> bool {
        let is_json = |task: ResolvedTask| {
            matches!(
                *task.destination,
                Location::File(_, Format::JsonLines) | Location::Standard(Format::JsonLines)
            )
        };
        options.infer_types && self.has_source_files && self.package.resolve(0, variables).is_ok_and(is_json)
    }

    /// Gives the destination the types that inference found in the task's own source.
    pub fn take_types(&mut self, inferred: Vec<(String, DataType)>) {
        let typed = |(name, data_type): (String, DataType)| {
            (name.into(), ColumnType { data_type, nullable: true }.into())
        };
        self.package.tasks[0].value.destination.value.end.types.extend(inferred.into_iter().map(typed));
    }

    /// Keeps other runs from the task's own rejects while the result is held, so that each row is loaded once.
    pub fn lock_rejects(&self) -> Result<Option<File>, Error> {
        let open = |own: &PathBuf| {
            let file = File::open(own)?;
            lock(&file)?;
            let locked = file.metadata()?;
            if own.metadata().is_ok_and(|named| os::is_same_file(&named, &locked)) {
                Ok(file)
            } else {
                Err(io::Error::other("another run has just retried it or set it aside"))
            }
        };
        self.own_rejects
            .as_ref()
            .map(|own| open(own).map_err(Error::file("retry", own.display())))
            .transpose()
    }

    /// After success, leaves under the task's `rejects` only the rows that have failed again.
    pub fn finish(&self, report: &mut TaskReport, options: &RunOptions) {
        let Some(own) = self.own_rejects.as_ref().filter(|_| report.error.is_none()) else { return };
        let moved = set_locked_rejects_aside(own, &*options.listener).and_then(|()| {
            for (new, place) in [(&mut report.rejects, own.clone()), (&mut report.reasons, reasons_path(own))]
            {
                if let Some(new) = new {
                    fs::rename(&new, &place)?;
                    *new = place;
                }
            }
            Ok(())
        });
        if let Err(cause) = moved {
            options
                .listener
                .notice(&format!("{} has been loaded, and cannot be set aside: {cause}", own.display()));
        }
    }
}

/// The task that `--task` names, or the only one, or the one that calls its rejects so.
fn choose_task(
    package: &Package,
    file: &Path,
    options: &RunOptions,
    variables: &Variables,
) -> Result<usize, PackageError> {
    let mut tasks = package.select_tasks(options.task.as_deref())?;
    tasks.retain(|&index| package.tasks[index].sql.is_none());
    if tasks.len() > 1 {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let has_made_it = |task: ResolvedTask| match &task.spec.rejects {
            Some(named) => is_same_file(named, file),
            None => name.starts_with(&default_rejects_prefix(&task.name)),
        };
        tasks.retain(|&index| package.resolve(index, variables).is_ok_and(has_made_it));
    }
    match tasks[..] {
        [only] => Ok(only),
        _ => Err(PackageError::new(format!(
            "it is not clear which task rejected the rows in {}",
            file.display()
        ))
        .help("name it with --task")),
    }
}

/// A few lines of JSON may lack keys that the task uses, or have them in another order. So the source's keys
/// come first, and then any others of the rejects.
fn json_keys(tasks: [&ResolvedTask; 2], options: &RunOptions, variables: &Variables) -> Option<Names> {
    let mut keys = Vec::new();
    for task in tasks {
        keys.extend(SourceFiles::json_keys(&Context::quiet(CONNECTORS, task, variables, &options.cancel))?);
    }
    let mut seen = HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    // `columns` would not give a blank key, or two that differ only by case, the names that they had.
    (names::distinct(&keys) == keys).then(|| as_names(keys))
}

/// A few rows may leave the delimiter in doubt, or have no value in a last column that has no name. This gives
/// `retry` those of the source, unless its rows do not fit them: they may have been saved anew, or the source may.
fn in_dialect_of(
    task: &ResolvedTask,
    retry: &Package,
    options: &RunOptions,
    variables: &Variables,
) -> Option<Package> {
    let open = |task: &ResolvedTask| {
        let source =
            SourceFiles::open_delimited(&Context::quiet(CONNECTORS, task, variables, &options.cancel))?;
        Some((Vec::from_iter(source.columns.iter().map(|(end, _)| end.name().to_owned())), source.syntax?))
    };
    let (columns, syntax) = open(task)?;
    let mut retry = retry.clone();
    let end = &mut retry.tasks[0].value.source.value.end;
    // A `delimiter` would keep the blanks after it.
    if !syntax.skips_blanks {
        end.text.delimiter = Some(syntax.delimiter.parse::<Separator>().ok()?.into());
    }
    let (found, _) = open(&retry.resolve(0, variables).ok()?)?;
    if found == columns {
        return Some(retry);
    }
    let lacks_only_unnamed = columns.starts_with(&found)
        && (found.len()..columns.len()).all(|index| columns[index] == names::numbered(index));
    retry.tasks[0].value.source.value.end.columns = Some(as_names(columns));
    (lacks_only_unnamed && open(&retry.resolve(0, variables).ok()?).is_some()).then_some(retry)
}

fn as_names(names: Vec<String>) -> Names {
    Vec::from_iter(names.into_iter().map(Located::from)).into()
}

/// The rejects of a typed source are text. Its transforms and its destination must see the types again.
fn typed_source(task: &ResolvedTask, options: &RunOptions, variables: &Variables) -> SourceSpec {
    let spec = &task.spec.source;
    let context = Context::quiet(CONNECTORS, task, variables, &options.cancel);
    let columns = CONNECTORS.open_source(&context).map(|source| source.columns).unwrap_or_else(|error| {
        let cause = if let Error::Package(error) = error { error.message } else { error.to_string() };
        options
            .listener
            .notice(&format!("the rejects are read as text, since the source's types are unknown: {cause}"));
        Vec::new()
    });
    let (mut types, mut stored_types) = (spec.end.types.clone(), Vec::new());
    let mut stored_details = Vec::new();
    for (end, _) in &columns {
        let (name, data_type) = (end.name().to_owned(), end.column.data_type);
        let is_it = |other: &String| other.eq_ignore_ascii_case(&name);
        let is_selected = spec.select.as_ref().is_none_or(|names| names.iter().any(|name| is_it(name)));
        let is_given = spec.end.types.keys().any(|name| is_it(name));
        let is_mixed = end.untyped && matches!(data_type, DataType::Text { .. });
        if !is_given {
            stored_details.push((name.clone(), end.detail.clone()));
        }
        if spec.end.connection.is_some() {
            stored_types.push((name, data_type));
        } else if is_selected && !is_given && !is_mixed {
            types.insert(name.into(), ColumnType { data_type, nullable: true }.into());
        }
    }
    // Text in the rejects is spelt as it was in the source.
    let TextOptions { date_format, decimal, .. } = spec.end.text.clone();
    let text = TextOptions { date_format, decimal, ..TextOptions::default() };
    let end = EndSpec { types, text, ..EndSpec::default() };
    SourceSpec { end, select: spec.select.clone(), stored_types, stored_details, ..SourceSpec::default() }
}
