//! `copy --save`, and the JSON Schema of what it writes.

use std::process::Command;
use std::{env, fs};

use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome, project};

#[test]
fn the_saved_package_is_tidy() {
    let folder = Folder::with("data/orders.csv", "id;zip\n1;00420\n");
    folder.write("jobs/.keep", "");
    let line = "copy data/orders.csv shop.db --type id=int32 --delimiter ; --max-errors 5 --mode replace \
                --transform mid=zip --parameter start=2 --transform trim=id --save jobs/load.toml";
    folder.dtspump(&line.split(' ').collect::<Vec<_>>()).exits(0).says(&["saved jobs/load.toml"]);
    let expected = r#"[connections]
destination = "../shop.db"

[[task]]
source = { file = "../data/orders.csv", types = { id = "int32" }, delimiter = ";" }
destination = { connection = "destination", table = "orders", mode = "replace" }
max_errors = 5

[[task.transform]]
plugin = "mid"
columns = ["zip"]
parameters = { start = "2" }

[[task.transform]]
plugin = "trim"
columns = ["id"]
"#;
    assert_eq!(folder.read("jobs/load.toml"), expected);
}

#[test]
fn the_file_of_a_script_engine_is_found_from_the_package() {
    let folder = Folder::with("in.csv", "id\n1\n");
    folder.write("jobs/rule", "function Main() { DTSDestination('id') = 7; return DTSTransformStat_OK }");
    folder
        .copy("in.csv out.csv --transform jscript --parameter file=jobs/rule --preview --save jobs/p.toml")
        .exits(0);
    folder.dtspump(&["run", "jobs/p.toml"]).exits(0);
    assert_eq!(folder.read("out.csv"), "id\n7\n");
}

#[test]
fn running_it_repeats_the_copy_from_any_folder() {
    let folder =
        Folder::with("in ${X}/Order's.csv", "id,day,zip,price\n1,2031-03-09,00420,1.50\n2,,+17,2.25\n");
    folder.write("in ${X}/jobs/.keep", "").write("texts/00420", "near").write("texts/+17", "far");
    let (source, package) = ("in ${X}/Order's.csv", "in ${X}/jobs/load.toml");
    let transform = ["--transform", "read_file=zip", "--parameter", "directory=texts"];
    folder.dtspump(&[&["copy", source, "${Y}.db", "--save", package][..], &transform].concat()).exits(0);
    let contents = || {
        ["SELECT sql FROM sqlite_schema", "SELECT *, typeof(id) FROM \"Order's\""]
            .map(|it| folder.query("${Y}.db", it))
    };
    let copied = contents();

    fs::remove_file(folder.path("${Y}.db")).unwrap();
    let mut run = folder.command(&["run", "../in ${X}/jobs/load.toml"]);
    Outcome::from(run.current_dir(folder.path("texts")).output().unwrap()).exits(0);
    assert_eq!(contents(), copied);
}

#[test]
fn no_file_is_overwritten_and_a_failed_copy_is_not_saved() {
    let folder = Folder::with("in.csv", "id\nx\n");
    folder.write("old.toml", "mine");
    let copy = |flags: &[&str]| folder.dtspump(&[&["copy", "in.csv", "out.csv", "--save"], flags].concat());
    copy(&["old.toml"]).exits(2).says(&["that file exists"]);
    copy(&["./out.csv"]).exits(2).says(&["the copy writes that file"]);
    copy(&["nowhere/new.toml"]).exits(2).says(&["nowhere/new.toml"]);
    copy(&["new.toml", "--type", "id=int32"]).exits(1).says(&["new.toml was not saved"]);
    assert_eq!(folder.files(), ["in.csv", "old.toml"]);
    assert_eq!(folder.read("old.toml"), "mine");

    copy(&["new.toml", "--preview"]).exits(0);
    assert_eq!(folder.files(), ["in.csv", "new.toml", "old.toml"]);
}

#[test]
fn the_committed_schema_is_up_to_date() {
    let (path, printed) =
        (project("docs/package.schema.json"), Folder::new().dtspump(&["schema"]).exits(0).stdout);
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&path, &printed).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|committed| committed == printed),
        "docs/package.schema.json is stale; rewrite it with: UPDATE_SCHEMA=1 cargo test --test e2e committed_schema"
    );
}

#[test]
#[ignore = "needs Python's jsonschema, which tests/run installs"]
fn the_schema_accepts_the_example_packages_and_refuses_slips() {
    let folder = Folder::new();
    folder.write("schema.json", folder.dtspump(&["schema"]).exits(0).stdout);
    let mut python = Command::new("python3");
    python.arg(project("tests/e2e/validate_packages.py")).arg(folder.path("schema.json")).arg(project(""));
    Outcome::from(python.output().unwrap()).exits(0);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_password_gives_way_to_an_environment_variable() {
    let (server, folder) = (PostgresServer::stopped(), Folder::with("order.csv", "id\n1\n"));
    server.write("data/pg_hba.conf", "host all pump all trust\nhost all all all md5\nlocal all all trust");
    server.start();
    server.query("CREATE USER me SUPERUSER PASSWORD 'p@hunter2'");
    let url = server.url().replace("pump", "me:p%40hunter2");

    let previewed = folder.dtspump(&["copy", "order.csv", &url, "--preview", "--save", "job.toml"]);
    let previewed = previewed.exits(0).says(&["DESTINATION_PASSWORD"]);
    assert!(previewed.stdout.contains("CREATE TABLE"), "{}", previewed.stdout);
    assert_eq!(server.query("SELECT count(*) FROM pg_tables WHERE tablename = 'order'"), ["0"]);
    assert!(![folder.read("job.toml"), previewed.stdout, previewed.stderr].concat().contains("hunter2"));

    folder.dtspump(&["run", "job.toml"]).exits(2).says(&["`DESTINATION_PASSWORD` is not set"]);
    let mut run = folder.command(&["run", "job.toml"]);
    Outcome::from(run.env("DESTINATION_PASSWORD", "p%40hunter2").output().unwrap()).exits(0);
    assert_eq!(server.query("SELECT id + 1 FROM \"order\""), ["2"]);
}
