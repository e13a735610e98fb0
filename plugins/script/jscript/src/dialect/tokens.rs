//! Cuts JavaScript into tokens. It refuses nothing: QuickJS judges the syntax.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier.
    Name,
    Keyword,
    /// Any word after a dot.
    Member,
    Number,
    String,
    Regex,
    /// A template's text, from a backtick or `}` to a backtick or `${`.
    Template,
    Punctuator,
    /// What lies before the first token and after the last.
    #[default]
    Edge,
}

#[derive(Clone, Debug, Default)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    pub starts_line: bool,
    /// For a bracket, the index of the other one.
    pub partner: Option<usize>,
    /// The index of the innermost bracket around the token.
    pub parent: Option<usize>,
}

const KEYWORDS: &str = "await break case catch class const continue debugger default delete do else export \
    extends finally for function if import in instanceof let new of return super switch throw try typeof var \
    void while with yield";

/// The punctuators of several characters, the longest first.
const PUNCTUATORS: &str = ">>>= ... === !== **= <<= >>= >>> &&= ||= ??= => == != <= >= && || ?? ?. ++ -- \
    += -= *= /= %= &= |= ^= << >> **";

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether the token is one of these keywords or punctuators.
    pub fn is(&self, any: &[&str]) -> bool {
        matches!(self.kind, TokenKind::Keyword | TokenKind::Punctuator) && any.contains(&self.text)
    }

    pub fn is_assignment(&self) -> bool {
        self.kind == TokenKind::Punctuator
            && self.text.ends_with('=')
            && !self.is(&["==", "===", "!=", "!==", "<=", ">="])
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, TokenKind::Number | TokenKind::String)
    }

    /// The text of a string that has no escapes.
    pub fn plain_string(&self) -> Option<&str> {
        let inside = self.text.get(1..self.text.len().saturating_sub(1));
        inside.filter(|inside| self.kind == TokenKind::String && !inside.contains('\\'))
    }
}

/// A script's tokens. An index out of range gives an [`TokenKind::Edge`].
pub struct Tokens<'a> {
    all: Vec<Token<'a>>,
    edge: Token<'a>,
}

impl<'a> std::ops::Index<usize> for Tokens<'a> {
    type Output = Token<'a>;

    fn index(&self, index: usize) -> &Token<'a> {
        self.all.get(index).unwrap_or(&self.edge)
    }
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let edge = Token { start: source.len(), starts_line: true, ..Token::default() };
        let (mut tokens, mut open, mut end) = (Self { all: Vec::new(), edge }, Vec::<usize>::new(), 0);
        if source.starts_with("#!") {
            end = source.find(['\n', '\r']).unwrap_or(source.len());
        }
        loop {
            let start = end + gap(&source[end..]);
            if start == source.len() {
                return tokens;
            }
            let (rest, index) = (&source[start..], tokens.all.len());
            let in_template = open.last().is_some_and(|&at| tokens[at].kind == TokenKind::Template);
            let (kind, length) = tokens.next(rest, in_template);
            let (text, is_bracket) =
                (&rest[..length], matches!(kind, TokenKind::Punctuator | TokenKind::Template));
            let partner = open.pop_if(|_| is_bracket && text.starts_with([')', ']', '}']));
            if let Some(partner) = partner {
                tokens.all[partner].partner = Some(index);
            }
            let starts_line = source[end..start].contains(['\n', '\r']);
            tokens.all.push(Token { kind, text, start, starts_line, partner, parent: open.last().copied() });
            if is_bracket && text.ends_with(['(', '[', '{']) {
                open.push(index);
            }
            end = start + length;
        }
    }

    fn next(&self, rest: &str, in_template: bool) -> (TokenKind, usize) {
        let last = self.all.len().wrapping_sub(1);
        let is_word = |letter: char| {
            letter.is_ascii_alphanumeric()
                || "_$\\#".contains(letter)
                || (!letter.is_ascii() && !is_space(letter))
        };
        let first = rest.chars().next().unwrap_or_default();
        match rest.as_bytes() {
            [b'`', ..] => return (TokenKind::Template, template_length(rest)),
            [b'}', ..] if in_template => return (TokenKind::Template, template_length(rest)),
            [quote @ (b'"' | b'\''), ..] => {
                return (TokenKind::String, closed_length(rest, *quote).unwrap_or(rest.len()));
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return (TokenKind::Number, number_length(rest)),
            [b'/', ..] if !self.ends_value(last) => {
                // After `}` it may divide. Anywhere else, one that never closes is the end of the script.
                let unclosed = (!self[last].is(&["}"])).then_some(rest.len());
                if let Some(end) = closed_length(rest, b'/').or(unclosed) {
                    return (TokenKind::Regex, rest.len() - rest[end..].trim_start_matches(is_word).len());
                }
            }
            [b'?', b'.', b'0'..=b'9', ..] => return (TokenKind::Punctuator, 1),
            _ if is_word(first) => {
                let word = &rest[..rest.find(|letter| !is_word(letter)).unwrap_or(rest.len())];
                let kind = match word {
                    _ if self[last].is(&[".", "?."]) => TokenKind::Member,
                    _ if lists(KEYWORDS, word) => TokenKind::Keyword,
                    _ => TokenKind::Name,
                };
                return (kind, word.len());
            }
            _ => {}
        }
        let long = PUNCTUATORS.split(' ').find(|punctuator| rest.starts_with(punctuator));
        (TokenKind::Punctuator, long.map_or(first.len_utf8(), str::len))
    }

    pub fn indexes(&self) -> Range<usize> {
        0..self.all.len()
    }

    pub fn before(&self, index: usize) -> &Token<'a> {
        &self[index.wrapping_sub(1)]
    }

    /// The index of the `)` that closes a `(` at `index`.
    pub fn closing(&self, index: usize) -> Option<usize> {
        self[index].partner.filter(|_| self[index].is(&["("]))
    }

    /// Whether an operand can end with this token, so that a `/` after it divides and a `(` calls.
    pub fn ends_value(&self, index: usize) -> bool {
        let token = &self[index];
        match (token.kind, token.text) {
            (TokenKind::Punctuator, ")") => {
                !token.partner.is_some_and(|open| self.before(open).is(&["if", "while", "for", "with"]))
            }
            (TokenKind::Punctuator, _) => token.is(&["]", "++", "--"]),
            (TokenKind::Template, text) => text.ends_with('`'),
            (kind, _) => !matches!(kind, TokenKind::Keyword | TokenKind::Edge),
        }
    }

    /// Whether this token ends the statement whose last operand is just before it.
    pub fn ends_statement(&self, index: usize) -> bool {
        let token = &self[index];
        let is_word = matches!(token.kind, TokenKind::Name | TokenKind::Keyword | TokenKind::Edge);
        token.is(&[";", "}"]) || (token.starts_line && is_word && !token.is(&["in", "instanceof"]))
    }

    /// Whether the operand in this range of tokens is assigned to, or stepped.
    pub fn is_target(&self, operand: Range<usize>) -> bool {
        let (before, after) = (self.before(operand.start), &self[operand.end]);
        let is_prefix = before.starts_line || !self.ends_value(operand.start.wrapping_sub(2));
        after.is_assignment()
            || (after.is(&["++", "--"]) && !after.starts_line)
            || (before.is(&["++", "--"]) && is_prefix && !after.is(&[".", "(", "["]))
    }

    /// The index of each name that the `var`, `let` or `const` at `index` declares plainly.
    pub fn declared_by(&self, index: usize) -> Vec<usize> {
        let (mut names, mut at) = (Vec::new(), index + 1);
        while at < self.all.len() && !self[at].is(&[";", ")", "}", "]", "var", "let", "const"]) {
            let follows_value = self.ends_value(at - 1) || self.before(at).is(&["}"]);
            if follows_value && self.ends_statement(at) {
                break;
            }
            if self[at].kind == TokenKind::Name && (at == index + 1 || self.before(at).is(&[","])) {
                names.push(at);
            }
            let close = self[at].partner.filter(|&close| close > at);
            at = close.map_or(at + 1, |close| close + usize::from(!self[close].text.ends_with('{')));
        }
        names
    }
}

pub fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{FEFF}'
}

/// The length of the spaces and comments at the start.
fn gap(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_space);
        rest = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find(['\n', '\r']).map_or("", |end| &rest[end..]),
            [b'/', b'*', ..] => rest[2..].split_once("*/").map_or("", |(_, after)| after),
            _ => return text.len() - rest.len(),
        };
    }
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let belongs = |at: usize| match bytes[at] {
        b'+' | b'-' => !is_hex && matches!(bytes[at - 1], b'e' | b'E'),
        b'.' => !bytes[..at].contains(&b'.'),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    (0..bytes.len()).find(|&at| !belongs(at)).unwrap_or(bytes.len())
}

/// The length of a string, or of a regular expression less its flags, if it closes on its line.
fn closed_length(text: &str, close: u8) -> Option<usize> {
    let (bytes, mut at, mut in_class) = (text.as_bytes(), 1, false);
    loop {
        match *bytes.get(at)? {
            b'\\' => at += if bytes[at..].starts_with(b"\\\r\n") { 2 } else { 1 },
            b'\n' | b'\r' => return None,
            byte @ (b'[' | b']') if close == b'/' => in_class = byte == b'[',
            byte if byte == close && !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
}

fn template_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() {
        match bytes[at..] {
            [b'\\', ..] => at += 2,
            [b'`', ..] => return at + 1,
            [b'$', b'{', ..] => return at + 2,
            _ => at += 1,
        }
    }
    bytes.len()
}
