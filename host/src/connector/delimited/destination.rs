//! Opens a delimited file as a destination.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use dtspump_plugin::DataType;
use encoding_rs::{Encoding, UTF_8};

use super::encode::{DelimitedEncoder, FieldWriter};
use super::head::{Head, HeadOptions, has_header};
use super::{charset, spelling_of, syntax_of};
use crate::connector::file::{Input, OutputFile};
use crate::connector::{Context, Destination, Durability, Encoder, Shape, Written, names};
use crate::convert::Spelling;
use crate::error::Error;
use crate::package::{Format, Located, Location, Mode};
use crate::rows::{Encoded, EndColumn, Feed, Syntax};

/// `None` is standard output.
pub fn open_destination(
    path: Option<&Path>,
    format: Format,
    context: &Context<'_>,
) -> Result<(Shape, Box<dyn Destination>), Error> {
    let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
    let file = OutputFile::new(path).map_err(|message| place.error(message))?;
    let mut shape = Shape { name: file.name.clone(), spelling: spelling_of(&spec.text), ..Shape::default() };
    let mut destination = DelimitedDestination {
        file,
        place: place.clone(),
        syntax: syntax_of(&spec.text, format)?,
        spelling: shape.spelling.clone(),
        encoding: spec.text.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0),
        has_header: has_header(&spec.text),
        old: None,
        opening: Vec::new(),
    };

    if let Some(path) = path.filter(|path| spec.mode.as_deref() == Some(&Mode::Append) && path.is_file()) {
        let input = Input::open(Some(path)).map_err(Error::file("read", &shape.name))?;
        let options = HeadOptions {
            name: &shape.name,
            place,
            format,
            text: &spec.text,
            skip: None,
            cancel: context.cancel,
        };
        let head = Head::read(input, &options)?;
        if !head.first_record.is_empty() {
            // New rows follow the file's own dialect and column order.
            let ends_line = ends_a_line(path, &head).map_err(Error::file("read", &shape.name))?;
            destination.old = Some(OldContents { width: head.first_record.len(), ends_line });
            destination.syntax =
                Syntax { line_end: head.syntax.line_end.clone().or(head.line_end), ..head.syntax };
            destination.encoding = head.encoding;
            let column = |name| EndColumn { untyped: true, ..EndColumn::new(name, DataType::TEXT) };
            shape.existing = destination
                .has_header
                .then(|| names::distinct(&head.first_record).into_iter().map(column).collect());
        }
    }
    Ok((shape, Box::new(destination)))
}

fn ends_a_line(path: &Path, head: &Head) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(256)))?;
    file.read_to_end(&mut tail)?;
    let line_ends = head.syntax.line_end.as_deref().map_or(vec!["\n", "\r"], |line_end| vec![line_end]);
    Ok(line_ends.into_iter().any(|line_end| {
        let mut bytes = Vec::new();
        charset::encode(line_end, head.encoding, &mut bytes).is_ok() && tail.ends_with(&bytes)
    }))
}

/// What is known of a file that is appended to.
struct OldContents {
    width: usize,
    ends_line: bool,
}

struct DelimitedDestination {
    file: OutputFile,
    place: Located<Location>,
    syntax: Syntax,
    spelling: Spelling,
    encoding: &'static Encoding,
    has_header: bool,
    old: Option<OldContents>,
    /// What comes before the first row.
    opening: Vec<u8>,
}

impl Destination for DelimitedDestination {
    fn prepare(&mut self, feeds: &[Feed], source: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        let writer = FieldWriter::new(self.syntax.clone(), self.spelling.clone());
        let refuse = |cause: String| self.place.error(format!("{}: {cause}", self.file.name));
        let mut opening = Vec::new();
        match &self.old {
            Some(old) if old.width != feeds.len() => {
                let cause =
                    format!("it has {} columns, so rows of {} cannot be appended", old.width, feeds.len());
                return Err(refuse(cause).into());
            }
            Some(old) if old.ends_line => {}
            Some(_) => opening.extend_from_slice(writer.line_end().as_bytes()),
            None => {
                opening.extend_from_slice(charset::required_mark(self.encoding).as_bytes());
                if self.has_header {
                    writer
                        .header(feeds.iter().map(|feed| feed.target.name()), &mut opening)
                        .map_err(|cause| refuse(format!("a column name cannot be written: {cause}")))?;
                }
            }
        }
        charset::encode(&String::from_utf8_lossy(&opening), self.encoding, &mut self.opening)
            .map_err(|character| refuse(charset::explain_lack(self.encoding, character)))?;
        Ok(Box::new(DelimitedEncoder::new(writer, self.encoding, feeds, source)))
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.file.begin(self.old.is_some())?;
        self.file.write(&self.opening)
    }

    fn durability(&self) -> Durability {
        self.file.durability()
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<Written, Error> {
        self.file.write(encoded.bytes_of(rows)).map(|()| Written::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.file.mark();
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        self.file.release_mark(keep_rows)
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.file.finish()
    }

    fn abandon(&mut self) {
        self.file.abandon();
    }
}
