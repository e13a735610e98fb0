//! From the text of a script to its syntax tree.

pub(crate) mod ast;
mod declarations;
mod expressions;
mod lexer;
mod parser;
mod statements;

use dtspump_automation::{Error, Position};

pub(crate) use parser::{parse_expression, parse_module};

/// The compilation errors, with the numbers that Microsoft's engine gives them.
#[derive(Clone, Copy)]
pub(crate) struct SyntaxError(i32, &'static str);

impl SyntaxError {
    const SYNTAX: Self = Self(1002, "Syntax error");
    const OPEN_BRACKET: Self = Self(1005, "Expected '('");
    const CLOSE_BRACKET: Self = Self(1006, "Expected ')'");
    const CLOSE_SQUARE: Self = Self(1007, "Expected ']'");
    const IDENTIFIER: Self = Self(1010, "Expected identifier");
    const EQUALS: Self = Self(1011, "Expected '='");
    const IF: Self = Self(1012, "Expected 'If'");
    const TO: Self = Self(1013, "Expected 'To'");
    const END: Self = Self(1014, "Expected 'End'");
    const FUNCTION: Self = Self(1015, "Expected 'Function'");
    const SUB: Self = Self(1016, "Expected 'Sub'");
    const THEN: Self = Self(1017, "Expected 'Then'");
    const WEND: Self = Self(1018, "Expected 'Wend'");
    const LOOP: Self = Self(1019, "Expected 'Loop'");
    const NEXT: Self = Self(1020, "Expected 'Next'");
    const CASE: Self = Self(1021, "Expected 'Case'");
    const SELECT: Self = Self(1022, "Expected 'Select'");
    const EXPRESSION: Self = Self(1023, "Expected expression");
    const STATEMENT: Self = Self(1024, "Expected statement");
    const END_OF_STATEMENT: Self = Self(1025, "Expected end of statement");
    const INTEGER: Self = Self(1026, "Expected integer constant");
    const CONDITION: Self = Self(1028, "Expected 'While', 'Until' or end of statement");
    const WITH: Self = Self(1029, "Expected 'With'");
    const LONG_IDENTIFIER: Self = Self(1030, "Identifier too long");
    const NUMBER: Self = Self(1031, "Invalid number");
    const CHARACTER: Self = Self(1032, "Invalid character");
    const STRING: Self = Self(1033, "Unterminated string constant");
    const STRAY_LOOP: Self = Self(1038, "'loop' without 'do'");
    const EXIT: Self = Self(1039, "Invalid 'exit' statement");
    pub const REDEFINED: Self = Self(1041, "Name redefined");
    const BRACKETED_CALL: Self = Self(1044, "Cannot use parentheses when calling a Sub");
    const LITERAL: Self = Self(1045, "Expected literal constant");
    const IN: Self = Self(1046, "Expected 'In'");
    const CLASS: Self = Self(1047, "Expected 'Class'");
    const OUTSIDE_CLASS: Self = Self(1048, "Must be defined inside a Class");
    const ACCESSOR: Self = Self(1049, "Expected Let or Set or Get in property declaration");
    const PROPERTY: Self = Self(1050, "Expected 'Property'");
    pub const PROPERTY_ARGUMENTS: Self =
        Self(1051, "Number of arguments must be consistent across properties specification");
    pub const SECOND_DEFAULT: Self = Self(1052, "Cannot have multiple default property/method in a Class");
    pub const EVENT_ARGUMENTS: Self = Self(1053, "Class initialize or terminate do not have arguments");
    const NO_VALUE_ARGUMENT: Self = Self(1054, "Property set or let must have at least one argument");
    const STRAY_NEXT: Self = Self(1055, "Unexpected 'Next'");
    const PRIVATE_DEFAULT: Self = Self(1057, "'Default' specification must also specify 'Public'");
    const DEFAULT_SETTER: Self = Self(1058, "'Default' specification can only be on Property Get");
    const NESTING: Self = Self(28, "Out of stack space");

    pub fn at(self, position: Position) -> Error {
        let mut error = Error::new(self.0, self.1).at(position);
        error.source = "Microsoft VBScript compilation error".into();
        if self.0 == Self::NESTING.0 { error.into_refusal() } else { error }
    }
}
