//! Works out a file's delimiter, and whether a title stands above its header.

use std::collections::HashSet;

use dtspump_core::rows::{COLUMN_LIMIT, Positions, Syntax};
use dtspump_runtime::keys::{DELIMITER, SKIP};

use super::parse::parse_record;

pub const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];

/// The number of records in the sample.
pub const SAMPLE_RECORDS: usize = 64;

const MOST_TITLE_LINES: usize = 20;

/// A record that is not blank, split by some delimiter.
#[derive(Default)]
pub struct SampleLine {
    start: usize,
    /// The record's fields, or none if it is malformed.
    cells: Vec<String>,
    follows_blank: bool,
    /// How many fields after the first start with a blank, and how many with something else but a quote.
    spaced_fields: usize,
    unspaced_fields: usize,
}

impl SampleLine {
    /// A row of a sheet, in which to look for a title.
    pub fn of_cells(cells: Vec<String>, follows_blank: bool) -> Self {
        Self { cells, follows_blank, ..Self::default() }
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn could_be_names(&self) -> bool {
        let distinct: HashSet<_> =
            self.cells.iter().filter(|cell| !cell.is_empty() && !looks_numeric(cell)).collect();
        distinct.len() >= 2 && distinct.len() * 4 > self.cells.len() * 3
    }
}

/// Whether a cell has digits and no letters, as a number or a date does.
pub fn looks_numeric(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit()) && !cell.chars().any(char::is_alphabetic)
}

#[derive(Debug, Default, PartialEq)]
pub struct SniffedDialect {
    pub delimiter: String,
    /// Whether blanks follow the delimiter.
    pub skips_blanks: bool,
    /// The number of bytes above the header.
    pub title_len: usize,
    /// The fields in a row, and how many of the last are empty and have no name, if each row ends in such fields.
    pub spare_fields: Option<(usize, usize)>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Ambiguity {
    #[error("both {0:?} and {1:?} split its lines evenly; set {DELIMITER} to the right one")]
    Delimiter(String, String),
    #[error(
        "its first line may be a title or the header; set {SKIP} to the number of lines above the header, \
         or to 0 if there are none"
    )]
    Title,
}

/// What [`sniff`] looks for, beside the delimiter.
#[derive(Clone, Copy)]
pub struct SniffOptions {
    pub title: bool,
    pub blanks: bool,
}

/// One way to read the sample.
struct Candidate {
    dialect: SniffedDialect,
    /// The share of the lines, from the header on, that have as many fields as the header, in thousandths.
    evenness: usize,
    unclear: bool,
}

/// Works out a sample's dialect. Its delimiter is one of `delimiters`, the first of which is the default.
pub fn sniff(
    sample: &[u8],
    is_whole_file: bool,
    syntax: &Syntax,
    delimiters: &[&str],
    look_for: SniffOptions,
) -> Result<SniffedDialect, Ambiguity> {
    let read_with = |&delimiter: &&str| {
        let bare = Syntax { delimiter: delimiter.into(), ..syntax.clone() };
        let spaced = Syntax { skips_blanks: true, ..bare.clone() };
        let lines = split(sample, is_whole_file, &spaced);
        // People type a blank after each comma. It is layout if the header has it too.
        let candidate = look_for.blanks.then(|| read_as(&lines, &spaced, look_for.title)).flatten();
        let is_spaced = |candidate: &Candidate| {
            let table = &lines[lines.partition_point(|line| line.start < candidate.dialect.title_len)..];
            table[0].spaced_fields > 0 && table.iter().all(|line| line.unspaced_fields == 0)
        };
        let read_bare = || read_as(&split(sample, is_whole_file, &bare), &bare, look_for.title);
        candidate.filter(is_spaced).or_else(read_bare)
    };
    let mut candidates: Vec<_> = delimiters.iter().filter_map(read_with).collect();
    // A header on the first line beats an equally even table further down.
    let rank =
        |candidate: &Candidate| (candidate.evenness, candidate.dialect.title_len == 0, !candidate.unclear);
    candidates.sort_by_key(|candidate| std::cmp::Reverse(rank(candidate)));
    let mut candidates = candidates.into_iter();
    match (candidates.next(), candidates.next()) {
        (None, _) => Ok(SniffedDialect { delimiter: delimiters[0].into(), ..SniffedDialect::default() }),
        (Some(best), _) if best.unclear => Err(Ambiguity::Title),
        (Some(best), Some(next)) if rank(&best) == rank(&next) => {
            Err(Ambiguity::Delimiter(best.dialect.delimiter, next.dialect.delimiter))
        }
        (Some(best), _) => Ok(best.dialect),
    }
}

fn split(sample: &[u8], is_whole_file: bool, syntax: &Syntax) -> Vec<SampleLine> {
    let (mut lines, mut ends, mut scratch) = (Vec::new(), Positions::default(), String::new());
    let (mut at, mut follows_blank) = (0, false);
    while at < sample.len() && lines.len() < SAMPLE_RECORDS {
        ends.set_len(0);
        let Some(parsed) = parse_record(sample, at, syntax, is_whole_file, &mut ends) else { break };
        if sample[at..parsed.end].trim_ascii().is_empty() {
            follows_blank = true;
        } else {
            // A line of millions of fields will be refused, and must not fill the memory first.
            ends.set_len(if parsed.quote_error.is_some() { 0 } else { ends.count().min(COLUMN_LIMIT + 1) });
            let mut line = SampleLine { start: at, follows_blank, ..SampleLine::default() };
            for &end in ends.as_slice() {
                let field = &sample[at..end as usize];
                match field.first().filter(|_| !line.cells.is_empty()) {
                    Some(b' ') => line.spaced_fields += 1,
                    Some(&byte) if Some(byte) != syntax.quote => line.unspaced_fields += 1,
                    _ => {}
                }
                let field = String::from_utf8_lossy(field);
                line.cells.push(syntax.unquote(&field, &mut scratch).unwrap_or_default().trim().to_owned());
                at = end as usize + syntax.delimiter.len();
            }
            lines.push(line);
            follows_blank = false;
        }
        at = parsed.next;
    }
    lines
}

fn read_as(lines: &[SampleLine], syntax: &Syntax, seek_title: bool) -> Option<Candidate> {
    let title = seek_title.then(|| find_title(lines)).flatten();
    let (header, unclear) = title.map_or((0, false), |(header, is_clear)| (header, !is_clear));
    let (names, rows) = lines.get(header..)?.split_first()?;
    let spare_fields = find_spare_fields(names, rows);
    let width = spare_fields.map_or(names.cells.len(), |(width, _)| width);
    let even = 1 + rows.iter().filter(|line| line.cells.len() == width).count();
    let title_len = if header > 0 { lines[header].start } else { 0 };
    let Syntax { delimiter, skips_blanks, .. } = syntax.clone();
    let dialect = SniffedDialect { delimiter, skips_blanks, title_len, spare_fields };
    (names.cells.len() > 1).then(|| Candidate { dialect, evenness: 1000 * even / (1 + rows.len()), unclear })
}

/// The fields in each row, and how many at its end are empty and have no name. Some programs end each field with
/// the delimiter, and spreadsheets save columns that were once in use.
fn find_spare_fields(header: &SampleLine, rows: &[SampleLine]) -> Option<(usize, usize)> {
    let named = header.cells.iter().rposition(|name| !name.is_empty())? + 1;
    let is_even = |width: &usize| rows.iter().all(|row| row.cells.len() == *width);
    let width = Some(rows.first()?.cells.len()).filter(is_even).unwrap_or(header.cells.len());
    let is_empty = |field: &usize| rows.iter().all(|row| row.cells.get(*field).is_none_or(String::is_empty));
    let spare = (named..width).rev().take_while(is_empty).count();
    (spare > 0 && width >= header.cells.len() && width - spare <= header.cells.len())
        .then_some((width, spare))
}

/// The index of a header that has something like a title above it, and whether that is beyond doubt.
pub fn find_title(lines: &[SampleLine]) -> Option<(usize, bool)> {
    let count_of = |width| lines.iter().filter(|line| line.cells.len() == width).count();
    let width = lines.iter().map(|line| line.cells.len()).max_by_key(|&width| (count_of(width), width))?;
    // A spreadsheet pads a title, or the names of groups of columns, with delimiters, so it is told by its empty cells.
    let is_title = |line: &SampleLine| {
        line.cells.len() < width
            || (line.filled() <= 1 && line.cells[1..].concat().is_empty())
            || (2..=width / 2).contains(&line.filled())
            || line.cells[0].starts_with('#')
    };
    if width < 2 {
        return None;
    }
    let index =
        lines.iter().take(MOST_TITLE_LINES).position(|line| !is_title(line)).filter(|&index| index > 0)?;
    let (title, header, rows) = (&lines[..index], &lines[index], &lines[index + 1..]);
    if header.cells.len() != width || rows.is_empty() || !header.could_be_names() {
        return None;
    }

    let is_set_apart =
        header.follows_blank || title[index - 1].cells.len() == width && title[index - 1].filled() == 0;
    let is_one_cell = title.iter().all(|line| line.filled() <= 1);
    let names_stand_over_numbers = (0..width).any(|column| {
        let numbers = rows.iter().filter(|row| row.cells.get(column).is_some_and(|cell| looks_numeric(cell)));
        !looks_numeric(&header.cells[column]) && 2 * numbers.count() > rows.len()
    });
    let reads_as_prose = width > 2 && title[0].cells.first().is_some_and(|cell| cell.contains(' '));
    let is_clear = (is_set_apart && (is_one_cell || names_stand_over_numbers))
        || (is_one_cell && (names_stand_over_numbers || reads_as_prose));
    (is_clear || is_one_cell || is_set_apart || names_stand_over_numbers).then_some((index, is_clear))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialect(text: &str) -> Result<(String, &str), Ambiguity> {
        let dialect = sniff(
            text.as_bytes(),
            true,
            &Syntax::default(),
            &DELIMITERS,
            SniffOptions { title: true, blanks: true },
        )?;
        Ok((dialect.delimiter, &text[..dialect.title_len]))
    }

    #[test]
    fn finds_the_delimiter_and_the_title() {
        for (text, delimiter, title) in [
            ("a,b\n1,2\n", ",", ""),
            ("a;b\n1,5;2,5\n3,5;4,5\n", ";", ""),
            ("a\tb\nx, y\tz\n", "\t", ""),
            ("\"a,b\"|c\n1|2\n", "|", ""),
            ("a,b\n1,2,3\n", ",", ""),
            ("a,b,c\n1,2\n3,4,5\n", ",", ""),
            ("memo\nfirst\nred;blue\n", ",", ""),
            ("memo\nred;blue\n", ",", ""),
            ("v,v,V,\n1,2,3,4\n", ",", ""),
            ("#,name\n1,x\n2,y\n", ",", ""),
            (",a\nx,y\nz,w\n", ",", ""),
            ("Sales\nid,name\n1,x\n2,y\n", ",", "Sales\n"),
            ("Sales, March\n\nid;name;city\n1;x;y\n", ";", "Sales, March\n\n"),
            ("Staff list,,\n,,\nfirst,last,city\nx,y,z\n", ",", "Staff list,,\n,,\n"),
        ] {
            assert_eq!(dialect(text), Ok((delimiter.into(), title)), "{text:?}");
        }
    }

    #[test]
    fn does_not_guess_between_two_good_readings() {
        assert_eq!(dialect("tags\nred;blue\ngreen;pink\n"), Err(Ambiguity::Title));
        assert_eq!(dialect("Who,,What,\nid,name,item,price\n1,x,y,2\n"), Err(Ambiguity::Title));
        assert_eq!(dialect("# March, final\nid,name\n1,x\n"), Err(Ambiguity::Title));
        assert_eq!(dialect("a,b;c\n1,2;3\n"), Err(Ambiguity::Delimiter(",".into(), ";".into())));
    }
}
