//! Fixed-width text. An input is eight bytes of settings, and a file.

#![no_main]

use dtspump_fuzz::{PLAIN, copy, copy_with_a_cut, pick, pick_line_end, records};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[mode, a, b, c, low, high, line_end, more], file)) = input.split_first_chunk() else { return };
    let widths = [a, b, c].map(|width| usize::from(width % 12) + 1);
    let (line_end, line_end_key) = pick_line_end(line_end);
    let keys = format!("format = 'fixed', widths = {widths:?}{line_end_key}");
    if mode % 4 == 3 {
        let encoding = pick(more, &["utf-8", "windows-1252", "utf-16le", "sjis"]);
        let top = pick(more / 4, &["header = true", "skip = 1", "skip_footer = 2", "null = '-'"]);
        let _ = copy(file, &format!("{keys}, encoding = '{encoding}', {top}"), PLAIN);
        return;
    }

    let copied = copy_with_a_cut("x", line_end, file, u16::from_le_bytes([low, high]), &keys);
    let (expected, failed) = model(file, (!line_end_key.is_empty()).then_some(line_end), widths);
    assert_eq!((&records(&copied.output)[1..], copied.failed), (&expected[..], failed));

    let there = copy(&copied.output, PLAIN, &keys).unwrap();
    if there.failed == 0 {
        assert_eq!(copy(&there.output, &keys, PLAIN).unwrap().output, copied.output, "{there:?}");
    }
});

/// The rows and the number of failures, as the manual gives them.
fn model(file: &[u8], line_end: Option<&str>, widths: [usize; 3]) -> (Vec<Vec<String>>, u64) {
    let line_ends = line_end.map_or(vec!["\r\n", "\n", "\r"], |line_end| vec![line_end]);
    let (mut lines, mut rest) = (vec![Vec::new()], file);
    while let Some((&byte, after)) = rest.split_first() {
        let next_line = line_ends.iter().find_map(|line_end| rest.strip_prefix(line_end.as_bytes()));
        match next_line {
            Some(_) => lines.push(Vec::new()),
            None => lines.last_mut().unwrap().push(byte),
        }
        rest = next_line.unwrap_or(after);
    }
    lines.pop_if(|last| *last == [0x1A]);
    lines.retain(|line| !line.trim_ascii().is_empty() || line.len() == widths.iter().sum::<usize>());

    let row = |line: &Vec<u8>| {
        let mut letters = str::from_utf8(line).ok()?.chars();
        let fields =
            widths.map(|width| match letters.by_ref().take(width).collect::<String>().trim_ascii() {
                "" => "<null>".to_owned(),
                value => value.to_owned(),
            });
        letters.all(|letter| letter.is_ascii_whitespace()).then(|| fields.to_vec())
    };
    let rows: Vec<_> = lines.iter().filter_map(row).collect();
    let failed = lines.len() - rows.len();
    (rows, failed as u64)
}
