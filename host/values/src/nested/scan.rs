//! Finds the members of a JSON object, and leaves each value in its line.
//!
//! A general parser would turn numbers into floats, and build a tree that is not wanted.

use std::ops::Range;

/// The most arrays and objects that may lie inside each other.
pub const NESTING_LIMIT: usize = 512;

/// The position of a value or a key in its line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    /// Where the token starts. A string's range leaves out its quotes.
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Null,
    Bool(bool),
    /// A number, an array or an object.
    Json,
    String,
    /// A string that has escapes.
    Escaped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MalformedJson {
    NotAnObject,
    /// What the parser expected, and at which byte.
    Expected(&'static str, usize),
    TooDeep,
    HalfACharacter,
}

impl MalformedJson {
    #[cold]
    pub fn explain(self, line: &str) -> String {
        const WAY_OUT: &str = "each line must be one whole JSON object";
        match self {
            Self::NotAnObject if line.trim_start().starts_with('[') => {
                format!("this is an array, and {WAY_OUT}; jq -c '.[]' turns an array into such lines")
            }
            Self::NotAnObject => format!("this does not start with {{; {WAY_OUT}"),
            Self::Expected(what, at) if at >= line.len() => {
                format!("the line ends where {what} was expected; {WAY_OUT}")
            }
            Self::Expected(what, at) => {
                let (before, after) = line.split_at(line.floor_char_boundary(at));
                let (position, found) =
                    (before.chars().count() + 1, after.chars().take(16).collect::<String>());
                format!("{what} was expected at character {position}, not {found:?}; {WAY_OUT}")
            }
            Self::TooDeep => {
                format!("its arrays and objects are nested past the limit of {NESTING_LIMIT} levels")
            }
            Self::HalfACharacter => {
                "a \\u escape is half of a surrogate pair, which is no character; mend it".into()
            }
        }
    }
}

impl Token {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The text that a string stands for, or the JSON of any other value.
    #[inline(always)]
    pub fn text<'a>(self, line: &'a str, scratch: &'a mut String) -> Result<&'a str, MalformedJson> {
        let text = &line[self.range()];
        if self.kind == TokenKind::Escaped { unescape(text, scratch) } else { Ok(text) }
    }
}

/// A key with its quotes, as a line would most likely spell it.
#[derive(Clone)]
pub struct QuotedKey {
    text: String,
    /// The first 16 bytes of `text`, and a mask of those that it has.
    head: [u128; 2],
}

impl QuotedKey {
    pub fn new(key: &str) -> Self {
        let text = serde_json::Value::from(key).to_string();
        let (mut bytes, mut mask, len) = ([0; 16], [0; 16], text.len().min(16));
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        mask[..len].fill(0xFF);
        Self { text, head: [bytes, mask].map(u128::from_le_bytes) }
    }

    #[inline(always)]
    fn starts(&self, bytes: &[u8]) -> bool {
        match bytes.first_chunk() {
            Some(head) if self.text.len() <= 16 => u128::from_le_bytes(*head) & self.head[1] == self.head[0],
            _ => bytes.starts_with(self.text.as_bytes()),
        }
    }
}

/// Gives `take` each key and value of the object that is all of `line`.
///
/// A key is given as its index in `known`, if it has one. Lines mostly have their keys in one order, so the
/// key after the last is tried first, and `find` is asked only about any other.
#[inline(always)]
pub fn members(
    line: &str,
    known: &[QuotedKey],
    mut find: impl FnMut(Token) -> Option<usize>,
    mut take: impl FnMut(Result<usize, Token>, Token),
) -> Result<(), MalformedJson> {
    let mut parser = Parser { bytes: line.as_bytes(), at: 0 };
    if !parser.eat(b'{') {
        return Err(MalformedJson::NotAnObject);
    }
    let (mut likely, mut has_more) = (0, !parser.eat(b'}'));
    while has_more {
        parser.peek();
        let key = match known.get(likely).filter(|key| key.starts(&parser.bytes[parser.at..])) {
            Some(key) => {
                parser.at += key.text.len();
                parser.require(b':', "a colon").map(|()| Ok(likely))?
            }
            None => parser.key().map(|key| find(key).ok_or(key))?,
        };
        likely = key.map_or(likely, |index| index + 1);
        take(key, parser.value()?);
        has_more = parser.eat(b',');
        if !has_more {
            parser.require(b'}', "a comma or }")?;
        }
    }
    match parser.peek() {
        None => Ok(()),
        Some(_) => Err(parser.expected("the end of the line")),
    }
}

/// Checks that `line` is one whole object.
pub fn check(line: &str) -> Result<(), MalformedJson> {
    members(line, &[], |_| None, |_, _| ())
}

/// The value that follows any blanks at the start of `text`, as it is written there, and the rest.
pub(super) fn first_value(text: &str) -> Result<(&str, &str), MalformedJson> {
    let mut parser = Parser { bytes: text.as_bytes(), at: 0 };
    parser.peek();
    let start = parser.at;
    parser.value()?;
    Ok((&text[start..parser.at], &text[parser.at..]))
}

/// How many digits `bytes` starts with.
#[inline(always)]
fn count_digits(bytes: &[u8]) -> usize {
    let mut count = 0;
    while let Some(word) = bytes[count..].first_chunk() {
        let values = u64::from_le_bytes(*word) ^ each(b'0');
        // As in `next_special`, only a byte after a marked one can be marked wrongly.
        let others = (values.wrapping_add(each(0x80 - 10)) | values) & each(0x80);
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count + bytes[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

const fn each(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The position of the first quote, backslash or control character from `at` on, or else the end.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut at: usize) -> usize {
    // A borrow can mark a byte wrongly, but only after one that is marked rightly.
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    while let Some(word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        let found = below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | below(word, b' ');
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    #[inline(always)]
    fn expected(&self, what: &'static str) -> MalformedJson {
        MalformedJson::Expected(what, self.at)
    }

    /// The next byte that is not a blank.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.bytes.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn require(&mut self, byte: u8, what: &'static str) -> Result<(), MalformedJson> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Result<Token, MalformedJson> {
        self.require(b'"', "a key in double quotes")?;
        let key = self.string()?;
        self.require(b':', "a colon").map(|()| key)
    }

    #[inline(always)]
    fn value(&mut self) -> Result<Token, MalformedJson> {
        if self.eat(b'"') {
            return self.string();
        }
        let start = self.at;
        let (kind, len) = match self.bytes[start..] {
            [b'-' | b'0'..=b'9', ..] => (TokenKind::Json, self.number_len()?),
            [b'n', b'u', b'l', b'l', ..] => (TokenKind::Null, 4),
            [b't', b'r', b'u', b'e', ..] => (TokenKind::Bool(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (TokenKind::Bool(false), 5),
            [b'{' | b'[', ..] => (TokenKind::Json, nested_end(self.bytes, start)? - start),
            _ => return Err(self.expected("a value")),
        };
        self.at += len;
        Ok(Token { kind, start: start as u32, end: self.at as u32 })
    }

    #[inline(always)]
    fn number_len(&self) -> Result<usize, MalformedJson> {
        let rest = &self.bytes[self.at..];
        let after_digits = |from: usize| match count_digits(&rest[from..]) {
            0 => Err(self.expected("a number")),
            count => Ok(from + count),
        };
        let sign = usize::from(rest[0] == b'-');
        let mut len = after_digits(sign)?;
        if rest[sign] == b'0' && len > sign + 1 {
            return Err(self.expected("a number with no zero in front"));
        }
        if rest.get(len) == Some(&b'.') {
            len = after_digits(len + 1)?;
        }
        match rest[len..] {
            [b'e' | b'E', b'+' | b'-', ..] => after_digits(len + 2),
            [b'e' | b'E', ..] => after_digits(len + 1),
            _ => Ok(len),
        }
    }

    /// Reads the rest of a string, after its opening quote.
    #[inline(always)]
    fn string(&mut self) -> Result<Token, MalformedJson> {
        let (start, mut kind) = (self.at as u32, TokenKind::String);
        loop {
            self.at = next_special(self.bytes, self.at);
            if self.bytes.get(self.at) == Some(&b'"') {
                self.at += 1;
                return Ok(Token { kind, start, end: self.at as u32 - 1 });
            }
            self.at += escape_len(&self.bytes[self.at..]).map_err(|what| self.expected(what))?;
            kind = TokenKind::Escaped;
        }
    }
}

/// The length of the escape that starts `rest`, or what was expected there.
fn escape_len(rest: &[u8]) -> Result<usize, &'static str> {
    let is_hex = |digits: &[u8; 4]| digits.iter().all(u8::is_ascii_hexdigit);
    match rest {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Ok(2),
        [b'\\', b'u', rest @ ..] if rest.first_chunk().is_some_and(is_hex) => Ok(6),
        [] => Err("a closing quote"),
        _ => Err("an escape such as \\\\, \\t or \\u00e9"),
    }
}

/// Where the array or object at `start` ends. It does not recurse, so it needs no more stack for a deep one.
#[inline(never)]
fn nested_end(bytes: &[u8], start: usize) -> Result<usize, MalformedJson> {
    let mut parser = Parser { bytes, at: start };
    // The bracket that closes each open level. The line's own object is a level too.
    let (mut closers, mut depth) = ([0; NESTING_LIMIT - 1], 0);
    loop {
        let mut wants_item = false;
        match parser.peek() {
            Some(opener @ (b'{' | b'[')) => {
                let closer = if opener == b'{' { b'}' } else { b']' };
                *closers.get_mut(depth).ok_or(MalformedJson::TooDeep)? = closer;
                parser.at += 1;
                wants_item = !parser.eat(closer);
                depth += usize::from(wants_item);
            }
            _ => _ = parser.value()?,
        }
        while !wants_item {
            let Some(&closer) = closers[..depth].last() else { return Ok(parser.at) };
            wants_item = parser.eat(b',');
            if !wants_item {
                parser.require(closer, "a comma or a closing bracket")?;
                depth -= 1;
            }
        }
        if closers[depth - 1] == b'}' {
            parser.key()?;
        }
    }
}

/// Replaces the escapes in a string, all of which [`escape_len`] has accepted.
pub(super) fn unescape<'a>(mut text: &str, out: &'a mut String) -> Result<&'a str, MalformedJson> {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    out.clear();
    while let Some(at) = memchr::memchr(b'\\', text.as_bytes()) {
        out.push_str(&text[..at]);
        text = &text[at..];
        let (character, len) = match text.as_bytes()[1] {
            b'b' => ('\u{8}', 2),
            b'f' => ('\u{C}', 2),
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            b'u' => {
                let units = [text, &text[6..]].into_iter().map_while(unit);
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                character.map(|it| (it, 6 * it.len_utf16())).ok_or(MalformedJson::HalfACharacter)?
            }
            itself => (char::from(itself), 2),
        };
        out.push(character);
        text = &text[len..];
    }
    out.push_str(text);
    Ok(out)
}
