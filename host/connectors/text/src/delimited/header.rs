//! What stands above a delimited file's rows: a `sep=` line, a title and the header.

use dtspump_core::connector::names;
use dtspump_core::error::Error;
use dtspump_core::rows::{Positions, Syntax};
use dtspump_package::{Format, TextOptions};
use dtspump_runtime::keys::{DELIMITER, ENCODING, FORMAT, HEADER, SKIP};

use super::decode::explain;
use super::parse::parse_record;
use super::sniff::{DELIMITERS, SAMPLE_RECORDS, SniffOptions, SniffedDialect, sniff};
use crate::common::{TextInput, count_lines, last_line_end};

/// The size at which the sample for the dialect is large enough, however few its lines.
const SAMPLE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Header {
    /// A name for each field of a row, blank where the file gives none. Empty if the file is.
    pub first_record: Vec<String>,
    /// How many of the last fields have neither a name nor, in the first rows, a value.
    pub spare_fields: usize,
    /// The line end of the first record.
    pub line_end: Option<String>,
    /// Notices of what was guessed, where the user may not expect it.
    pub notices: Vec<String>,
}

impl Header {
    /// Leaves `input` at the first row, with the file's delimiter in its syntax.
    pub fn read(input: &mut TextInput<'_>, format: Format, skip: Option<u64>) -> Result<Self, Error> {
        let declared = take_sep_line(input)?;
        input.skip_lines(skip.unwrap_or(0).saturating_sub(declared.is_some().into()))?;
        if input.options.header.is_none() && input.buffered().starts_with(b"{\"") {
            let header = HEADER.set_to("true");
            let cause =
                format!("this looks like JSON, not a header; set {FORMAT} to \"jsonl\", or else {header}");
            return Err(input.refuse(&cause));
        }
        let dialect = choose_dialect(input, format, declared, skip.is_none())?;

        let (mut header, name) = (Self::default(), input.file.name.clone());
        let mut notice = |text| header.notices.push(format!("{name} {text}"));
        if dialect.delimiter != input.syntax.delimiter {
            notice(format!("is separated by {:?}", dialect.delimiter));
        }
        if dialect.skips_blanks {
            notice(format!("has blanks after its delimiters; set {DELIMITER} to keep them in the values"));
        }
        (input.syntax.delimiter, input.syntax.skips_blanks) = (dialect.delimiter, dialect.skips_blanks);
        input.consume(dialect.title_len);
        if dialect.title_len > 0 {
            notice(format!("has a title above its header on line {}; {SKIP} overrides this", input.line));
        }
        header.read_first_record(input)?;
        if let Some((width, spare)) = dialect.spare_fields.filter(|_| has_header(input.options)) {
            header.first_record.resize(width, String::new());
            header.spare_fields = spare;
        }
        Ok(header)
    }

    fn read_first_record(&mut self, input: &mut TextInput<'_>) -> Result<(), Error> {
        if has_header(input.options) {
            input.first_filled_line()?;
        }
        // With no header, blank lines stay: in a file of one column they are rows.
        let first_filled =
            |input: &TextInput<'_>| input.buffered().iter().position(|byte| !byte.is_ascii_whitespace());
        input.fill_until(|input| first_filled(input).is_some())?;
        let Some(filled) = first_filled(input) else { return Ok(()) };
        let start = last_line_end(&input.buffered()[..filled], &input.syntax).map_or(0, |(_, next)| next);
        let parse = |input: &TextInput<'_>, ends: &mut Positions| {
            parse_record(input.buffered(), start, &input.syntax, input.is_fully_buffered(), ends)
        };
        input.fill_until(|input| {
            parse(input, &mut Positions::default()).is_some_and(|it| it.next < input.buffered().len())
        })?;
        let mut ends = Positions::default();
        let parsed = parse(input, &mut ends).expect("the record or the whole file is held");
        if let Some(quote_error) = parsed.quote_error {
            input.consume(start);
            return Err(input.refuse(&explain(quote_error)));
        }
        names::check_count(ends.count(), &input.file.name, input.place)?;
        self.line_end = input.line_end_at(parsed.end);
        if !has_header(input.options) {
            self.first_record = vec![String::new(); ends.count()];
            return Ok(());
        }

        let header = input.header_text(parsed.end)?;
        if header.contains('\0') {
            let help = format!("if this is text, name its {ENCODING}, such as \"utf-16le\"");
            return Err(input.refuse(&format!("the header holds a NUL byte; {help}")));
        }
        let (mut start, mut scratch) = (start, String::new());
        for &end in ends.as_slice() {
            let field = &header[start..end as usize];
            start = end as usize + input.syntax.delimiter.len();
            // Blanks round a name are layout, unless they are quoted.
            let name = input.syntax.unquote(field, &mut scratch).unwrap_or(field);
            let is_quoted = name != field && field.trim_start().bytes().next() == input.syntax.quote;
            self.first_record.push(if is_quoted { name } else { name.trim() }.to_owned());
        }
        input.consume_header(parsed.next);
        Ok(())
    }
}

/// The delimiter that a first line such as `sep=;` gives, as spreadsheets read it.
fn take_sep_line(input: &mut TextInput<'_>) -> Result<Option<String>, Error> {
    let Some((end, next)) = input.first_line_end()? else { return Ok(None) };
    let delimiter = declared_delimiter(&input.buffered()[..end], &input.syntax);
    if delimiter.is_some() {
        input.consume_header(next);
    }
    Ok(delimiter.map(Into::into))
}

pub fn declared_delimiter(line: &[u8], syntax: &Syntax) -> Option<char> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, &[delimiter]) = line.split_at_checked(4)? else { return None };
    let is_delimiter = delimiter.is_ascii() && Some(delimiter) != syntax.quote;
    (key.eq_ignore_ascii_case(b"sep=") && is_delimiter).then(|| delimiter.into())
}

fn choose_dialect(
    input: &mut TextInput<'_>,
    format: Format,
    declared: Option<String>,
    may_have_title: bool,
) -> Result<SniffedDialect, Error> {
    input.fill_until(|input| {
        input.buffered().len() >= SAMPLE_BYTES || count_lines(input.buffered()) > SAMPLE_RECORDS as u64
    })?;
    let (is_given, has_header) = (input.options.delimiter.is_some(), has_header(input.options));
    let mut look_for = SniffOptions { title: may_have_title && has_header, blanks: !is_given && has_header };
    let delimiters = match &declared {
        _ if is_given => vec![input.syntax.delimiter.as_str()],
        Some(declared) => vec![declared.as_str()],
        None if format == Format::Csv => DELIMITERS.to_vec(),
        // A header with no tab under it may show that the file's name is wrong.
        None if has_header && !input.buffered().contains(&b'\t') => {
            look_for.title = false;
            vec!["\t", ",", ";", "|"]
        }
        None => vec!["\t"],
    };
    sniff(input.buffered(), input.is_fully_buffered(), &input.syntax, &delimiters, look_for)
        .map_err(|unclear| input.place.error(format!("{}: {unclear}", input.file.name)).into())
}

pub fn has_header(options: &TextOptions) -> bool {
    options.header.as_deref() != Some(&false)
}
