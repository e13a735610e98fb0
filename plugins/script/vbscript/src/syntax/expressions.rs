//! Parses expressions.

use dtspump_automation::{Result, Variant};

use super::SyntaxError;
use super::ast::{Expression, ExpressionKind, Link, Operator};
use super::lexer::TokenKind;
use super::parser::Parser;
use crate::operators::{Arithmetic, Logic, Relation};

const COMPARISON: u8 = 6;
/// The precedence of a sign. It is above `^`: in VBScript, unlike Visual Basic, `-3 ^ 2` is 9.
const SIGN: u8 = 13;

fn operator(word: &str) -> Option<(Operator, u8)> {
    Some(match word {
        "imp" => (Operator::Logic(Logic::Imp), 1),
        "eqv" => (Operator::Logic(Logic::Eqv), 2),
        "xor" => (Operator::Logic(Logic::Xor), 3),
        "or" => (Operator::Logic(Logic::Or), 4),
        "and" => (Operator::Logic(Logic::And), 5),
        "=" => (Operator::Relation(Relation::Equal), COMPARISON),
        "<>" | "><" => (Operator::Relation(Relation::Unequal), COMPARISON),
        "<" => (Operator::Relation(Relation::Less), COMPARISON),
        ">" => (Operator::Relation(Relation::Greater), COMPARISON),
        "<=" | "=<" => (Operator::Relation(Relation::AtMost), COMPARISON),
        ">=" | "=>" => (Operator::Relation(Relation::AtLeast), COMPARISON),
        "is" => (Operator::Is, COMPARISON),
        "&" => (Operator::Concatenate, 7),
        "+" => (Operator::Arithmetic(Arithmetic::Add), 8),
        "-" => (Operator::Arithmetic(Arithmetic::Subtract), 8),
        "mod" => (Operator::Arithmetic(Arithmetic::Modulo), 9),
        "\\" => (Operator::Arithmetic(Arithmetic::DivideWhole), 10),
        "*" => (Operator::Arithmetic(Arithmetic::Multiply), 11),
        "/" => (Operator::Arithmetic(Arithmetic::Divide), 11),
        "^" => (Operator::Arithmetic(Arithmetic::Power), 12),
        _ => return None,
    })
}

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.chain(0)
    }

    /// An expression whose operators all have at least this precedence.
    fn chain(&mut self, least: u8) -> Result<Expression> {
        self.nested(|parser| {
            let first = parser.unary()?;
            let mut links = Vec::new();
            while let Some((operator, precedence)) = operator(parser.word()).filter(|found| found.1 >= least)
            {
                let position = parser.position();
                parser.next += 1;
                links.push(Link { operator, position, operand: parser.chain(precedence + 1)? });
            }
            if links.is_empty() {
                return Ok(first);
            }
            Ok(Expression { position: first.position, kind: ExpressionKind::Chain(first.into(), links) })
        })
    }

    fn unary(&mut self) -> Result<Expression> {
        let position = self.position();
        let kind = if self.eat("not") {
            ExpressionKind::Not(self.chain(COMPARISON)?.into())
        } else if self.eat("-") {
            ExpressionKind::Negate(self.chain(SIGN)?.into())
        } else if self.eat("+") {
            ExpressionKind::Bracketed(self.chain(SIGN)?.into())
        } else {
            return Ok(self.postfix()?.0);
        };
        Ok(Expression { kind, position })
    }

    /// A primary with its members and argument lists, and the token at which the last of those starts.
    pub(super) fn postfix(&mut self) -> Result<(Expression, usize)> {
        let (outer, mut last) = (std::mem::replace(&mut self.deepest, self.nesting), self.next);
        let mut expression = self.primary()?;
        while !matches!(expression.kind, ExpressionKind::Literal(_)) {
            let (start, position) = (self.next, expression.position);
            let starts_argument = self.token().is_spaced
                && self.open_withs > 0
                && !matches!(expression.kind, ExpressionKind::WithObject);
            let kind = if self.eat("(") {
                ExpressionKind::Index(expression.into(), self.list_to_bracket(Self::argument)?)
            } else if !starts_argument && self.eat(".") {
                ExpressionKind::Member(expression.into(), self.name()?)
            } else {
                break;
            };
            (expression, last) = (Expression { kind, position }, start);
            self.reach(self.deepest + 1)?;
        }
        self.deepest = self.deepest.max(outer);
        Ok((expression, last))
    }

    pub(super) fn argument(&mut self) -> Result<Expression> {
        let missing =
            Expression { kind: ExpressionKind::Literal(Variant::MISSING), position: self.position() };
        if self.word() == "," { Ok(missing) } else { self.expression() }
    }

    fn primary(&mut self) -> Result<Expression> {
        let token = self.token().clone();
        let position = token.position;
        self.next += 1;
        let kind = match token.kind {
            TokenKind::Literal(value) => ExpressionKind::Literal(value),
            TokenKind::Keyword("true") => ExpressionKind::Literal(true.into()),
            TokenKind::Keyword("false") => ExpressionKind::Literal(false.into()),
            TokenKind::Keyword("empty") => ExpressionKind::Literal(Variant::Empty),
            TokenKind::Keyword("null") => ExpressionKind::Literal(Variant::Null),
            TokenKind::Keyword("nothing") => ExpressionKind::Literal(Variant::Nothing),
            TokenKind::Keyword("me") => ExpressionKind::Me,
            TokenKind::Keyword("new") => ExpressionKind::New(self.name()?),
            TokenKind::Name(name) => {
                self.module.runs_text |= matches!(&*name.key, "eval" | "execute" | "executeglobal");
                self.module.takes_references |= &*name.key == "getref";
                ExpressionKind::Name(name)
            }
            TokenKind::Symbol("(") => {
                let inner = self.expression()?;
                self.expect(")", SyntaxError::CLOSE_BRACKET)?;
                ExpressionKind::Bracketed(inner.into())
            }
            other => {
                self.next -= 1;
                match other {
                    TokenKind::Symbol(".") => ExpressionKind::WithObject,
                    TokenKind::LineEnd => return Err(self.complain(SyntaxError::EXPRESSION)),
                    _ => return Err(self.complain(SyntaxError::SYNTAX)),
                }
            }
        };
        Ok(Expression { kind, position })
    }
}
