//! Delimited text. An input is eight bytes of settings, and a file.

#![no_main]

use dtspump_fuzz::{Copied, PLAIN, copy, copy_with_a_cut, pick, pick_line_end, records};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[mode, settings @ ..], file)) = input.split_first_chunk::<8>() else { return };
    match mode % 4 {
        0 => sniffed(settings, file),
        1 => against_the_csv_crate(settings, file),
        _ => in_any_dialect(settings, file),
    }
});

/// Whatever the sniffer makes of a file, the copy is a table, and reading that gives the same table.
fn sniffed([format, more, ..]: [u8; 7], file: &[u8]) {
    let more =
        pick(more, &["", ", header = false", ", skip = 1", ", skip_footer = 1", ", encoding = 'sjis'"]);
    let source = format!("format = '{}'{more}", pick(format, &["csv", "tsv"]));
    let Ok(copied) = copy(file, &source, "format = 'csv', header = false") else { return };
    let table = records(&copied.output);
    assert!(table.iter().all(|row| row.len() == table[0].len()));
    // The csv crate passes over an empty line, which in a table of one column is a NULL.
    if table.first().is_some_and(|row| row.len() > 1) {
        assert_eq!(table.len() as u64, copied.written);
        let keys = "format = 'csv', header = false, delimiter = ','";
        let width = table[0].len();
        let again = [vec!["x"; width].join(",").as_bytes(), b"\n", &copied.output].concat();
        assert_eq!(copy(&again, keys, keys).unwrap().output, again);
    }
}

fn against_the_csv_crate([width, low, high, ..]: [u8; 7], rows: &[u8]) {
    let width = pick(width, &[2, 3, 5]);
    let (first_row, source) = (vec!["x"; width].join(","), "format = 'csv', header = false, delimiter = ','");
    let copied = copy_with_a_cut(&first_row, "\n", rows, u16::from_le_bytes([low, high]), source);
    // That crate makes the best of a bad quote, where we fail the row.
    if str::from_utf8(rows).is_ok_and(|text| !text.contains("<null>")) && !copied.reasons.contains("opens") {
        let mut expected = records(&[first_row.as_bytes(), b"\n", rows].concat());
        expected.retain(|row| row.len() == width);
        let output = String::from_utf8(copied.output).unwrap().replace("<null>", "");
        assert_eq!(records(output.as_bytes()), expected);
    }
}

fn in_any_dialect([width, low, high, delimiter, line_end, quoting, more]: [u8; 7], rows: &[u8]) {
    let delimiter = pick(delimiter, &[",", ";", "\t", "||", "é"]);
    let (line_end, line_end_key) = pick_line_end(line_end);
    let quoting = pick(
        quoting,
        &["", r", escape = '\'", r#", quote = "'""#, r", quote = '', escape = '\'", ", quote = ''"],
    );
    let null = pick(more, &["", r", null = '\N'", ", null = 'NULL'"]);
    let dialect =
        format!("format = 'csv', header = false, delimiter = {delimiter:?}{line_end_key}{quoting}{null}");
    let source = dialect.clone() + pick(more / 3, &["", "", ", skip_footer = 1"]);
    let first_row = vec!["x"; pick(width, &[2, 3, 5])].join(delimiter);
    // The last line, which may be a footer, must not be the first row.
    let rows = [first_row.as_bytes(), line_end.as_bytes(), rows].concat();
    let copied = copy_with_a_cut(&first_row, line_end, &rows, u16::from_le_bytes([low, high]), &source);
    // With no quotes, empty text has no spelling of its own.
    if !quoting.contains("quote = ''") {
        makes_a_round_trip(&copied, &dialect);
    }
}

fn makes_a_round_trip(plain: &Copied, dialect: &str) {
    let there = copy(&plain.output, PLAIN, dialect).unwrap();
    assert_eq!(copy(&there.output, dialect, PLAIN).unwrap().output, plain.output, "{dialect}");
}
