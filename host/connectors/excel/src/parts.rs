//! The parts of a new workbook, all but the rows of its one sheet.

use dtspump_core::rows::ColumnMapping;
use dtspump_plugin::DataType;
use quick_xml::escape::escape;

pub const SHEET_PATH: &str = "xl/worksheets/sheet1.xml";
pub const SHEET_END: &str = "</sheetData></worksheet>";

pub const MOST_DECIMALS: u8 = 15;

const XML: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MEDIA: &str = "application/vnd.openxmlformats";

/// The id of the first custom number format. Lower ids are those of the built-in number formats.
const FIRST_FORMAT_ID: u8 = 164;

/// A cell format of the workbook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellFormat {
    General,
    Header,
    /// Text as if typed after an apostrophe.
    Quoted,
    Date,
    Time {
        has_millis: bool,
    },
    Timestamp {
        has_millis: bool,
    },
    Decimals(u8),
}

impl CellFormat {
    /// The format's index among the cell formats that [`styles`] lists.
    pub fn index(self) -> u8 {
        match self {
            Self::General => 0,
            Self::Header => 1,
            Self::Quoted => 2,
            Self::Date => 3,
            Self::Time { has_millis } => 4 + u8::from(has_millis),
            Self::Timestamp { has_millis } => 6 + u8::from(has_millis),
            Self::Decimals(places) => 8 + places,
        }
    }
}

fn styles() -> String {
    let moments = [
        "yyyy\\-mm\\-dd",
        "hh:mm:ss",
        "hh:mm:ss.000",
        "yyyy\\-mm\\-dd\\ hh:mm:ss",
        "yyyy\\-mm\\-dd\\ hh:mm:ss.000",
    ];
    let decimals = (0..=MOST_DECIMALS.into()).map(|places: usize| format!("{:.places$}", 0.0));
    let codes: Vec<_> =
        moments.map(String::from).into_iter().chain(decimals).zip(FIRST_FORMAT_ID..).collect();
    let formats: String =
        codes.iter().map(|(code, id)| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#)).collect();

    let xf = |format: u8, font: u8, more: &str| {
        format!(r#"<xf numFmtId="{format}" fontId="{font}" fillId="0" borderId="0" {more}/>"#)
    };
    let mut xfs = vec![
        xf(0, 0, r#"xfId="0""#),
        xf(0, 1, r#"xfId="0" applyFont="1""#),
        xf(0, 0, r#"xfId="0" quotePrefix="1""#),
    ];
    xfs.extend(codes.iter().map(|(_, id)| xf(*id, 0, r#"xfId="0" applyNumberFormat="1""#)));
    let font = r#"<sz val="11"/><name val="Calibri"/><family val="2"/>"#;
    [
        &format!(r#"<styleSheet xmlns="{MAIN}"><numFmts count="{}">{formats}</numFmts>"#, codes.len()),
        &format!(r#"<fonts count="2"><font>{font}</font><font><b/>{font}</font></fonts>"#),
        r#"<fills count="2"><fill><patternFill patternType="none"/></fill>"#,
        r#"<fill><patternFill patternType="gray125"/></fill></fills>"#,
        r#"<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>"#,
        &format!(r#"<cellStyleXfs count="1">{}</cellStyleXfs>"#, xf(0, 0, "")),
        &format!(r#"<cellXfs count="{}">{}</cellXfs>"#, xfs.len(), xfs.concat()),
        r#"<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
    ]
    .concat()
}

/// The path and the text of each part but the sheet.
pub fn fixed_parts(sheet: &str) -> [(&'static str, String); 5] {
    let media = |path: &str, kind: &str| {
        format!(
            r#"<Override PartName="/{path}" ContentType="{MEDIA}-officedocument.spreadsheetml.{kind}+xml"/>"#
        )
    };
    let types = [
        &format!(r#"<Types xmlns="{PACKAGE}/content-types">"#),
        &format!(r#"<Default Extension="rels" ContentType="{MEDIA}-package.relationships+xml"/>"#),
        r#"<Default Extension="xml" ContentType="application/xml"/>"#,
        &media("xl/workbook.xml", "sheet.main"),
        &media(SHEET_PATH, "worksheet"),
        &media("xl/styles.xml", "styles"),
        "</Types>",
    ];
    let links = |links: &[(&str, &str)]| {
        let link = |((kind, path), id)| {
            format!(r#"<Relationship Id="rId{id}" Type="{LINKS}/{kind}" Target="{path}"/>"#)
        };
        let links: String = links.iter().copied().zip(1..).map(link).collect();
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>"#)
    };
    let sheets = format!(r#"<sheets><sheet name="{}" sheetId="1" r:id="rId1"/></sheets>"#, escape(sheet));
    [
        ("[Content_Types].xml", types.concat()),
        ("_rels/.rels", links(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{sheets}</workbook>"#)),
        (
            "xl/_rels/workbook.xml.rels",
            links(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        ("xl/styles.xml", styles()),
    ]
    .map(|(path, text)| (path, format!("{XML}\n{text}")))
}

/// The sheet up to its first row. A number or a date in too narrow a column would show as `####`.
pub fn sheet_start(mappings: &[ColumnMapping]) -> String {
    let column = |(mapping, number): (&ColumnMapping, usize)| {
        let needs = match mapping.target.column.data_type {
            DataType::Timestamp | DataType::TimestampTz => 22,
            DataType::Int64 | DataType::UInt64 | DataType::Decimal { .. } | DataType::Money => 15,
            _ => 12,
        };
        let width = mapping.target.name().chars().count().clamp(needs, 60) + 2;
        format!(r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#)
    };
    let columns: String = mappings.iter().zip(1..).map(column).collect();
    format!("{XML}\n<worksheet xmlns=\"{MAIN}\"><cols>{columns}</cols><sheetData>")
}
