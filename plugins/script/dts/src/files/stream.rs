//! The TextStream object.

use std::cell::RefCell;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Error, Fault, MemberId, Object, Result, Text, Variant, members, object_class,
};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16LE};

use super::disk::{Disk, EntryKind, io_error};

const LINE_FEED: u16 = b'\n' as u16;
const RETURN: u16 = b'\r' as u16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenMode {
    Read,
    Write,
    Append,
    WriteNew,
}

impl OpenMode {
    pub fn of(number: i32) -> Result<Self> {
        match number {
            1 => Ok(Self::Read),
            2 => Ok(Self::Write),
            8 => Ok(Self::Append),
            _ => Err(Fault::InvalidArgument.because("the mode is 1 to read, 2 to write or 8 to append")),
        }
    }
}

pub struct TextStream {
    disk: Rc<Disk>,
    path: PathBuf,
    mode: OpenMode,
    encoding: &'static Encoding,
    state: RefCell<StreamState>,
    place: RefCell<TextPosition>,
}

enum StreamState {
    Reading(TextReader),
    Writing(BufWriter<Box<dyn Write>>),
    Closed,
}

/// The line and column of the next character, from 0.
#[derive(Default)]
struct TextPosition(usize, usize);

impl TextPosition {
    fn pass(&mut self, text: &Text) {
        for unit in text.iter() {
            *self = if unit == LINE_FEED { Self(self.0 + 1, 0) } else { Self(self.0, self.1 + 1) };
        }
    }
}

struct TextReader {
    file: BufReader<File>,
    /// The decoder, or `None` once the file has ended.
    decoder: Option<Decoder>,
    units: Vec<u16>,
    next: usize,
}

impl TextReader {
    /// Some of the text that is left, or none at the end.
    fn peek(&mut self) -> io::Result<&[u16]> {
        while let Some(decoder) = self.decoder.as_mut().filter(|_| self.next == self.units.len()) {
            let bytes = self.file.fill_buf()?;
            let is_last = bytes.is_empty();
            self.units.resize(bytes.len() + 8, 0);
            let (result, read, written) =
                decoder.decode_to_utf16_without_replacement(bytes, &mut self.units, is_last);
            self.units.truncate(written);
            self.next = 0;
            if let DecoderResult::Malformed(..) = result {
                self.units.clear();
                let (name, advice) = (decoder.encoding().name(), "set the parameter `encoding`");
                return Err(io::Error::other(format!("the text is not {name}; {advice}")));
            }
            self.file.consume(read);
            self.decoder.take_if(|_| is_last);
        }
        Ok(&self.units[self.next..])
    }

    /// Reads up to `limit` units, ending early after `stop`.
    fn take(&mut self, limit: usize, stop: Option<u16>) -> io::Result<Vec<u16>> {
        let mut taken = Vec::new();
        while taken.len() < limit && (taken.is_empty() || taken.last().copied() != stop) {
            let ready = self.peek()?;
            let ready = &ready[..ready.len().min(limit - taken.len())];
            let count = ready.iter().position(|&unit| Some(unit) == stop).map_or(ready.len(), |at| at + 1);
            if count == 0 {
                break;
            }
            taken.extend_from_slice(&ready[..count]);
            self.next += count;
            if taken.len() > Text::MAX_LENGTH {
                return Err(io::Error::other(format!("a string holds {} characters", Text::MAX_LENGTH)));
            }
        }
        Ok(taken)
    }
}

members! { Member {
    AtEndOfLine, AtEndOfStream, Column, Line, Close, Read, ReadAll, ReadLine, Skip, SkipLine, Write,
    WriteBlankLines, WriteLine
} }

fn open_to_write(path: &Path, mode: OpenMode, create: bool, is_unicode: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).append(mode == OpenMode::Append).truncate(mode == OpenMode::Write);
    let mut file = options.create(create).create_new(mode == OpenMode::WriteNew).open(path)?;
    if is_unicode && file.metadata()?.len() == 0 {
        file.write_all(b"\xFF\xFE")?;
    }
    Ok(file)
}

impl TextStream {
    /// `CreateTextFile(path, overwrite, unicode)`.
    pub fn create(disk: &Rc<Disk>, path: PathBuf, arguments: Arguments<'_>) -> Result<Variant> {
        let mode = if arguments.bool_or(1, true)? { OpenMode::Write } else { OpenMode::WriteNew };
        Self::open(disk, path, mode, true, arguments.bool_or(2, false)?)
    }

    pub fn open(
        disk: &Rc<Disk>,
        path: PathBuf,
        mode: OpenMode,
        create: bool,
        is_unicode: bool,
    ) -> Result<Variant> {
        let encoding = if is_unicode { UTF_16LE } else { disk.settings.encoding };
        let state = if mode == OpenMode::Read {
            disk.flush()?;
            if create && !path.exists() {
                disk.change(&path, || File::create_new(&path).map(drop))?;
            }
            if path.is_dir() {
                return Err(EntryKind::File.missing(&path));
            }
            let file = BufReader::new(File::open(&path).map_err(|error| io_error(&path, error))?);
            let decoder = Some(encoding.new_decoder());
            StreamState::Reading(TextReader { file, decoder, units: Vec::new(), next: 0 })
        } else {
            let mut file: Box<dyn Write> = Box::new(io::sink());
            disk.change(&path, || {
                file = Box::new(open_to_write(&path, mode, create, encoding == UTF_16LE)?);
                Ok(())
            })?;
            disk.note_opening(&path, mode);
            StreamState::Writing(BufWriter::new(file))
        };
        let (state, place) = (RefCell::new(state), RefCell::default());
        let stream = Rc::new(Self { disk: disk.clone(), path, mode, encoding, state, place });
        if mode != OpenMode::Read {
            disk.watch(&stream);
        }
        Ok(Variant::Object(stream))
    }

    /// How the stream was opened: its mode, whether it is UTF-16, and its file.
    pub fn origin(&self) -> (OpenMode, bool, &Path) {
        (self.mode, self.encoding == UTF_16LE, &self.path)
    }

    pub fn is_open(&self) -> bool {
        !matches!(*self.state.borrow(), StreamState::Closed)
    }

    pub fn flush(&self) -> Result<()> {
        match &mut *self.state.borrow_mut() {
            StreamState::Writing(file) => file.flush().map_err(|error| io_error(&self.path, error)),
            _ => Ok(()),
        }
    }

    fn reading<T>(&self, work: impl FnOnce(&mut TextReader) -> io::Result<T>) -> Result<T> {
        match &mut *self.state.borrow_mut() {
            StreamState::Reading(reader) => work(reader).map_err(|error| match error.raw_os_error() {
                Some(_) => io_error(&self.path, error),
                // The reader's own errors are about the encoding or a limit.
                None => io_error(&self.path, error).into_refusal(),
            }),
            _ => Err(Fault::BadFileMode.because(format_args!("{} is not open to read", self.path.display()))),
        }
    }

    fn peek(&self) -> Result<Option<u16>> {
        self.reading(|reader| Ok(reader.peek()?.first().copied()))
    }

    fn read(&self, limit: usize, stop: Option<u16>) -> Result<Text> {
        if limit > 0 && self.peek()?.is_none() {
            return Err(Fault::InputPastEnd.because(self.path.display()));
        }
        let text = Text::from_utf16(&self.reading(|reader| reader.take(limit, stop))?);
        self.place.borrow_mut().pass(&text);
        Ok(text)
    }

    fn read_line(&self) -> Result<Text> {
        let line = self.read(usize::MAX, Some(LINE_FEED))?;
        let without = |end: usize, unit| end - usize::from(end > 0 && line.get(end - 1) == Some(unit));
        Ok(line.slice(0..without(without(line.len(), LINE_FEED), RETURN)))
    }

    fn write(&self, text: &Text) -> Result<()> {
        let StreamState::Writing(file) = &mut *self.state.borrow_mut() else {
            let path = self.path.display();
            return Err(Fault::BadFileMode.because(format_args!("{path} is not open to write")));
        };
        let written = if self.encoding == UTF_16LE {
            text.iter().try_for_each(|unit| file.write_all(&unit.to_le_bytes()))
        } else {
            let mut buffer = String::new();
            let (bytes, encoding, has_unmappable) = self.encoding.encode(text.to_str(&mut buffer)?);
            if has_unmappable {
                let cause =
                    format!("{} cannot hold {}", encoding.name(), Variant::from(text.clone()).describe());
                return Err(Fault::InvalidArgument.because(cause));
            }
            file.write_all(&bytes)
        };
        self.place.borrow_mut().pass(text);
        let written = written.and_then(|()| if self.disk.has_ended.get() { file.flush() } else { Ok(()) });
        written.map_err(|error| io_error(&self.path, error))
    }

    fn end_lines(&self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.write(&"\r\n".into()))
    }
}

impl Object for TextStream {
    object_class!("TextStream", Member);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let count = || usize::try_from(arguments.long(0)?).map_err(|_| Error::from(Fault::InvalidArgument));
        match Member::of(member)? {
            Member::AtEndOfLine => return Ok(matches!(self.peek()?, None | Some(LINE_FEED | RETURN)).into()),
            Member::AtEndOfStream => return Ok(self.peek()?.is_none().into()),
            Member::Line => return Ok(Variant::count(self.place.borrow().0 + 1)),
            Member::Column => return Ok(Variant::count(self.place.borrow().1 + 1)),
            Member::Read => return Ok(self.read(count()?, None)?.into()),
            Member::ReadAll => return Ok(self.read(usize::MAX, None)?.into()),
            Member::ReadLine => return Ok(self.read_line()?.into()),
            Member::Skip => drop(self.read(count()?, None)?),
            Member::SkipLine => drop(self.read_line()?),
            Member::Write => self.write(&*arguments.expect(1..=1)?.text(0)?)?,
            Member::WriteBlankLines => self.end_lines(count()?)?,
            Member::WriteLine => {
                if arguments.expect(0..=1)?.optional(0).is_some() {
                    self.write(&*arguments.text(0)?)?;
                }
                self.end_lines(1)?;
            }
            Member::Close => {
                let flushed = self.flush();
                self.state.replace(StreamState::Closed);
                flushed?;
            }
        }
        Ok(Variant::Empty)
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        if let Err(error) = self.flush() {
            self.disk.report_loss(error);
        }
    }
}
