//! The parser's state, and its steps over tokens.

use dtspump_automation::{Error, Position, Result, Variant, with_stack_room};

use super::SyntaxError;
use super::ast::{Body, Exit, Expression, Module, Name, ProcedureKind};
use super::lexer::{Token, TokenKind, tokenize};

/// How deep blocks, brackets and chains of members may nest, all counted together.
const MAX_NESTING: usize = 1000;

#[derive(Default)]
pub(super) struct Parser {
    tokens: Vec<Token>,
    pub next: usize,
    pub nesting: usize,
    /// The greatest depth in the current operand. Each member or index after that goes on top.
    pub deepest: usize,
    pub module: Module,
    /// The declarations of the current procedure, or else of the module.
    pub body: Body,
    pub procedure: Option<ProcedureKind>,
    /// The loops that an `Exit` here may leave.
    pub loops: Vec<Exit>,
    pub open_withs: usize,
}

pub(crate) fn parse_module(source: &str) -> Result<Module> {
    let mut parser = Parser { tokens: tokenize(source)?, ..Parser::default() };
    for token in &parser.tokens {
        if let TokenKind::Literal(Variant::String(text)) = &token.kind {
            parser.module.strings.push(text.clone());
        }
    }
    parser.skip_separators();
    while parser.eat("option") {
        parser.expect("explicit", SyntaxError::SYNTAX)?;
        parser.module.explicit = true;
        parser.skip_separators();
    }
    let statements = parser.block()?;
    match parser.token().kind {
        TokenKind::End => Ok(Module { body: Body { statements, ..parser.body }, ..parser.module }),
        TokenKind::Keyword("loop") => Err(parser.complain(SyntaxError::STRAY_LOOP)),
        TokenKind::Keyword("next") => Err(parser.complain(SyntaxError::STRAY_NEXT)),
        _ => Err(parser.complain(SyntaxError::STATEMENT)),
    }
}

/// The text given to `Eval`.
pub(crate) fn parse_expression(source: &str) -> Result<Option<Expression>> {
    let mut parser = Parser { tokens: tokenize(source)?, ..Parser::default() };
    parser.skip_separators();
    let expression = if parser.at_line_end() { None } else { Some(parser.expression()?) };
    parser.skip_separators();
    if parser.at_line_end() { Ok(expression) } else { Err(parser.complain(SyntaxError::END_OF_STATEMENT)) }
}

impl Parser {
    pub fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub fn token(&self) -> &Token {
        self.peek(0)
    }

    pub fn position(&self) -> Position {
        self.token().position
    }

    /// The keyword, symbol or name that comes next, in lower case.
    pub fn word(&self) -> &str {
        match &self.token().kind {
            TokenKind::Keyword(word) | TokenKind::Symbol(word) => word,
            // A name in square brackets may look like anything, so only these count as words.
            TokenKind::Name(name) => match &*name.key {
                word @ ("default" | "erase" | "error" | "explicit" | "property" | "step") => word,
                _ => "",
            },
            _ => "",
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, word: &str, complaint: SyntaxError) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.complain(complaint)) }
    }

    /// Takes the words that close a block, and says where it opened if they are not there.
    pub fn close(&mut self, words: &[(&str, SyntaxError)], opened: Position) -> Result<()> {
        let result = words.iter().try_for_each(|&(word, complaint)| self.expect(word, complaint));
        result.map_err(|mut error| {
            error.cause = format!("the block that opens on line {} is not closed", opened.line);
            error
        })
    }

    pub fn complain(&self, complaint: SyntaxError) -> Error {
        let error = complaint.at(self.position());
        match &self.token().kind {
            TokenKind::Keyword(word) => error.because(format_args!("found the keyword `{word}`")),
            TokenKind::Symbol(symbol) => error.because(format_args!("found `{symbol}`")),
            TokenKind::Name(name) => error.because(format_args!("found `{}`", name.spelling)),
            TokenKind::Literal(value) => error.because(format_args!("found {}", value.describe())),
            TokenKind::LineEnd => error.because("found the end of the line"),
            TokenKind::End => error.because("found the end of the script"),
        }
    }

    pub fn name(&mut self) -> Result<Name> {
        let TokenKind::Name(name) = self.token().kind.clone() else {
            return Err(self.complain(SyntaxError::IDENTIFIER));
        };
        self.next += 1;
        Ok(name)
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token().kind, TokenKind::LineEnd | TokenKind::End)
    }

    pub fn at_block_end(&self) -> bool {
        matches!(self.token().kind, TokenKind::End)
            || matches!(self.word(), "end" | "else" | "elseif" | "case" | "loop" | "next" | "wend")
    }

    pub fn at_statement_end(&self) -> bool {
        self.at_line_end() || self.word() == ":" || self.at_block_end()
    }

    pub fn end_statement(&self) -> Result<()> {
        if self.at_statement_end() { Ok(()) } else { Err(self.complain(SyntaxError::END_OF_STATEMENT)) }
    }

    pub fn skip_separators(&mut self) {
        while matches!(self.token().kind, TokenKind::LineEnd | TokenKind::Symbol(":")) {
            self.next += 1;
        }
    }

    /// Parses one or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The items up to a closing bracket, if there are any, and that bracket.
    pub fn list_to_bracket<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.word() == ")" { Vec::new() } else { self.list(item)? };
        self.expect(")", SyntaxError::CLOSE_BRACKET)?;
        Ok(items)
    }

    pub fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING {
            let cause = format!("blocks and expressions may nest {MAX_NESTING} deep");
            return Err(SyntaxError::NESTING.at(self.position()).because(cause));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(self.nesting + 1)?;
        self.nesting += 1;
        let result = with_stack_room(|| parse(self));
        self.nesting -= 1;
        result
    }
}
