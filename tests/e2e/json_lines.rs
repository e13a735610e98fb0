//! JSON Lines, in and out.

use crate::support::Folder;
use crate::text_support::lines;

#[test]
fn a_late_key_is_a_column_also_from_a_pipe() {
    let padding = "x".repeat(200);
    let contents =
        lines(5000, |n| format!("{{\"k\":{n},\"p\":\"{padding}\"}}\n")) + "{\"late\":true,\"k\":0}\n";
    let folder = Folder::with("in.ndjson", &contents);
    let printed = folder.printed("in.ndjson - --threads 4");
    assert!(printed.starts_with("k,p,late\n1,x") && printed.ends_with("x,\n0,,true\n"));
    assert_eq!(folder.copy_piped("- - --from jsonl", &contents).exits(0).stdout, printed);
}

#[test]
fn a_malformed_line_fails_alone() {
    let deep = format!("{{\"k\":{}", "[".repeat(100_000));
    for (line, cause) in [
        (&b"{\"k\":oops,\"x\":1}"[..], "a value was expected at character 6"),
        (b"{\"k\":2", "the line ends"),
        (b"{\"k\":2}{\"k\":2}", "the end of the line"),
        (b"[2]", "an array"),
        (b"{\"k\":2,\"k\":2}", "twice"),
        (b"{\"k\":\"caf\xE9\"}", "--encoding"),
        (b"{\"k\":\"\\ud83d\"}", "surrogate"),
        (deep.as_bytes(), "limit of 512"),
    ] {
        let folder = Folder::with("in.jsonl", [b"{\"k\":1}\r\n", line, b"\r\n\r\n{\"k\":3}"].concat());
        let outcome = folder.copy("in.jsonl - --max-errors 1 --rejects bad.jsonl").exits(0);
        assert_eq!(outcome.says(&["in.jsonl, line 2", cause]).stdout, "k\n1\n3\n");
        assert_eq!(std::fs::read(folder.path("bad.jsonl")).unwrap(), [line, b"\r\n"].concat());
    }
}

#[test]
fn json_to_json_keeps_each_kind() {
    let contents = concat!(
        r#"{"v":70000000000000000001,"s":"12","o":{"a":[1.10,null]},"b":true}"#,
        "\n",
        r#"{"v":"true","s":"é\"\n😀","o":1E400,"b":null}"#,
        "\n",
    );
    let folder = Folder::with("in.jsonl", contents);
    assert_eq!(folder.printed("in.jsonl - --to jsonl"), contents);
    let rows =
        "v,s,o,b\n70000000000000000001,12,\"{\"\"a\"\":[1.10,null]}\",true\ntrue,\"é\"\"\n😀\",1E400,\n";
    assert_eq!(folder.printed("in.jsonl -"), rows);
    assert!(
        folder.printed("in.jsonl - --to jsonl --type v=text").starts_with(r#"{"v":"70000000000000000001","#)
    );
}

#[test]
fn transforms_see_json_values_as_text() {
    let folder = Folder::with("in.jsonl", "{\"v\":true}\n{\"v\":1e3}\n{\"v\":\"a\\u00e9\"}\n");
    assert_eq!(folder.printed("in.jsonl - --transform upper=v"), "v\nTRUE\n1E3\nAÉ\n");
}

#[test]
fn columns_name_the_keys_and_no_other_is_dropped() {
    let folder = Folder::new();
    let outcome =
        folder.copy_piped("- - --from jsonl --columns b,a --max-errors 1", "{\"a\":1,\"b\":2}\n{\"c\":3}\n");
    assert_eq!(outcome.exits(0).says(&["line 2", "column c", "--columns"]).stdout, "b,a\n2,1\n");
}

#[test]
fn a_file_with_no_objects_is_explained() {
    let folder = Folder::with("in.jsonl", "[\n  {\n    \"k\": 1\n  }\n]\n");
    folder.copy("in.jsonl out.csv").exits(2).says(&["line 1", "an array"]);
    folder.copy_piped("- -", "{\"k\":1}\n").exits(2).says(&["looks like JSON", "jsonl"]);
    folder.write("in.jsonl", "\n").copy("in.jsonl out.csv").exits(2).says(&["is empty"]);
    folder
        .write("in.jsonl", "{\"k\":1.234}")
        .copy("in.jsonl out.db --decimal ,")
        .exits(2)
        .says(&["--decimal"]);
}

#[test]
fn sparse_keys_load_up_to_the_limit_on_columns() {
    let own_keys = |count| lines(count, |n| format!("{{\"k{n}\":{n}}}\n"));
    let folder = Folder::with("in.jsonl", own_keys(1500));
    let printed = folder.printed("in.jsonl -");
    assert_eq!(printed.lines().count(), 1501);
    assert!(printed.ends_with(&format!("\n{}1500\n", ",".repeat(1499))));
    folder.write("in.jsonl", own_keys(32_001)).copy("in.jsonl -").exits(2).says(&["32000"]);
}
