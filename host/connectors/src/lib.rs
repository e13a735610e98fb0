//! The list of connectors: which one opens each kind of source and destination.

mod series;
mod source_files;
mod stored_types;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::connector::{Context, Destination, Shape, Source, source_file};
use dtspump_core::database::{IfMissing, Session};
use dtspump_core::error::Error;
use dtspump_core::feature::with_feature;
use dtspump_package::{Format, Located, Location, ResolvedTask};
use dtspump_text::{delimited, file, fixed, json_lines};
pub use source_files::SourceFiles;

pub fn open_source(context: &Context<'_>) -> Result<Source, Error> {
    match &*context.task.source {
        Location::File(path, format) => {
            let source = SourceFiles::find(Some(path), *format, context)?.open(context)?;
            let types = &context.task.spec.source.stored_types;
            Ok(if types.is_empty() { source } else { stored_types::apply(source, types) })
        }
        Location::Standard(format) => SourceFiles::find(None, *format, context)?.open(context),
        Location::Sqlite(_) | Location::Postgres(_) | Location::Odbc(_) => {
            dtspump_database::open_source(context, connect)
        }
        Location::Stream(name) => {
            with_feature!("arrow", context.task.source, dtspump_stream::open_source(name, context))
        }
    }
}

/// Looks at the destination, and changes nothing.
pub fn open_destination(context: &Context<'_>) -> Result<(Shape, Box<dyn Destination>), Error> {
    match &*context.task.destination {
        Location::File(path, format) => open_file_destination(Some(path), *format, context),
        Location::Standard(format) => open_file_destination(None, *format, context),
        Location::Sqlite(_) | Location::Postgres(_) | Location::Odbc(_) => {
            dtspump_database::open_destination(context, connect)
        }
        Location::Stream(name) => {
            with_feature!("arrow", context.task.destination, dtspump_stream::open_destination(name, context))
        }
    }
}

/// `None` is standard output.
fn open_file_destination(
    path: Option<&Path>,
    format: Format,
    context: &Context<'_>,
) -> Result<(Shape, Box<dyn Destination>), Error> {
    match format {
        Format::Csv | Format::Tsv => delimited::open_destination(path, format, context),
        Format::Fixed => fixed::open_destination(path, context),
        Format::JsonLines => json_lines::open_destination(path, context),
        Format::Parquet => {
            with_feature!(
                "parquet",
                context.task.destination,
                dtspump_parquet::open_destination(path, context)
            )
        }
        Format::Xlsx | Format::Xls => {
            with_feature!(
                "excel",
                context.task.destination,
                dtspump_excel::open_destination(path, format, context)
            )
        }
    }
}

/// Paths to all the files that hold a task's source: each that its pattern matches, or else the one.
pub fn source_paths(task: &ResolvedTask) -> Vec<PathBuf> {
    let matches = match &*task.source {
        Location::File(path, _) => file::matching_files(path).ok().flatten(),
        _ => None,
    };
    matches.unwrap_or_else(|| vec![source_file(task).to_owned()])
}

/// Opens a session whose statements stop when `cancel` is set.
pub fn connect(
    place: &Located<Location>,
    if_missing: IfMissing,
    cancel: &Arc<AtomicBool>,
) -> Result<Box<dyn Session>, Error> {
    match &place.value {
        Location::Sqlite(path) => with_feature!(
            "sqlite",
            place,
            dtspump_sqlite::connect(&place.with::<&Path>(path), if_missing, cancel)
        ),
        Location::Postgres(url) => {
            with_feature!("postgres", place, dtspump_postgres::connect(&place.with(url), cancel))
        }
        Location::Odbc(text) => with_feature!("odbc", place, dtspump_odbc::connect(text, cancel)),
        _ => Err(place.error("this is not a database").into()),
    }
}

/// The name of the table that a source reads from this database if it has neither `table` nor `query`.
pub fn only_table(database: &Located<Location>) -> Result<String, Error> {
    dtspump_database::only_table(database, connect)
}

/// Undoes the transaction that a dead process left open in a database file.
pub fn recover_database(path: &Path, is_new: bool) {
    let _ = with_feature!("sqlite", dtspump_sqlite::recover(path, is_new));
}
