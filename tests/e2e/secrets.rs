//! A secret that reaches a database stays out of every message, though the database quotes it.

use crate::database::{Database, TO_T, on_each_database};
use crate::support::Folder;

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
