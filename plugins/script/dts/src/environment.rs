//! The world of one script: its row, its objects and its host.

use std::cell::OnceCell;
use std::rc::Rc;

use dtspump_automation::{Dictionary, Fault, Locale, RegExp, Result, Text, Variant};
use dtspump_plugin::{Host, Level, com, sys};

use crate::ado::Connection;
use crate::cells::Side;
use crate::columns::ColumnCollection;
use crate::files::{Disk, FileSystem};
use crate::lookups::Lookups;
use crate::package::Package;
use crate::phase::PhaseObject;
use crate::records::ErrorRecords;
use crate::row::CurrentRow;
use crate::shell::Shell;
use crate::source::ScriptSettings;
use crate::variables::Variables;

/// Everything outside a script that it can reach.
pub struct Environment {
    /// The columns and cells of the current row.
    pub row: Rc<CurrentRow>,
    host: Rc<Host>,
    pub(crate) disk: Rc<Disk>,
    /// The shell, if the script has made it.
    pub(crate) shell: OnceCell<Variant>,
    /// All the global objects, with their names.
    pub objects: Vec<(String, Variant)>,
}

impl Environment {
    /// An environment with the host's objects, and no columns yet.
    pub fn new(host: &Host, settings: ScriptSettings) -> Result<Rc<Self>> {
        let (row, host) = (Rc::new(CurrentRow::new(settings.locale)), Rc::new(host.clone()));
        let objects = [
            ("DTSSource", Variant::object(ColumnCollection::new(row.clone(), Side::Source))),
            ("DTSDestination", Variant::object(ColumnCollection::new(row.clone(), Side::Destination))),
            ("DTSTransformPhaseInfo", Variant::object(PhaseObject(row.clone()))),
            (sys::wzDTSErrorRecords, Variant::object(ErrorRecords(host.clone()))),
        ];
        let objects = objects.map(|(name, object)| (name.to_owned(), object)).into();
        let disk = Rc::new(Disk::new(settings));
        let mut environment = Self { row, host: host.clone(), disk, shell: OnceCell::new(), objects };
        for (name, value) in host.objects() {
            if environment.object(name).is_none() {
                environment.objects.push((name.clone(), host_object(name, value)?));
            }
        }
        Ok(environment.into())
    }

    /// Writes out the open text streams. It fails if they, or any that were dropped, lost text.
    pub fn flush(&self) -> Result<()> {
        self.disk.flush()
    }

    /// The locale that the package gives the script.
    #[inline]
    pub fn locale(&self) -> &'static Locale {
        self.row.locale
    }

    /// The global object of this name, in any letter case: `DTSSource`, `DTSGlobalVariables`, and so on.
    pub fn object(&self, name: &str) -> Option<Variant> {
        let (_, object) = self.objects.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(object.clone())
    }

    /// `CreateObject`.
    pub fn create_object(&self, class: &Text) -> Result<Variant> {
        let of_host = |name| {
            let missing = || Fault::CannotCreateObject.refusal(format_args!("this host has no {class:?}"));
            self.host.create_object(name).ok_or_else(missing)
        };
        let new_shell = || Variant::object(Shell::new(self.disk.clone(), self.host.clone()));
        Ok(match class.to_str_lossy().to_ascii_lowercase().as_str() {
            "scripting.filesystemobject" => Variant::object(FileSystem(self.disk.clone())),
            "scripting.dictionary" => Variant::object(Dictionary::default()),
            "vbscript.regexp" => {
                let host = self.host.clone();
                Variant::object(RegExp::new(move || host.is_cancelled()))
            }
            "adodb.connection" => Variant::object(Connection::new(of_host("DTSPump.Connection")?)),
            "dts.package" | "dts.package2" => Variant::object(Package::new(of_host("DTSPump.Package")?)),
            "wscript.shell" => self.shell.get_or_init(new_shell).clone(),
            _ => {
                return Err(Fault::CannotCreateObject.refusal(format_args!(
                    "there is no {class:?}; scripts can create Scripting.FileSystemObject, \
                     Scripting.Dictionary, VBScript.RegExp, WScript.Shell, ADODB.Connection and DTS.Package"
                )));
            }
        })
    }

    /// `MsgBox`: writes to the run's log.
    pub fn log(&self, text: &Text) {
        self.host.log(Level::Info, &text.to_str_lossy());
    }

    /// Whether the script must stop, with [`Error::cancelled`](dtspump_automation::Error::cancelled).
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.host.is_cancelled()
    }
}

/// The script's view of what the host's `AddVariable` has delivered.
fn host_object(name: &str, value: &com::Variant) -> Result<Variant> {
    Ok(match name {
        sys::wzDTSGlobalVariables if let Some(all) = value.query() => Variant::object(Variables::new(all)),
        sys::wzDTSLookups if let Some(all) = value.query() => Variant::object(Lookups::new(all)),
        _ => crate::bridge::import(value)?,
    })
}
