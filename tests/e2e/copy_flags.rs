//! The flags and defaults of `dtspump copy` that belong to the destination.

use crate::support::Folder;

#[test]
fn a_databases_only_table_names_the_new_one() {
    let folder = Folder::new();
    folder.sql("in.db", r#"CREATE TABLE "My.Orders" (id INTEGER); INSERT INTO "My.Orders" VALUES (7)"#);
    folder.copy("in.db out.db").exits(0);
    assert_eq!(folder.query("out.db", r#"SELECT id FROM "My.Orders""#), ["7"]);

    folder.sql("in.db", "CREATE TABLE more (id)");
    folder.copy("in.db out.db").exits(2).says(&["2 tables", "`more`", "--table"]);
    folder.copy("in.db out.db --query VALUES(1)").exits(2).says(&["--into"]);
}

#[test]
fn each_end_has_its_own_text_keys() {
    let folder = Folder::with("in.csv", "t|n|d\ncafé|1.5|2031-07-04\nNA|NA|NA\n");
    let source = "--delimiter | --null NA --type n=float64 --type d=date";
    let destination = "--to-delimiter ; --to-encoding windows-1252 --to-line-end crlf --to-null ? \
                       --to-decimal , --to-date-format dd.MM.yyyy --to-header false";
    folder.copy(&format!("in.csv out.csv {source} {destination}")).exits(0);
    assert_eq!(std::fs::read(folder.path("out.csv")).unwrap(), b"caf\xE9;1,5;04.07.2031\r\n?;?;?\r\n");
    folder.copy("in.csv out.db --to-delimiter ;").exits(2).says(&["--to-delimiter"]);
}

#[test]
fn two_fixed_width_ends_may_differ_in_widths() {
    let folder = Folder::with("in.dat", "abc\n");
    folder.copy("in.dat out.dat --widths 1,2 --to-widths 3,2").exits(0);
    assert_eq!(folder.read("out.dat"), "a  bc\n");
}
