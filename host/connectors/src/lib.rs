//! The list of connectors: which one opens each kind of source and destination.

mod source_files;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::connector::{Connectors, Context, DestinationResult, Source};
use dtspump_core::database::{Capabilities, IfMissing, Session};
use dtspump_core::error::Error;
use dtspump_core::feature::with_feature;
pub use dtspump_database::has_zone;
use dtspump_database::{Access, Databases};
use dtspump_package::{Format, Located, Location};
use dtspump_text::{delimited, fixed, json_lines};
pub use source_files::SourceFiles;

/// The database connectors of this build. A new database is one line here.
const DATABASES: Databases = Databases(&[
    #[cfg(feature = "odbc")]
    dtspump_odbc::CONNECTOR,
    #[cfg(feature = "postgres")]
    dtspump_postgres::CONNECTOR,
    #[cfg(feature = "sqlite")]
    dtspump_sqlite::CONNECTOR,
]);

/// The connectors of this build.
pub static CONNECTORS: &dyn Connectors = &BuiltIn;

struct BuiltIn;

#[cfg_attr(not(feature = "arrow"), expect(unused_variables, reason = "only a stream has a name"))]
impl Connectors for BuiltIn {
    fn open_source(&self, context: &Context<'_>) -> Result<Source, Error> {
        if let Some(files) = SourceFiles::of_task(context)? {
            return files.open(context);
        }
        let place = &context.task.source;
        match &place.value {
            Location::Stream(name) => {
                with_feature!("arrow", place, dtspump_stream::open_source(name, context))
            }
            _ => dtspump_database::open_source(DATABASES, context),
        }
    }

    fn open_destination(&self, context: &Context<'_>) -> DestinationResult {
        let place = &context.task.destination;
        let (path, format) = match &place.value {
            Location::File(path, format) => (Some(path.as_path()), *format),
            Location::Standard(format) => (None, *format),
            Location::Stream(name) => {
                return with_feature!("arrow", place, dtspump_stream::open_destination(name, context));
            }
            _ => return dtspump_database::open_destination(DATABASES, context),
        };
        match format {
            Format::Csv | Format::Tsv => delimited::open_destination(path, format, context),
            Format::Fixed => fixed::open_destination(path, context),
            Format::JsonLines => json_lines::open_destination(path, context),
            Format::Parquet => {
                with_feature!("parquet", place, dtspump_parquet::open_destination(path, context))
            }
            Format::Xlsx | Format::Xls => {
                with_feature!("excel", place, dtspump_excel::open_destination(path, format, context))
            }
        }
    }

    fn connect(
        &self,
        place: &Located<Location>,
        if_missing: IfMissing,
        cancel: &Arc<AtomicBool>,
    ) -> Result<Box<dyn Session>, Error> {
        Ok(DATABASES.connect(place, if_missing, cancel)?)
    }

    fn capabilities(&self, location: &Location) -> Capabilities {
        DATABASES.connector_of(location).map_or(Capabilities::BASELINE, |connector| connector.capabilities)
    }
}

/// The name of the table that a source reads from this database if it has neither `table` nor `query`.
pub fn only_table(database: &Located<Location>) -> Result<String, Error> {
    let mut session = CONNECTORS.connect(database, IfMissing::Fail, &Arc::default())?;
    dtspump_database::only_table(&mut *session, database)
}

/// Undoes the transaction that a dead process left open in a database file.
pub fn recover_database(path: &Path, is_new: bool) {
    for connector in DATABASES.0 {
        if let Access::File { recover, .. } = connector.access {
            recover(path, is_new);
        }
    }
}
