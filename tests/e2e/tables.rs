//! What must hold for tables on every database.

use crate::database::{Database, TO_T, on_each_database};
use crate::support::Folder;

on_each_database!(
    a_value_that_does_not_fit_fails_its_row,
    refused_rows_fail_alone_at_every_batch_size,
    a_failed_load_leaves_the_old_rows,
    a_table_is_read_as_it_was_at_the_start,
    a_table_that_is_referred_to_is_not_emptied,
    a_row_cannot_refer_to_a_later_one,
    identities_are_kept_and_computed_columns_left_out,
    the_last_row_of_an_upsert_wins,
    an_upsert_needs_a_unique_key,
    odd_names_and_extreme_values_come_back,
);

fn a_value_that_does_not_fit_fails_its_row(db: &dyn Database) {
    db.execute("CREATE TABLE t (n INTEGER, s VARCHAR(4), d DECIMAL(10,2))");
    let csv = "n,s,d\nx7,a,1\n2,abcdef,1\n3,a,123456789012345678901\n4,éééé,1.25\n5,a,1.255\n";
    db.load(csv, "max_errors = 4").exits(0).counts([5, 1, 0, 4]);
    assert_eq!(db.rows("SELECT * FROM t"), ["4|éééé|1.25"]);
}

/// The oracle takes the rows one at a time.
fn refused_rows_fail_alone_at_every_batch_size(db: &dyn Database) {
    db.execute("CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0))");
    let (mut csv, mut rejects, mut kept) =
        ("k,n\n".to_owned(), "k,n\n".to_owned(), std::collections::BTreeMap::new());
    let mut state = 2000_u64;
    for row in 1..=600 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (key, number) = ((state >> 33) % 3000, if (state >> 20).is_multiple_of(30) { -row } else { row });
        let line = format!("{key},{number}\n");
        if number < 0 || *kept.entry(key).or_insert(number) != number {
            rejects += &line;
        }
        csv += &line;
    }
    let kept: Vec<_> = kept.iter().map(|(key, number)| format!("{key}|{number}")).collect();
    for settings in ["", "batch_size = 1", "batch_size = 2", "batch_size = 70", "bulk = false"] {
        let folder = Folder::with("in.csv", &csv);
        let keys = "destination.mode = 'truncate'\nmax_errors = 600\nrejects = 'bad.csv'";
        let outcome = db.task(&folder, &format!("{TO_T}\n{keys}\n{settings}")).exits(0);
        assert_eq!(outcome.count("destination_rows"), kept.len() as u64, "{settings}");
        assert_eq!(db.rows("SELECT * FROM t ORDER BY k"), kept, "{settings}");
        assert_eq!(folder.read("bad.csv"), rejects, "{settings}");
    }
}

fn a_failed_load_leaves_the_old_rows(db: &dyn Database) {
    db.execute("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (7)");
    let csv = format!("n\n{}1,2\n", "1\n".repeat(5000));
    for mode in ["append", "truncate", "replace"] {
        db.load(&csv, &format!("destination.mode = '{mode}'")).exits(1).says(&["nothing was committed"]);
        assert_eq!(db.rows("SELECT * FROM t"), ["7"], "{mode}");
    }
}

fn a_table_is_read_as_it_was_at_the_start(db: &dyn Database) {
    // More than sockets and chunks hold, so that the query is still running when writing starts.
    let csv: String = (0..2000).map(|row| format!("{row},{}\n", "x".repeat(8000))).collect();
    db.load(&format!("n,s\n{csv}"), "source.types.n = 'int32'").exits(0);
    for (mode, rows) in [("truncate", "2000"), ("replace", "2000"), ("append", "4000")] {
        let ends = format!(
            "source = {{ connection = 'db', table = 't' }}\nbatch_size = 500\n\
             destination = {{ connection = 'db', table = 't', mode = '{mode}' }}"
        );
        assert_eq!(db.task(&Folder::new(), &ends).exits(0).count("rows_read"), 2000);
        assert_eq!(db.rows("SELECT count(*) FROM t"), [rows], "{mode}");
    }
}

fn a_table_that_is_referred_to_is_not_emptied(db: &dyn Database) {
    db.execute(
        "CREATE TABLE t (k INTEGER PRIMARY KEY); INSERT INTO t VALUES (1);
         CREATE TABLE child (k INTEGER, FOREIGN KEY (k) REFERENCES t (k) ON DELETE CASCADE);
         INSERT INTO child VALUES (1)",
    );
    for mode in ["truncate", "replace"] {
        db.load("k\n2\n", &format!("destination.mode = '{mode}'")).exits(2).says(&["rows of table child"]);
    }
    assert_eq!(db.rows("SELECT * FROM child"), ["1"]);
    db.execute("DELETE FROM child");
    db.load("k\n2\n", "destination.mode = 'truncate'").exits(0);
    assert_eq!(db.rows("SELECT * FROM t"), ["2"]);
}

fn a_row_cannot_refer_to_a_later_one(db: &dyn Database) {
    db.execute("CREATE TABLE t (k INTEGER PRIMARY KEY, up INTEGER, FOREIGN KEY (up) REFERENCES t (k))");
    db.load("k,up\n1,\n2,3\n3,1\n", "max_errors = 1").exits(0).counts([3, 2, 0, 1]);
    assert_eq!(db.rows("SELECT k FROM t ORDER BY k"), ["1", "3"]);
}

fn identities_are_kept_and_computed_columns_left_out(db: &dyn Database) {
    let twice = "twice INTEGER GENERATED ALWAYS AS (n * 2) STORED";
    db.execute(&format!("CREATE TABLE t (id {}, n INTEGER, {twice})", db.identity()));
    db.load("id,n,twice\n1,5,0\n2,6,0\n3,7,0\n", "").exits(0).says(&["computes column `twice`"]);
    db.execute("INSERT INTO t (n) VALUES (8)");
    db.load("id,n\n2,0\n9,9\n", "destination.mode = 'upsert'\ndestination.key = ['id']").exits(0);
    db.load("n\n1\n", "").exits(0);
    assert_eq!(
        db.rows("SELECT * FROM t ORDER BY id"),
        ["1|5|10", "2|0|0", "3|7|14", "4|8|16", "9|9|18", "10|1|2"]
    );
}

fn the_last_row_of_an_upsert_wins(db: &dyn Database) {
    let folder = Folder::with("t.csv", "k,v\n1,old\n2,kept\n,nameless\n1,new\n");
    for batch_size in ["0", "1", "2"] {
        let upsert = ["--mode", "upsert", "--key", "K", "--type", "k=int32", "--max-errors", "1"];
        let copy = ["copy", "t.csv", &db.connection(), "--json", "--batch-size", batch_size];
        folder.dtspump(&[&copy[..], &upsert].concat()).exits(0).counts([4, 3, 0, 1]);
        assert_eq!(db.rows("SELECT * FROM t ORDER BY k"), ["1|new", "2|kept"]);
    }
}

fn an_upsert_needs_a_unique_key(db: &dyn Database) {
    db.execute("CREATE TABLE t (k INTEGER, v INTEGER PRIMARY KEY)");
    db.load("k,v\n1,2\n", "destination.mode = 'upsert'").exits(2).says(&["needs a `key`"]);
    db.load("k,v\n1,2\n", "destination.mode = 'upsert'\ndestination.key = ['k']")
        .exits(2)
        .says(&["unique index"]);
}

fn odd_names_and_extreme_values_come_back(db: &dyn Database) {
    let csv = format!(
        "from,UnitCost,\"a\"\"b\",at,long\n\
         9999-12-31,12345678901234567.8901,70000000000000000001,2031-03-09 02:30:00,{}\n\
         0001-01-01,-0.0001,,0001-01-01 00:00:00.25,\"\"\n",
        "é".repeat(100_000)
    );
    let (folder, connection) = (Folder::with("order.csv", &csv), db.connection());
    let types = ["from=date", "UnitCost=decimal(30,4)", "a\"b=decimal(20,0)", "at=timestamp"];
    let types = types.into_iter().flat_map(|given| ["--type", given]);
    let mut load = folder.command(&["copy", "order.csv", &connection]);
    assert!(load.args(types).env("TZ", "America/New_York").output().unwrap().status.success());
    folder.dtspump(&["copy", &connection, "out.csv", "--table", "order"]).exits(0);
    assert!(folder.read("out.csv") == csv, "{}", folder.read("out.csv").replace('é', ""));
}
