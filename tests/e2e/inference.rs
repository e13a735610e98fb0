//! The types that `dtspump copy` gives a new destination, and each type's way through each text format.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::Folder;
use crate::text_support::lines;

/// The declared types of the table that a copy with these arguments makes.
#[track_caller]
fn types(folder: &Folder, source: &str) -> String {
    folder.copy(&format!("{source} out.db --into t --mode replace")).exits(0);
    folder.query("out.db", "SELECT type FROM pragma_table_info('t')").join(" ")
}

#[test]
fn values_read_back_as_they_were_typed() {
    let contents = "i,m,f,b,d,s,h,big,none\n\
                    1,19.90,0.5,true,2031-03-09,2031-03-09 02:30:00,02:30:00,70000000000000000001,\n\
                    -2,,0.25,false,0001-01-01,,23:59:59.5,1,\n";
    let folder = Folder::with("in.csv", contents);
    let expected = "INTEGER DECIMAL(15,2) REAL BOOLEAN DATE TIMESTAMP TIME DECIMAL_TEXT(38,0) TEXT";
    assert_eq!(types(&folder, "in.csv"), expected);
    assert_eq!(folder.printed("out.db -"), contents);
    assert_eq!(types(&folder, "in.csv --no-infer"), ["TEXT"; 9].join(" "));
    folder.load("destination.mode = 'replace'").exits(0);
    assert_eq!(folder.query("out.db", "SELECT DISTINCT type FROM pragma_table_info('t')"), ["TEXT"]);
}

#[test]
fn what_a_type_would_change_stays_text() {
    let contents = "a,b,c,d,e,f,g\n1,1,1,1,1,true,2031-03-09\n00420,+17,3E2,NA,null,N,12-3-4\n";
    let folder = Folder::with("in.csv", contents);
    assert_eq!(types(&folder, "in.csv"), ["TEXT"; 7].join(" "));
    assert_eq!(folder.printed("out.db -"), contents);
}

#[test]
fn the_whole_file_counts_also_from_a_pipe() {
    let contents = format!("n,code,t\n{}6.75,007,x\n", lines(30_000, |_| "6,1,\"two\nlines\"\n".into()));
    let folder = Folder::with("in.csv", &contents);
    assert_eq!(types(&folder, "in.csv --threads 4"), "NUMERIC TEXT TEXT");
    folder.copy_piped("- out.db --into piped", &contents).exits(0);
    for table in ["t", "piped"] {
        assert_eq!(
            folder.query("out.db", &format!("SELECT count(*), max(n), min(code) FROM {table}")),
            ["30001|6.75|007"]
        );
    }
}

#[test]
fn a_whole_number_among_fractions_gains_no_zeros() {
    let contents = "bare,pointed,both,padded,tiny\n6,6.0,6,6,0.5\n6.75,6.75,6.0,6.50,0.0000001\n";
    let folder = Folder::with("in.csv", contents);
    assert_eq!(types(&folder, "in.csv"), "NUMERIC REAL TEXT TEXT TEXT");
    assert_eq!(folder.printed("out.db -"), contents);
}

#[test]
fn every_row_of_an_untyped_sqlite_column_counts() {
    let folder = Folder::new();
    folder.sql(
        "in.db",
        "CREATE TABLE t (n NUMERIC, code, id, bytes);
         WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 30000)
         INSERT INTO t SELECT 6, 1, 1, NULL FROM c;
         INSERT INTO t VALUES (6.75, '007', 9007199254740993, x'00FF')",
    );
    folder.copy("in.db out.parquet").exits(0);
    assert_eq!(types(&folder, "out.parquet --first-row 30001"), "REAL TEXT INTEGER BLOB");
    assert_eq!(folder.printed("out.db -"), "n,code,id,bytes\n6.75,007,9007199254740993,00FF\n");
}

#[test]
fn the_source_keys_are_honoured() {
    let folder =
        Folder::with("in.csv", "n;d;k;q\n3,5;04/07/2031;1;\"1\"\nNA;NA;2;\"\"\nx;y;z;w;short\nx;y;3;z\n");
    let flags = "--decimal , --date-format dd/MM/yyyy --null NA --type k=text --max-errors 1 --last-row 3";
    assert_eq!(types(&folder, &format!("in.csv {flags}")), "REAL DATE TEXT INTEGER");
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["3.5|2031-07-04|1|1", "NULL|NULL|2|NULL"]);
}

#[test]
fn a_column_that_a_transform_writes_is_left_alone() {
    assert_eq!(types(&Folder::with("in.csv", "a,b\n1,2\n"), "in.csv --transform upper=a"), "TEXT INTEGER");
}

#[test]
fn a_json_string_is_no_number() {
    let line = r#"{"n":1e3,"s":"12","b":true,"w":"true","d":"2031-03-09","o":[1]}"#;
    assert_eq!(types(&Folder::with("in.jsonl", line), "in.jsonl"), "REAL TEXT BOOLEAN TEXT DATE TEXT");
}

#[test]
fn json_lines_get_numbers_and_booleans() {
    let folder = Folder::with("in.csv", "n,m,b,zip\n6,1.50,true,00420\n6.75,,false,10115\n");
    let expected = "{\"n\":6,\"m\":1.50,\"b\":true,\"zip\":\"00420\"}\n{\"n\":6.75,\"m\":null,\"b\":false,\"zip\":\"10115\"}\n";
    assert_eq!(folder.printed("in.csv - --to jsonl"), expected);
}

/// Each type, and its values as they are written.
fn typed_values() -> Vec<(&'static str, BoxedStrategy<String>)> {
    fn shown<T: Arbitrary + ToString + 'static>() -> BoxedStrategy<String> {
        any::<T>().prop_map(|value| value.to_string()).boxed()
    }
    const DATE: &str = "(000[1-9]|[1-9][0-9]{3})-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])";
    const TIME: &str = "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\\.[0-9]{0,8}[1-9])?";
    let like = |pattern: &str| proptest::string::string_regex(pattern).unwrap().boxed();
    let float = "-?[1-9][0-9]{0,2}\\.[0-9]{0,2}[1-9]|NaN|inf|-inf|-0\\.0|1\\.5e-20";
    vec![
        ("bool", shown::<bool>()),
        ("int8", shown::<i8>()),
        ("int16", shown::<i16>()),
        ("int32", shown::<i32>()),
        ("int64", shown::<i64>()),
        ("uint8", shown::<u8>()),
        ("uint16", shown::<u16>()),
        ("uint32", shown::<u32>()),
        ("uint64", shown::<u64>()),
        ("float32", like(float)),
        ("float64", like(&format!("{float}|0\\.30000000000000004"))),
        ("decimal(38,4)", like("-?[1-9][0-9]{0,33}\\.[0-9]{4}")),
        ("money", like("-?[1-9][0-9]{0,13}\\.[0-9]{4}")),
        ("text", like("[a-zé😀]([a-z \t;|\\\\é]{0,9}[a-z])?|\"a[a-z]{0,3}(,|\"\")b\"")),
        ("binary", like("([0-9A-F]{2}){1,9}")),
        ("date", like(DATE)),
        ("time", like(TIME)),
        ("timestamp", like(&format!("{DATE} {TIME}"))),
        ("timestamptz", like(&format!("2031-03-09 {TIME}[+-]0[1-9]:[03]0"))),
        ("uuid", like("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")),
    ]
}

fn tables() -> impl Strategy<Value = String> {
    let field = |(_, values)| prop_oneof![9 => values, 1 => Just(String::new())];
    let row =
        typed_values().into_iter().map(field).collect::<Vec<_>>().prop_map(|fields| fields.join(",") + "\n");
    proptest::collection::vec(row, 200).prop_map(|rows| rows.concat())
}

proptest! {
    #![proptest_config(Config { cases: 2, rng_seed: RngSeed::Fixed(2000), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn each_type_makes_a_round_trip_through_each_text_format(rows in tables()) {
        let columns: Vec<_> = typed_values().into_iter().enumerate().map(|(index, (name, _))| (format!("c{index}"), name)).collect();
        let header = columns.iter().map(|(column, _)| column.as_str()).collect::<Vec<_>>().join(",");
        let types: String = columns.iter().map(|(column, name)| format!(" --type {column}={name}")).collect();
        let fixed = format!(" --header --widths {}", vec!["42"; columns.len()].join(","));
        let folder = Folder::with("in.csv", format!("{header}\n{rows}"));
        for (file, flags) in [("t.csv.zst", ""), ("t.tsv", ""), ("t.jsonl", ""), ("t.jsonl.gz", ""), ("t.fixed.gz", &fixed)] {
            folder.copy(&format!("in.csv {file}{types}{flags}")).exits(0);
            prop_assert_eq!(folder.printed(&format!("{file} -{types}{flags}")), folder.read("in.csv"), "{}", file);
        }
    }
}
