//! Parses statements.

use dtspump_automation::{Position, Result, Variant};

use super::SyntaxError;
use super::ast::{Condition, Exit, Expression, ExpressionKind, ProcedureKind, Statement, StatementKind};
use super::lexer::TokenKind;
use super::parser::Parser;

const END: (&str, SyntaxError) = ("end", SyntaxError::END);

impl Parser {
    /// Statements up to a word that ends a block.
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.statements(true)
    }

    /// The statements of a block, or else of a one-line `If`, which also end with their line.
    fn statements(&mut self, is_block: bool) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            if is_block {
                self.skip_separators();
            }
            while self.eat(":") {}
            if self.at_statement_end() {
                return Ok(statements);
            }
            statements.extend(self.statement()?);
        }
    }

    /// Parses a statement. Gives `None` for one that only declares something.
    fn statement(&mut self) -> Result<Option<Statement>> {
        let position = self.position();
        let kind = self.nested(|parser| match parser.at_declaration() {
            true => parser.declaration(),
            false if parser.eat("stop") => Ok(None),
            false => parser.action(position).map(Some),
        })?;
        self.end_statement()?;
        Ok(kind.map(|kind| Statement { kind, position }))
    }

    fn action(&mut self, start: Position) -> Result<StatementKind> {
        let has_operand = matches!(self.peek(1).kind, TokenKind::Name(_) | TokenKind::Symbol("("));
        let keyword = match self.token().kind {
            TokenKind::Name(_) if self.word() == "erase" && has_operand => "erase",
            TokenKind::Name(_) | TokenKind::Symbol("." | "(") | TokenKind::Keyword("me") => {
                return self.assignment_or_call();
            }
            TokenKind::Keyword(keyword) => keyword,
            _ => "",
        };
        self.next += 1;
        match keyword {
            "if" => self.if_statement(start),
            "select" => self.select(start),
            "for" => self.for_loop(start),
            "do" => self.do_loop(start),
            "exit" => self.exit(),
            "on" => self.on_error(),
            "call" => Ok(StatementKind::Call(self.postfix()?.0)),
            "erase" => Ok(StatementKind::Erase(self.list(|parser| Ok(parser.postfix()?.0))?)),
            "set" | "let" => {
                let target = self.postfix()?.0;
                self.assignment(target, keyword == "set")
            }
            "while" => {
                let before = Some(Condition { test: self.expression()?, until: false });
                let body = self.block()?;
                self.close(&[("wend", SyntaxError::WEND)], start)?;
                Ok(StatementKind::Loop { before, after: None, body, is_do: false })
            }
            "with" => {
                let object = self.expression()?;
                self.open_withs += 1;
                let body = self.block()?;
                self.open_withs -= 1;
                self.close(&[END, ("with", SyntaxError::WITH)], start)?;
                Ok(StatementKind::With { object, body })
            }
            "redim" => {
                let preserve = self.eat("preserve");
                let arrays = self.list(|parser| {
                    let name = parser.name()?;
                    parser.expect("(", SyntaxError::OPEN_BRACKET)?;
                    let bounds = parser.list(Self::expression)?;
                    parser.expect(")", SyntaxError::CLOSE_BRACKET)?;
                    Ok((name, bounds))
                })?;
                Ok(StatementKind::ReDim { arrays, preserve })
            }
            _ => {
                self.next -= 1;
                Err(self.complain(SyntaxError::STATEMENT))
            }
        }
    }

    fn assignment(&mut self, target: Expression, is_set: bool) -> Result<StatementKind> {
        self.expect("=", SyntaxError::EQUALS)?;
        Ok(StatementKind::Assign { target, value: self.expression()?, is_set })
    }

    fn assignment_or_call(&mut self) -> Result<StatementKind> {
        let (head, last_part) = self.postfix()?;
        if self.word() == "=" {
            return self.assignment(head, false);
        }
        let position = head.position;
        let callee = match head.kind {
            ExpressionKind::Index(_, ref arguments) if arguments.len() > 1 => {
                let advice = "write `Call` before it, or leave the brackets out";
                return Err(SyntaxError::BRACKETED_CALL.at(position).because(advice));
            }
            // In `Show (1 + 2) * 3`, the brackets belong to the first argument.
            ExpressionKind::Index(callee, arguments) if arguments.len() == 1 => {
                self.next = last_part;
                *callee
            }
            _ if self.at_statement_end() => return Ok(StatementKind::Call(head)),
            _ => head,
        };
        let kind = ExpressionKind::Index(callee.into(), self.list(Self::argument)?);
        Ok(StatementKind::Call(Expression { kind, position }))
    }

    fn if_statement(&mut self, start: Position) -> Result<StatementKind> {
        let (mut branches, mut is_block) = (Vec::new(), false);
        while branches.is_empty() || self.eat("elseif") {
            let test = self.expression()?;
            self.expect("then", SyntaxError::THEN)?;
            is_block |= branches.is_empty() && self.at_line_end();
            branches.push((test, self.statements(is_block)?));
        }
        let otherwise = if self.eat("else") { self.statements(is_block)? } else { Vec::new() };
        if is_block || (self.word() == "end" && matches!(self.peek(1).kind, TokenKind::Keyword("if"))) {
            self.close(&[END, ("if", SyntaxError::IF)], start)?;
        }
        Ok(StatementKind::If { branches, otherwise })
    }

    fn select(&mut self, start: Position) -> Result<StatementKind> {
        self.expect("case", SyntaxError::CASE)?;
        let subject = self.expression()?;
        self.skip_separators();
        if !self.at_block_end() {
            return Err(self.complain(SyntaxError::CASE));
        }
        let (mut cases, mut otherwise) = (Vec::new(), Vec::new());
        while self.eat("case") {
            if self.eat("else") {
                otherwise = self.block()?;
                break;
            }
            cases.push((self.list(Self::expression)?, self.block()?));
        }
        self.close(&[END, ("select", SyntaxError::SELECT)], start)?;
        Ok(StatementKind::Select { subject, cases, otherwise })
    }

    fn loop_body(&mut self, kind: Exit, start: Position) -> Result<Vec<Statement>> {
        self.loops.push(kind);
        let body = self.block()?;
        self.loops.pop();
        let closing =
            if kind == Exit::Do { ("loop", SyntaxError::LOOP) } else { ("next", SyntaxError::NEXT) };
        self.close(&[closing], start)?;
        Ok(body)
    }

    fn for_loop(&mut self, start: Position) -> Result<StatementKind> {
        if self.eat("each") {
            let item = self.name()?;
            self.expect("in", SyntaxError::IN)?;
            let group = self.expression()?;
            return Ok(StatementKind::ForEach { item, group, body: self.loop_body(Exit::For, start)? });
        }
        let counter = self.name()?;
        self.expect("=", SyntaxError::EQUALS)?;
        let first = self.expression()?;
        self.expect("to", SyntaxError::TO)?;
        let last = self.expression()?;
        let step = match self.eat("step") {
            true => self.expression()?,
            false => Expression { kind: ExpressionKind::Literal(Variant::Integer(1)), position: start },
        };
        let body = self.loop_body(Exit::For, start)?;
        Ok(StatementKind::For { counter, range: [first, last, step].into(), body })
    }

    fn condition(&mut self) -> Result<Option<Condition>> {
        let until = self.eat("until");
        if until || self.eat("while") {
            return Ok(Some(Condition { test: self.expression()?, until }));
        }
        if self.at_statement_end() { Ok(None) } else { Err(self.complain(SyntaxError::CONDITION)) }
    }

    fn do_loop(&mut self, start: Position) -> Result<StatementKind> {
        let before = self.condition()?;
        let body = self.loop_body(Exit::Do, start)?;
        let after = if before.is_none() { self.condition()? } else { None };
        Ok(StatementKind::Loop { before, after, body, is_do: true })
    }

    fn exit(&mut self) -> Result<StatementKind> {
        use ProcedureKind::{Function, Get, Let, Set, Sub};
        let exit = match (self.word(), self.procedure) {
            ("do", _) if self.loops.contains(&Exit::Do) => Exit::Do,
            ("for", _) if self.loops.contains(&Exit::For) => Exit::For,
            ("sub", Some(Sub)) | ("function", Some(Function)) | ("property", Some(Get | Let | Set)) => {
                Exit::Procedure
            }
            _ => {
                let cause = "there is no such block around it";
                return Err(SyntaxError::EXIT.at(self.position()).because(cause));
            }
        };
        self.next += 1;
        Ok(StatementKind::Exit(exit))
    }

    fn on_error(&mut self) -> Result<StatementKind> {
        self.expect("error", SyntaxError::SYNTAX)?;
        let resume_next = self.eat("resume");
        if resume_next {
            self.expect("next", SyntaxError::SYNTAX)?;
        } else if self.eat("goto") && matches!(self.token().kind, TokenKind::Literal(Variant::Integer(0))) {
            self.next += 1;
        } else {
            let advice = "VBScript has only `On Error Resume Next` and `On Error GoTo 0`";
            return Err(SyntaxError::SYNTAX.at(self.position()).because(advice));
        }
        self.body.handles_errors = true;
        Ok(StatementKind::OnError { resume_next })
    }
}
