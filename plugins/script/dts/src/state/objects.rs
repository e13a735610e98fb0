//! The state of the objects that both languages have, taken and given through the members that scripts use.

use std::rc::Rc;

use dtspump_automation::{
    Arguments, Dictionary, Error, Fault, Items, Locale, MemberId, Object, ObjectRef, Result, Variant,
};
use dtspump_plugin::sys::{VT_BSTR, wzDTSGlobalVariables};

use super::image::damaged;
use super::{Contents, Parts, cannot_restore, digest};
use crate::Environment;
use crate::bridge::export;
use crate::files::{OpenMode, TextStream};
use crate::shell::first_environment;

const SHELL_TYPE: &str = "IWshShell3";

/// The objects that can be made anew: what `TypeName` calls each, its class, and the properties that it keeps.
const CLASSES: [(&str, &str, &[&str]); 4] = [
    ("Dictionary", "Scripting.Dictionary", &[]),
    ("IRegExp2", "VBScript.RegExp", &["Pattern", "Global", "IgnoreCase", "Multiline"]),
    ("FileSystemObject", "Scripting.FileSystemObject", &[]),
    (SHELL_TYPE, "WScript.Shell", &[]),
];

/// How the kinds of some objects start.
const GLOBAL: &str = "global ";
const STREAM: &str = "TextStream ";
pub const STALE: &str = "leftover ";
const CLOSED_CONNECTION: &str = "closed Connection";

fn arguments(values: &[Variant]) -> Arguments<'_> {
    Arguments::new(values, Locale::unspecified())
}

fn get(object: &ObjectRef, member: &str, values: &[Variant]) -> Result<Variant> {
    object.get(object.member(member).ok_or(Fault::NoSuchMember)?, arguments(values))
}

fn put(object: &ObjectRef, member: &str, keys: &[Variant], value: Variant) -> Result<()> {
    object.put(object.member(member).ok_or(Fault::NoSuchMember)?, arguments(keys), value)
}

fn text(object: &ObjectRef, member: &str) -> Result<String> {
    Ok(get(object, member, &[])?.to_text(Locale::unspecified())?.to_string())
}

fn properties(object: &ObjectRef, names: &[&str]) -> Result<Parts> {
    names.iter().map(|&name| Ok((name.into(), get(object, name, &[])?))).collect()
}

/// The package's variables that the host cannot give back as the script knows them.
pub fn variables(environment: &Environment) -> Result<Vec<(String, Variant)>> {
    let Some(all) = environment.object(wzDTSGlobalVariables).and_then(Variant::into_object) else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    for variable in all.items()?.into_iter().filter_map(Variant::into_object) {
        // One that cannot be read is another thread's or another plugin's.
        let Ok(value) = get(&variable, "Value", &[]) else { continue };
        let is_ours = match &value {
            Variant::Object(_) | Variant::Nothing | Variant::Array(_) | Variant::Error(_) => true,
            // The host has these as mere text.
            Variant::Decimal(_) | Variant::Date(_) => export(&value)?.vt() == VT_BSTR,
            Variant::String(text) => text.is_script_date(),
            _ => false,
        };
        if is_ours {
            found.push((text(&variable, "Name")?, value));
        }
    }
    Ok(found)
}

pub fn set_variable(environment: &Environment, name: &str, value: Variant) -> Result<()> {
    let all = environment.object(wzDTSGlobalVariables).and_then(Variant::into_object).ok_or_else(damaged)?;
    put(&all, "Item", &[name.into()], value)
}

fn environment_of(shell: &ObjectRef) -> Result<ObjectRef> {
    get(shell, "Environment", &[])?.into_object().ok_or_else(|| Fault::Internal.into())
}

/// The environment variables that a script has set, and those that it has removed, as Empty.
fn changed_environment(shell: &ObjectRef) -> Result<Parts> {
    let (mut first, mut parts) = (first_environment(), Vec::new());
    for item in environment_of(shell)?.items()? {
        let item = item.to_text(Locale::unspecified())?.to_string();
        let (name, value) = item.split_once('=').unwrap_or_default();
        if first.remove(name).is_none_or(|old| old != value) {
            parts.push((name.into(), value.into()));
        }
    }
    parts.extend(first.keys().map(|name| (name.as_str().into(), Variant::Empty)));
    Ok(parts)
}

pub fn take_apart(object: &ObjectRef, environment: &Environment) -> Result<Contents> {
    let is_it =
        |(_, value): &&(String, Variant)| matches!(value, Variant::Object(it) if Rc::ptr_eq(it, object));
    let (type_name, bare) = (object.type_name(), |kind| Contents::Parts(kind, Vec::new()));
    if let Some((name, _)) = environment.objects.iter().find(is_it) {
        return Ok(bare(format!("{GLOBAL}{name}")));
    } else if object.downcast::<StaleObject>().is_some() {
        return Ok(bare(format!("{STALE}{type_name}")));
    } else if let Some(stream) = object.downcast::<TextStream>().filter(|stream| stream.is_open()) {
        let (mode, is_unicode, path) = stream.origin();
        let kind = |mode| format!("{STREAM}{mode} {is_unicode} {}", path.display());
        return Ok(match mode {
            OpenMode::Read => Contents::Parts(kind("read"), properties(object, &["Line", "Column"])?),
            OpenMode::Append => bare(kind("append")),
            OpenMode::Write | OpenMode::WriteNew => Contents::Unsaved(format!(
                "a stream that writes {} from its start, and does not append",
                path.display()
            )),
        });
    } else if object.downcast::<Dictionary>().is_some() {
        let Variant::Array(items) = get(object, "Items", &[])? else { return Err(Fault::Internal.into()) };
        let mode = (Variant::Null, get(object, "CompareMode", &[])?);
        let entries = object.items()?.into_iter().zip(items.items().iter().cloned());
        return Ok(Contents::Parts(type_name.to_owned(), [mode].into_iter().chain(entries).collect()));
    }
    Ok(match type_name {
        // A class of a script in the other language may have any name.
        _ if object.member("") == Some(MemberId::DEFAULT) => Contents::Foreign,
        SHELL_TYPE => Contents::Parts(type_name.to_owned(), changed_environment(object)?),
        _ if let Some((.., names)) = CLASSES.iter().find(|class| class.0 == type_name) => {
            Contents::Parts(type_name.to_owned(), properties(object, names)?)
        }
        "Connection" if get(object, "State", &[])?.as_integer() == Some(0) => {
            Contents::Parts(CLOSED_CONNECTION.to_owned(), properties(object, &["ConnectionString"])?)
        }
        // Its string may have a password, so not even a digest of that is stored.
        "Connection" | "Package" | "IWshEnvironment" | "GlobalVariables" => bare(type_name.to_owned()),
        "Lookup" | "GlobalVariable" | "DTSDataPumpColumn" => {
            bare(format!("{type_name} {}", text(object, "Name")?))
        }
        "File" | "Folder" => bare(format!("{type_name} #{}", digest(text(object, "Path")?))),
        "TextStream" | "Recordset" | "Fields" | "Field" | "Files" | "Folders" | "IMatchCollection2"
        | "IMatch2" | "ISubMatches" => bare(format!("{STALE}{type_name}")),
        _ => Contents::Foreign,
    })
}

pub fn make(kind: &str, environment: &Environment) -> Result<Option<ObjectRef>> {
    let (start, rest) = kind.split_at(kind.find(' ').map_or(0, |space| space + 1));
    let value = match (start, rest) {
        (GLOBAL, name) => environment.object(name).unwrap_or_default(),
        (STALE, type_name) => Variant::object(StaleObject(type_name.to_owned())),
        (STREAM, origin) => {
            let [mode, is_unicode, path] = origin.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return Err(damaged());
            };
            let mode = if mode == "read" { OpenMode::Read } else { OpenMode::Append };
            TextStream::open(&environment.disk, path.into(), mode, false, is_unicode == "true")?
        }
        ("Lookup " | "GlobalVariable ", name) => {
            let all =
                environment.object(if start == "Lookup " { "DTSLookups" } else { wzDTSGlobalVariables });
            arguments(&[name.into()]).element_of(&all.unwrap_or_default())?
        }
        _ if kind == CLOSED_CONNECTION => environment.create_object(&"ADODB.Connection".into())?,
        _ => match CLASSES.iter().find(|class| class.0 == kind) {
            Some(&(_, class, _)) => environment.create_object(&class.into())?,
            None => return Ok(None),
        },
    };
    Ok(value.into_object())
}

pub fn fill(object: &ObjectRef, parts: Parts) -> Result<()> {
    let mut parts = parts.into_iter();
    if object.downcast::<Dictionary>().is_some() {
        get(object, "RemoveAll", &[])?;
        put(object, "CompareMode", &[], parts.next().ok_or_else(damaged)?.1)?;
        return parts.try_for_each(|(key, item)| object.put(MemberId::DEFAULT, arguments(&[key]), item));
    }
    for (name, value) in parts {
        let name = name.to_text(Locale::unspecified())?.to_string();
        if object.downcast::<TextStream>().is_some() {
            read_up_to(object, &name, &value)?;
        } else if object.type_name() == SHELL_TYPE {
            let (environment, name) = (environment_of(object)?, [name.as_str().into()]);
            match value {
                Variant::Empty => drop(get(&environment, "Remove", &name)?),
                value => put(&environment, "Item", &name, value)?,
            }
        } else {
            put(object, &name, &[], value)?;
        }
    }
    Ok(())
}

/// Reads past text until the stream's `Line` or `Column` is as `wanted`.
fn read_up_to(stream: &ObjectRef, member: &str, wanted: &Variant) -> Result<()> {
    let place = || get(stream, member, &[]).map(|place| place.as_integer());
    while place()? < wanted.as_integer() {
        get(stream, if member == "Line" { "SkipLine" } else { "Skip" }, &[1.into()])?;
    }
    if place()? != wanted.as_integer() {
        return Err(cannot_restore("a file that the script reads has changed"));
    }
    Ok(())
}

/// Stands for a result that a script has left in a global, such as a recordset or a closed stream. Scripts
/// nearly always replace these before they look at them, so it stops the task only if it is used.
struct StaleObject(String);

impl StaleObject {
    fn refusal(&self) -> Error {
        cannot_restore(format_args!(
            "the script uses a {} from before the stop, which a checkpoint cannot keep; start from the first row \
             with --restart",
            self.0
        ))
    }
}

impl Object for StaleObject {
    fn type_name(&self) -> &str {
        &self.0
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Some(MemberId(1 + u32::from(name.eq_ignore_ascii_case("Close"))))
    }

    fn get(&self, member: MemberId, _: Arguments<'_>) -> Result<Variant> {
        if Some(member) == self.member("Close") { Ok(Variant::Empty) } else { Err(self.refusal()) }
    }

    fn put(&self, _: MemberId, _: Arguments<'_>, _: Variant) -> Result<()> {
        Err(self.refusal())
    }

    fn items(&self) -> Result<Items> {
        Err(self.refusal())
    }
}
