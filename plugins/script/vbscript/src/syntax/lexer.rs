//! Splits a script into tokens.

use dtspump_automation::{Date, Locale, Position, Result, Variant};

use super::SyntaxError;
use super::ast::Name;

const MAX_NAME_LENGTH: usize = 255;

/// The words that cannot name a variable. `Default`, `Error`, `Step` and a few more can.
const RESERVED: &str = "and byref byval call case class const dim do each else elseif empty end eqv exit false \
    for function get goto if imp in is let loop me mod new next not nothing null on option or preserve private \
    public redim resume select set stop sub then to true until wend while with xor";

#[derive(Clone)]
pub(super) enum TokenKind {
    Name(Name),
    Keyword(&'static str),
    Symbol(&'static str),
    Literal(Variant),
    LineEnd,
    End,
}

#[derive(Clone)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub position: Position,
    /// Whether white space comes just before the token. That tells `Show .Name` from `Show.Name`.
    pub is_spaced: bool,
}

struct Lexer<'a> {
    rest: &'a str,
    position: Position,
    tokens: Vec<Token>,
}

/// The tokens of `source`; the last is [`TokenKind::End`].
pub(super) fn tokenize(source: &str) -> Result<Vec<Token>> {
    // Editors of the DOS line end a file with Ctrl-Z.
    let rest = source.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    let mut lexer = Lexer { rest, position: Position { line: 1, column: 1 }, tokens: Vec::new() };
    loop {
        let is_spaced = lexer.skip_blanks()?;
        let position = lexer.position;
        let kind = lexer.token(position).map_err(|complaint| complaint.at(position))?;
        let is_last = matches!(kind, TokenKind::End);
        lexer.tokens.push(Token { kind, position, is_spaced });
        if is_last {
            return Ok(lexer.tokens);
        }
    }
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\r' | '\n')
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() && !is_line_end(character)
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.position.column += taken.chars().count() as u32;
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !wanted(character)).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, characters: &[char]) -> bool {
        let found = self.rest.starts_with(characters);
        self.take(found.into());
        found
    }

    fn eat_line_end(&mut self) -> bool {
        let found = self.eat(&['\r']) | self.eat(&['\n']);
        if found {
            self.position = Position { line: self.position.line + 1, column: 1 };
        }
        found
    }

    fn follows_dot(&self) -> bool {
        matches!(self.tokens.last(), Some(Token { kind: TokenKind::Symbol("."), .. }))
    }

    fn at_comment(&self) -> bool {
        let at_rem = self.rest.split_at_checked(3).is_some_and(|(word, rest)| {
            word.eq_ignore_ascii_case("rem") && !rest.starts_with(is_name_part) && !self.follows_dot()
        });
        at_rem || self.rest.starts_with('\'')
    }

    /// Skips spaces, a comment, and line continuations with the blank lines after them.
    fn skip_blanks(&mut self) -> Result<bool> {
        let mut is_spaced = !self.take_while(is_blank).is_empty();
        while self.rest.starts_with('_') {
            let position = self.position;
            self.take(1);
            self.take_while(is_blank);
            if !self.rest.starts_with(is_line_end) {
                let cause = "`_` must be the last thing on its line";
                return Err(SyntaxError::CHARACTER.at(position).because(cause));
            }
            while self.eat_line_end() {
                self.take_while(is_blank);
            }
            is_spaced = false;
        }
        if self.at_comment() {
            self.take_while(|character| !is_line_end(character));
        }
        Ok(is_spaced)
    }

    fn token(&mut self, position: Position) -> Result<TokenKind, SyntaxError> {
        if self.eat_line_end() {
            return Ok(TokenKind::LineEnd);
        }
        let follows_value = self.tokens.last().is_some_and(|last| {
            matches!(last.kind, TokenKind::Name(_) | TokenKind::Literal(_) | TokenKind::Symbol(")"))
        });
        match self.rest.as_bytes() {
            [] => Ok(TokenKind::End),
            [b'"', ..] => self.string(),
            [b'#', ..] => self.date(),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'&', b'h' | b'H', digit, ..] if digit.is_ascii_hexdigit() => self.bits(2, 16),
            [b'&', b'o' | b'O', b'0'..=b'7', ..] => self.bits(2, 8),
            [b'&', b'0'..=b'7', ..] if !follows_value => self.bits(1, 8),
            [b'[', ..] => {
                let spelling = self.enclosed(']').ok_or(SyntaxError::CLOSE_SQUARE)?;
                name(spelling, position).map(TokenKind::Name)
            }
            _ if self.rest.starts_with(char::is_alphabetic) => {
                let name = name(self.take_while(is_name_part), position)?;
                let keyword = RESERVED.split(' ').find(|word| **word == *name.key && !self.follows_dot());
                Ok(keyword.map_or(TokenKind::Name(name), TokenKind::Keyword))
            }
            _ => {
                let symbols = "<> >< <= =< >= => = < > + - * / \\ ^ & ( ) , . :";
                let symbol = symbols.split(' ').find(|symbol| self.rest.starts_with(symbol));
                let symbol = symbol.ok_or(SyntaxError::CHARACTER)?;
                self.take(symbol.len());
                Ok(TokenKind::Symbol(symbol))
            }
        }
    }

    /// The text from after the next character up to `close`, on this line.
    fn enclosed(&mut self, close: char) -> Option<&'a str> {
        self.take(1);
        let inside = self.take_while(|character| character != close && !is_line_end(character));
        self.eat(&[close]).then_some(inside)
    }

    fn string(&mut self) -> Result<TokenKind, SyntaxError> {
        let mut parts = Vec::new();
        while self.rest.starts_with('"') {
            parts.push(self.enclosed('"').ok_or(SyntaxError::STRING)?);
        }
        Ok(TokenKind::Literal(parts.join("\"").as_str().into()))
    }

    fn date(&mut self) -> Result<TokenKind, SyntaxError> {
        let text = self.enclosed('#').ok_or(SyntaxError::SYNTAX)?;
        let date = Date::parse(&text.into(), Locale::us_english()).map_err(|_| SyntaxError::SYNTAX)?;
        Ok(TokenKind::Literal(date.into()))
    }

    fn number(&mut self) -> Result<TokenKind, SyntaxError> {
        let start = self.rest;
        let is_digit = |character: char| character.is_ascii_digit();
        self.take_while(is_digit);
        if self.eat(&['.']) {
            self.take_while(is_digit);
        }
        // The "E" of `1Else` starts no exponent.
        if matches!(self.rest.as_bytes(), [b'e' | b'E', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphabetic))
        {
            self.take(1);
            self.eat(&['+', '-']);
            self.take_while(is_digit);
        }
        let text = &start[..start.len() - self.rest.len()];
        let double = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Variant::Double);
        let integer = text.parse().ok().map(smallest_integer);
        integer.or_else(double).map(TokenKind::Literal).ok_or(SyntaxError::NUMBER)
    }

    /// A hexadecimal or octal number. It gives the bits, so `&HFFFF` is -1 unless an `&` follows.
    fn bits(&mut self, prefix: usize, radix: u32) -> Result<TokenKind, SyntaxError> {
        self.take(prefix);
        let digits = self.take_while(|character| character.is_digit(radix.max(10)));
        let bits = u32::from_str_radix(digits, radix).map_err(|_| SyntaxError::SYNTAX)?;
        Ok(TokenKind::Literal(match (self.eat(&['&']), u16::try_from(bits)) {
            // As with -32768, no Integer is large enough to be negated into this one.
            (false, Ok(0x8000)) => Variant::Long(-0x8000),
            (false, Ok(bits)) => Variant::Integer(bits.cast_signed()),
            _ => smallest_integer(bits.cast_signed()),
        }))
    }
}

fn smallest_integer(number: i32) -> Variant {
    number.try_into().map_or(Variant::Long(number), Variant::Integer)
}

fn name(spelling: &str, position: Position) -> Result<Name, SyntaxError> {
    if spelling.chars().count() > MAX_NAME_LENGTH {
        return Err(SyntaxError::LONG_IDENTIFIER);
    }
    Ok(Name { spelling: spelling.into(), key: spelling.to_lowercase().into(), position })
}
