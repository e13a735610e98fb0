//! Made-up values. Each is written as text, and goes to the columns that it converts to.

use dtspump_plugin::{Column, DataType};

use super::sample::{Sample, SampleRow, value_in};

/// One of each type, in the order in which a plugin's wish is guessed.
pub const TYPES: &[DataType] = {
    use DataType::*;
    &[
        DataType::TEXT,
        Int32,
        Int64,
        Float64,
        Decimal { precision: 18, scale: 4 },
        Date,
        Timestamp,
        Binary { width: None },
        Text { width: Some(100) },
        Money,
        Bool,
        Time,
        TimestampTz,
        Uuid,
        Int16,
        Int8,
        UInt8,
        UInt16,
        UInt32,
        UInt64,
        Float32,
        Binary { width: Some(100) },
    ]
};

/// Everyday values. Whatever a plugin is for, some of them should get past its tests of the data.
const ORDINARY: &[&str] = &[
    "1",
    "7",
    "42",
    "3.14",
    "Ada Lovelace",
    "oslo",
    "555-010-4477",
    "(555) 010 9921",
    "4000123412341234",
    "ada@example.org",
    "2031-03-09",
    "2030-12-24",
    "2031-03-09 02:30:00",
    "02:30:00",
    "2031-03-09 02:30:00+01:00",
    "true",
    "red;green, blue",
    " padded ",
    "90210",
    "6f1c2a9e-5b7d-4e3a-9c41-0d8e7f6a5b4c",
];

const EXTREME: &[&str] = &[
    "0",
    "-1",
    "127",
    "-128",
    "255",
    "32767",
    "-32768",
    "65535",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "99999999999999.9999",
    "-922337203685477.5808",
    "99999999999999999999999999999999999999",
    "0.0001",
    "3.4e38",
    "1.7976931348623157e308",
    "5e-324",
    "NaN",
    "-Infinity",
    "0001-01-01",
    "9999-12-31",
    "2032-02-29",
    "9999-12-31 23:59:59.999999999",
    "23:59:59.999999999",
    "2031-03-09 00:00:00-12:00",
    "ffffffff-ffff-ffff-ffff-ffffffffffff",
    "%s%s%s%s%n",
    "a\0b",
    "one\r\ntwo\tthree",
    "\"'\\,;",
];

#[derive(Clone, Copy)]
pub enum Awkward {
    Null,
    Empty,
    Long,
    NonAscii,
    Extreme,
}

impl Awkward {
    fn values(self, columns: &[Column]) -> Vec<Option<String>> {
        let texts = |texts: &[&str]| texts.iter().map(|&text| Some(text.to_owned())).collect();
        match self {
            Self::Null => vec![None],
            Self::Empty => texts(&["", " ", "   "]),
            Self::Extreme => texts(EXTREME),
            // Among them are letters whose other case is longer or shorter.
            Self::NonAscii => texts(&[
                "é",
                "Zoë Ångström",
                "straße ŉ İ ﬃ",
                "日本語のテキストです",
                "a😀b😀c😀d😀",
                "e\u{301} שלום",
                "٣٤٥\u{A0}",
            ]),
            Self::Long => {
                // Rising in small steps, an overflow is still within a cell's guard when it is first seen.
                let around = |power: u32| [(1 << power) - 1, 1 << power, (1 << power) + 1];
                let widths = columns.iter().filter_map(|column| match column.data_type {
                    DataType::Text { width } | DataType::Binary { width } => width.filter(|&it| it < 1 << 16),
                    _ => None,
                });
                let mut lengths: Vec<_> = (2..=14).flat_map(around).chain([70_000]).chain(widths).collect();
                lengths.sort_unstable();
                lengths.dedup();
                let text =
                    |unit: &str, length: u32| Some(unit.chars().cycle().take(length as usize).collect());
                let units =
                    |length| if length < 300 { &["Abc d", "1234567890", "é"][..] } else { &["Abc d"] };
                let texts_of = |length| units(length).iter().map(move |it| text(it, length));
                lengths.into_iter().flat_map(texts_of).collect()
            }
        }
    }

    /// For each value, a row that has it wherever it fits, and rows that have it in one column.
    pub fn rows(self, sample: &Sample) -> Vec<SampleRow> {
        const SINGLED_OUT: usize = 6;
        let mut rows = Vec::new();
        for value in self.values(&sample.source) {
            let fitting: Vec<_> =
                (0..sample.source.len()).filter(|&at| fits(&sample.source[at], &value)).collect();
            let all = (!fitting.is_empty()).then_some(&fitting[..]);
            let singles = fitting.chunks(1).take(if fitting.len() > 1 { SINGLED_OUT } else { 0 });
            for places in all.into_iter().chain(singles) {
                let row: &mut SampleRow = rows.push_mut(sample.rows[0].clone());
                places.iter().for_each(|&at| row[at].clone_from(&value));
            }
        }
        rows
    }
}

fn fits(column: &Column, value: &Option<String>) -> bool {
    value_in(column, value.as_deref(), &mut Vec::new()).is_some()
}

/// Rows with one kind of value in every column, and then rows of mixed kinds.
pub fn ordinary_rows(columns: &[Column]) -> Vec<SampleRow> {
    let fitting = |column| -> Vec<_> {
        let all = ORDINARY.iter().chain(&["0", ""]).map(|&text| Some(text.to_owned()));
        all.filter(|value| fits(column, value)).take(ORDINARY.len()).collect()
    };
    let choices: Vec<_> = columns.iter().map(fitting).collect();
    let row = |index: usize, step: usize| {
        let pick =
            |(at, values): (usize, &Vec<_>)| values.iter().cycle().nth(index + at * step).cloned().flatten();
        choices.iter().enumerate().map(pick).collect()
    };
    let steps = 0..columns.len().clamp(1, 2);
    steps.flat_map(|step| (0..ORDINARY.len()).map(move |index| row(index, step))).collect()
}
