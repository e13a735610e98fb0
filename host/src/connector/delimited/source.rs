//! Opens a delimited file as a source.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dtspump_plugin::DataType;

use super::decode::DelimitedDecoder;
use super::head::{Head, HeadOptions, has_header};
use super::reader::{self, Piece};
use super::rejects::RecordRejects;
use super::sniff::is_figure;
use super::spelling_of;
use crate::connector::file::Input;
use crate::connector::{Context, Reader, Source, names};
use crate::error::Error;
use crate::package::{Format, PackageError, SourceSpec};
use crate::rows::{Chunk, EndColumn, Slot, Syntax};

/// `None` is standard input.
pub fn open_source(path: Option<&Path>, format: Format, context: &Context<'_>) -> Result<Source, Error> {
    let (place, spec) = (&context.task.source, &*context.task.spec.source);
    let name = Input::name(path);
    let input = Input::open(path).map_err(|cause| place.error(format!("cannot read {name}: {cause}")))?;
    let (bytes_total, position) = (input.size, input.position.clone());
    let skip = spec.skip.as_deref().copied();
    let options = HeadOptions { name: &name, place, format, text: &spec.text, skip, cancel: context.cancel };
    let mut head = Head::read(input, &options)?;
    head.notices.iter().for_each(|notice| context.observer.notice(notice));

    let mut found = std::mem::take(&mut head.first_record);
    if found.is_empty() {
        let empty =
            || place.error(format!("{name} is empty, so it has no columns")).help("`columns` can name them");
        found = vec![String::new(); spec.end.columns.as_ref().ok_or_else(empty)?.len()];
    } else if has_header(&spec.text) {
        check_is_header(&found, spec, &name)?;
    } else {
        found = (0..found.len()).map(names::numbered).collect();
    }
    let names = names::of_source(found, &name, context)?;

    let Head { reader, encoding, syntax, preamble, first_line, .. } = head;
    let extension = path.and_then(Path::extension).and_then(|extension| extension.to_str());
    let extension = extension.unwrap_or(if format == Format::Tsv { "tsv" } else { "csv" });
    let column = |(index, name)| (EndColumn::new(name, DataType::TEXT), Slot::Field(index));
    let footer_lines = spec.skip_footer.as_deref().copied().unwrap_or(0);
    Ok(Source {
        columns: names.iter().enumerate().map(column).collect(),
        spelling: spelling_of(&spec.text),
        first_line,
        bytes_total,
        rejects: Box::new(RecordRejects::new(extension, preamble, encoding)),
        reader: Box::new(DelimitedReader {
            name: name.clone(),
            reader,
            syntax: syntax.clone(),
            footer_lines,
            position,
        }),
        decoder: Some(Box::new(DelimitedDecoder {
            syntax: syntax.clone(),
            names,
            encoding: encoding.name(),
        })),
        syntax: Some(syntax),
        name,
    })
}

/// `columns` hides the first line, so a row that was taken for a header would be lost unseen.
fn check_is_header(first_line: &[String], spec: &SourceSpec, name: &str) -> Result<(), PackageError> {
    let Some(columns) = spec.end.columns.as_ref().filter(|_| spec.text.header.is_none()) else {
        return Ok(());
    };
    if first_line.iter().zip(columns.iter()).any(|(found, given)| is_figure(found) && *found != given.value) {
        return Err(columns
            .error(format!("the first line of {name} looks like a row, not a header"))
            .help("set `header = false` if it is a row, or `header = true` to pass over it"));
    }
    Ok(())
}

struct DelimitedReader {
    name: String,
    reader: reader::Reader,
    syntax: Syntax,
    footer_lines: u64,
    position: Arc<AtomicU64>,
}

impl Reader for DelimitedReader {
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error> {
        let piece = self.reader.read(&mut chunk.raw, &self.syntax, self.footer_lines);
        chunk.bytes_read = self.position.load(Ordering::Relaxed);
        chunk.is_last = match piece.map_err(Error::file("read", &self.name))? {
            Piece::Cut => false,
            Piece::Last => true,
            Piece::TooLong => return Err(Error::RecordTooLong { file: self.name.clone(), line: 0 }),
        };
        Ok(())
    }
}
