//! A preview leaves the machine as it was.

use std::fs;
use std::path::Path;

use dtspump_automation::{Arguments, Locale, Variant};
use dtspump_plugin::Host;
use dtspump_script::{Environment, ScriptSettings};

fn call(object: &Variant, member: &str, values: &[Variant]) -> Variant {
    let Variant::Object(object) = object else { panic!("{object:?} is no object") };
    object.get(object.member(member).unwrap(), Arguments::new(values, Locale::unspecified())).unwrap()
}

/// Makes each kind of change, and gives the folder's names and the text of `log` afterwards.
fn change_everything(is_preview: bool) -> (Vec<String>, String) {
    let scratch = tempfile::tempdir().unwrap();
    let folder: &Path = scratch.path();
    for name in ["log", "old", "doomed"] {
        fs::write(folder.join(name), "a").unwrap();
    }
    let (locale, encoding) = (Locale::unspecified(), encoding_rs::UTF_8);
    let settings = ScriptSettings { locale, folder: folder.into(), is_preview, encoding };
    let environment = Environment::new(&Host::default(), settings).unwrap();
    let files = environment.create_object(&"Scripting.FileSystemObject".into()).unwrap();
    let shell = environment.create_object(&"WScript.Shell".into()).unwrap();

    call(&call(&files, "OpenTextFile", &["log".into(), 8.into()]), "Write", &["b".into()]);
    call(&call(&files, "CreateTextFile", &["made".into()]), "Close", &[]);
    call(&files, "CopyFile", &["made".into(), "copied".into()]);
    call(&files, "MoveFile", &["old".into(), "moved".into()]);
    call(&call(&files, "GetFile", &["doomed".into()]), "Delete", &[]);
    call(&files, "CreateFolder", &["folder".into()]);
    call(&shell, "Run", &["touch touched".into(), 0.into(), true.into()]);
    environment.flush().unwrap();

    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    (names, fs::read_to_string(folder.join("log")).unwrap())
}

#[test]
fn a_preview_changes_nothing() {
    let (names, log) = change_everything(true);
    assert_eq!((names.join(" ").as_str(), log.as_str()), ("doomed log old", "a"));
    let (names, log) = change_everything(false);
    assert_eq!((names.join(" ").as_str(), log.as_str()), ("copied folder log made moved touched", "ab"));
}
