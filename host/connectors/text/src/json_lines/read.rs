//! JSON Lines as a source. The files are first read to their end, on every core, to learn their keys.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;

use dtspump_core::connector::{Context, Reader, Source, check_cancel, names};
use dtspump_core::error::{Error, RowError, Side, silenced};
use dtspump_core::mutex::lock;
use dtspump_core::nested::scan::{MalformedJson, QuotedKey, Token, TokenKind, check, members};
use dtspump_core::rows::{COLUMN_LIMIT, Cells, Chunk, Content, RowResult, Syntax};
use dtspump_file::InputFile;
use dtspump_package::Format;
use dtspump_plugin::Value;
use dtspump_runtime::keys::COLUMNS;

use crate::common::{LineDecoder, LineParser, TextInput, lines_of};

pub fn open_source(file: &InputFile, keys: &Keys, context: &Context<'_>) -> Result<Source, Error> {
    let input = open_input(file, context)?;
    let names = names::of_source(keys.names(), &file.name, context)?;
    let decoder = Box::new(LineDecoder::new(keys.clone(), names.len(), &input));
    let mut source = input.into_source(Format::JsonLines, &names, decoder, context);
    for (cell, (column, _)) in source.columns.iter_mut().enumerate() {
        column.detail.content = Content::JsonMember(cell);
    }
    Ok(source)
}

#[derive(Default)]
pub struct ParseBuffers {
    /// The line's value for each key.
    values: Vec<Option<Token>>,
    unescaped: String,
}

impl LineParser for Keys {
    type Scratch = ParseBuffers;

    fn parse(&self, line: &str, scratch: &mut ParseBuffers, cells: &mut Cells) -> RowResult {
        let ParseBuffers { values, unescaped } = scratch;
        let fail = |malformed: MalformedJson| RowError::new(Side::Source, malformed.explain(line));
        values.clear();
        values.resize(self.names.len(), None);
        let mut stray = None;
        let take = |key: Result<usize, Token>, value| match key {
            Ok(column) if values[column].is_none() => values[column] = Some(value),
            _ => stray = stray.or(Some(key)),
        };
        self.members(line, unescaped, take).map_err(fail)?;
        if let Some(key) = stray {
            let (name, cause) = match key {
                Ok(column) => (self.names()[column].as_str(), "the line has this key twice; keep one".into()),
                Err(key) => (
                    key.text(line, unescaped).map_err(fail)?,
                    format!("this key is not in {COLUMNS}; add it, or leave {COLUMNS} out to take every key"),
                ),
            };
            return Err(RowError::new(Side::Source, cause).in_column(name));
        }

        // One copy of the line takes less time than one of each value.
        let start = cells.keep(line);
        for (value, name) in values.iter().zip(self.names()) {
            match *value {
                None => cells.push_absent(),
                Some(Token { kind: TokenKind::Null, .. }) => cells.push(Value::Null),
                Some(Token { kind: TokenKind::Bool(flag), .. }) => cells.push(Value::Bool(flag)),
                Some(token @ Token { kind: TokenKind::Escaped, .. }) => {
                    let text = token.text(line, unescaped);
                    cells.push(Value::Text(text.map_err(|malformed| fail(malformed).in_column(name))?));
                }
                Some(token) => cells.push_part(start, token.range(), token.kind == TokenKind::Json),
            }
        }
        Ok(())
    }
}

/// The syntax for reading. Any line end is read, whichever one is written.
fn syntax() -> Syntax {
    Syntax { quote: None, ..Syntax::default() }
}

fn open_input<'a>(file: &InputFile, context: &Context<'a>) -> Result<TextInput<'a>, Error> {
    let mut input = TextInput::of_source(file, syntax(), context)?;
    input.skip_lines(context.task.spec.source.skip.as_deref().copied().unwrap_or(0))?;
    Ok(input)
}

/// The keys of a source, each with the index of its column.
#[derive(Clone, Default)]
pub struct Keys {
    names: Vec<String>,
    quoted: Vec<QuotedKey>,
    indexes: HashMap<String, usize>,
}

impl Keys {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Gives `take` each key and value of the object in `line`. A known key is given as the index of its column.
    #[inline(always)]
    pub(super) fn members(
        &self,
        line: &str,
        scratch: &mut String,
        take: impl FnMut(Result<usize, Token>, Token),
    ) -> Result<(), MalformedJson> {
        members(line, &self.quoted, |key| self.indexes.get(key.text(line, scratch).ok()?).copied(), take)
    }

    /// Adds a key, and says whether it is new.
    fn add(&mut self, key: &str) -> bool {
        let is_new = !self.indexes.contains_key(key);
        if is_new {
            self.indexes.insert(key.to_owned(), self.names.len());
            self.names.push(key.to_owned());
            self.quoted.push(QuotedKey::new(key));
        }
        is_new
    }
}

impl<'a> FromIterator<&'a str> for Keys {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut keys = Self::default();
        names.into_iter().for_each(|name| _ = keys.add(name));
        keys
    }
}

/// The keys in the package's `columns`, or else all that the files have, in the order of their first use.
pub fn find_keys(files: &[InputFile], context: &Context<'_>) -> Result<Keys, Error> {
    let place = &context.task.source;
    if let Some(given) = &context.task.spec.source.end.columns {
        return Ok(given.iter().map(|name| name.as_str()).collect());
    }
    let mut keys = Keys::default();
    for file in files {
        file.make_rereadable(context)?;
        for key in keys_of(open_input(file, context)?.into_reader(None, context), context)? {
            keys.add(&key);
        }
        if keys.names.len() > COLUMN_LIMIT {
            let message =
                format!("{} has more than {COLUMN_LIMIT} different keys, the limit on columns", file.name);
            return Err(place.error(message).help("nest the keys that are data under one key").into());
        }
    }
    if !keys.names.is_empty() {
        return Ok(keys);
    }

    let mut input = open_input(&files[0], context)?;
    if let Some((end, _)) = input.first_filled_line()? {
        let line = input.header_text(end)?;
        check(line).map_err(|malformed| input.refuse(&malformed.explain(line)))?;
    }
    Ok(names::of_empty_source(&files[0].name, context)?.iter().map(String::as_str).collect())
}

/// A file that threads take chunks from.
struct SharedReader {
    /// The file's reader, or `None` once nothing more is to be read.
    reader: Option<Box<dyn Reader>>,
    chunks_read: u64,
    /// How many more lines a preview looks at.
    lines_left: Option<u64>,
}

/// The keys that one thread has seen.
#[derive(Default)]
struct SeenKeys {
    keys: Keys,
    /// For each key, the chunk in which the thread first met it, and a number that rises through the chunk.
    positions: Vec<(u64, usize)>,
    chunk: Chunk,
}

fn keys_of(reader: Box<dyn Reader>, context: &Context<'_>) -> Result<Vec<String>, Error> {
    let shared =
        Mutex::new(SharedReader { reader: Some(reader), chunks_read: 0, lines_left: context.look_ahead });
    let cancel = context.cancel;
    let read_one = |seen: &mut SeenKeys| -> Result<bool, Error> {
        let mut shared = lock(&shared);
        let Some(mut reader) = shared.reader.take() else { return Ok(false) };
        check_cancel(cancel)?;
        match reader.read(&mut seen.chunk) {
            // Reading the rows will meet it again, and then know its line.
            Err(Error::RecordTooLong { .. }) if shared.chunks_read > 0 => return Ok(false),
            read => read?,
        }
        let lines = || memchr::memchr_iter(b'\n', &seen.chunk.raw).count() as u64;
        shared.lines_left = shared.lines_left.map(|left| left.saturating_sub(lines()));
        let goes_on =
            !seen.chunk.is_last && shared.lines_left != Some(0) && seen.keys.names.len() <= COLUMN_LIMIT;
        shared.reader = goes_on.then_some(reader);
        shared.chunks_read += 1;
        let index = shared.chunks_read;
        drop(shared);
        seen.scan(index);
        Ok(goes_on)
    };
    let read_all = |mut seen: SeenKeys| {
        while read_one(&mut seen)? {}
        Ok::<_, Error>(seen)
    };

    // A file of one chunk is done sooner than a thread is started.
    let mut first = SeenKeys::default();
    let helpers = if read_one(&mut first)? { context.threads - 1 } else { 0 };
    let all: Result<Vec<_>, _> = thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().spawn_scoped(scope, silenced(|| read_all(SeenKeys::default()))).ok();
        let helpers: Vec<_> = (0..helpers).map_while(spawn).collect();
        let own = read_all(first);
        let joined =
            helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect()
    });
    let mut found: Vec<_> =
        all?.into_iter().flat_map(|seen| seen.positions.into_iter().zip(seen.keys.names)).collect();
    found.sort();
    Ok(found.into_iter().map(|(_, key)| key).collect())
}

impl SeenKeys {
    fn scan(&mut self, chunk_index: u64) {
        let (bytes, syntax) = (&self.chunk.raw, syntax());
        let text = simdutf8::basic::from_utf8(bytes).ok();
        let (mut unknown, mut scratch) = (Vec::<Token>::new(), String::new());
        for range in lines_of(bytes, &syntax) {
            let start = range.start;
            let line = text
                .map_or_else(|| str::from_utf8(&bytes[range.clone()]).ok(), |text| text.get(range.clone()));
            let Some(line) = line else { continue };
            unknown.clear();
            // The keys of a malformed line may be anything.
            if self.keys.members(line, &mut scratch, |key, _| unknown.extend(key.err())).is_err() {
                continue;
            }
            for (index, token) in unknown.iter().enumerate() {
                if token.text(line, &mut scratch).is_ok_and(|key| self.keys.add(key)) {
                    self.positions.push((chunk_index, start + index));
                    if self.positions.len() > COLUMN_LIMIT {
                        return;
                    }
                }
            }
        }
    }
}
