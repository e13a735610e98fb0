//! The world of one script: its row, its objects and its host.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::ptr::NonNull;
use std::rc::Rc;

use dtspump_automation::{Dictionary, Error, Fault, Locale, RegExp, Result, Text, Variant};
use dtspump_plugin::{Column, DataType, Value, com, sys};
use encoding_rs::Encoding;

use crate::ado::Connection;
use crate::columns::{Columns, Schema};
use crate::files::{Disk, FileSystem};
use crate::lookups::Lookups;
use crate::package::Package;
use crate::phase::{PhaseInfo, PhaseObject};
use crate::records::ErrorRecords;
use crate::shell::Shell;
use crate::variables::Variables;

/// One end of the pump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `DTSSource`.
    Source,
    /// `DTSDestination`.
    Destination,
}

/// The host's services.
pub trait Host {
    /// Writes a line to the run's log.
    fn log(&self, text: &str);
    /// Whether the run has been cancelled.
    fn is_cancelled(&self) -> bool;
    /// Adds an error record to this call.
    fn add_record(&self, description: &str);
    /// Forgets this call's error records.
    fn clear_records(&self);
    /// One of the host's own objects, if it has one of that name.
    fn create_object(&self, _name: &str) -> Option<com::Com<sys::IDispatch>> {
        None
    }
}

/// The cells of the row in hand. Columns count from 0.
pub trait Cells {
    /// A cell's value.
    fn get(&mut self, side: Side, column: usize) -> Result<Value<'_>>;
    /// Converts a value into a destination cell.
    fn set(&mut self, column: usize, value: Value<'_>) -> Result<()>;
    /// Converts a source cell into a destination cell.
    fn copy(&mut self, destination: usize, source: usize) -> Result<()>;
    /// A short cut for [`get`](Self::get): a source cell's text, if it has any.
    fn source_text(&mut self, _column: usize) -> Option<&str> {
        None
    }
    /// A short cut for [`set`](Self::set): whether the column is text and has taken this UTF-8.
    fn put_text(&mut self, _column: usize, _text: &[u8]) -> bool {
        false
    }
    /// Where the run stands.
    fn phase_info(&self) -> PhaseInfo;
}

/// What the package and the run decide for a script.
pub struct Settings {
    /// How dates and numbers read and print.
    pub locale: &'static Locale,
    /// Where relative paths start.
    pub folder: PathBuf,
    /// Whether the run must write nothing and start no program.
    pub is_preview: bool,
    /// The encoding of text files that have no byte order mark.
    pub encoding: &'static Encoding,
}

/// The part of an [`Environment`] that its objects share.
pub(crate) struct Row {
    pub locale: &'static Locale,
    schemas: OnceCell<[Schema; 2]>,
    /// Set while a call lends its cells, and taken while they are in use.
    cells: Cell<Option<NonNull<dyn Cells>>>,
    text: RefCell<String>,
}

impl Row {
    #[inline]
    pub fn schema(&self, side: Side) -> Result<&Schema> {
        Ok(&self.schemas.get().ok_or_else(no_row)?[side as usize])
    }

    #[inline]
    pub fn with_cells<T>(&self, work: impl FnOnce(&mut dyn Cells) -> Result<T>) -> Result<T> {
        let mut cells = self.cells.take().ok_or_else(no_row)?;
        // SAFETY: `Environment::lend` holds the exclusive borrow for as long as the pointer is set, and
        // taking the pointer keeps a nested call from making a second reference.
        let result = work(unsafe { cells.as_mut() });
        self.cells.set(Some(cells));
        result
    }

    #[inline]
    pub fn get(&self, side: Side, column: usize) -> Result<Variant> {
        let data_type = self.schema(side)?.columns[column].data_type;
        self.with_cells(|cells| Ok(Variant::from_value(cells.get(side, column)?, data_type)))
    }

    #[inline(always)]
    pub fn set(&self, column: usize, value: &Variant) -> Result<()> {
        if let Variant::String(text) = value
            && let Some(ascii) = text.ascii_bytes()
            && self.with_cells(|cells| Ok(cells.put_text(column, ascii)))?
        {
            return Ok(());
        }
        self.convert(column, value)
    }

    #[inline(never)]
    fn convert(&self, column: usize, value: &Variant) -> Result<()> {
        let target = &self.schema(Side::Destination)?.columns[column];
        let value = value.resolved(self.locale)?;
        let mut text = self.text.borrow_mut();
        let value = value.to_value(target.data_type, self.locale, &mut text).map_err(|mut error| {
            error.cause = format!("column `{}`: {}", target.name, error.cause);
            error
        })?;
        self.with_cells(|cells| cells.set(column, value))
    }

    /// Whether text means something else in this destination column than it would with no locale.
    #[inline(always)]
    fn reads_by_locale(&self, column: usize) -> bool {
        let is_typed = |schemas: &[Schema; 2]| {
            !matches!(schemas[Side::Destination as usize].columns[column].data_type, DataType::Text { .. })
        };
        self.locale.is_specified() && self.schemas.get().is_some_and(is_typed)
    }

    #[inline(always)]
    pub fn copy(&self, destination: usize, source: usize) -> Result<()> {
        if self.reads_by_locale(destination) {
            return self.copy_by_locale(destination, source);
        }
        self.with_cells(|cells| cells.copy(destination, source))
    }

    #[inline(never)]
    fn copy_by_locale(&self, destination: usize, source: usize) -> Result<()> {
        match self.schema(Side::Source)?.columns[source].data_type {
            DataType::Text { .. } => self.convert(destination, &self.get(Side::Source, source)?),
            _ => self.with_cells(|cells| cells.copy(destination, source)),
        }
    }
}

#[cold]
fn no_row() -> Error {
    Fault::CannotPerform.because("there is no row at this point of the run")
}

/// Everything outside a script that it can reach.
pub struct Environment {
    row: Rc<Row>,
    host: Rc<dyn Host>,
    disk: Rc<Disk>,
    shell: OnceCell<Variant>,
    objects: RefCell<Vec<(String, Variant)>>,
}

impl Environment {
    /// An environment with no columns yet, and none of the host's objects.
    pub fn new(host: Rc<dyn Host>, settings: Settings) -> Rc<Self> {
        let row = Rc::new(Row {
            locale: settings.locale,
            schemas: OnceCell::new(),
            cells: Cell::new(None),
            text: RefCell::default(),
        });
        let objects = [
            ("DTSSource", Variant::object(Columns::new(row.clone(), Side::Source))),
            ("DTSDestination", Variant::object(Columns::new(row.clone(), Side::Destination))),
            ("DTSTransformPhaseInfo", Variant::object(PhaseObject(row.clone()))),
            ("DTSErrorRecords", Variant::object(ErrorRecords(host.clone()))),
        ];
        let objects = RefCell::new(objects.map(|(name, object)| (name.to_owned(), object)).into());
        Rc::new(Self { row, host, disk: Rc::new(Disk::new(settings)), shell: OnceCell::new(), objects })
    }

    /// Takes what the host's `AddVariable` delivers.
    pub fn add_variable(&self, name: &str, value: &com::Variant) -> Result<()> {
        if self.object(name).is_none() {
            let object = match name {
                sys::wzDTSGlobalVariables => {
                    value.query().map(|values| Variant::object(Variables::new(values)))
                }
                sys::wzDTSLookups => value.query().map(|all| Variant::object(Lookups::new(all))),
                _ => None,
            };
            let object = object.map_or_else(|| crate::bridge::import(value), Ok)?;
            self.objects.borrow_mut().push((name.to_owned(), object));
        }
        Ok(())
    }

    /// Sets the columns. Only the first call counts.
    pub fn set_columns(&self, source: Vec<Column>, destination: Vec<Column>) {
        self.row.schemas.get_or_init(|| [Schema::new(source), Schema::new(destination)]);
    }

    /// Lets the script use `cells` while `work` runs.
    #[inline]
    pub fn lend<T>(&self, cells: &mut dyn Cells, work: impl FnOnce() -> T) -> T {
        struct Loan<'a>(&'a Row, Option<NonNull<dyn Cells>>);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.cells.set(self.1);
            }
        }
        // SAFETY: only the lifetime changes, and `Loan` withdraws the pointer before that ends.
        let cells =
            unsafe { std::mem::transmute::<NonNull<dyn Cells + '_>, NonNull<dyn Cells>>(cells.into()) };
        let _loan = Loan(&self.row, self.row.cells.replace(Some(cells)));
        work()
    }

    /// Writes out the open text streams. It fails if they, or any that were dropped, lost text.
    pub fn flush(&self) -> Result<()> {
        self.disk.flush()
    }

    /// The last [`flush`](Self::flush).
    pub(crate) fn close(&self) -> Result<()> {
        self.disk.has_ended.set(true);
        self.disk.flush()
    }

    /// The locale that the package gives the script.
    #[inline]
    pub fn locale(&self) -> &'static Locale {
        self.row.locale
    }

    /// The global object of this name, in any letter case: `DTSSource`, `DTSGlobalVariables`, and so on.
    /// All are there by the time of [`Engine::start`](crate::Engine::start).
    pub fn object(&self, name: &str) -> Option<Variant> {
        let objects = self.objects.borrow();
        objects.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, object)| object.clone())
    }

    /// All the global objects, with their names.
    pub fn objects(&self) -> Vec<(String, Variant)> {
        self.objects.borrow().clone()
    }

    /// The index of the column that `DTSSource(key)` or `DTSDestination(key)` means. Resolve a constant
    /// once, and raise its error only when the script gets there.
    pub fn column(&self, side: Side, key: &Variant) -> Result<usize> {
        self.row.schema(side)?.find(side, key, self.row.locale)
    }

    /// A column's value.
    #[inline]
    pub fn get(&self, side: Side, column: usize) -> Result<Variant> {
        self.row.get(side, column)
    }

    /// Sets a destination column. An object gives its default value.
    #[inline]
    pub fn set(&self, column: usize, value: &Variant) -> Result<()> {
        self.row.set(column, value)
    }

    /// Copies a source column to a destination column, cell to cell.
    #[inline]
    pub fn copy(&self, destination: usize, source: usize) -> Result<()> {
        self.row.copy(destination, source)
    }

    /// Sets a destination column to text, for an engine whose strings are not [`Text`].
    #[inline]
    pub fn set_text(&self, column: usize, text: &str) -> Result<()> {
        if self.row.reads_by_locale(column) {
            return self.row.convert(column, &text.into());
        }
        self.row.with_cells(|cells| cells.set(column, text.into()))
    }

    /// The cells themselves, for an engine whose strings are not [`Text`].
    #[inline]
    pub fn with_cells<T>(&self, work: impl FnOnce(&mut dyn Cells) -> Result<T>) -> Result<T> {
        self.row.with_cells(work)
    }

    /// `CreateObject`.
    pub fn create_object(&self, class: &Text) -> Result<Variant> {
        let of_host = |name| {
            let missing = || Fault::CannotCreateObject.because(format_args!("this host has no {class:?}"));
            self.host.create_object(name).ok_or_else(missing)
        };
        Ok(match class.to_str_lossy().to_ascii_lowercase().as_str() {
            "scripting.filesystemobject" => Variant::object(FileSystem(self.disk.clone())),
            "scripting.dictionary" => Variant::object(Dictionary::default()),
            "vbscript.regexp" => {
                let host = self.host.clone();
                Variant::object(RegExp::new(move || host.is_cancelled()))
            }
            "adodb.connection" => Variant::object(Connection::new(of_host("DTSPump.Connection")?)),
            "dts.package" | "dts.package2" => Variant::object(Package::new(of_host("DTSPump.Package")?)),
            "wscript.shell" => self
                .shell
                .get_or_init(|| Variant::object(Shell::new(self.disk.clone(), self.host.clone())))
                .clone(),
            _ => {
                return Err(Fault::CannotCreateObject.because(format_args!(
                    "there is no {class:?}; scripts can create Scripting.FileSystemObject, \
                     Scripting.Dictionary, VBScript.RegExp, WScript.Shell, ADODB.Connection and DTS.Package"
                )));
            }
        })
    }

    /// `MsgBox`: writes to the run's log.
    pub fn log(&self, text: &Text) {
        self.host.log(&text.to_str_lossy());
    }

    /// Whether the script must stop, with [`Error::cancelled`].
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.host.is_cancelled()
    }
}
