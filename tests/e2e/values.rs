//! Long numbers, JSON, lists and PostgreSQL's own types, from one kind of end to another.

use std::fs::File;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::LogicalType;

use crate::database::{Database, TO_T};
use crate::mariadb_server::MariaDbServer;
use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome};

/// Copies the result of a query, with more arguments.
fn export(server: &PostgresServer, folder: &Folder, query: &str, to: &str, more: &[&str]) -> Outcome {
    folder.dtspump(&[&["copy", &server.url(), to, "--query", query], more].concat())
}

#[track_caller]
fn as_json(folder: &Folder, file: &str) -> String {
    folder.dtspump(&["copy", file, "-", "--to", "jsonl"]).exits(0).stdout
}

/// The path of each column that a Parquet file stores, and a mark on those of JSON.
fn stored_columns(folder: &Folder, file: &str) -> Vec<String> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path(file)).unwrap()).unwrap();
    let columns = reader.parquet_schema().columns().iter().map(|column| {
        let is_json = column.logical_type_ref() == Some(&LogicalType::Json);
        column.path().string() + if is_json { " JSON" } else { "" }
    });
    columns.collect()
}

/// The types of a table's columns, with commas between them.
fn types_sql(table: &str) -> String {
    format!(
        "SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = '{table}'::regclass AND attnum > 0"
    )
}

const TOTALS: &str =
    "SELECT sum(n) AS total FROM (VALUES (1, 9.50), (2, 10), (2, 0.25)) v (g, n) GROUP BY g ORDER BY g";

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_sum_is_a_number_in_every_file_and_table() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    for to in ["t.jsonl", "t.parquet", "t.xlsx", "t.csv"] {
        export(&server, &folder, TOTALS, to, &[]).exits(0);
    }
    assert_eq!(folder.read("t.jsonl"), "{\"total\":9.50}\n{\"total\":10.25}\n");
    assert_eq!(folder.read("t.csv"), "total\n9.50\n10.25\n");
    assert_eq!(as_json(&folder, "t.xlsx"), "{\"total\":9.5}\n{\"total\":10.25}\n");
    assert_eq!(
        as_json(&folder, "t.parquet"),
        "{\"total\":9.50000000000000000000}\n{\"total\":10.25000000000000000000}\n"
    );
    for to in ["t.db", &server.url()] {
        export(&server, &folder, TOTALS, to, &["--into", "t"]).exits(0);
    }
    assert_eq!(folder.query("t.db", "SELECT max(total), typeof(total) FROM t"), ["10.25|real"]);
    assert_eq!(server.query("SELECT max(total), min(total) FROM t"), ["10.25|9.50"]);

    let commas = export(&server, &folder, TOTALS, "-", &["--to-decimal", ","]).exits(0);
    assert_eq!(commas.stdout, "total\n\"9,50\"\n\"10,25\"\n");
    let text = export(&server, &folder, TOTALS, "-", &["--to", "jsonl", "--type", "total=text"]).exits(0);
    assert_eq!(text.stdout, "{\"total\":\"9.50\"}\n{\"total\":\"10.25\"}\n");
    folder.write("pass.js", "function Main() { DTSDestination('total') = DTSSource('total'); return 1; }");
    let passed = export(&server, &folder, TOTALS, "-", &["--to", "jsonl", "--transform", "pass.js"]).exits(0);
    assert_eq!(passed.stdout, folder.read("t.jsonl"));
    folder.write(
        "triple.js",
        "function Main() { DTSDestination('total') = DTSSource('total') * 3; return 1; }",
    );
    let tripled =
        export(&server, &folder, TOTALS, "-", &["--to", "jsonl", "--transform", "triple.js"]).exits(0);
    assert_eq!(tripled.stdout, "{\"total\":28.5}\n{\"total\":30.75}\n");
}

/// Runs the statements of a script's `Main` over a query, into JSON Lines.
fn scripted(server: &PostgresServer, query: &str, file: &str, body: &str) -> Outcome {
    let script = match file {
        "s.vbs" => format!("Function Main()\n{body}\nMain = 1\nEnd Function"),
        _ => format!("function Main() {{ {body}; return 1; }}"),
    };
    export(server, &Folder::with(file, script), query, "-", &["--to", "jsonl", "--transform", file])
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_script_sees_a_number_of_no_fixed_size_as_a_decimal() {
    let server = PostgresServer::new();
    let vbscript = r#"DTSDestination("a") = DTSSource("a") + DTSSource("b")
        DTSDestination("a") = DTSDestination("a") + DTSDestination("a")
        i = 1
        DTSDestination("x") = (DTSSource(i) > DTSSource(i + 1)) & " " & DTSSource("a") & " " & IsNull(DTSSource("c"))"#;
    let jscript = r#"DTSDestination("a") = DTSSource("a") + DTSSource("b");
        DTSDestination("a") += DTSDestination("a");
        var i = 1;
        DTSDestination("x") = (DTSSource(i) > DTSSource(i + 1)) + " " + DTSSource("a") + " " + (DTSSource("c") == null)"#;
    for (file, body) in [("s.vbs", vbscript), ("s.js", jscript)] {
        for kind in ["numeric", "numeric(10,2)"] {
            let query = format!("SELECT 9.50::{kind} AS a, 10.00::{kind} AS b, NULL::{kind} AS c");
            let printed = scripted(&server, &query, file, body).exits(0).stdout.to_lowercase();
            assert_eq!(printed.replace(".00", ""), "{\"a\":39,\"x\":\"false 9.5 true\"}\n", "{file} {kind}");
        }
    }
    let widest = format!("SELECT {}.25 AS a", "1".repeat(36));
    let doubled = scripted(&server, &widest, "s.vbs", r#"DTSDestination("a") = DTSSource("a") * 2"#);
    assert_eq!(doubled.exits(0).stdout, format!("{{\"a\":{}.50}}\n", "2".repeat(36)));

    for value in ["NaN", &"1".repeat(39), &format!("0.{}1", "0".repeat(38))] {
        for (file, body) in [
            ("s.vbs", "On Error Resume Next\nDTSDestination(\"a\") = DTSSource(\"a\") + 1"),
            ("s.js", "try { DTSDestination('a') = DTSSource('a') + 1 } catch (e) {}"),
        ] {
            let query = format!("SELECT '{value}'::numeric AS a");
            scripted(&server, &query, file, body).exits(1).says(&["column `a`", "38 digits"]);
        }
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_script_that_copies_in_a_loop_keeps_numbers_json_and_lists() {
    let (server, long) = (PostgresServer::new(), "9".repeat(50));
    let query = format!(
        "SELECT 9.50 AS a, 'NaN'::numeric AS b, {long} AS c, '[true]'::jsonb AS j, '{{1}}'::int[] AS l"
    );
    let expected = format!("{{\"a\":9.50,\"b\":\"NaN\",\"c\":{long},\"j\":[true],\"l\":[1]}}\n");
    for copy in ["DTSDestination(i) = DTSSource(i)", "DTSDestination(i).Value = DTSSource.Item(i).Value"] {
        for (file, body) in [
            ("s.vbs", format!("For i = 1 To DTSSource.Count\n{copy}\nNext")),
            ("s.js", format!("for (var i = 1; i <= DTSSource.Count; i++) {copy}")),
        ] {
            assert_eq!(scripted(&server, &query, file, &body).exits(0).stdout, expected, "{body}");
        }
    }
    let other_text = "i = 4\nDTSDestination(i) = \"none\"";
    scripted(&server, &query, "s.vbs", other_text).exits(1).says(&["column j", "type text"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_number_that_its_destination_cannot_hold_fails_its_row() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    let long = format!("{}.5", "9".repeat(50));
    let query = format!("SELECT n FROM (VALUES ({long}), ('NaN'), (NULL)) v (n)");
    let printed = export(&server, &folder, &query, "-", &["--to", "jsonl"]).exits(0).stdout;
    assert_eq!(printed, format!("{{\"n\":{long}}}\n{{\"n\":\"NaN\"}}\n{{\"n\":null}}\n"));
    export(&server, &folder, &query, "t.parquet", &["--max-errors", "1"])
        .exits(0)
        .says(&["NaN", "type text"]);
    assert_eq!(
        as_json(&folder, "t.parquet"),
        format!("{{\"n\":{long}{}}}\n{{\"n\":null}}\n", "0".repeat(19))
    );
    export(&server, &folder, "SELECT 1 / 3.0 AS n", "t.db", &["--into", "t"])
        .exits(1)
        .says(&["digits", "round it"]);

    export(&server, &folder, "SELECT ARRAY[1e-21, NULL] AS a", "t.parquet", &[]).exits(0);
    assert_eq!(as_json(&folder, "t.parquet"), "{\"a\":[0.000000000000000000001,null]}\n");

    // The type is chosen long before the last row is read.
    let late = "SELECT CASE n WHEN 99999 THEN 1e-21 ELSE n END AS n FROM generate_series(1, 99999) n";
    export(&server, &folder, late, "t.parquet", &[]).exits(1).says(&["row 99999", "decimal(38,20)"]);
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB servers, and their ODBC drivers"]
fn a_sum_is_a_number_through_odbc() {
    let (server, maria, folder) = (PostgresServer::new(), MariaDbServer::new(), Folder::new());
    for to in [server.odbc(), maria.odbc()] {
        export(&server, &folder, TOTALS, &to, &["--into", "t"]).exits(0);
    }
    assert_eq!(server.query("SELECT max(total) FROM t"), ["10.25"]);
    assert_eq!(maria.query("SELECT max(total) FROM t"), ["10.25000000000000000000"]);
    let late = "SELECT CASE n WHEN 30000 THEN 1e-21 ELSE n END AS n FROM generate_series(1, 30000) n";
    export(&server, &folder, late, &maria.odbc(), &["--into", "late", "--first-row", "29999"])
        .exits(1)
        .says(&["row 30000", "round"]);
    for (from, total) in [(server.odbc(), "19.75"), (maria.odbc(), "19.75000000000000000000")] {
        let sum = folder.dtspump(&[
            "copy",
            &from,
            "-",
            "--to",
            "jsonl",
            "--query",
            "SELECT sum(total) AS n FROM t",
        ]);
        assert_eq!(sum.exits(0).stdout, format!("{{\"n\":{total}}}\n"));
    }
}

const NESTED_TABLE: &str = r#"
    CREATE TABLE a (j jsonb, s jsonb, words text[], grid int[][], flags bool[], days date[], bytes bytea[],
                    docs jsonb[], prices numeric(5,2)[]);
    INSERT INTO a VALUES
        ('{"k": [1.10, "a b"]}', '"12"', '{"a,\"b\\",NULL,"NULL",""}', '{{1,2},{3,NULL}}', '{t,f}', '{2031-03-09}',
         '{"\\x00ff"}', '{"[1]","\"x\""}', '{1.5}'),
        ('7', NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL);
    CREATE TABLE b (LIKE a)"#;

const NESTED_LINES: &str = concat!(
    r#"{"j":{"k":[1.10,"a b"]},"s":"12","words":["a,\"b\\",null,"NULL",""],"grid":[[1,2],[3,null]],"#,
    r#""flags":[true,false],"days":["2031-03-09"],"bytes":["00FF"],"docs":[[1],"x"],"prices":[1.50]}"#,
    "\n",
    r#"{"j":7,"s":null,"words":[],"grid":null,"flags":null,"days":null,"bytes":null,"docs":null,"prices":null}"#,
    "\n",
);

#[test]
#[ignore = "needs a PostgreSQL server"]
fn json_and_arrays_go_out_of_postgres_and_come_back() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    server.query(NESTED_TABLE);
    for file in ["b.jsonl", "b.parquet"] {
        export(&server, &folder, "TABLE a", file, &[]).exits(0);
        assert_eq!(as_json(&folder, file), NESTED_LINES);
        folder.dtspump(&["copy", file, &server.url(), "--mode", "truncate"]).exits(0);
        assert_eq!(server.query("TABLE b"), server.query("TABLE a"));
    }
    assert_eq!(stored_columns(&folder, "b.parquet")[..3], ["j JSON", "s JSON", "words.list.element"]);
    folder.dtspump(&["copy", "b.parquet", &server.url(), "--into", "c"]).exits(0);
    assert_eq!(
        server.query(&types_sql("c")),
        ["json, json, text[], json, boolean[], date[], bytea[], json[], numeric(5,2)[]"]
    );
    assert_eq!(export(&server, &folder, "TABLE c", "-", &["--to", "jsonl"]).exits(0).stdout, NESTED_LINES);

    export(
        &server,
        &folder,
        "SELECT words AS j FROM a",
        &server.url(),
        &["--into", "b", "--mode", "truncate"],
    )
    .exits(0);
    assert_eq!(server.query("SELECT j FROM b"), [r#"["a,\"b\\", null, "NULL", ""]"#, "[]"]);
    let lines =
        export(&server, &folder, "SELECT E'{\"a\":\\n1}'::json AS j", "-", &["--to", "jsonl"]).exits(0);
    assert_eq!(lines.stdout, "{\"j\":{\"a\":1}}\n");
    export(&server, &folder, "SELECT '[0:0]={1}'::int[]", "c.jsonl", &[]).exits(1).says(&["count from 1"]);
    let grids = "VALUES ('{}'::text[]), ('{{a}}')";
    export(&server, &folder, grids, "c.parquet", &[]).exits(0);
    assert_eq!(as_json(&folder, "c.parquet"), "{\"column1\":[]}\n{\"column1\":[[\"a\"]]}\n");
    export(&server, &folder, &format!("{grids}, ('{{b}}')"), "c.parquet", &[])
        .exits(1)
        .says(&["row 3", "fewer dimensions"]);
}

#[test]
fn nested_values_of_json_lines_are_lists_and_json_in_parquet() {
    let lines = concat!(
        r#"{"tags":["a",null],"ns":[1,2],"xs":[0.5],"o":{"k":1.10,"k":2},"mixed":[1,"a"],"s":"[1]"}"#,
        "\n",
        r#"{"tags":[],"ns":null,"xs":[1.5],"o":7,"mixed":[],"s":"x"}"#,
        "\n",
    );
    let folder = Folder::with("in.jsonl", lines);
    folder.dtspump(&["copy", "in.jsonl", "out.parquet"]).exits(0);
    assert_eq!(
        stored_columns(&folder, "out.parquet"),
        ["tags.list.element", "ns.list.element", "xs.list.element", "o JSON", "mixed JSON", "s"]
    );
    assert_eq!(as_json(&folder, "out.parquet"), lines);
    let trimmed = folder.dtspump(&["copy", "in.jsonl", "-", "--to", "jsonl", "--transform", "trim=tags,s"]);
    assert_eq!(trimmed.exits(0).stdout, lines);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_column_keeps_its_kind_only_where_a_transform_passes_it_on() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    let query = "SELECT 20310704::numeric AS n, '007' AS t, '{1}'::int[] AS a, '1 day'::interval AS i";
    let run = |destination: &str, transform: &str| {
        let source = format!("source = {{ connection = 'db', query = {query:?} }}");
        let task = format!("{source}\ndestination = {{ {destination} }}\ntransform = [{{ {transform} }}]");
        folder.run(&format!("connections.db = {:?}\n[[task]]\n{task}", server.url())).exits(0)
    };
    let rename = "plugin = 'copy', source = ['n', 't', 'a', 'i'], destination = ['t', 'n', 'i', 'a']";
    folder.write("keep.js", "function Main() { DTSDestination('b') = DTSSource('a'); return 1; }");
    for (transform, expected) in [
        (rename, r#"{"n":"007","t":20310704,"a":"1 day","i":[1]}"#),
        ("plugin = 'keep.js'", r#"{"b":[1]}"#),
        (
            "plugin = 'keep.js', source = ['a'], destination = ['a', 'b']",
            r#"{"n":20310704,"t":"007","a":[1],"i":"1 day","b":[1]}"#,
        ),
        (
            "plugin = 'mid', columns = ['n', 'a'], parameters.start = 2",
            r#"{"n":"0310704","t":"007","a":"1}","i":"1 day"}"#,
        ),
        (
            "plugin = 'datetime', columns = ['n'], parameters = { input_format = 'yyyyMMdd', output_format = 'ddMMyy' }",
            r#"{"n":"040731","t":"007","a":[1],"i":"1 day"}"#,
        ),
    ] {
        run("file = 'out.jsonl'", transform);
        assert_eq!(folder.read("out.jsonl").trim_end(), expected);
    }
    run("connection = 'db', table = 't'", rename);
    assert_eq!(server.query(&types_sql("t")), ["text, numeric, interval, integer[]"]);
}

#[test]
fn numbers_of_json_lines_get_the_decimal_mark_of_a_text_file() {
    let folder = Folder::with("in.jsonl", r#"{"n":1.234,"s":"1.234","l":[1.5]}"#);
    let delimited = folder.printed("in.jsonl - --to-decimal , --to-delimiter ;");
    assert_eq!(delimited, "n;s;l\n1,234;1.234;[1.5]\n");
    let fixed = folder.printed("in.jsonl - --to-decimal , --to fixed --to-widths 6,6,5");
    assert_eq!(fixed, "1,234 1.234 [1.5]\n");
}

#[test]
fn values_of_json_lines_keep_their_kinds_under_other_names() {
    let lines = "{\"a\":1.50,\"b\":\"2\"}\n{\"a\":true,\"b\":[1]}\n";
    let folder = Folder::with("in.jsonl", lines);
    let swap = "source.file = 'in.jsonl'\ndestination.file = 'out.jsonl'
        transform = [{ plugin = 'copy', source = ['a', 'b'], destination = ['b', 'a'] }]";
    folder.run(&format!("[[task]]\n{swap}")).exits(0);
    assert_eq!(folder.read("out.jsonl"), "{\"a\":\"2\",\"b\":1.50}\n{\"a\":[1],\"b\":true}\n");
    let cut = folder.printed("in.jsonl - --to jsonl --transform mid=a --parameter count=4");
    assert_eq!(cut, "{\"a\":\"1.50\",\"b\":\"2\"}\n{\"a\":\"true\",\"b\":[1]}\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_retry_keeps_numbers_json_and_lists() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    server.query(NESTED_TABLE);
    export(&server, &folder, "TABLE a", "a.parquet", &[]).exits(0);
    folder.write("no.js", "function Main() { DTSDestination('x') = 1; return DTSTransformStat_Error; }");
    let table = "source = { connection = 'db', query = 'SELECT *, 9.5::numeric AS n FROM a' }";
    for (source, expected) in [
        (table, NESTED_LINES.replace("}\n", ",\"n\":9.5}\n")),
        ("source.file = 'a.parquet'", NESTED_LINES.into()),
    ] {
        let task = format!(
            "connections.db = {:?}\n[[task]]\n{source}\nrejects = 'bad.csv'\nmax_errors = 9",
            server.url()
        );
        folder.run(&format!("{task}\ndestination.file = 'none.csv'\ntransform = [{{ plugin = 'no.js' }}]"));
        // Every row has failed, and so has the task.
        let layout =
            folder.read("bad.csv.layout.json").replace(r#""finished": false"#, r#""finished": true"#);
        folder.write("bad.csv.layout.json", layout).write("out.jsonl", "");
        folder.run_with(&format!("{task}\ndestination.file = 'out.jsonl'"), &["--retry", "bad.csv"]).exits(0);
        assert_eq!(folder.read("out.jsonl"), expected);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_new_table_has_the_types_of_its_postgres_source() {
    let (server, folder) = (PostgresServer::new(), Folder::new());
    server.query("CREATE DATABASE other");
    server.query(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(5,2); CREATE TYPE pair AS (n int, d date);
         CREATE TABLE a (i interval day to second(1), h inet, r tstzrange, j json, b jsonb, n numeric, t timestamp(3),
                         c char(3), v varchar(2)[], m mood, ms mood[], p price, ps price[], w pair, cash money);
         INSERT INTO a VALUES ('-1 day +02:00:00.5', '10.0.0.1/8', '[1800-01-01,infinity)', '{\"a\":  1}', '[1]', 9.50,
             '2031-03-09 02:30:00.125', 'a', '{ab}', 'glad', '{sad}', 1.5, '{2}', '(1,2031-03-09)', 12);
         ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo'",
    );
    export(&server, &folder, "TABLE a", &server.url(), &["--into", "b"]).exits(0);
    assert_eq!(server.query(&types_sql("b")), server.query(&types_sql("a")));
    assert_eq!(server.query("TABLE b"), server.query("TABLE a"));

    let other = format!("{}?dbname=other", server.url());
    export(&server, &folder, "SELECT i, m, ms, p, ps, w FROM a", &other, &["--into", "b"]).exits(0);
    let ask = |query: &str| {
        folder.dtspump(&["copy", &other, "-", "--no-header", "--delimiter", "|", "--query", query])
    };
    assert_eq!(
        ask(&types_sql("b")).exits(0).stdout,
        "interval day to second(1), text, text[], numeric(5,2), numeric(5,2)[], text\n"
    );
    assert_eq!(ask("TABLE b").exits(0).stdout, "-1 days +02:00:00.5|glad|{sad}|1.50|{2.00}|(1,2031-03-09)\n");
}

/// A type, values that it keeps, and values that it would round, cut or guess at.
const LIMITS: [(&str, &[&str], &[&str]); 26] = [
    (
        "numeric(5,2)[]",
        &["{1.23,NULL,NaN}", "[0:0]={1.230}", "{{1},{2}}", "{}"],
        &["{1.239}", "{{1},{2.001}}"],
    ),
    ("price[]", &["{1.23}"], &["{1.239}"]),
    ("prices", &["{1.23}"], &["{1.239}"]),
    ("real[]", &["{0.1,Infinity}"], &["{0.123456789012}"]),
    ("money[]", &["{1.25,\"$1,000.50\"}"], &["{1.255}", "{$1.255}"]),
    ("varchar(3)[]", &["{abc,\"a\\\"\"}"], &["{\"abc  \"}"]),
    ("timestamp[]", &["{2031-01-02T10:00,infinity}"], &["{2031-01-02T10:00+05}", "{now}"]),
    ("timestamp(0)[]", &["{\"0044-03-15 10:00:00 BC\"}"], &["{2031-01-02T10:00:00.5}"]),
    ("date[]", &["{2031-01-02}"], &["{01/02/2031}", "{2031-01-02T10:00}"]),
    ("daterange", &["[2031-07-04,2031-07-05]", "(,)", "empty"], &["[04/07/2031,05/07/2031)", "[today,)"]),
    ("tstzrange[]", &["{\"[\\\"2031-07-04 10:00+02\\\",)\"}"], &["{\"[2031-07-04T10:00:00.0000001Z,)\"}"]),
    ("datemultirange", &["{[2031-07-04,2031-07-05), empty}", "{}"], &["{[04/07/2031,)}"]),
    ("pair", &["(1.23,\"a \"\"b\"\"\")", "(,)", "(1,\"\")"], &["(1.239,a)"]),
    ("timetz(0)", &["10:00:00+01", "24:00:00+00", "10:00:00+09:18:59"], &["10:00:00.6+01", "10:00 EST"]),
    ("\"char\"", &["h"], &["hello", "é"]),
    ("name[]", &["{é}"], &["{éééééééééééééééééééééééééééééééé}"]),
    ("jsonb", &[r#"[{"a":1},{"a":2}]"#], &[r#"[{"o":{"a":1,"b":2,"\u0061":3}}]"#]),
    ("json", &[r#"{"a":1,"a":2}"#], &[]),
    ("bit(3)", &["101"], &["1011", "10"]),
    ("oid", &["4294967295"], &["-1"]),
    ("point", &["(0.1, 2)"], &["(0.12345678901234567890123,2)"]),
    (
        "interval",
        &[
            "-1 years -2 mons +3 days -04:05:06.789",
            "@ 1.5 weeks 2h ago",
            "1-2 3 4:05",
            "P1Y2M3DT4H5M6.5S",
            "1.5 months",
            "90",
            "1:30.5",
            "100:00:00",
        ],
        &["0.0000001 sec", "1.01 years", "-1 2:00", "1 day 2 days", "soon"],
    ),
    ("interval day", &["1 day", "2", "1 year"], &["1 day 05:00", "1.5 days", "24 hours"]),
    ("interval year", &["24 months", "3"], &["13 months", "1 day"]),
    ("interval minute to second(0)", &["2 sec", "1:30"], &["1.6 sec"]),
    ("interval hour[]", &["{60 min}"], &["{61 min}"]),
];

/// The server's own reading of each value that fits is the oracle.
#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_value_that_postgres_would_change_fails_its_row() {
    let server = PostgresServer::new();
    server.query(
        "CREATE DOMAIN price AS numeric(5,2); CREATE DOMAIN prices AS price[]; CREATE TYPE pair AS (n price, s text)",
    );
    for (name, kept, changed) in LIMITS {
        let quoted = |value: &&str| format!("\"{}\"", value.replace('"', "\"\""));
        let rows =
            kept.iter().chain(changed).map(quoted).enumerate().map(|(id, value)| format!("{id},{value}\n"));
        let folder = Folder::with("in.csv", format!("id,v\n{}", String::from_iter(rows)));
        let casts = Vec::from_iter(kept.iter().map(|value| format!("SELECT '{value}'::{name};")));
        let expected = server.query(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int UNIQUE, v {name}); {}",
            casts.concat()
        ));
        // By COPY, and by statements.
        for mode in ["destination.mode = 'truncate'", "destination.mode = 'upsert'\ndestination.key = ['id']"]
        {
            server.task(&folder, &format!("{TO_T}\nmax_errors = 9\n{mode}")).exits(0);
            assert_eq!(server.query("SELECT v FROM t ORDER BY id; TRUNCATE t"), expected, "{name}");
        }
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_part_of_a_value_is_read_as_its_source_spells_it() {
    let server = PostgresServer::new();
    server.query("CREATE TYPE pair AS (n numeric(5,2), s text); CREATE TABLE t (r daterange, p pair[])");
    let csv = "r|p\n[04/07/2031,05/07/2031)|[{\"s\":\"a\",\"n\":1.5}]\n|[{\"n\":1.555}]\n|[{\"other\":1}]\n";
    let keys = "source.delimiter = '|'\nsource.date_format = 'dd/MM/yyyy'\nmax_errors = 2";
    server.load(csv, keys).exits(0).counts([3, 1, 0, 2]);
    assert_eq!(server.query("TABLE t"), ["[2031-07-04,2031-07-05)|{\"(1.50,a)\"}"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sum_is_a_number_in_a_lookup_a_recordset_and_a_variable() {
    let (server, folder) = (PostgresServer::new(), Folder::with("in.csv", "id\n1\n"));
    let sums = "SELECT 9.50::numeric, 10.25::numeric";
    let script = format!(
        "Function Main()\nfound = DTSLookups(\"sums\").Execute()\n\
         Set db = CreateObject(\"ADODB.Connection\")\ndb.Open \"db\"\nSet rows = db.Execute(\"{sums}\")\n\
         DTSDestination(\"lookup\") = found(0) + found(1)\n\
         DTSDestination(\"recordset\") = rows(0).Value + rows(1).Value\n\
         DTSDestination(\"variables\") = DTSGlobalVariables(\"A\").Value + DTSGlobalVariables(\"B\").Value\n\
         Main = DTSTransformStat_OK\nEnd Function"
    );
    let tasks = format!(
        "connection = 'db'\nsql = '{sums}'\ninto = ['A', 'B']\n[[task]]\nsource.file = 'in.csv'\n\
         destination.file = 'out.csv'\ntransform = [{{ plugin = 'a.vbs' }}]\n\
         lookups.sums = {{ connection = 'db', sql = '{sums}' }}"
    );
    server.task(folder.write("a.vbs", script), &tasks).exits(0);
    assert_eq!(folder.read("out.csv"), "lookup,recordset,variables\n19.75,19.75,19.75\n");
}
