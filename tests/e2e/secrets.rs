//! Secrets and passwords stay out of all that the command says or keeps, and are untouched in its rows.

use std::io::Write;
use std::process::Stdio;

use crate::database::{Database, TO_T, on_each_database};
use crate::support::{Folder, Outcome, wait_until};

on_each_database!(no_message_shows_a_secret);

/// Longer than what a server quotes of a failing row.
const SECRET: &str = "hunter2-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Makes a table `t` that refuses any row, in words that quote its `k`.
fn make_tattler(db: &dyn Database) {
    let connection = db.connection();
    if connection.ends_with(".db") {
        db.execute(
            "CREATE TABLE t (k TEXT); CREATE TRIGGER it BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, new.k); END",
        );
    } else if connection.contains("MariaDB") {
        db.execute(&format!("CREATE TABLE t (k VARCHAR(99) UNIQUE); INSERT INTO t VALUES ('{SECRET}')"));
    } else {
        db.execute("CREATE TABLE t (k text CHECK (k = ''))");
    }
}

fn no_message_shows_a_secret(db: &dyn Database) {
    make_tattler(db);
    db.execute("CREATE TABLE numbers (k INTEGER)");
    let (insert, key) = ("INSERT INTO t VALUES (?)", r#"DTSGlobalVariables("Key").Value"#);
    let (to_file, write) = (
        "source.file = 'in.csv'\ndestination.file = 'out.csv'",
        format!("DTSDestination(1) = {key}\nMain = 1"),
    );
    let scripted = |task: &str, body: &str| {
        format!(
            "{task}\nrejects = 'bad.csv'\n[[task.transform]]\nplugin = 'vbscript'\ncolumns = ['k']\n\
             parameters.script = '''\nFunction Main()\n{body}\nEnd Function'''"
        )
    };
    for task in [
        format!("connection = 'db'\nsql = '{insert}'\nparameters = ['Key']"),
        scripted(
            &format!("{to_file}\nlookups.it = {{ connection = 'db', sql = '{insert}' }}"),
            &format!("DTSLookups(1).Execute {key}\n{write}"),
        ),
        scripted(
            to_file,
            &format!(
                "Set db = CreateObject(\"ADODB.Connection\")\ndb.Open \"db\"\ndb.Query \"{insert}\", {key}\n{write}"
            ),
        ),
        scripted(
            to_file,
            &format!(
                "Set db = CreateObject(\"ADODB.Connection\")\ndb.Open \"db\"\n\
                 db.Execute \"INSERT INTO t VALUES ('\" & {key} & \"')\"\n{write}"
            ),
        ),
        scripted(&format!("{to_file}\ndestination.types.k = 'int32'"), &write),
        scripted(TO_T, &write),
        scripted(&TO_T.replace("'t'", "'numbers'"), &write),
        scripted(
            &format!("{TO_T}\nqueries.insert.sql = '{insert}'"),
            &format!("{write}\nMain = DTSTransformStat_InsertQuery"),
        ),
    ] {
        let folder = Folder::with("in.csv", "k\n1\n");
        let task = format!("{task}\n[variables]\nKey = {{ value = '{SECRET}', secret = true }}");
        let failed = db.task(&folder, &task).exits(1).says(&["***"]);
        let rejects = folder.files().into_iter().filter(|name| name.starts_with("bad"));
        let shown = format!("{failed:?}{}", String::from_iter(rejects.map(|name| folder.read(&name))));
        assert!(!shown.contains("hunter2"), "{task}\n{shown}");
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_source_and_a_commit_show_no_secret() {
    let (server, folder) = (crate::postgres_server::PostgresServer::new(), Folder::new());
    server.query("CREATE TABLE t (k text PRIMARY KEY, up text REFERENCES t INITIALLY DEFERRED)");
    for query in ["SELECT ?::text::int AS k", "SELECT 1 AS k, ?::text AS up"] {
        let task = format!(
            "source = {{ connection = 'db', query = '{query}', parameters = ['Key'] }}\n\
             destination = {{ connection = 'db', table = 't' }}\n\
             [variables]\nKey = {{ value = '{SECRET}', secret = true }}"
        );
        let failed = server.task(&folder, &task).exits(1).says(&["***"]);
        assert!(!format!("{failed:?}").contains("hunter2"), "{failed:?}");
    }
}

const KEY: &str = "[variables]\nKey = { value = 'hunter2', secret = true }\n";
const COPY: &str = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n";

#[track_caller]
fn assert_hidden(outcome: Outcome) -> Outcome {
    let shown = format!("{outcome:?}");
    assert!(!shown.contains("hunter"), "{shown}");
    outcome
}

/// A task whose script, with this body, writes the column `k`.
fn scripted(keys: &str, body: &str) -> String {
    format!(
        "{COPY}{keys}\n[[task.transform]]\nplugin = 'vbscript'\ncolumns = ['k']\nparameters.script = '''\n\
         Function Main()\nSet all = DTSGlobalVariables\nMain = 1\n{body}\nEnd Function'''\n"
    )
}

#[test]
fn a_slip_in_a_package_quotes_no_secret() {
    let folder = Folder::with("in.csv", "k\n1\n");
    for (declaration, words) in [
        ("variables.Key = { value = 'hunter2', secret = true, tpye = 'text' }", "`type`?"),
        ("variables.Key = { value = 'hunter2', secrte = true }", "`secret`?"),
        ("variables.Key = { secret = 'hunter2' }", "true or false"),
        ("variables.Key = { value = 'hunter2, secret = true }", "job.toml:"),
        ("variables.Key = { value = hunter2, secret = true }", "job.toml:1"),
        ("varaibles.Key = { value = ['hunter2'], secret = true }", "`variables`?"),
        ("variables = { Key = { value = 'hunter2', secret = true }, N = { type = 'int' } }", "int"),
        ("[variables.Key]\nvalue = \"hunter2\\q\"\nsecret = true", "job.toml:2"),
        ("[variables.Key]\nvalue = \"\"\"\nhunter2\\q==\n\"\"\"\nsecret = true", "job.toml:3"),
        ("[variables.Key]\nvalue = 'hunter2'\nsecret = true\nkind = 1", "unknown key `kind`"),
        ("connections.db = 'odbc:DSN=erp;AccessToken=hunter2' oops", "job.toml:1"),
    ] {
        assert_hidden(folder.run(&format!("{declaration}\n{COPY}"))).exits(2).says(&[words]);
    }
    let plain = format!("{KEY}Limit = {{ value = 'plain', tpye = 'text' }}\n{COPY}");
    folder.run(&plain).exits(2).says(&["value = 'plain'"]);
}

#[test]
fn the_log_and_the_variables_hide_what_is_built_from_a_secret_and_the_rows_do_not() {
    let folder = Folder::with("in.csv", "k\n1\n2\n");
    let body = r#"MsgBox "key " & all("Key")
        all("Header") = "Bearer " & all("Key")
        all("Both") = Array(1, all("Key").Value)
        DTSDestination(1) = all("Key")
        all("Key") = "hunter-" & DTSSource(1)"#;
    let package = format!("{KEY}Url = 'mysql://me:hunter9@db/dw'\n{}", scripted("", body));
    let done = assert_hidden(folder.run(&package)).exits(0).says(&["row 1: key ***", "row 2: key ***"]);
    let variables =
        serde_json::json!({"Header": "Bearer ***", "Both": [1, "***"], "Url": "mysql://me:***@db/dw"});
    assert_eq!(done.report()["variables"], variables);
    assert_eq!(folder.read("out.csv"), "k\nhunter2\nhunter-1\n");

    assert_hidden(folder.run_with(&package, &["--preview"])).exits(0);
    let previewed = assert_hidden(folder.dtspump(&["run", "job.toml", "--preview"])).exits(0);
    assert!(previewed.stdout.contains("***"), "{previewed:?}");
}

#[test]
fn a_secret_in_a_path_is_in_no_summary_reason_or_crash_report() {
    let folder = Folder::with("in-hunter2-a.csv", "k\nx\n2\n");
    folder.write("in-hunter2-b.csv", "k\n3\n").write("crash-hunter2.c", include_str!("plugins/crash.c"));
    let task = "[[task]]\nsource.file = 'in-${Key}-*.csv'\ndestination.file = 'out-${Key}.csv'\n";
    let keys = "destination.types.k = 'int32'\nmax_errors = 1\nrejects = 'bad-${Key}.csv'";
    assert_hidden(folder.run(&format!("{KEY}{task}{keys}")))
        .exits(0)
        .says(&["-> out-***.csv", "bad-***.csv"]);
    assert!(folder.read("bad-hunter2.csv.errors.jsonl").contains("in-***-a.csv"));
    assert_hidden(folder.run(&format!("{KEY}{}", task.replace("in-", "no-")))).exits(2).says(&["no-***"]);

    let transform = "transform = [{ plugin = 'crash-${Key}.c', columns = ['k'] }]";
    folder.write("job.toml", format!("{KEY}{task}{transform}"));
    let mut crashing = folder.command(&["run", "job.toml", "--json"]);
    let crashed = crashing.envs([("CRASH", "abort"), ("CRASH_AT", "2")]).output().unwrap();
    assert_hidden(crashed.into()).exits(1).says(&["SIGABRT", "transform crash-***.c", "-> out-***.csv"]);
}

#[test]
fn a_password_that_is_a_common_word_spoils_no_path_of_rejects() {
    let folder = Folder::with("in.csv", "k\nx\n2\n");
    let keys = "source.types.k = 'int32'\nmax_errors = 1\nrejects = 'example.csv'";
    let package = format!("connections.pg = 'postgresql://me:example@db/dw'\n{COPY}{keys}");
    assert_eq!(folder.run(&package).exits(0).report()["tasks"][0]["rejects"], "example.csv");
}

#[test]
fn a_connection_gives_its_password_to_the_secrets_and_not_its_name() {
    let folder = Folder::with("in.csv", "k\n1\n");
    let connections = "[connections]\npg = 'postgresql://me:hunter%32@${Host}/dw'\nerp = 'odbc:DSN=erp;Auth=${Auth}'\n\
                       [variables]\nHost = 'warehouse'\nAuth = 'hunter3'\n";
    let body = r#"MsgBox all("Host") & " " & all("Auth") & " hunter2""#;
    let done = folder.run(&format!("{connections}{}", scripted("", body)));
    assert_hidden(done).exits(0).says(&["warehouse *** ***"]);
}

#[test]
fn an_inner_package_and_its_caller_hide_each_others_secrets() {
    let folder = Folder::with("in.csv", "k\n1\n");
    let inner = scripted("", r#"MsgBox all("Given") & " and " & all("Key")"#).replace("out.csv", "inner.csv");
    folder.write("inner.toml", format!("{}{inner}", KEY.replace("hunter2", "hunter3")));
    let body = r#"Set inner = CreateObject("DTS.Package")
        inner.LoadFromStorageFile "inner.toml", ""
        inner.GlobalVariables("Given").Value = all("Key").Value
        inner.Execute
        MsgBox "its " & inner.GlobalVariables("Key").Value"#;
    assert_hidden(folder.run(&format!("{KEY}{}", scripted("", body))))
        .exits(0)
        .says(&["*** and ***", "its ***"]);
}

#[test]
fn a_misplaced_argument_shows_no_password() {
    let folder = Folder::with("in.csv", "k\n1\n");
    // Each is refused before anything connects.
    let url = "postgresql://me:hunter2@localhost/dw";
    for arguments in [
        &["run", url][..],
        &["run", "postgresql://me:a hunter2@localhost/dw"],
        &["run", "job.toml", "Key=hunter2"],
        &["copy", "in.csv", url, "--to", "csv"],
        &["copy", "in.csv", "odbc:DSN=erp;PWD=hunter2", "--to", "csv"],
        &["copy", "in.csv", "out.csv", "odbc:DSN=erp;Token=hunter2"],
        &["copy", "in.csv", "out.csv", "--transform", url],
        &["copy", "in.csv", "out.csv", "--save", url],
        &["plugin", "info", url],
    ] {
        assert_hidden(folder.dtspump(&[arguments, &["--json"]].concat())).exits(2);
    }
    assert_eq!(folder.files(), ["in.csv"]);
}

#[test]
fn a_saved_package_has_no_password_from_a_parameter() {
    let folder = Folder::with("in.csv", "k\n1\n");
    let plugin = "#include \"dtspump_kit.h\"\nstatic const char *const names[] = {\"url\", \"password\", NULL};\n\
                  static DTSTransformStatus Row(DTSKit *kit) { return DTSCopy(kit, 0, 0), DTSTransformStat_OK; }\n\
                  DTS_KIT_PLUGIN(\"p\", \"\", 0, .row = Row, .parameters = names)";
    let arguments = "copy in.csv out.csv --transform p.c=k --save job.toml \
                     --parameter url=mysql://me:hunter2@db/dw --parameter password=hunter3";
    let saved = folder.write("p.c", plugin).dtspump(&Vec::from_iter(arguments.split(' ')));
    saved.exits(0).says(&["PARAMETER_PASSWORD to", "PARAMETER_PASSWORD_2 to"]);
    let package = folder.read("job.toml");
    assert!(package.contains("me:${PARAMETER_PASSWORD}@db") && !package.contains("hunter"), "{package}");
}

#[test]
fn the_list_of_processes_shows_no_secret() {
    let folder = Folder::new();
    let body = r#"DTSDestination(1) = all("Key") & " " & all("Url")"#;
    folder
        .write("job.toml", format!("{KEY}Url = ''\nDay = ''\n{}", scripted("", body).replace("in.csv", "-")));
    let settings = ["--set=Key=hunter3", "--set", "Url=odbc:DSN=a;Token=hunter4", "--set", "Day=monday"];
    // Under valgrind the arguments would be valgrind's, so this is the plain command.
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_dtspump"));
    command.args(["run", "job.toml", "-q"]).args(settings).current_dir(folder.path(""));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let expected = "--set=Key=*******\0--set\0Url=odbc:DSN=a;Token=*******\0--set\0Day=monday\0";
    let path = format!("/proc/{}/cmdline", child.id());
    wait_until(|| std::fs::read_to_string(&path).unwrap().ends_with(expected));

    child.stdin.take().unwrap().write_all(b"k\n1\n").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.read("out.csv"), "k\n\"hunter3 odbc:DSN=a;Token=hunter4\"\n");
}

#[test]
fn a_mistyped_setting_is_not_echoed() {
    for setting in ["Key:hunter2", "Key hunter2", "=hunter2"] {
        let outcome =
            Folder::new().dtspump(&["run", "job.toml", "--set", setting]).exits(2).says(&["NAME=VALUE"]);
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
}
