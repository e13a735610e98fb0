//! A text file as a destination.

use std::ops::Range;
use std::path::{Path, PathBuf};

use dtspump_plugin::DataType;
use encoding_rs::{Encoding, UTF_8};

use super::{Top, charset, named_compression, spelling_of};
use crate::connector::file::{InputFile, OutputFile};
use crate::connector::{Context, Destination, Durability, Encoder, Shape, Written, names};
use crate::convert::Spelling;
use crate::error::Error;
use crate::feature::with_feature;
use crate::package::{Compression, Located, Location, Mode};
use crate::rows::{Encoded, EndColumn, Feed, Syntax};

/// How a file is to be written.
pub struct Style {
    pub syntax: Syntax,
    pub spelling: Spelling,
    pub encoding: &'static Encoding,
}

impl Style {
    pub fn line_end(&self) -> &str {
        self.syntax.line_end.as_deref().unwrap_or("\n")
    }
}

/// How a format lays out rows. Errors say why these columns cannot be written.
pub trait Layout: Send + 'static {
    fn encoder(
        &self,
        feeds: &[Feed],
        source: Option<&Syntax>,
        style: &Style,
    ) -> Result<Box<dyn Encoder>, String>;

    /// Appends what a new file has above its rows, as UTF-8.
    fn header(&self, _feeds: &[Feed], _style: &Style, _out: &mut Vec<u8>) -> Result<(), String> {
        Ok(())
    }
}

/// A destination whose format has yet to look at what the file holds.
pub struct TextOutput {
    file: OutputFile,
    place: Located<Location>,
    style: Style,
    compression: Option<Compression>,
    threads: usize,
    /// The file, if it exists and is appended to.
    old_path: Option<PathBuf>,
    /// Whether its old contents end with a line end, if they stay.
    old_ends_line: Option<bool>,
    old_columns: Option<Vec<EndColumn>>,
}

impl TextOutput {
    /// `None` is standard output.
    pub fn new(path: Option<&Path>, syntax: Syntax, context: &Context<'_>) -> Result<Self, Error> {
        let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
        let encoding = spec.end.text.encoding.as_ref().map_or(UTF_8, |encoding| encoding.0);
        let has_contents = |path: &&Path| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        let appends = spec.mode.as_deref() == Some(&Mode::Append);
        let compression = named_compression(&spec.end, path);
        if compression.is_some() {
            with_feature!("compression", place, Ok(()))?;
        }
        Ok(Self {
            file: OutputFile::new(path).map_err(|message| place.error(message))?,
            place: place.clone(),
            style: Style { syntax, spelling: spelling_of(&spec.end.text), encoding },
            compression,
            threads: context.threads,
            old_path: path.filter(|_| appends).filter(has_contents).map(Path::to_owned),
            old_ends_line: None,
            old_columns: None,
        })
    }

    /// The top of the file, if it is appended to.
    pub fn old_top<'a>(&self, context: &Context<'a>) -> Result<Option<Top<'a>>, Error> {
        let (place, spec) = (&context.task.destination, &*context.task.spec.destination);
        let open = |path| {
            let syntax = self.style.syntax.clone();
            Top::open(&InputFile::new(Some(path)), place, &spec.end, &spec.end.text, syntax, context.cancel)
        };
        self.old_path.as_deref().map(open).transpose()
    }

    /// Keeps the old contents. New rows take their dialect, and the column order of their header.
    pub fn follow(
        &mut self,
        mut old: Top<'_>,
        line_end: Option<String>,
        header: Option<&[String]>,
    ) -> Result<(), Error> {
        self.old_ends_line = Some(old.ends_a_line()?);
        self.style.syntax = Syntax { line_end: old.syntax.line_end.clone().or(line_end), ..old.syntax };
        (self.style.encoding, self.compression) = (old.encoding, old.compression);
        let column = |name| EndColumn { untyped: true, ..EndColumn::new(name, DataType::TEXT) };
        self.old_columns = header.map(|found| names::distinct(found).into_iter().map(column).collect());
        Ok(())
    }

    pub fn with_layout(mut self, layout: impl Layout) -> (Shape, Box<dyn Destination>) {
        let shape = Shape {
            name: self.file.name.clone(),
            existing: self.old_columns.take(),
            spelling: self.style.spelling.clone(),
            ..Shape::default()
        };
        (shape, Box::new(TextDestination { output: self, layout: Box::new(layout), opening: Vec::new() }))
    }
}

struct TextDestination {
    output: TextOutput,
    layout: Box<dyn Layout>,
    /// What comes before the first row.
    opening: Vec<u8>,
}

impl Destination for TextDestination {
    fn prepare(&mut self, feeds: &[Feed], source: Option<&Syntax>) -> Result<Box<dyn Encoder>, Error> {
        let TextOutput { file, place, style, old_ends_line, .. } = &self.output;
        let refuse = |cause: String| place.error(format!("{}: {cause}", file.name));
        let encoder = self.layout.encoder(feeds, source, style).map_err(refuse)?;
        let mut opening = Vec::new();
        match old_ends_line {
            Some(true) => {}
            Some(false) => opening.extend_from_slice(style.line_end().as_bytes()),
            None => {
                opening.extend_from_slice(charset::required_mark(style.encoding).as_bytes());
                self.layout.header(feeds, style, &mut opening).map_err(refuse)?;
            }
        }
        charset::encode(&String::from_utf8_lossy(&opening), style.encoding, &mut self.opening)
            .map_err(|character| refuse(charset::explain_lack(style.encoding, character)))?;
        Ok(encoder)
    }

    fn begin(&mut self) -> Result<(), Error> {
        let TextOutput { file, compression, threads, old_ends_line, .. } = &mut self.output;
        file.begin(old_ends_line.is_some())?;
        if let Some(compression) = *compression {
            file.compress(compression, *threads)?;
        }
        file.write(&self.opening)
    }

    fn durability(&self) -> Durability {
        self.output.file.durability()
    }

    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<Written, Error> {
        self.output.file.write(encoded.bytes_of(rows)).map(|()| Written::All)
    }

    fn mark(&mut self) -> Result<(), Error> {
        self.output.file.mark();
        Ok(())
    }

    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error> {
        self.output.file.release_mark(keep_rows)
    }

    fn write_out(&mut self) -> Result<(), Error> {
        self.output.file.write_out()
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.file.finish()
    }

    fn abandon(&mut self) {
        self.output.file.abandon();
    }
}
