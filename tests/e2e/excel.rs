//! Excel workbooks, in and out.

use std::fs::File;
use std::io::{Cursor, Write};

use calamine::{Data, Reader, Xlsx};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{Folder, Outcome, project};

/// A workbook as other programs write it. Styles 1 to 4 are a date, a time, a code and a length of time.
#[derive(Default)]
struct Book<'a> {
    /// The attributes of each sheet, and its rows.
    sheets: &'a [(&'a str, &'a str)],
    properties: &'a str,
    strings: &'a str,
}

impl Book<'_> {
    fn save(&self) -> Folder {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |path: &str, text: &str| {
            zip.start_file(format!("xl/{path}"), SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        };
        let link =
            |id: &str, kind: &str| format!("<Relationship Id='{id}' Type='a/{kind}' Target='{id}.xml'/>");
        let (mut links, mut sheets) =
            (link("strings", "sharedStrings") + &link("styles", "styles"), String::new());
        for (id, (attributes, rows)) in self.sheets.iter().enumerate() {
            links += &link(&id.to_string(), "worksheet");
            sheets += &format!("<sheet {attributes} r:id='{id}'/>");
            add(
                &format!("{id}.xml"),
                &format!(
                    "<worksheet><dimension ref='A1:XFD1048576'/><sheetData>{rows}</sheetData></worksheet>"
                ),
            );
        }
        add("_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
        add(
            "workbook.xml",
            &format!("<workbook><workbookPr {}/><sheets>{sheets}</sheets></workbook>", self.properties),
        );
        add("strings.xml", &format!("<sst>{}</sst>", self.strings));
        let looks = [0, 14, 21, 164, 46].map(|id| format!("<xf numFmtId='{id}'/>")).concat();
        let code = "<numFmts><numFmt numFmtId='164' formatCode='00000'/></numFmts>";
        add("styles.xml", &format!("<styleSheet>{code}<cellXfs>{looks}</cellXfs></styleSheet>"));
        Folder::with("in.xlsx", zip.finish().unwrap().into_inner())
    }
}

/// The XML of rows whose cells are split by `|`. A cell is a number, text, or XML already.
fn rows(text: &str) -> String {
    let cell = |cell: &str| match cell {
        "" => "<c/>".into(),
        _ if cell.starts_with('<') => cell.into(),
        _ if cell.parse::<f64>().is_ok() => format!("<c><v>{cell}</v></c>"),
        _ => format!("<c t='inlineStr'><is><t>{cell}</t></is></c>"),
    };
    text.lines().map(|line| format!("<row>{}</row>", line.split('|').map(cell).collect::<String>())).collect()
}

fn sheet(text: &str) -> Folder {
    Book { sheets: &[("name='Data'", &rows(text))], ..Book::default() }.save()
}

fn read(folder: &Folder, flags: &[&str]) -> Outcome {
    folder.dtspump(&[&["copy", "in.xlsx", "-"], flags].concat())
}

/// Writes `in.csv` to `in.xlsx`, with more of the task's keys.
fn write(folder: &Folder, keys: &str) -> Outcome {
    folder.run(&format!("[[task]]\nsource.file = 'in.csv'\ndestination.file = 'in.xlsx'\n{keys}"))
}

#[test]
fn a_mixed_column_is_text_and_an_error_cell_fails_with_its_address() {
    let numbers: String = (1..=20).map(|number| format!("{number}|{number}\n")).collect();
    let folder = sheet(&format!("part|size\n{numbers}B-7|1.5\n<c t='e'><f>1/0</f><v>#DIV/0!</v></c>|2"));
    let flags = ["copy", "in.xlsx", "out.db", "--max-errors", "1", "--rejects", "bad.csv"];
    folder.dtspump(&flags).exits(0).says(&["cell A23", "#DIV/0!"]);
    let found = folder.query("out.db", "SELECT part, typeof(part), size FROM \"in\" WHERE rowid > 19");
    assert_eq!(found, ["20|text|20.0", "B-7|text|1.5"]);
    assert_eq!(folder.read("bad.csv"), "part,size\n#DIV/0!,2\n");
    assert!(read(&folder, &["--select", "size"]).exits(0).stdout.ends_with("\n20\n1.5\n2\n"));
}

#[test]
fn a_formula_gives_its_saved_result_or_fails() {
    let folder =
        sheet("a|b\n<c><f>1+1</f><v>2</v></c>|<c t='str'><f>B9</f><v></v></c>\n1|<c><f>A2</f><v/></c>");
    let outcome = read(&folder, &["--max-errors", "1"]).exits(0).says(&["cell B3", "no saved result"]);
    assert_eq!(outcome.stdout, "a,b\n2,\n");
}

#[test]
fn a_date_is_the_same_in_both_systems() {
    for (properties, serial) in [("", 47_916), ("date1904='1'", 46_454)] {
        let cells = rows(&format!("day\n<c s='1'><v>{serial}</v></c>"));
        let folder = Book { sheets: &[("name='Data'", &cells)], properties, ..Book::default() }.save();
        assert_eq!(read(&folder, &[]).exits(0).stdout, "day\n2031-03-09\n");
    }
    let folder = sheet("day\n<c s='1'><v>59</v></c>\n<c s='1'><v>60</v></c>\n<c s='1'><v>61.5</v></c>");
    let outcome = read(&folder, &["--max-errors", "1"]).exits(0).says(&["cell A3"]);
    assert_eq!(outcome.stdout, "day\n1900-02-28 00:00:00\n1900-03-01 12:00:00\n");
}

#[test]
fn a_number_format_gives_a_number_its_meaning() {
    let folder = sheet(
        "at|zip|took\n<c s='2'><v>0.10416666666666667</v></c>|<c s='3'><v>420</v></c>|<c s='4'><v>1.5625</v></c>",
    );
    assert_eq!(read(&folder, &[]).exits(0).stdout, "at,zip,took\n02:30:00,00420,37:30:00\n");
}

#[test]
fn shared_strings_are_found_however_many_there_are() {
    let first = "<si><r><t>a&amp;</t></r><r><t>b_x0021_</t></r><rPh><t>guide</t></rPh></si>";
    let strings: String = (1..20_000).map(|index| format!("<si><t>{index:0>60}</t></si>")).collect();
    let picks = (1..3000).map(|row| 1 + row * 7919 % 19_999);
    let cells: String =
        [0].into_iter().chain(picks.clone()).map(|index| format!("<c t='s'><v>{index}</v></c>\n")).collect();
    let book = Book {
        sheets: &[("name='Data'", &rows(&cells))],
        strings: &format!("{first}{strings}"),
        properties: "",
    };
    let expected: String = picks.map(|index| format!("{index:0>60}\n")).collect();
    assert!(read(&book.save(), &[]).exits(0).stdout == format!("a&b!\n{expected}"));
}

#[test]
fn titles_margins_and_empty_rows_are_passed_over() {
    let clean = "id,name,city\n1,a,\n2,b,Oslo\n";
    for text in [
        "\n\n|id|name|city\n\n|1|a\n| \n|2|b|Oslo",
        "Staff list\n\n|id|name|city\n|1|a\n|2|b|Oslo",
        "|Staff list\nid|name|city\n1|a\n2|b|Oslo",
    ] {
        assert_eq!(read(&sheet(text), &[]).exits(0).stdout, clean, "{text}");
    }
    let folder = sheet("Staff\nfirst|last\nx|y\nTotal|1");
    read(&folder, &[]).exits(2).says(&["--skip"]);
    assert_eq!(read(&folder, &["--skip", "1", "--skip-footer", "1"]).exits(0).stdout, "first,last\nx,y\n");
    assert_eq!(read(&folder, &["--skip", "3", "--no-header"]).exits(0).stdout, "Col001,Col002\nTotal,1\n");
    assert_eq!(read(&sheet("a|b\n1|2\n3|4|5"), &[]).exits(0).stdout, "a,b,Col003\n1,2,\n3,4,5\n");
}

#[test]
fn a_sheet_is_named_or_the_choice_is_told() {
    let sheets = [
        ("name='Old' state='hidden'", &*rows("a\n1")),
        ("name='Blank'", ""),
        ("name='Q&amp;A'", &rows("b\n2")),
    ];
    let folder = Book { sheets: &sheets, ..Book::default() }.save();
    assert_eq!(read(&folder, &[]).exits(0).says(&["`Old`, `Blank`, `Q&A`", "only `Q&A`"]).stdout, "b\n2\n");
    assert_eq!(read(&folder, &["--sheet", "old"]).exits(0).stdout, "a\n1\n");
    read(&folder, &["--sheet", "New"]).exits(2).says(&["no sheet `New`", "`Old`, `Blank`, `Q&A`"]);
}

#[test]
fn a_pattern_reads_workbooks_whose_columns_differ_in_order_and_kind() {
    let folder = sheet("id|size\n1|2");
    let other = sheet("size|id\n<c r=\"A2\"><v>2.5</v></c>|B-7\n<c t=\"e\"><v>#N/A</v></c>|3");
    folder.write("more.xlsx", std::fs::read(other.path("in.xlsx")).unwrap());
    let flags = ["copy", "*.xlsx", "out.db", "--into", "t", "--max-errors", "1", "--rejects", "bad.csv"];
    folder.dtspump(&flags).exits(0).says(&["more.xlsx, line 3"]);
    assert_eq!(folder.query("out.db", "SELECT * FROM t"), ["1|2.0", "B-7|2.5"]);
    assert_eq!(folder.read("bad.csv"), "id,size\n3,#N/A\n");
}

#[test]
fn an_xls_workbook_is_read_under_either_extension() {
    // It has a title, and the 1904 date system.
    let bytes = std::fs::read(project("tests/e2e/files/parts.xls")).unwrap();
    for name in ["in.xls", "in.xlsx"] {
        let outcome = Folder::with(name, &bytes).dtspump(&["copy", name, "-"]).exits(0);
        assert_eq!(outcome.stdout, "part,day,at,sold\n7,2031-03-09,02:30:00,true\nBé-7,,,false\n");
    }
    Folder::with("in.xls", &bytes[..2000]).dtspump(&["copy", "in.xls", "-"]).exits(2).says(&["damaged"]);
}

#[test]
fn a_harmful_or_damaged_workbook_is_refused() {
    read(&sheet("a\n<c r='A1048577'><v>1</v></c>"), &[]).exits(1).says(&["outside the 1048576 rows"]);
    read(&sheet("a\n<c r='ZZZZZZZZZ2'><v>1</v></c>"), &[]).exits(1).says(&["outside"]);
    read(&sheet("a\n<c t='s'><v>9</v></c>"), &[]).exits(1).says(&["cell A2", "damaged"]);
    assert_eq!(read(&sheet("a\n<c r='XFD1048576'><v>1</v></c>"), &[]).exits(0).stdout, "a,Col002\n,1\n");
    read(&Folder::with("in.xlsx", "a,b\n"), &[]).exits(2).says(&["not an Excel workbook"]);

    let folder = sheet("a\n1");
    let mut bytes = std::fs::read(folder.path("in.xlsx")).unwrap();
    read(folder.write("in.xlsx", &bytes[..bytes.len() / 2]), &[]).exits(2).says(&["cut short"]);
    // The directory's first entry, the sheet, now claims to unpack to 4 GB.
    let entry = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bytes[entry + 27] = 0xF0;
    read(folder.write("in.xlsx", &bytes), &[]).exits(1).says(&["would unpack"]);
}

#[test]
fn each_value_is_a_cell_that_holds_it_or_text() {
    let csv = "t,n,f,d,day,at,clock,b\n\
        =1+1,1234567890123456,0.1,12345678901234567.89,1899-12-31,2031-03-09 02:30:00.000001,00:00:00.0001,true\n\
        \" a\r\n\x01_x0041_<&\",123456789012345,0.30000000000000004,19.85,9999-12-31,2031-03-09 02:30:00.25,02:30:00,false\n\
        \"\",,,,1900-03-01,2031-03-09 00:00:00,,\n";
    let folder = Folder::with("in.csv", csv);
    let types = "n = 'int64', f = 'float64', d = 'decimal(20,2)', day = 'date', at = 'timestamp', clock = 'time', b = 'bool'";
    write(&folder, &format!("destination.sheet = 'Q&A'\ndestination.types = {{ {types} }}")).exits(0);
    assert_eq!(read(&folder, &[]).exits(0).stdout, csv);

    let mut book = Xlsx::new(File::open(folder.path("in.xlsx")).unwrap()).unwrap();
    let range = book.worksheet_range("Q&A").unwrap();
    let kinds = |row: &[Data]| -> String {
        let kind = |cell: &Data| match cell {
            Data::String(_) => 't',
            Data::Float(_) => 'n',
            Data::DateTime(_) => 'd',
            Data::Bool(_) => 'b',
            _ => '-',
        };
        row.iter().map(kind).collect()
    };
    assert_eq!(range.rows().skip(1).take(2).map(kinds).collect::<Vec<_>>(), ["ttnttttb", "tnnndddb"]);
    assert_eq!(range[(1, 0)], "=1+1");
}

#[test]
fn what_a_sheet_cannot_hold_is_an_error() {
    let folder = Folder::with("in.csv", format!("t\n{}\n{}\n", "x".repeat(40_000), "é".repeat(32_767)));
    write(&folder, "max_errors = 1").exits(0).counts([2, 1, 0, 1]).says(&["line 2", "40000 characters"]);
    write(&folder, "destination.sheet = 'a/b'").exits(2).says(&["cannot be named"]);
    folder.dtspump(&["copy", "in.csv", "out.xls"]).exits(2).says(&[".xlsx"]);

    folder.write("in.csv", format!("t\n{}", "x\n".repeat(1 << 20)));
    write(&folder, "copy_rest = false\ndestination.columns = ['t']").exits(1).says(&["at most 1048576 rows"]);
    assert_eq!(read(&folder, &[]).exits(0).stdout.lines().count(), 2);
}

#[test]
fn other_sheets_are_lost_only_when_that_is_asked_for() {
    let folder = sheet("a\n1");
    folder.write("in.csv", "b\n2\n");
    write(&folder, "").exits(2).says(&["would be lost", "`Data`"]);
    write(&folder, "destination.mode = 'append'").exits(2).says(&["cannot be appended"]);
    assert_eq!(read(&folder, &[]).exits(0).stdout, "a\n1\n");
    folder.dtspump(&["copy", "in.csv", "in.xlsx", "--into", "Data"]).exits(0);
    write(&folder, "destination.mode = 'replace'").exits(0).says(&["`Data`"]);
    assert_eq!(read(&folder, &["--sheet", "Sheet1"]).exits(0).stdout, "b\n2\n");
}

#[test]
fn the_rows_of_a_source_row_that_fails_are_taken_back() {
    let script = "var n = 0; function Main() { n++; DTSDestination('n') = n; if (n == 2) throw 'no';
        return n % 2 ? DTSTransformStat_SkipFetch : DTSTransformStat_OK; }";
    let folder = Folder::with("in.csv", "n\na\nb\n");
    folder.write("two.js", script);
    write(&folder, "bulk = false\nmax_errors = 1\ntransform = [{ plugin = 'two.js' }]").exits(0);
    assert_eq!(read(&folder, &["--skip", "2", "--no-header"]).exits(0).stdout, "Col001\n4\n");
}
