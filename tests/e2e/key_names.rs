//! A message names the flag for a user of `copy`, and the key for a package's author.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Folder, project};

/// The flags that stand for no key, or for one of which no message here speaks.
const UNSPOKEN: &str = "--help --json --quiet --threads --preview --resume --restart --retry --save --no-infer \
                        --type --copy-rest --bulk --stateless --rejects";

fn flags_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
    words.filter(|word| word.starts_with("--")).map(str::to_owned).collect()
}

fn flags_of_copy() -> BTreeSet<String> {
    flags_in(&Folder::new().dtspump(&["copy", "--help"]).exits(0).stdout)
}

/// The keys that have flags, as a message would quote them.
fn quoted_keys() -> Vec<String> {
    let schema = fs::read_to_string(project("docs/package.schema.json")).unwrap();
    let alike = flags_of_copy().into_iter().map(|flag| flag[2..].replace('-', "_"));
    // A SQL task's `into` is not what the flag of that name stands for.
    let keys =
        alike.filter(|key| schema.contains(&format!("\"{key}\": {{")) && key != "into" && key != "type");
    let keys = keys.chain(["format", "types", "plugin", "parameters"].map(String::from));
    keys.flat_map(|key| [format!("`{key}`"), format!("`{key} = ")]).collect()
}

fn folder() -> Folder {
    let folder = Folder::with("in.csv", "a,b\n1,x\n2,y\n");
    folder.write("parquet.csv", b"PAR1\x15").sql("in.db", "CREATE TABLE t (a); CREATE TABLE u (a)");
    folder.dtspump(&["plugin", "new", "mask", "--lang", "c"]).exits(0);
    folder
}

#[test]
fn each_flag_of_copy_is_named_in_place_of_its_key() {
    let mut cases = [
        ("parquet.csv -", "--from"),
        ("in.csv out.unknown", "--to"),
        ("in.db out.db", "--query --table"),
        ("in.csv - --table t", "--table"),
        ("in.csv - --sheet s", "--sheet"),
        ("in.csv - --into t", "--into"),
        ("in.csv - --columns a", "--columns --select"),
        ("in.db - --skip 1", "--skip"),
        ("in.db - --skip-footer 1", "--skip-footer"),
        ("in.db - --keep-empty-rows", "--keep-empty-rows"),
        ("in.csv out.db --key a", "--key --mode"),
        ("in.csv - --first-row 2 --last-row 1", "--first-row --last-row"),
        ("in.csv - --type b=int32", "--max-errors --null"),
        ("in.db in.db --table t --mode truncate --batch-size 1", "--batch-size"),
        ("in.csv - --transform =a", "--transform"),
        ("in.csv - --transform mask/mask.c", "--transform"),
        ("in.csv - --transform mid=a", "--parameter"),
        ("in.db out.db --table t --header", "--header"),
        ("in.db out.db --table t --no-header", "--no-header"),
        ("in.db out.db --table t --to-header true", "--to-header"),
    ]
    .map(|(arguments, flags)| (arguments.to_owned(), flags.to_owned()))
    .to_vec();
    let text = "delimiter=; line-end=lf quote=' escape=/ encoding=latin1 null=NA date-format=yyyyMMdd decimal=, widths=1";
    for (name, value) in text.split(' ').filter_map(|setting| setting.split_once('=')) {
        for flag in [format!("--{name}"), format!("--to-{name}")] {
            cases.push((format!("in.db out.db --table t {flag} {value}"), flag));
        }
    }

    let (folder, keys, mut named) = (folder(), quoted_keys(), flags_in(UNSPOKEN));
    for (arguments, flags) in cases {
        let said = folder.copy(&arguments).stderr;
        assert_eq!(flags_in(&said), flags_in(&flags), "copy {arguments}\n{said}");
        assert!(!keys.iter().any(|key| said.contains(key)), "copy {arguments}\n{said}");
        named.extend(flags_in(&flags));
    }
    assert_eq!(named, flags_of_copy());
}

#[test]
fn no_message_spells_out_a_key_that_has_a_flag() {
    let (keys, mut paths, mut found) =
        (quoted_keys(), vec![project("host"), project("plugin-api/runtime")], vec![]);
    assert!(keys.contains(&"`skip_footer`".into()));
    while let Some(path) = paths.pop() {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && name != "kit" && name != "tests" {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs") && !name.ends_with("tests.rs") {
            let source = fs::read_to_string(&path).unwrap();
            let lines = source.lines().take_while(|line| *line != "mod tests {");
            let code = lines.filter(|line| !line.trim_start().starts_with("//"));
            let spelt = code.filter(|line| keys.iter().any(|key| line.contains(key)));
            found.extend(spelt.map(|line| format!("{}: {}", path.display(), line.trim())));
        }
    }
    assert!(found.is_empty(), "format a constant of dtspump_runtime::keys instead:\n{}", found.join("\n"));
}

#[test]
fn the_author_of_a_package_reads_keys() {
    let said = folder().pump("source.types.b = 'int32'").exits(1).says(&["`null`", "`max_errors`"]).stderr;
    assert_eq!(flags_in(&said), BTreeSet::new());
    folder().pump("transform = [{ plugin = 'mid', columns = ['a'] }]").exits(2).says(&["`parameters.start`"]);
}

#[test]
fn the_reasons_and_the_report_of_a_copy_name_flags_whichever_thread_failed_the_row() {
    let folder = Folder::with("in.csv", format!("n\n{}", format!("x{}\n", "y".repeat(999)).repeat(3000)));
    let copy = "in.csv out.csv --type n=int32 --max-errors 2999 --threads 4 --rejects r.csv --json";
    let report = folder.copy(copy).exits(1).report();
    assert!(report["tasks"][0]["error"].as_str().unwrap().contains("--max-errors"));
    let reasons = folder.files().into_iter().find(|name| name.ends_with(".jsonl")).unwrap();
    assert_eq!(folder.read(&reasons).matches("set --null").count(), 3000);
}

#[test]
fn a_column_that_is_named_like_a_key_keeps_its_name() {
    let folder = Folder::with("in.csv", "skip,table\n1,2\n");
    let said = folder.copy("in.csv - --select skipp").exits(2).says(&["did you mean `skip`?"]).stderr;
    assert_eq!(flags_in(&said), BTreeSet::new());
}

#[test]
fn a_message_about_the_destination_names_the_destinations_flag() {
    let folder = Folder::with("in.csv", "a\nNA\n€\n");
    folder.copy("in.csv - --null x --quote ' --to-quote= --to-null NA").exits(1).says(&["another --to-null"]);
    folder.write("old.csv", b"caf\xE9\n1\n").copy("in.csv old.csv --mode append").says(&["--to-encoding"]);
}

#[test]
fn a_package_that_a_copy_runs_speaks_of_its_keys() {
    let folder = folder();
    let inner = "[[task]]\nsource = { file = 'in.csv', types.b = 'int32' }\ndestination.file = 'inner.csv'";
    let script = "Function Main()\nSet inner = CreateObject(\"DTS.Package\")\ninner.LoadFromStorageFile \"inner.toml\"\n\
                  inner.Execute\nEnd Function";
    folder.write("inner.toml", inner).write("run.vbs", script);
    folder
        .copy("in.csv - --transform run.vbs")
        .exits(1)
        .says(&["`max_errors` allows", "--max-errors allows"]);
}
