//! Data driven queries and SQL tasks, on every database.

use serde_json::json;

use crate::database::{Database, TO_T, on_each_database};
use crate::probe::{orders, probe};
use crate::support::Folder;

on_each_database!(
    a_script_picks_each_query_and_refusals_fail_alone,
    a_native_plugin_picks_queries_in_every_phase,
    queries_are_checked_before_any_row,
    sql_tasks_pass_values_through_variables,
    a_failed_script_of_sql_changes_nothing,
);

const ROUTE: &str = r#"
Function Main()
    DTSDestination("k") = DTSSource("k")
    DTSDestination("v") = DTSSource("v")
    Main = Eval("DTSTransformStat_" & DTSSource("do"))
End Function

Function PostSourceMain()
    DTSDestination("k") = 99
    PostSourceMain = DTSTransformStat_UserQuery
End Function
"#;

const QUERIES: &str = r#"
queries.insert.sql = "INSERT INTO t VALUES (?, ?)"
queries.update = { sql = "UPDATE t SET v = ? WHERE k = ? AND v <> '?'", parameters = ["v", "K"] }
queries.delete.sql = "DELETE FROM t WHERE k = ?"
queries.user.sql = "INSERT INTO seen VALUES (?)"
"#;

fn a_script_picks_each_query_and_refusals_fail_alone(db: &dyn Database) {
    db.execute(
        "CREATE TABLE t (k INTEGER PRIMARY KEY, v VARCHAR(9) NOT NULL); CREATE TABLE seen (k INTEGER)",
    );
    let csv = "do,k,v\nInsertQuery,1,a\nInsertQuery,2,b\nInsertQuery,1,again\nUpdateQuery,1,c\nUpdateQuery,7,none\n\
               OK,3,bare\nDeleteQuery,2,\nInsertQuery,2,d\nUpdateQuery,2,\nUserQuery,5,\n";
    for settings in ["", "batch_size = 1", "batch_size = 3", "bulk = false"] {
        db.execute("DELETE FROM t; DELETE FROM seen");
        let folder = Folder::with("in.csv", csv);
        let keys = "transform = [{ plugin = 'route.vbs' }]\nmax_errors = 3\nrejects = 'bad.csv'";
        let outcome =
            db.task(folder.write("route.vbs", ROUTE), &format!("{TO_T}\n{keys}\n{settings}{QUERIES}"));
        let outcome = outcome.exits(0).counts([10, 7, 0, 3]).says(&["update query: 2 run, 1 row affected"]);
        let counts = |runs, affected| json!({ "runs": runs, "rows_affected": affected });
        assert_eq!(
            outcome.report()["tasks"][0]["queries"],
            json!({ "insert": counts(3, 3), "update": counts(2, 1), "delete": counts(1, 1), "user": counts(2, 2) })
        );
        assert_eq!(db.rows("SELECT * FROM t ORDER BY k"), ["1|c", "2|d"]);
        assert_eq!(db.rows("SELECT * FROM seen ORDER BY k"), ["5", "99"]);
        assert_eq!(folder.read("bad.csv"), "do,k,v\nInsertQuery,1,again\nOK,3,bare\nUpdateQuery,2,\n");
    }
}

fn a_native_plugin_picks_queries_in_every_phase(db: &dyn Database) {
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT); CREATE TABLE seen (k INTEGER)");
    let keys = "max_errors = 2\nqueries.insert.sql = 'INSERT INTO t (id) VALUES (?)'\n\
                queries.user.sql = 'INSERT INTO seen SELECT count(*) FROM t'";
    // Row 2 inserts twice, which undoes its first insert too. Row 3 picks a query that is not set.
    let folder = Folder::with("in.csv", orders(&["10", "14 10", "40", "14 80"]));
    let transform = probe("a", "second", "do", "phases=7 pre=80 post=80");
    db.task(&folder, &format!("{TO_T}\n{keys}\n{transform}"))
        .exits(0)
        .counts([4, 2, 0, 2])
        .says(&["queries.delete"]);
    assert_eq!(db.rows("SELECT id FROM t ORDER BY id"), ["1", "4"]);
    assert_eq!(db.rows("SELECT * FROM seen ORDER BY k"), ["0", "2", "2"]);
}

fn queries_are_checked_before_any_row(db: &dyn Database) {
    let transform = "transform = [{ plugin = 'upper', columns = ['v'] }]";
    let refuses =
        |keys: &str, words| db.load("k,v\n1,a\n", &format!("{transform}\n{keys}")).exits(2).says(&[words]);
    let delete = "queries.delete.sql = 'DELETE FROM t WHERE k = ?'";
    refuses(delete, "there is no table t");
    db.execute("CREATE TABLE t (k INTEGER, v TEXT)");
    refuses(&format!("{delete}\ndestination.mode = 'truncate'"), "`mode` cannot go with `queries`");
    refuses(&format!("{delete}\nqueries.delete.parameters = ['k', 'v']"), "1 `?` marks for 2 columns");
    refuses(&format!("{delete}\nqueries.delete.parameters = ['key']"), "`key`");
    refuses("queries.delete.sql = 'DELETE FROM t WHERE nope = ?'", "refuses the query");
    refuses(&format!("{delete}\nqueries.user.sql = 'commit'"), "COMMIT would cut across");
    refuses("queries.delete.sql = 'DELETE FROM t'", "neither a transform nor a query's");
}

fn sql_tasks_pass_values_through_variables(db: &dyn Database) {
    let tasks = r#"
        connection = "db"
        sql = """
            CREATE TABLE t (k INTEGER, v VARCHAR(20)); -- a comment; with a ?
            INSERT INTO t VALUES (1, ?), (2, ';'); INSERT INTO t VALUES (?, ?);"""
        parameters = ["Text", "Three", "Text"]
        [[task]]
        connection = "db"
        sql = "SELECT min(k), min(v) FROM t WHERE v = ?"
        parameters = ["Text"]
        into = ["Least", "Found"]
        [[task]]
        source = { connection = "db", query = "SELECT * FROM t WHERE k > ? ORDER BY k", parameters = ["Least"] }
        destination.file = "out.csv"
        [variables]
        Text = "'); DROP TABLE t"
        Three = 3"#;
    let folder = Folder::with("job.toml", format!("connections.db = {:?}\n[[task]]{tasks}", db.connection()));
    folder.dtspump(&["check", "job.toml"]).exits(0);
    let report = db.task(&folder, tasks).exits(0).report();
    assert_eq!([&report["tasks"][0]["kind"], &report["tasks"][2]["kind"]], ["sql", "pump"]);
    assert_eq!(report["tasks"][0]["queries"]["sql"], json!({ "runs": 3, "rows_affected": 3 }));
    assert_eq!(
        [&report["variables"]["Least"], &report["variables"]["Found"]],
        [&json!(1), &json!("'); DROP TABLE t")]
    );
    assert_eq!(folder.read("out.csv"), "k,v\n2,;\n3,'); DROP TABLE t\n");
}

fn a_failed_script_of_sql_changes_nothing(db: &dyn Database) {
    db.execute("CREATE TABLE t (k INTEGER PRIMARY KEY)");
    let run = |keys: &str| db.task(&Folder::new(), &format!("connection = 'db'\n{keys}"));
    run(r#"sql = "INSERT INTO t VALUES (1);\nINSERT INTO t VALUES (1)""#).exits(1).says(&["line 2 of `sql`"]);
    run("sql = 'INSERT INTO t VALUES (1); SELECT k FROM t WHERE k = 2'\ninto = ['K']")
        .exits(1)
        .says(&["no row"]);
    run("sql = 'SELECT k FROM t'\ninto = ['K', 'L']").exits(2).says(&["1 columns", "2 variables"]);
    assert_eq!(db.rows("SELECT count(*) FROM t"), ["0"]);
    run("sql = 'BEGIN; INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2)'").exits(0);
    run("sql = 'BEGIN; INSERT INTO t VALUES (3)'").exits(0);
    assert_eq!(db.rows("SELECT count(*) FROM t"), ["3"]);

    run("sql = 'DELETE FROM t; ROLLBACK; INSERT INTO t VALUES (4); COMMIT; COMMIT'").exits(0);
    let kept_two = "INSERT INTO t VALUES (5); BEGIN; INSERT INTO t VALUES (6); COMMIT";
    run(&format!("sql = '{kept_two}; DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (2); COMMIT'"))
        .exits(1)
        .says(&["committed before the stop: 2 of its statements"]);
    assert_eq!(db.rows("SELECT k FROM t ORDER BY k"), ["1", "2", "3", "4", "5", "6"]);
}

#[test]
fn what_a_refused_statement_did_before_it_stopped_is_undone() {
    let db = crate::database::Sqlite::new();
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT); INSERT INTO t (id) VALUES (12)");
    for rule in ["", "OR FAIL"] {
        db.execute("DELETE FROM t WHERE id <> 12");
        let query = format!("queries.insert.sql = 'INSERT {rule} INTO t (id) VALUES (?1), (?1 + 10)'");
        let keys = format!("max_errors = 1\n{query}\n{}", probe("a", "first", "do", ""));
        db.load(&orders(&["10"; 3]), &keys).exits(0).counts([3, 2, 0, 1]);
        assert_eq!(db.rows("SELECT id FROM t"), ["1", "3", "11", "12", "13"], "{rule}");
    }
}
