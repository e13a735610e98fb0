//! What stands above a delimited file's rows: a `sep=` line, a title and the header.

use dtspump_core::connector::names;
use dtspump_core::error::Error;
use dtspump_core::rows::{Positions, Syntax};
use dtspump_package::{Format, TextOptions};
use dtspump_runtime::keys::{DELIMITER, ENCODING, FORMAT, HEADER, SKIP};

use super::decode::explain;
use super::parse::parse_record;
use super::sniff::{DELIMITERS, Layout, SAMPLE_RECORDS, Seek, sniff};
use crate::text::{Top, count_lines, last_line_end};

/// With this many bytes, the sample for the dialect is large enough however few its lines.
const SAMPLE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Head {
    /// A name for each field of a row, blank where the file gives none. Empty if the file is.
    pub first_record: Vec<String>,
    /// How many of the last fields have neither a name nor, in the first rows, a value.
    pub spare_fields: usize,
    /// The line end of the first record.
    pub line_end: Option<String>,
    /// What was worked out that the user may not expect.
    pub notices: Vec<String>,
}

impl Head {
    /// Leaves `top` at the first row, with the file's delimiter in its syntax.
    pub fn read(top: &mut Top<'_>, format: Format, skip: Option<u64>) -> Result<Self, Error> {
        let declared = take_sep_line(top)?;
        top.skip_lines(skip.unwrap_or(0).saturating_sub(declared.is_some().into()))?;
        if top.options.header.is_none() && top.held().starts_with(b"{\"") {
            let header = HEADER.set_to("true");
            let cause =
                format!("this looks like JSON, not a header; set {FORMAT} to \"jsonl\", or else {header}");
            return Err(top.refuse(&cause));
        }
        let layout = choose_layout(top, format, declared, skip.is_none())?;

        let mut head = Self::default();
        if layout.delimiter != top.syntax.delimiter {
            head.notices.push(format!("{} is separated by {:?}", top.file.name, layout.delimiter));
        }
        if layout.skips_blanks {
            head.notices.push(format!(
                "{} has blanks after its delimiters; set {DELIMITER} to keep them in the values",
                top.file.name
            ));
        }
        (top.syntax.delimiter, top.syntax.skips_blanks) = (layout.delimiter, layout.skips_blanks);
        top.pass(layout.title_len);
        if layout.title_len > 0 {
            let (name, line) = (&top.file.name, top.line);
            head.notices
                .push(format!("{name} has a title above its header on line {line}; {SKIP} overrides this"));
        }
        head.read_first_record(top)?;
        if let Some((width, spare)) = layout.spare_fields.filter(|_| has_header(top.options)) {
            head.first_record.resize(width, String::new());
            head.spare_fields = spare;
        }
        Ok(head)
    }

    fn read_first_record(&mut self, top: &mut Top<'_>) -> Result<(), Error> {
        if has_header(top.options) {
            top.first_filled_line()?;
        }
        // With no header, blank lines stay: in a file of one column they are rows.
        let first_filled = |top: &Top<'_>| top.held().iter().position(|byte| !byte.is_ascii_whitespace());
        top.hold_until(|top| first_filled(top).is_some())?;
        let Some(filled) = first_filled(top) else { return Ok(()) };
        let start = last_line_end(&top.held()[..filled], &top.syntax).map_or(0, |(_, next)| next);
        let parse = |top: &Top<'_>, ends: &mut Positions| {
            parse_record(top.held(), start, &top.syntax, top.holds_all(), ends)
        };
        top.hold_until(|top| {
            parse(top, &mut Positions::default()).is_some_and(|it| it.next < top.held().len())
        })?;
        let mut ends = Positions::default();
        let parsed = parse(top, &mut ends).expect("the record or the whole file is held");
        if let Some(flaw) = parsed.flaw {
            top.pass(start);
            return Err(top.refuse(&explain(flaw)));
        }
        names::check_count(ends.len(), &top.file.name, top.place)?;
        self.line_end = top.line_end_at(parsed.end);
        if !has_header(top.options) {
            self.first_record = vec![String::new(); ends.len()];
            return Ok(());
        }

        let header = top.header_text(parsed.end)?;
        if header.contains('\0') {
            let cause = format!(
                "the header holds a NUL byte; if this is text, name its {ENCODING}, such as \"utf-16le\""
            );
            return Err(top.refuse(&cause));
        }
        let (mut start, mut scratch) = (start, String::new());
        for &end in ends.as_slice() {
            let field = &header[start..end as usize];
            start = end as usize + top.syntax.delimiter.len();
            // Blanks round a name are layout, unless they are quoted.
            let name = top.syntax.unquote(field, &mut scratch).unwrap_or(field);
            let is_quoted = name != field && field.trim_start().bytes().next() == top.syntax.quote;
            self.first_record.push(if is_quoted { name } else { name.trim() }.to_owned());
        }
        top.pass_header(parsed.next);
        Ok(())
    }
}

/// The delimiter that a first line such as `sep=;` gives, as spreadsheets read it.
fn take_sep_line(top: &mut Top<'_>) -> Result<Option<String>, Error> {
    let Some((end, next)) = top.first_line_end()? else { return Ok(None) };
    let delimiter = declared_delimiter(&top.held()[..end], &top.syntax);
    if delimiter.is_some() {
        top.pass_header(next);
    }
    Ok(delimiter.map(Into::into))
}

pub fn declared_delimiter(line: &[u8], syntax: &Syntax) -> Option<char> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, &[delimiter]) = line.split_at_checked(4)? else { return None };
    let is_delimiter = delimiter.is_ascii() && Some(delimiter) != syntax.quote;
    (key.eq_ignore_ascii_case(b"sep=") && is_delimiter).then(|| delimiter.into())
}

fn choose_layout(
    top: &mut Top<'_>,
    format: Format,
    declared: Option<String>,
    may_have_title: bool,
) -> Result<Layout, Error> {
    top.hold_until(|top| {
        top.held().len() >= SAMPLE_BYTES || count_lines(top.held()) > SAMPLE_RECORDS as u64
    })?;
    let (is_given, has_header) = (top.options.delimiter.is_some(), has_header(top.options));
    let mut seek = Seek { title: may_have_title && has_header, blanks: !is_given && has_header };
    let delimiters = match &declared {
        _ if is_given => vec![top.syntax.delimiter.as_str()],
        Some(declared) => vec![declared.as_str()],
        None if format == Format::Csv => DELIMITERS.to_vec(),
        // A header with no tab under it may show that the file's name is wrong.
        None if has_header && !top.held().contains(&b'\t') => {
            seek.title = false;
            vec!["\t", ",", ";", "|"]
        }
        None => vec!["\t"],
    };
    sniff(top.held(), top.holds_all(), &top.syntax, &delimiters, seek)
        .map_err(|unclear| top.place.error(format!("{}: {unclear}", top.file.name)).into())
}

pub fn has_header(options: &TextOptions) -> bool {
    options.header.as_deref() != Some(&false)
}
