//! Delimited and fixed-width files as people save them.

use crate::support::Folder;
use crate::text_support::{lines, utf16};

const CLEAN: &str = "id,name,city\n1,Ann Lee,Oslo\n2,\"Bo, Jr\",Köln\n3,Cy,Lima\n";

#[track_caller]
fn reads_as(contents: impl AsRef<[u8]>, flags: &str) -> String {
    Folder::with("in.csv", contents).printed(format!("in.csv - {flags}").trim_end())
}

#[test]
fn null_and_empty_text_both_survive() {
    for (contents, rows) in [("id,t\n1,\n2,\"\"\n", ["NULL", "''"]), ("t\n\n\"\"\n", ["NULL", "''"])] {
        let folder = Folder::with("in.csv", contents);
        folder.copy("in.csv out.db --into t").exits(0);
        assert_eq!(folder.query("out.db", "SELECT quote(t) FROM t"), rows);
        assert_eq!(folder.printed("out.db -"), contents);
    }
}

#[test]
fn a_file_of_one_column_is_read_back_as_one() {
    for mark in [",", ";", "\\t", "|"] {
        for name in [format!("a{mark}b"), "a".into()] {
            let rows = ["c", "d", "e"].map(|it| format!("{{\"{name}\":\"{it}{mark}x\"}}\n")).concat();
            let folder = Folder::with("in.jsonl", &rows);
            for file in ["out.csv", "out.tsv"] {
                folder.copy(&format!("in.jsonl {file}")).exits(0);
                assert_eq!(folder.printed(&format!("{file} - --to jsonl")), rows, "{file}");
            }
        }
    }
    assert_eq!(reads_as("\"a;b\"\n\"c|d\"\n\"e\"\n", ""), "\"a;b\"\n\"c|d\"\ne\n");
    assert_eq!(reads_as("a;b,c\nd|e,f\n", "--delimiter ,"), "a;b,c\nd|e,f\n");
}

#[test]
fn a_quote_inside_a_field_is_a_character() {
    let expected = "id,part\n1,\"3\"\" pipe\"\n2,cap\n3,\"5\"\" pipe\"\n";
    assert_eq!(reads_as("id,part\n1,3\" pipe\n2,cap\n3,5\" pipe\n", ""), expected);
}

#[test]
fn a_malformed_record_fails_alone() {
    for (contents, cause, rest) in [
        ("id,t\n1,\"open\n2,b\n3,c\n", "never closed", "id,t\n2,b\n3,c\n"),
        ("a,b\n1,2,3\n4,5\n", "3 fields where 2 were expected", "a,b\n4,5\n"),
        ("a,b,c\n1,2\n3,4,5\n", "2 fields where 3 were expected", "a,b,c\n3,4,5\n"),
    ] {
        let folder = Folder::with("in.csv", contents);
        folder.copy("in.csv out.csv").exits(1).says(&["in.csv, line 2", cause]);
        assert_eq!(folder.printed("in.csv - --max-errors 1"), rest);
    }
}

#[test]
fn a_late_quote_is_still_a_quote() {
    let contents = format!("a,b\n{}9,\"p,q\"\n", lines(30_000, |n| format!("{n},plain\n")));
    assert!(reads_as(contents, "--to tsv").ends_with("30000\tplain\n9\tp,q\n"));
}

#[test]
fn a_header_alone_makes_an_empty_table() {
    let folder = Folder::with("in.csv", "a,b\n");
    folder.copy("in.csv out.db --into t --json").exits(0).counts([0, 0, 0, 0]);
    assert_eq!(folder.query("out.db", "SELECT name, type FROM pragma_table_info('t')"), ["a|TEXT", "b|TEXT"]);
}

#[test]
fn each_dialect_gives_the_clean_rows() {
    let with = |delimiter: &str| CLEAN.replace(", ", "~").replace(',', delimiter).replace('~', ", ");
    for contents in [
        with(";"),
        with("\t"),
        with("|"),
        with(", "),
        with(", ").replace(", \"", ",\""),
        format!("sep=;\n{}", with(";")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replacen('\n', "\r\n", 2),
        format!("\n{}", CLEAN.replace('\n', "\n\n  \n")),
        CLEAN.trim_end().into(),
        format!("\u{FEFF}{CLEAN}"),
        format!("{CLEAN}\x1A"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replacen("id,name,", " id , name ,", 1),
    ] {
        assert_eq!(reads_as(&contents, ""), CLEAN, "{contents:?}");
    }
    assert_eq!(reads_as(utf16(CLEAN), ""), CLEAN);
    assert_eq!(reads_as(with(";"), "--from tsv"), CLEAN);
}

#[test]
fn blanks_and_blank_lines_that_may_be_data_stay() {
    assert_eq!(reads_as("a,b\n1, x \n", ""), "a,b\n1, x \n");
    assert_eq!(reads_as("a, b\n1, x\n", "--delimiter ,"), "a,b\n1, x\n");
    assert_eq!(reads_as("\n\nx\n", "--no-header"), "Col001\n\n\nx\n");
    assert_eq!(reads_as("memo\na,b\nc,d\n", "--from tsv --to tsv"), "memo\na,b\nc,d\n");
}

#[test]
fn skip_counts_lines_at_both_ends() {
    let contents = lines(100_000, |n| format!("{n}\r\n"));
    assert_eq!(reads_as(contents, "--no-header --skip 99996 --skip-footer 2"), "Col001\n99997\n99998\n");
    Folder::with("in.csv", "a\n1\n").copy("in.csv - --skip 9").exits(2).says(&["after line 9", "--skip"]);
}

#[test]
fn a_title_is_passed_over_or_asked_about() {
    let outcome = Folder::with("in.csv", format!("Staff list\n\n{CLEAN}")).copy("in.csv -").exits(0);
    assert_eq!(outcome.says(&["title", "line 3"]).stdout, CLEAN);
    Folder::with("in.csv", "tags\nred;blue\ngreen;pink\n").copy("in.csv -").exits(2).says(&["--skip"]);
    assert_eq!(reads_as("memo\nfirst\nred;blue\n", ""), "memo\nfirst\n\"red;blue\"\n");
}

#[test]
fn rows_of_only_delimiters_stay_in_delimited_text_and_else_count_as_skipped() {
    let folder = Folder::with("in.csv", "a,b\n1,x\n,\n2,y\n,\n");
    let outcome = folder.copy("in.csv out.db --json --type a=int32").exits(0).counts([4, 2, 2, 0]);
    assert_eq!(outcome.stderr.matches("only delimiters").count(), 1);
    folder.copy("in.csv all.db --json --keep-empty-rows").exits(0).counts([4, 4, 0, 0]);
    assert_eq!(folder.printed("in.csv -"), folder.read("in.csv"));
}

#[test]
fn a_late_value_in_an_unnamed_column_fails_its_row() {
    let folder = Folder::with("in.csv", format!("a,b,\n{}0,y,late\n", lines(100, |n| format!("{n},x,\n"))));
    folder.copy("in.csv out.csv").exits(1).says(&["line 102", "late", "no name"]);
    assert!(folder.printed("in.csv - --columns a,b,c").ends_with("0,y,late\n"));
}

#[test]
fn bytes_that_are_not_text_are_explained() {
    let folder = Folder::with("in.csv", b"t\ncaf\xE9\n");
    folder.copy("in.csv out.csv").exits(1).says(&["line 2", "--encoding"]);
    assert_eq!(folder.printed("in.csv - --encoding latin1"), "t\ncafé\n");
    folder.write("in.csv", &utf16(CLEAN)[2..]).copy("in.csv - --no-header").exits(2).says(&["utf-16le"]);
    folder.write("in.csv", b"PK\x03\x04\x14\0").copy("in.csv -").exits(2).says(&["xlsx"]);
}

#[test]
fn repeated_and_blank_names_are_made_distinct() {
    let outcome = Folder::with("in.csv", "v,v,V,\n1,2,3,4\n").copy("in.csv -").exits(0);
    assert_eq!(outcome.says(&["repeated names"]).stdout, "v,v_2,V_3,Col004\n1,2,3,4\n");
    Folder::with("in.csv", "v,V\na,b\n")
        .copy("in.csv - --transform upper=V")
        .exits(2)
        .says(&["is called `V_2`"]);
}

#[test]
fn a_first_line_of_figures_gets_a_notice() {
    Folder::with("in.csv", "1,Ann\n2,Bo\n").copy("in.csv -").exits(0).says(&["--no-header"]);
}

#[test]
fn an_ambiguous_spelling_names_the_key_that_settles_it() {
    let folder = Folder::with("in.csv", "id;n\n1;3,5\n");
    folder.copy("in.csv - --type n=float64").exits(1).says(&["line 2", "--decimal \",\""]);
    assert_eq!(folder.printed("in.csv - --type n=float64 --decimal ,"), "id,n\n1,3.5\n");
    folder
        .write("in.csv", "d\n04/07/2031\n")
        .copy("in.csv - --type d=date")
        .exits(1)
        .says(&["--date-format"]);
    assert_eq!(folder.printed("in.csv - --type d=date --date-format dd/MM/yyyy"), "d\n2031-07-04\n");
    assert_eq!(reads_as("d\n2031/07/04\n4 Jul 2031\n", "--type d=date"), "d\n2031-07-04\n2031-07-04\n");
}

#[test]
fn a_missing_number_may_be_quoted_or_blank() {
    assert_eq!(reads_as("id,n\n1,\"\"\n2,  \n3, 7 \n", "--type n=int32"), "id,n\n1,\n2,\n3,7\n");
}

#[test]
fn widths_count_characters() {
    let folder = Folder::with("in.txt", "né  07\nab\n\n      \n   x 9  \r\n");
    assert_eq!(folder.printed("in.txt - --widths 4,2"), "Col001,Col002\nné,07\nab,\n,\nx,9\n");
    folder
        .write("in.csv", "t,n\nné,7\n,12\n")
        .copy("in.csv out.dat --widths 4,3 --type n=int8 --header")
        .exits(0);
    assert_eq!(folder.read("out.dat"), "t   n  \nné    7\n     12\n");
    assert_eq!(folder.printed("out.dat - --widths 4,3 --header"), folder.read("in.csv"));
}

#[test]
fn a_fixed_width_row_fails_if_it_would_be_read_as_two() {
    let folder = Folder::with("in.csv", "a,b\nx~,~y\nxx,y~\n\"x\n\",yy\n");
    let copy = |line_end| {
        folder.copy(&format!("in.csv - --to fixed --widths 2,2 --max-errors 2 --to-line-end {line_end}"))
    };
    assert_eq!(copy("~~").exits(0).says(&["would end early"]).stdout, "x\nyy~~");
    assert_eq!(copy("crlf").exits(0).says(&["holds a line end"]).stdout, "x~~y\r\nxxy~\r\n");
}

#[test]
fn what_does_not_fit_its_width_fails_its_row() {
    let folder = Folder::with("in.txt", "ab12\r\ncd345\r\nef67\r\n");
    let outcome = folder.copy("in.txt - --widths 2,2 --max-errors 1 --rejects bad.txt").exits(0);
    assert_eq!(outcome.says(&["line 2", "5 characters", "--widths"]).stdout, "Col001,Col002\nab,12\nef,67\n");
    assert_eq!(folder.read("bad.txt"), "cd345\r\n");

    folder.write("in.csv", "t\nabc\n\"a\nb\"\nabcd\n");
    let outcome = folder.copy("in.csv - --to fixed --widths 3 --max-errors 2").exits(0);
    assert_eq!(outcome.says(&["line 3", "a line end", "line 5", "4 characters long"]).stdout, "abc\n");
    folder.copy("in.csv out.txt --widths 3,3").exits(2).says(&["2 numbers"]);
    folder.copy("in.csv out.txt --to fixed").exits(2).says(&["needs --widths"]);
    folder.copy("in.csv out.csv --widths 3").exits(2).says(&["--widths does not go with"]);
}

#[test]
fn appending_follows_the_file() {
    let folder = Folder::with("in.csv", "a,b\n3,4\n");
    folder.write("out.csv", "b;a\r\n2;1").copy("in.csv out.csv --mode append").exits(0);
    assert_eq!(folder.read("out.csv"), "b;a\r\n2;1\r\n4;3\r\n");
    folder
        .write("out.txt", "b a \r\n2 1 \r\n")
        .copy("in.csv out.txt --mode append --widths 2,2 --header")
        .exits(0);
    assert_eq!(folder.read("out.txt"), "b a \r\n2 1 \r\n4 3 \r\n");
    folder.write("out.jsonl", utf16("{\"a\":1}")).copy("in.csv out.jsonl --mode append").exits(0);
    assert_eq!(std::fs::read(folder.path("out.jsonl")).unwrap(), utf16("{\"a\":1}\n{\"a\":3,\"b\":4}\n"));
}

#[test]
fn blanks_round_a_name_are_written_in_quotes() {
    let text = "\" a\",\"b \",c d\n1,2,3\n";
    assert_eq!(Folder::with("in.csv", text).printed("in.csv -"), text);
}
