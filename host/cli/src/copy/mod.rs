//! `dtspump copy`: flags in, a package of one task out.

mod key_flags;
mod text_flags;
mod transforms;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::{Args, ValueHint};
use dtspump::package::{
    Compression, ConnectionString, DestinationSpec, EndSpec, FileFormat, Format, Located, MaxErrors, Mode,
    Names, Package, PackageError, SourceSpec, Task, TextOptions, hide_passwords, literal_path,
    with_key_names,
};
use dtspump::sdk::ColumnType;
use dtspump::{Error, only_table};

pub use self::key_flags::KeyFlags;
use self::text_flags::{OutputTextFlags, TextFlags, share_out};
use self::transforms::Transforms;
use crate::args::{Common, PreviewFlag, StartFlags};

const DATABASE_EXTENSIONS: [&str; 4] = ["db", "db3", "sqlite", "sqlite3"];

const EXAMPLES: &str = "\
Examples:
  dtspump copy orders.csv shop.db                    into the table orders, made if it is missing
  dtspump copy shop.db orders.tsv --table orders
  dtspump copy in.csv out.csv --to-delimiter ';' --to-encoding windows-1252
  dtspump copy shop.db - --query 'SELECT count(*) FROM orders'
  dtspump copy in.csv out.csv --transform phone.c=PHONE --transform upper=CITY,COUNTRY
  dtspump copy old.txt shop.db --into orders --mode truncate --encoding windows-1252 \\
      --type 'id=int32 not null' --type day=date --date-format dd/MM/yyyy --max-errors 10";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct CopyArguments {
    /// A text file (.csv, .tsv, .txt, .jsonl; also .gz and .zst), .parquet, .xlsx or .xls, a SQLite database (.db, .sqlite), postgresql://..., odbc:..., or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    source: PathBuf,
    /// A file or a database, of the kinds that SOURCE takes, or - for standard output
    #[arg(value_hint = ValueHint::FilePath)]
    destination: PathBuf,
    #[command(flatten)]
    transforms: Transforms,
    #[command(flatten)]
    pub preview: PreviewFlag,
    #[command(flatten)]
    pub start: StartFlags,
    /// Also write the copy down as a package, for dtspump run
    #[arg(long, value_name = "PACKAGE", value_hint = ValueHint::FilePath)]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    reading: SourceFlags,
    #[command(flatten)]
    pub writing: DestinationFlags,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    output_text: OutputTextFlags,
    #[command(flatten)]
    task: TaskFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Source")]
struct SourceFlags {
    /// The source's format, if its name does not tell, such as csv, jsonl.gz or sqlite
    #[arg(long = "from", value_name = "FORMAT")]
    format: Option<EndFormat>,
    /// The table to read, if the database has several
    #[arg(long)]
    table: Option<String>,
    /// The sheet to read, if the workbook has several
    #[arg(long)]
    sheet: Option<String>,
    /// A query to read, in place of a table
    #[arg(long, value_name = "SQL", conflicts_with = "table")]
    query: Option<String>,
    /// Take only these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    select: Vec<String>,
    /// Name the columns, in order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Give a column a type, such as int32, date or decimal(10,2) (repeatable)
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = column_type)]
    types: Vec<(String, ColumnType)>,
    /// Pass over this many lines at the start
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// Pass over this many lines at the end
    #[arg(long, value_name = "LINES")]
    skip_footer: Option<u64>,
    /// Read a line of only delimiters as a row of NULLs [default: only into delimited text]
    #[arg(long)]
    keep_empty_rows: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Destination")]
pub struct DestinationFlags {
    /// The destination's format, if its name does not tell, such as csv, jsonl.gz or sqlite
    #[arg(long = "to", value_name = "FORMAT")]
    to_format: Option<EndFormat>,
    /// The table to write [default: the source's name], or the sheet
    #[arg(long = "into", value_name = "TABLE")]
    to_table: Option<String>,
    /// append, truncate, replace or upsert [default: append to a table, replace a file]
    #[arg(long)]
    mode: Option<Mode>,
    /// Leave a text file's columns as text [default: infer types for a new destination]
    #[arg(long)]
    pub no_infer: bool,
    /// The columns that identify a row, for an upsert
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    key: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Task")]
struct TaskFlags {
    /// Go on until more rows than this have failed: a number, or unlimited [default: 0]
    #[arg(long, value_name = "N")]
    max_errors: Option<MaxErrors>,
    /// Keep failed rows in this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,
    /// Commit after this many written rows [default: all or nothing]
    #[arg(long, value_name = "ROWS")]
    batch_size: Option<u64>,
    /// Start at this source row, counted from 1
    #[arg(long, value_name = "ROW")]
    first_row: Option<u64>,
    /// Stop after this source row
    #[arg(long, value_name = "ROW")]
    last_row: Option<u64>,
    /// Copy the columns that no transform writes [default: unless one takes whole rows]
    #[arg(long, value_name = "BOOL")]
    copy_rest: Option<bool>,
    /// false writes row by row [default: true]
    #[arg(long, value_name = "BOOL")]
    bulk: Option<bool>,
}

/// The value of `--from` or `--to`.
#[derive(Clone, Copy)]
enum EndFormat {
    File(FileFormat),
    Sqlite,
}

impl FromStr for EndFormat {
    type Err = PackageError;

    fn from_str(name: &str) -> Result<Self, PackageError> {
        if name.eq_ignore_ascii_case("sqlite") { Ok(Self::Sqlite) } else { name.parse().map(Self::File) }
    }
}

fn column_type(text: &str) -> Result<(String, ColumnType), String> {
    let (column, data_type) = text.rsplit_once('=').ok_or("expected COLUMN=TYPE")?;
    Ok((column.to_owned(), data_type.parse::<ColumnType>().map_err(|error| error.to_string())?))
}

impl CopyArguments {
    /// Makes the package, and tells `flags` which end each text flag went to.
    pub fn into_package(self, flags: &mut KeyFlags, common: &Common) -> Result<Package, Error> {
        let Self { reading, writing, task, .. } = self;
        let mut package = Package::default();
        let mut given = [reading.format, writing.to_format];
        if !self.output_text.to_widths.is_empty() && may_be_fixed_width(&self.destination) {
            given[1].get_or_insert(EndFormat::File(Format::Fixed.into()));
        }
        if !self.text.widths.is_empty() {
            let ends = if self.output_text.to_widths.is_empty() { 2 } else { 1 };
            assume_fixed_width(&mut given[..ends], [&self.source, &self.destination]);
        }
        let from = end(&mut package, &self.source, given[0], "source", flags.of("format"))?;
        let mut to =
            end(&mut package, &self.destination, given[1], "destination", flags.of("destination.format"))?;

        let table_flag = flags.of("destination.table");
        let into = match (writing.to_table, &to.connection) {
            (None, Some(_)) if reading.table.is_some() => reading.table.clone(),
            (None, Some(_)) if from.connection.is_some() && reading.query.is_none() => {
                let (database, isolation) = (ConnectionString::from(&self.source), common.isolation());
                Some(as_sql(&with_key_names(flags.names(), || only_table(&database, isolation.as_ref()))?))
            }
            (None, Some(_)) => Some(default_table(&from, &self.source, table_flag)?),
            (Some(sheet), None) if to.format.as_ref().is_some_and(|it| it.format.is_workbook()) => {
                to.sheet = Some(sheet.into());
                None
            }
            (Some(_), None) => {
                let message = format!("{table_flag} names a table, but the destination is a file");
                return Err(PackageError::new(message).into());
            }
            (into, _) => into,
        };
        let mut source = SourceSpec {
            end: EndSpec {
                table: reading.table.map(Into::into),
                sheet: reading.sheet.map(Into::into),
                columns: names(reading.columns),
                types: reading.types.into_iter().map(|(name, given)| (name.into(), given.into())).collect(),
                ..from
            },
            query: reading.query.map(Into::into),
            select: names(reading.select),
            skip: reading.skip.map(Into::into),
            skip_footer: reading.skip_footer.map(Into::into),
            keep_empty_rows: reading.keep_empty_rows.then(|| true.into()),
            ..SourceSpec::default()
        };
        let mut destination = DestinationSpec {
            end: EndSpec { table: into.map(Into::into), ..to },
            mode: writing.mode.map(Into::into),
            key: names(writing.key),
        };
        let formats = [&source.end, &destination.end].map(|end| end.format.as_ref().map(|it| it.format));
        [source.end.text, destination.end.text] = share_out(self.text.into(), formats);
        flags.share(&destination.end.text, &self.output_text.clone().over(TextOptions::default()));
        destination.end.text = self.output_text.over(destination.end.text);

        package.tasks.push(Located::from(Task {
            source: source.into(),
            destination: destination.into(),
            transforms: self.transforms.0,
            max_errors: task.max_errors.unwrap_or_default(),
            rejects: task.rejects.map(|path| literal_path(&path).into()),
            batch_size: task.batch_size.unwrap_or_default(),
            first_row: task.first_row.unwrap_or_default().into(),
            last_row: task.last_row.unwrap_or_default().into(),
            copy_rest: task.copy_rest,
            bulk: task.bulk,
            ..Task::default()
        }));
        with_key_names(flags.names(), || package.validate())?;
        Ok(package)
    }
}

/// With --widths, the first end whose name leaves room for it is fixed-width, unless one is known to be.
fn assume_fixed_width(given: &mut [Option<EndFormat>], paths: [&Path; 2]) {
    let is_fixed = |end: usize| match given[end] {
        Some(format) => matches!(format, EndFormat::File(FileFormat { format: Format::Fixed, .. })),
        None => Format::of_file(paths[end]) == Some(Format::Fixed),
    };
    let is_open = |&end: &usize| given[end].is_none() && may_be_fixed_width(paths[end]);
    if let Some(end) = (0..given.len()).find(is_open).filter(|_| !(0..given.len()).any(is_fixed)) {
        given[end] = Some(EndFormat::File(Format::Fixed.into()));
    }
}

fn may_be_fixed_width(path: &Path) -> bool {
    let extension = Compression::strip(path).extension().unwrap_or_default().to_ascii_lowercase();
    let is_known = Format::of_file(path).is_some() || DATABASE_EXTENSIONS.iter().any(|it| extension == *it);
    (extension == "txt" || !is_known) && !path.to_string_lossy().contains(':')
}

/// A file, or a connection that is added to `package` under the name `side`. `flag` is the one that gives `format`.
fn end(
    package: &mut Package,
    path: &Path,
    format: Option<EndFormat>,
    side: &str,
    flag: &str,
) -> Result<EndSpec, PackageError> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_stream = path.as_os_str() == "-";
    let format = match format {
        // As a path it could make a file, with the password in its name.
        Some(EndFormat::File(_)) if matches!(ConnectionString::from(path).server(), Ok(Some(_))) => {
            let message = format!("{flag} gives a file's format, but that end is a database");
            return Err(PackageError::new(message).help(format!("leave out {flag}")));
        }
        Some(EndFormat::File(format)) => Some(format),
        Some(EndFormat::Sqlite) if is_stream => {
            return Err(PackageError::new("a SQLite database must be a file, not -"));
        }
        Some(EndFormat::Sqlite) => None,
        None if ConnectionString::from(path).server()?.is_some() => None,
        None if is_stream => Some(FileFormat::default()),
        None if DATABASE_EXTENSIONS.iter().any(|known| extension == *known) => None,
        None => Some(Format::of_file(path).map(FileFormat::from).ok_or_else(|| {
            let name = hide_passwords(&path.to_string_lossy());
            PackageError::new(format!("the name {name} does not tell the format"))
                .help(format!("add {flag} and one of {}, sqlite", FileFormat::choices()))
        })?),
    };
    let path = Located::from(literal_path(path));
    if let Some(format) = format {
        return Ok(EndSpec { file: Some(path), format: Some(format.into()), ..EndSpec::default() });
    }
    let name = Located::<String>::from(side);
    package.connections.insert(name.clone(), ConnectionString::from(path.value).into());
    Ok(EndSpec { connection: Some(name), ..EndSpec::default() })
}

/// The table that is named after a source file. `flag` is the one that names another.
fn default_table(source: &EndSpec, path: &Path, flag: &str) -> Result<String, PackageError> {
    let stem = (Compression::strip(path).file_stem().and_then(|stem| stem.to_str()))
        .filter(|stem| source.file.is_some() && *stem != "-")
        .filter(|stem| path.exists() || !stem.contains(['*', '?', '[']));
    let error = PackageError::new("the source has no name to give the destination's table");
    stem.map(as_sql).ok_or(error.help(format!("add {flag} TABLE")))
}

/// A name as SQL would write it. Unquoted, a server may change its letter case.
fn as_sql(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| it.is_ascii_lowercase())
        && name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn names(names: Vec<String>) -> Option<Names> {
    (!names.is_empty()).then(|| names.into_iter().map(Located::from).collect::<Vec<_>>().into())
}
