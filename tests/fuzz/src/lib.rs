//! What the two targets for text files share: they copy files through the host's public API.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use dtspump::package::Package;

/// The host cuts a file into chunks near each multiple of this.
const CHUNK_BYTES: usize = 256 << 10;

/// More lines than the sniffer looks at, so that it does not read past the first chunk.
const SAMPLE_LINES: usize = 70;

/// The keys of a plain CSV file, which can hold any rows.
pub const PLAIN: &str = r#"format = "csv", header = false, delimiter = ",", null = "<null>""#;

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| tempfile::Builder::new().prefix("dtspump-fuzz").tempdir().unwrap().keep());

/// All that a copy left behind.
#[derive(Debug, PartialEq)]
pub struct Copied {
    pub output: Vec<u8>,
    pub rejects: Vec<u8>,
    pub reasons: String,
    pub written: u64,
    pub failed: u64,
}

/// Copies `file`, given the keys of both ends, or says why the task was refused.
pub fn copy(file: &[u8], source: &str, destination: &str) -> Result<Copied, String> {
    fs::write(FOLDER.join("in"), file).unwrap();
    let text = format!(
        r#"[[task]]
        source = {{ file = "in", {source} }}
        destination = {{ file = "out", {destination} }}
        rejects = "rejects"
        max_errors = 1_000_000_000"#
    );
    let package = Package::from_toml(&text, FOLDER.join("job.toml")).unwrap();
    let report = dtspump::Job::new(&package).threads(NonZeroUsize::MIN).run();

    let take = |name| {
        let path = FOLDER.join(name);
        fs::read(&path).inspect(|_| fs::remove_file(&path).unwrap()).unwrap_or_default()
    };
    let [output, rejects, reasons] = ["out", "rejects", "rejects.errors.jsonl"].map(take);
    if let Some(error) = report.failure() {
        assert!(output.is_empty(), "a failed task left its output: {error}");
        return Err(error.to_string());
    }
    let (counts, reasons) = (&report.tasks[0].counts, String::from_utf8(reasons).unwrap());
    assert_eq!(counts.rows_read, counts.rows_written + counts.rows_skipped + counts.rows_failed);
    assert_eq!(counts.destination_rows, counts.rows_written);
    assert_eq!(reasons.lines().count() as u64, counts.rows_failed);
    Ok(Copied { output, rejects, reasons, written: counts.rows_written, failed: counts.rows_failed })
}

/// The choice that a byte of the input makes. Zero makes the first.
pub fn pick<T: Copy>(byte: u8, choices: &[T]) -> T {
    choices[usize::from(byte) % choices.len()]
}

/// A line end, and the key that asks for it.
pub fn pick_line_end(byte: u8) -> (&'static str, String) {
    let line_end = pick(byte, &[None, None, None, Some("\r\n"), Some("~~"), Some("¶")]);
    (line_end.unwrap_or("\n"), line_end.map(|text| format!(", line_end = {text:?}")).unwrap_or_default())
}

/// Copies `first_row` and `rows` to a [`PLAIN`] file, and checks that nothing changes when a long blank line
/// between them puts the end of a chunk at the byte of `rows` that `cut` picks.
pub fn copy_with_a_cut(first_row: &str, line_end: &str, rows: &[u8], cut: u16, source: &str) -> Copied {
    let top = [first_row, line_end, &"\n".repeat(SAMPLE_LINES)].concat();
    let file = |blanks| [top.as_bytes(), &vec![b' '; blanks], line_end.as_bytes(), rows].concat();
    let whole = copy(&file(0), source, PLAIN).unwrap();
    let blanks = CHUNK_BYTES - top.len() - line_end.len() - usize::from(cut) % (rows.len() + 1);
    assert_eq!(copy(&file(blanks), source, PLAIN).unwrap(), whole, "the cut changed the result");
    whole
}

/// The rows of a CSV file, as the `csv` crate reads them.
pub fn records(file: &[u8]) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(file);
    reader.records().map(|record| record.unwrap().iter().map(String::from).collect()).collect()
}
