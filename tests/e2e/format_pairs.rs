//! `copy` as a first-time user runs it: between each pair of formats, with no flags.

use std::fs;

use crate::support::Folder;

const EXTENSIONS: &[&str] = &["csv", "tsv", "jsonl", "csv.gz", "db", "parquet", "xlsx"];

const ORDERS: &str = "id,zip,day,price,paid,note\n\
                      1,00420,2031-03-09,1.5,true,\"a, \"\"b\"\"\n\té\"\n\
                      2,+17,,2.25,false,\"\"\n\
                      3,,2031-12-31,,,\n";

#[test]
fn rows_survive_each_pair_and_the_saved_package_does_the_same() {
    let folder = Folder::with("orders.csv", ORDERS);
    let copy = |arguments: &[&str]| folder.dtspump(&[&["copy"], arguments].concat()).exits(0).stdout;
    for from in EXTENSIONS {
        let source = format!("first.{from}");
        copy(&["orders.csv", &source]);
        for to in EXTENSIONS {
            let (target, package) = (format!("second.{to}"), format!("{from}-{to}.toml"));
            // As JSON, so that a number and its text differ.
            let take = || {
                let seen = [copy(&[&target, "-"]), copy(&[&target, "-", "--to", "jsonl", "--no-infer"])];
                fs::remove_file(folder.path(&target)).unwrap();
                seen
            };
            // A database gives no name for the new table.
            let into: &[&str] = if [*from, *to] == ["db"; 2] { &["--into", "t"] } else { &[] };
            copy(&[&[&*source, &target, "--save", &package], into].concat());
            let copied = take();
            assert_eq!(copied[0], ORDERS, "{from} to {to}");
            folder.dtspump(&["run", &package]).exits(0);
            assert_eq!(take(), copied, "{}", folder.read(&package));
        }
    }
}

#[test]
fn what_cannot_be_guessed_names_its_flag() {
    let folder = Folder::with("in.csv", "id,skip\n1,x\n");
    folder.write("in.fwf", "1x\n").write("in.dat", "id\n1\n").write("old.csv", b"id\ncaf\xe9\n");
    folder.sql("two.db", "CREATE TABLE a (n); CREATE TABLE b (n)");
    for (line, flag) in [
        ("in.fwf out.csv", "--widths"),
        ("in.csv out.fwf", "--widths"),
        ("in.dat out.csv", "--from"),
        ("in.csv out.dat", "--to"),
        ("two.db out.csv", "--table"),
        ("- out.db", "--into"),
        ("two.db out.db", "--table"),
        ("in.csv two.db --into a", "--select"),
        ("old.csv out.csv", "--encoding"),
        ("old.csv out.csv --max-errors 1 --rejects bad.csv", "--encoding"),
        ("in.csv out.csv --transform mid=id", "--parameter start="),
        ("in.csv out.csv --parameter start=1 --transform mid=id", "after the --transform"),
    ] {
        folder.dtspump(&["copy"].into_iter().chain(line.split(' ')).collect::<Vec<_>>()).says(&[flag]);
    }
}
