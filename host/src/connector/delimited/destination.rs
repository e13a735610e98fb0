//! Opens a delimited file as a destination.

use std::path::Path;

use super::encode::DelimitedEncoder;
use super::field::FieldWriter;
use super::head::{Head, has_header};
use super::syntax_of;
use crate::connector::text::{Layout, Style, TextOutput};
use crate::connector::{Context, Destination, Encoder, Shape};
use crate::error::Error;
use crate::package::Format;
use crate::rows::{Feed, Syntax};

/// `None` is standard output.
pub fn open_destination(
    path: Option<&Path>,
    format: Format,
    context: &Context<'_>,
) -> Result<(Shape, Box<dyn Destination>), Error> {
    let options = &context.task.spec.destination.end.text;
    let mut output = TextOutput::new(path, syntax_of(options, format)?, context)?;
    let mut layout = Delimited { has_header: has_header(options), old_width: None };
    if let Some(mut old) = output.old_top(context)? {
        let head = Head::read(&mut old, format, None)?;
        if !head.first_record.is_empty() {
            layout.old_width = Some(head.first_record.len());
            output.follow(old, head.line_end, layout.has_header.then_some(&head.first_record))?;
        }
    }
    Ok(output.with_layout(layout))
}

struct Delimited {
    has_header: bool,
    /// The number of columns in a file that is appended to.
    old_width: Option<usize>,
}

fn writer_for(style: &Style) -> FieldWriter {
    FieldWriter::new(style.syntax.clone(), style.spelling.clone())
}

impl Layout for Delimited {
    fn encoder(
        &self,
        feeds: &[Feed],
        source: Option<&Syntax>,
        style: &Style,
    ) -> Result<Box<dyn Encoder>, String> {
        if let Some(width) = self.old_width.filter(|&width| width != feeds.len()) {
            return Err(format!("it has {width} columns, so rows of {} cannot be appended", feeds.len()));
        }
        Ok(Box::new(DelimitedEncoder::new(writer_for(style), style.encoding, feeds, source)))
    }

    fn header(&self, feeds: &[Feed], style: &Style, out: &mut Vec<u8>) -> Result<(), String> {
        if !self.has_header {
            return Ok(());
        }
        let written = writer_for(style).header(feeds.iter().map(|feed| feed.target.name()), out);
        written.map_err(|cause| format!("a column name cannot be written: {cause}"))
    }
}
