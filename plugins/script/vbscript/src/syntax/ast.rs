//! The syntax tree. Declarations are lifted out of the statements, since they hold for a whole scope.

use std::rc::Rc;

use dtspump_automation::{Position, Text, Variant};

use crate::operators::{Arithmetic, Logic, Relation};

#[derive(Clone)]
pub(crate) struct Name {
    pub spelling: Rc<str>,
    /// The name in lower case, for lookups.
    pub key: Rc<str>,
    pub position: Position,
}

#[derive(Default)]
pub(crate) struct Module {
    pub explicit: bool,
    pub body: Body,
    pub procedures: Vec<Procedure>,
    pub classes: Vec<Class>,
    /// Whether the module names `Eval`, `Execute` or `ExecuteGlobal`.
    pub runs_text: bool,
    /// The module's string literals.
    pub strings: Vec<Text>,
    /// Whether the module names `GetRef`.
    pub takes_references: bool,
}

impl Module {
    /// The module's procedures and those of its classes.
    pub fn all_procedures(&self) -> impl Iterator<Item = &Procedure> {
        self.procedures.iter().chain(self.classes.iter().flat_map(|class| &class.procedures))
    }
}

#[derive(Default)]
pub(crate) struct Body {
    pub variables: Vec<Name>,
    pub constants: Vec<(Name, Variant)>,
    pub statements: Vec<Statement>,
    /// Whether the body has an `On Error` statement.
    pub handles_errors: bool,
}

#[derive(Clone)]
pub(crate) struct Declaration {
    pub name: Name,
    /// For an array, the length of each dimension.
    pub lengths: Option<Box<[usize]>>,
}

pub(crate) struct Class {
    pub name: Name,
    /// Each field, with whether it is public.
    pub fields: Vec<(Declaration, bool)>,
    pub procedures: Vec<Procedure>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProcedureKind {
    Sub,
    Function,
    Get,
    Let,
    Set,
}

pub(crate) struct Procedure {
    pub name: Name,
    pub kind: ProcedureKind,
    pub is_public: bool,
    pub is_default: bool,
    pub parameters: Vec<Parameter>,
    pub body: Body,
}

pub(crate) struct Parameter {
    pub name: Name,
    pub by_reference: bool,
}

pub(crate) struct Statement {
    pub kind: StatementKind,
    pub position: Position,
}

pub(crate) enum StatementKind {
    /// `target = value`, with or without `Set`.
    Assign { target: Expression, value: Expression, is_set: bool },
    /// A call whose result is not used.
    Call(Expression),
    /// The arrays of a `Dim`, which are made when it runs.
    Dim(Vec<Declaration>),
    /// `ReDim`, with the name and the upper bounds of each array.
    ReDim { arrays: Vec<(Name, Vec<Expression>)>, preserve: bool },
    /// `Erase`, with its arrays.
    Erase(Vec<Expression>),
    /// `If`. The first branch and each `ElseIf` have a test and a body.
    If { branches: Vec<(Expression, Vec<Statement>)>, otherwise: Vec<Statement> },
    /// `Select Case`. `otherwise` is the body of `Case Else`.
    Select { subject: Expression, cases: Vec<Case>, otherwise: Vec<Statement> },
    /// `Do ... Loop`, or `While ... Wend`, which `Exit Do` does not leave.
    Loop { before: Option<Condition>, after: Option<Condition>, body: Vec<Statement>, is_do: bool },
    /// `For ... Next`. The range is the first value, the last, and the step.
    For { counter: Name, range: Box<[Expression; 3]>, body: Vec<Statement> },
    /// `For Each item In group`.
    ForEach { item: Name, group: Expression, body: Vec<Statement> },
    /// `With`, in whose body a leading dot means `object`.
    With { object: Expression, body: Vec<Statement> },
    /// `Exit`, with what it leaves.
    Exit(Exit),
    /// `On Error Resume Next`, or `On Error GoTo 0`.
    OnError { resume_next: bool },
}

/// The values and the body of one `Case`.
pub(crate) type Case = (Vec<Expression>, Vec<Statement>);

pub(crate) struct Condition {
    pub test: Expression,
    pub until: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Do,
    For,
    Procedure,
}

pub(crate) struct Expression {
    pub kind: ExpressionKind,
    pub position: Position,
}

pub(crate) enum ExpressionKind {
    Literal(Variant),
    Name(Name),
    Me,
    /// What stands before a leading dot.
    WithObject,
    New(Name),
    Member(Box<Expression>, Name),
    /// A call or an array element; the syntax does not tell them apart.
    Index(Box<Expression>, Vec<Expression>),
    Bracketed(Box<Expression>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    /// Operators applied from left to right. A list keeps a long concatenation from being a deep tree.
    Chain(Box<Expression>, Vec<Link>),
}

pub(crate) struct Link {
    pub operator: Operator,
    pub position: Position,
    pub operand: Expression,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Arithmetic(Arithmetic),
    Logic(Logic),
    Relation(Relation),
    Concatenate,
    Is,
}

impl Expression {
    pub fn unbracketed(&self) -> &Self {
        match &self.kind {
            ExpressionKind::Bracketed(inner) => inner.unbracketed(),
            _ => self,
        }
    }

    /// Whether a comparison takes the expression for a literal, which neither a constant nor `-1` is.
    pub fn is_literal(&self) -> bool {
        matches!(self.unbracketed().kind, ExpressionKind::Literal(_))
    }

    pub fn name(&self) -> Option<&Name> {
        if let ExpressionKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// The object in `object.name`, or else the whole expression.
    pub fn without_member(&self, name: &str) -> &Self {
        match &self.kind {
            ExpressionKind::Member(object, member) if &*member.key == name => object,
            _ => self,
        }
    }

    /// `a(1)(2)` as `a` and the lists `(1)` and `(2)`.
    pub fn split_indexes(&self) -> (&Self, Vec<&[Self]>) {
        let (mut root, mut lists) = (self, Vec::new());
        while let ExpressionKind::Index(base, arguments) = &root.kind {
            lists.push(arguments.as_slice());
            root = base;
        }
        lists.reverse();
        (root, lists)
    }
}
