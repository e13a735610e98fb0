//! Several files as one source.

use crate::support::Folder;
use crate::text_support::{lines, utf16};

#[test]
fn matches_are_read_in_order() {
    let folder = Folder::with("in [1]/b.csv", "id,t\n2,y");
    folder.write("in [1]/a.csv", "Old stock\n\nid,t\r\n1,x\r\n").write("in [1]/c.csv", "id,t\n");
    folder
        .write("in [1]/d.csv", "")
        .write("in [1]/.e.csv", "other")
        .write("in [1]/f.csv/g.csv", utf16("ID,T\n3,z\n"));
    let printed =
        |pattern| folder.dtspump(&["copy", pattern, "-"]).exits(0).says(&["d.csv is left out"]).stdout;
    assert_eq!(printed("in [1]/*.csv"), "id,t\n1,x\n2,y\n");
    assert_eq!(printed("**/?.csv"), "id,t\n1,x\n2,y\n3,z\n");
    assert_eq!(printed("in [1]/**/**/[a-g].csv"), folder.printed("** - --from csv"));
    folder.copy("none*.csv -").exits(2).says(&["no file matches none*.csv"]);
    folder.copy("**/*.csv out.db").exits(2).says(&["--into"]);
}

#[test]
fn a_real_name_is_no_pattern() {
    let folder = Folder::with("a[1].csv", "t\nreal\n");
    assert_eq!(folder.write("a1.csv", "t\nmatch\n").printed("a[1].csv -"), "t\nreal\n");
}

#[test]
fn a_pattern_that_the_shell_expanded_is_explained() {
    Folder::with("c.csv", "t\n").copy("a.csv b.csv c.csv out.db").exits(2).says(&["pattern in quotes"]);
}

#[test]
fn each_file_has_its_own_dialect_and_order() {
    let folder = Folder::with("in/a.csv", "id,t\n1,\"x;y\"\nQ,bad\n");
    folder.write("in/b.csv", "t;id\n\"p,q\";2\nworse;R\nshort\n");
    let outcome = folder.copy("in/*.csv - --type id=int8 --max-errors 3 --rejects bad.csv").exits(0);
    assert_eq!(
        outcome.says(&["in/a.csv, line 3", "in/b.csv, line 3", "in/b.csv, line 4"]).stdout,
        "id,t\n1,x;y\n2,\"p,q\"\n"
    );
    assert_eq!(folder.read("bad.csv"), "id,t\nQ,bad\nR,worse\nshort\n");
}

#[test]
fn other_columns_are_refused_before_anything_is_written() {
    for (contents, difference) in [("id\n2\n", "lacks `t`"), ("id,t,u\n2,y,z\n", "also has `u`")] {
        let folder = Folder::with("a.csv", "id,t\n1,x\n");
        let outcome =
            folder.write("b.csv", contents).copy("*.csv -").exits(2).says(&["b.csv", "a.csv", difference]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn errors_name_their_own_file_and_line() {
    let rows = lines(30_000, |n| format!("{n},\"two\nlines\"\n"));
    let folder = Folder::with("in/a.csv", format!("id,t\n{rows}7,\"open"));
    folder.write("in/b.csv", format!("id,t\n{rows}8\n9,\"x\"\n"));
    for threads in [1, 4] {
        let line =
            format!("in/*.csv out.csv --max-errors 2 --rejects bad{threads}.csv --json --threads {threads}");
        folder
            .copy(&line)
            .exits(0)
            .counts([60_003, 60_001, 0, 2])
            .says(&["in/a.csv, line 60002", "in/b.csv, line 60002"]);
        assert_eq!(folder.read(&format!("bad{threads}.csv")), "id,t\n7,\"open\n8\n");
        assert!(
            folder
                .read(&format!("bad{threads}.csv.errors.jsonl"))
                .contains(r#""file":"in/b.csv","row":60002,"line":60002"#)
        );
    }
}

#[test]
fn what_a_run_writes_is_never_read_back() {
    let folder = Folder::with("a.csv", "id,t\n1,x\n2\n");
    folder.write("b.csv", "id,t\n3,z\n");
    folder.copy("*.csv b.csv").exits(2).says(&["the destination b.csv is among"]);
    folder.copy("*.csv out.tsv --rejects b.csv").exits(2).says(&["the rejects file is among"]);
    for _ in 0..3 {
        folder.copy("*.csv out.tsv --max-errors 1 --rejects bad.csv --json").exits(0).counts([3, 2, 0, 1]);
    }
}

#[test]
fn keys_and_types_come_from_all_the_files() {
    let folder = Folder::with("a.jsonl", "{\"n\":1}\n");
    folder.write("b.jsonl", "{\"t\":\"x\",\"n\":2.5}\n").copy("*.jsonl out.db --into t").exits(0);
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["1|NULL", "2.5|x"]);
}

#[test]
fn rejects_are_left_out_though_nothing_else_matches() {
    for (extension, rows) in [("csv", "id\n1\nQ\n"), ("jsonl", "{\"id\":1}\n{\"id\":\"Q\"}\n")] {
        let (source, rejects) = (format!("a.{extension}"), format!("r.{extension}"));
        let folder = Folder::with(&source, rows);
        let line =
            format!("*.{extension} out.db --into t --type id=int32 --max-errors 1 --rejects {rejects}");
        folder.copy(&line).exits(0);
        std::fs::remove_file(folder.path(&source)).unwrap();
        folder.write(&rejects, folder.read(&rejects).replace('Q', "2"));
        folder.copy(&format!("{line} --retry {rejects}")).exits(0);
        folder.copy(&line).exits(2).says(&["no file matches"]);
        assert_eq!(folder.printed("*.errors.jsonl - --select row"), "row\n2\n");

        // The layout alone shows what they are.
        let reasons = folder.files().into_iter().find(|name| name.ends_with(".errors.jsonl")).unwrap();
        std::fs::remove_file(folder.path(&reasons)).unwrap();
        folder.copy(&line).exits(2).says(&["no file matches"]);
        assert_eq!(folder.query("out.db", "SELECT id FROM t"), ["1", "2"]);
    }
}
