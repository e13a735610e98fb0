//! What is particular to SQLite: errors that take the whole transaction with them.

use crate::support::Folder;

#[test]
fn a_conflict_that_undoes_the_batch_stops_the_task_and_it_can_be_resumed() {
    let trigger =
        "CREATE TABLE t (k INT); CREATE TRIGGER it BEFORE INSERT ON t WHEN new.k IN (SELECT k FROM t)
                   BEGIN SELECT RAISE(ROLLBACK, 'seen before'); END";
    let deferred = "CREATE TABLE p (k INT PRIMARY KEY); INSERT INTO p VALUES (1), (2), (3), (4), (5);
                    CREATE TABLE t (k INT REFERENCES p DEFERRABLE INITIALLY DEFERRED)";
    for (schema, bad, message) in [
        ("CREATE TABLE t (k INT UNIQUE ON CONFLICT ROLLBACK)", 1, ["failed: t.k", "write ABORT"]),
        (trigger, 1, ["seen before", "write ABORT"]),
        (deferred, 9, ["a row of t refers to none in p", "without INITIALLY DEFERRED"]),
    ] {
        let folder = Folder::with("in.csv", format!("k\n1\n2\n3\n{bad}\n5\n"));
        folder.sql("out.db", schema);
        folder.load("max_errors = 9").exits(1).says(&message).says(&["nothing was committed"]);
        assert_eq!(folder.query("out.db", "SELECT count(*) FROM t"), ["0"]);

        let stopped = folder.load("max_errors = 9\nbatch_size = 2").exits(1).says(&message);
        assert_eq!(stopped.count("destination_rows"), 2);
        assert_eq!(folder.query("out.db", "SELECT k FROM t ORDER BY k"), ["1", "2"]);
        folder.write("in.csv", "k\n1\n2\n3\n4\n5\n");
        folder.run_with(&folder.read("job.toml"), &["--resume"]).exits(0).counts([5, 5, 0, 0]);
        assert_eq!(folder.query("out.db", "SELECT k FROM t ORDER BY k"), ["1", "2", "3", "4", "5"]);
    }
}

#[test]
fn a_script_that_ignores_a_lost_transaction_commits_nothing() {
    for connection in ["db", "other"] {
        let folder = Folder::with("in.csv", "k\n1\n");
        for file in ["db.db", "other.db"] {
            folder.sql(file, "CREATE TABLE seen (k UNIQUE ON CONFLICT ROLLBACK)");
        }
        folder.write(
            "a.vbs",
            "Function Main()\nOn Error Resume Next\nFor Each k In Array(1, 1, 2)\nDTSLookups(1).Execute k\nNext\n\
             DTSDestination(\"k\") = 1\nMain = 1\nEnd Function",
        );
        let package = format!(
            "connections = {{ db = 'db.db', other = 'other.db' }}\n[[task]]\nsource.file = 'in.csv'\n\
             destination = {{ connection = 'db', table = 't' }}\ntransform = [{{ plugin = 'a.vbs' }}]\n\
             lookups.note = {{ connection = '{connection}', sql = 'INSERT INTO seen VALUES (?)' }}"
        );
        folder.run(&package).exits(1).says(&["failed: seen.k", "write ABORT"]);
        assert_eq!(folder.query(&format!("{connection}.db"), "SELECT count(*) FROM seen"), ["0"]);
    }
}

#[test]
fn text_in_a_blob_column_is_its_bytes() {
    let folder = Folder::new();
    folder.sql("in.db", "CREATE TABLE t (b BLOB); INSERT INTO t VALUES ('12'), ('hi'), (x'12')");
    folder.copy("in.db out.db").exits(0);
    assert_eq!(folder.query("out.db", "SELECT hex(b) FROM t"), ["3132", "6869", "12"]);
}

#[test]
fn copy_offers_no_flag_for_the_variables_of_a_query() {
    let folder = Folder::new();
    folder.sql("in.db", "CREATE TABLE t (a)");
    for query in ["SELECT ${x}", "SELECT ?"] {
        let outcome = folder.dtspump(&["copy", "in.db", "-", "--query", query]);
        assert!(
            !outcome
                .exits(2)
                .says(&["write the value", "`parameters` (in a package)"])
                .stderr
                .contains("--parameter")
        );
    }
}
