//! The XML parts of an xlsx file, read as streams and within limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use zip::ZipArchive;
use zip::read::ZipFile;

/// The limits on how far a part unpacks. Cells pack to about a tenth, so a part past both is there to do harm.
const RATIO_LIMIT: u64 = 200;
const FREE_BYTES: u64 = 128 << 20;

/// The most bytes in one tag, or in the text of one cell. Excel's own limit is 32,767 characters.
const TEXT_LIMIT: usize = 16 << 20;

pub fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is damaged ({cause})"))
}

pub struct Archive {
    zip: ZipArchive<BufReader<File>>,
    len: u64,
}

impl Archive {
    pub fn new(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        let unreadable = |cause| io::Error::other(format!("it is damaged or cut short ({cause})"));
        Ok(Self { zip: ZipArchive::new(BufReader::new(file)).map_err(unreadable)?, len })
    }

    /// The index of a part in the archive. Part names ignore letter case, and some programs write them with
    /// backslashes.
    pub fn find(&self, path: &str) -> Option<usize> {
        let is_it = |name: &str| name.replace('\\', "/").trim_start_matches('/').eq_ignore_ascii_case(path);
        let search = || self.zip.file_names().position(|name| name.is_ok_and(|it| is_it(&it)));
        self.zip.index_for_name(path).or_else(search)
    }

    pub fn part(&mut self, path: &str) -> io::Result<Part<'_>> {
        let index = self.find(path).ok_or_else(|| damaged(format!("it has no part {path}")))?;
        let entry = self.zip.by_index(index).map_err(damaged)?;
        let (size, packed) = (entry.size(), entry.compressed_size().min(self.len));
        if size > FREE_BYTES && size / RATIO_LIMIT > packed {
            return Err(io::Error::other(format!(
                "its part {path} would unpack to {} MiB, past the limit of {RATIO_LIMIT} times its packed size",
                size >> 20
            )));
        }
        // One more byte lets the archive's reader come to the end, where it checks the sum.
        let mut reader =
            Reader::from_reader(BufReader::with_capacity(64 << 10, entry.take(size + 1)).take(0));
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_unmatched_ends = true;
        Ok(Part { reader, buffer: Vec::new(), depth: 0 })
    }

    /// Shows `visit` each element of a part, in order.
    pub fn elements(
        &mut self,
        path: &str,
        mut visit: impl FnMut(&BytesStart<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut part = self.part(path)?;
        loop {
            match part.next()? {
                Event::Start(element) | Event::Empty(element) => visit(&element)?,
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}

/// A part's bytes, up to the size that the archive gives for it.
type Unpacked<'a> = BufReader<Take<ZipFile<'a, BufReader<File>>>>;

pub struct Part<'a> {
    reader: Reader<Take<Unpacked<'a>>>,
    buffer: Vec<u8>,
    depth: isize,
}

impl Part<'_> {
    /// The next event. The end of the part is one only if all of its elements were closed.
    #[inline]
    pub fn next(&mut self) -> io::Result<Event<'_>> {
        self.buffer.clear();
        self.reader.get_mut().set_limit(TEXT_LIMIT as u64);
        let event = self.reader.read_event_into(&mut self.buffer);
        if self.reader.get_ref().limit() == 0 {
            return Err(too_long());
        }
        let event = event.map_err(damaged)?;
        match event {
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth -= 1,
            Event::Eof if self.depth != 0 || self.reader.get_ref().get_ref().get_ref().limit() == 0 => {
                return Err(damaged("a part does not end where it should"));
            }
            _ => {}
        }
        Ok(event)
    }

    /// Some of the bytes that follow the tag which has just been read.
    #[inline]
    pub fn ahead(&self) -> &[u8] {
        self.reader.get_ref().get_ref().buffer()
    }

    /// Passes over whole elements at the start of [`Self::ahead`].
    #[inline]
    pub fn pass(&mut self, len: usize) {
        self.reader.get_mut().get_mut().consume(len);
    }

    /// Adds the text of the element that has just started, up to its end.
    #[inline]
    pub fn text(&mut self, out: &mut String) -> io::Result<()> {
        while out.len() <= TEXT_LIMIT {
            match self.next()? {
                Event::Text(text) => out.push_str(&text.xml10_content()),
                Event::CData(text) => out.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => match name.resolve_char_ref().map_err(damaged)? {
                    Some(character) => out.push(character),
                    None => out.push_str(
                        resolve_predefined_entity(&name).ok_or_else(|| damaged("an entity is unknown"))?,
                    ),
                },
                Event::Start(_) | Event::Empty(_) | Event::Eof => {
                    return Err(damaged("a value holds an element"));
                }
                Event::End(_) => return Ok(()),
                _ => {}
            }
        }
        Err(too_long())
    }

    /// Adds a string that may be in several runs, without its phonetic guide, up to its element's end.
    pub fn rich_text(&mut self, out: &mut String) -> io::Result<()> {
        let (depth, mut is_guide) = (self.depth, false);
        while self.depth >= depth {
            match self.next()? {
                Event::Start(element) if name_of(&element) == "t" && !is_guide => {
                    let start = out.len();
                    self.text(out)?;
                    unescape(out, start);
                }
                Event::Start(element) => is_guide |= name_of(&element) == "rPh",
                Event::End(element) => is_guide &= element.local_name().into_inner() != "rPh",
                Event::Eof => break,
                _ => {}
            }
        }
        Ok(())
    }
}

fn too_long() -> io::Error {
    io::Error::other(format!("a tag or a cell in it is longer than the limit of {} MiB", TEXT_LIMIT >> 20))
}

#[inline(always)]
pub fn name_of<'a>(element: &'a BytesStart<'_>) -> &'a str {
    let name = element.name().into_inner();
    name.bytes().rposition(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

/// The value of an attribute, whatever its prefix.
pub fn attribute(element: &BytesStart<'_>, name: &str) -> io::Result<Option<String>> {
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(damaged)?;
        if attribute.key.local_name().into_inner() == name {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(damaged)?;
            return Ok(Some(value.into_owned()));
        }
    }
    Ok(None)
}

/// The UTF-16 unit in an escape such as `_x000D_` at the start of `text`. The last underscore is not checked.
pub fn unit_at_start(text: &str) -> Option<u16> {
    let digits = text.get(..6)?.strip_prefix("_x")?;
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| u16::from_str_radix(digits, 16).ok())?
}

/// Replaces each escape from `start` on.
pub fn unescape(text: &mut String, start: usize) {
    if !text.as_bytes()[start..].contains(&b'_') || !text[start..].contains("_x") {
        return;
    }
    let escaped = text.split_off(start);
    let mut rest = escaped.as_str();
    while let Some(next) = rest.chars().next() {
        let units =
            (0..).map_while(|index| unit_at_start(rest.get(7 * index..7 * index + 7)?.strip_suffix('_')?));
        let (character, len) = match char::decode_utf16(units).next() {
            Some(Ok(character)) => (character, 7 * character.len_utf16()),
            _ => (next, next.len_utf8()),
        };
        text.push(character);
        rest = &rest[len..];
    }
}
