//! Parses the declarations of variables, constants, procedures and classes.

use std::mem;

use dtspump_automation::{Locale, Result, Variant};

use super::SyntaxError;
use super::ast::{
    Body, Class, Declaration, Expression, ExpressionKind, Parameter, Procedure, ProcedureKind, StatementKind,
};
use super::lexer::TokenKind;
use super::parser::Parser;
use crate::operators::negate;

impl Expression {
    /// The expression's value, if it is a literal with nothing but signs and brackets around it.
    pub fn literal(&self) -> Option<Variant> {
        match &self.unbracketed().kind {
            ExpressionKind::Literal(value) if !value.is_object() => Some(value.clone()),
            ExpressionKind::Negate(inner) => {
                let number = inner.literal().filter(|value| !matches!(value, Variant::String(_)))?;
                negate(&number, Locale::us_english()).ok()
            }
            _ => None,
        }
    }
}

impl Parser {
    pub(super) fn at_declaration(&self) -> bool {
        matches!(self.word(), "dim" | "const" | "class" | "public" | "private") || self.at_procedure()
    }

    fn at_procedure(&self) -> bool {
        match self.word() {
            "default" => match &self.peek(1).kind {
                TokenKind::Name(name) => &*name.key == "property",
                kind => matches!(kind, TokenKind::Keyword("sub" | "function")),
            },
            "property" => matches!(self.peek(1).kind, TokenKind::Keyword("get" | "let" | "set")),
            word => matches!(word, "sub" | "function"),
        }
    }

    /// Records a declaration, and gives what is left of it to run.
    pub(super) fn declaration(&mut self) -> Result<Option<StatementKind>> {
        if self.procedure.is_some() && !matches!(self.word(), "dim" | "const") {
            let advice = "this cannot be declared inside a procedure; is an `End` missing above?";
            return Err(SyntaxError::SYNTAX.at(self.position()).because(advice));
        }
        let access = self.access();
        if self.at_procedure() {
            if matches!(self.word(), "default" | "property") {
                return Err(self.complain(SyntaxError::OUTSIDE_CLASS));
            }
            let procedure = self.procedure(access)?;
            self.module.procedures.push(procedure);
        } else if self.eat("const") {
            self.list(Self::constant)?;
        } else if access.is_none() && self.word() == "class" {
            let class = self.class()?;
            self.module.classes.push(class);
        } else {
            self.next += usize::from(access.is_none());
            let mut declarations = self.list(Self::variable)?;
            self.body.variables.extend(declarations.iter().map(|declaration| declaration.name.clone()));
            declarations.retain(|declaration| declaration.lengths.is_some());
            return Ok(Some(StatementKind::Dim(declarations)));
        }
        Ok(None)
    }

    /// Takes `Public` or `Private`, and says whether it was `Public`.
    fn access(&mut self) -> Option<bool> {
        if self.eat("public") { Some(true) } else { self.eat("private").then_some(false) }
    }

    fn constant(&mut self) -> Result<()> {
        let name = self.name()?;
        self.expect("=", SyntaxError::EQUALS)?;
        let expression = self.expression()?;
        let value = expression.literal().ok_or_else(|| SyntaxError::LITERAL.at(expression.position))?;
        self.body.constants.push((name, value));
        Ok(())
    }

    fn variable(&mut self) -> Result<Declaration> {
        let name = self.name()?;
        let length = |parser: &mut Self| {
            let bound = parser.expression()?;
            let length = bound.literal().and_then(|bound| usize::try_from(bound.as_integer()? + 1).ok());
            length.ok_or_else(|| SyntaxError::INTEGER.at(bound.position).because("ReDim takes any bound"))
        };
        let lengths = if self.eat("(") { Some(self.list_to_bracket(length)?.into()) } else { None };
        Ok(Declaration { name, lengths })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let by_reference = self.eat("byref") || !self.eat("byval");
        let name = self.name()?;
        if self.eat("(") {
            self.expect(")", SyntaxError::CLOSE_BRACKET)?;
        }
        Ok(Parameter { name, by_reference })
    }

    fn procedure(&mut self, access: Option<bool>) -> Result<Procedure> {
        let start = self.position();
        let is_default = self.eat("default");
        let is_property = self.eat("property");
        let (kind, closing) = match (is_property, self.word()) {
            (false, "sub") => (ProcedureKind::Sub, ("sub", SyntaxError::SUB)),
            (false, _) => (ProcedureKind::Function, ("function", SyntaxError::FUNCTION)),
            (true, "get") => (ProcedureKind::Get, ("property", SyntaxError::PROPERTY)),
            (true, "let") => (ProcedureKind::Let, ("property", SyntaxError::PROPERTY)),
            (true, "set") => (ProcedureKind::Set, ("property", SyntaxError::PROPERTY)),
            (true, _) => return Err(self.complain(SyntaxError::ACCESSOR)),
        };
        self.next += 1;
        let name = self.name()?;
        let parameters = if self.eat("(") { self.list_to_bracket(Self::parameter)? } else { Vec::new() };
        let is_setter = matches!(kind, ProcedureKind::Let | ProcedureKind::Set);
        for (is_wrong, complaint) in [
            (is_default && access != Some(true), SyntaxError::PRIVATE_DEFAULT),
            (is_default && is_setter, SyntaxError::DEFAULT_SETTER),
            (is_setter && parameters.is_empty(), SyntaxError::NO_VALUE_ARGUMENT),
        ] {
            if is_wrong {
                return Err(complaint.at(start));
            }
        }

        let outer = (mem::take(&mut self.body), mem::take(&mut self.loops), mem::take(&mut self.open_withs));
        self.procedure = Some(kind);
        let statements = self.block()?;
        self.close(&[("end", SyntaxError::END), closing], start)?;
        self.procedure = None;
        let body = Body { statements, ..mem::take(&mut self.body) };
        (self.body, self.loops, self.open_withs) = outer;
        Ok(Procedure { name, kind, is_public: access != Some(false), is_default, parameters, body })
    }

    fn class(&mut self) -> Result<Class> {
        let start = self.position();
        self.next += 1;
        let mut class = Class { name: self.name()?, fields: Vec::new(), procedures: Vec::new() };
        loop {
            self.end_statement()?;
            self.skip_separators();
            let access = self.access();
            if self.at_procedure()
                || (self.word() == "property" && matches!(self.peek(1).kind, TokenKind::Name(_)))
            {
                class.procedures.push(self.procedure(access)?);
            } else if access.is_some() || self.eat("dim") {
                let fields = self.list(Self::variable)?;
                class.fields.extend(fields.into_iter().map(|field| (field, access != Some(false))));
            } else if self.at_block_end() {
                self.close(&[("end", SyntaxError::END), ("class", SyntaxError::CLASS)], start)?;
                return Ok(class);
            } else {
                let advice = "a class holds only variables and procedures";
                return Err(SyntaxError::SYNTAX.at(self.position()).because(advice));
            }
        }
    }
}
