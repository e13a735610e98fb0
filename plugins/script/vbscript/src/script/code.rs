//! Compiled code: operations whose operands name variables directly, so `x = a + b` is one step.

use std::any::TypeId;
use std::cell::Cell;
use std::rc::Rc;

use dtspump_automation::{Error, Fault, MemberId, Position, Variant};
use foldhash::HashMap;

use super::Symbol;
use super::class::Class;
use super::memory::Lease;
use crate::builtins::Builtin;
use crate::operators::{Arithmetic, Comparison, Logic};
use crate::syntax::ast::Name;

/// Where an operand lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Constant,
    /// A slot of the frame that is used once, so that whoever reads it may take it.
    Temporary,
    Global,
    Local,
    /// A field of the object whose method is running.
    Field,
    /// Wherever a slot of the frame points: a ByRef parameter.
    Link,
}

/// A [`Storage`] in the top three bits, and an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Operand(pub u32);

impl Operand {
    pub const INDEX_BITS: u32 = 29;

    pub fn new(storage: Storage, index: u32) -> Self {
        Self((storage as u32) << Self::INDEX_BITS | index)
    }

    #[inline(always)]
    pub fn is(self, storage: Storage) -> bool {
        self.0 >> Self::INDEX_BITS == storage as u32
    }

    pub fn index(self) -> u32 {
        self.0 & ((1 << Self::INDEX_BITS) - 1)
    }

    /// Whether the operand can be passed by reference.
    #[inline(always)]
    pub fn is_variable(self) -> bool {
        self.0 >> Self::INDEX_BITS >= Storage::Global as u32
    }
}

pub(crate) type Operands = Box<[Operand]>;

/// The index of an operation in its code.
pub(crate) type Label = u32;

/// The result and the operands of an operator.
#[derive(Clone, Copy)]
pub(crate) struct Binary {
    pub to: Operand,
    pub left: Operand,
    pub right: Operand,
}

/// A comparison with its operands.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub comparison: Comparison,
    pub left: Operand,
    pub right: Operand,
}

/// Comparisons of one variable with constant strings, worked out ahead for each one-byte string.
pub(crate) struct CharacterTest {
    pub subject: Operand,
    pub holds: [bool; 256],
}

/// One operation. It writes `to` last, so a statement that fails leaves its target as it was.
///
/// The commonest operators have their own operations, which spares a second dispatch.
#[repr(u8)]
pub(crate) enum Op {
    /// Copies a value as it is.
    Copy { to: Operand, from: Operand },
    /// Copies a value, or the default value of an object.
    Let { to: Operand, from: Operand },
    /// Copies an object.
    Set { to: Operand, from: Operand },
    /// Makes a slot Empty.
    Clear(Operand),

    /// `left + right`.
    Add(Binary),
    /// `left - right`.
    Subtract(Binary),
    /// `left * right`.
    Multiply(Binary),
    /// `/`, `\`, `Mod` or `^`.
    Arithmetic(Arithmetic, Binary),
    /// `left And right`.
    And(Binary),
    /// `Or`, `Xor`, `Eqv` or `Imp`.
    Logic(Logic, Binary),
    /// Gives the result of a comparison: True, False or Null.
    Compare { to: Operand, test: Test },
    /// `left & right`.
    Concatenate(Binary),
    /// A concatenation whose result goes to its left operand.
    Append(Binary),
    /// `left Is right`: whether the two are one object.
    Is(Binary),
    /// `Not from`.
    Not { to: Operand, from: Operand },
    /// `-from`.
    Negate { to: Operand, from: Operand },

    /// Jumps, whatever the values are.
    Jump(Label),
    /// Jumps back to the start of a loop, and looks out for cancellation.
    Repeat(Label),
    /// Jumps if `test` is as `when`. Null counts as false.
    JumpIf { when: bool, test: Operand, target: Label },
    /// Makes a comparison, and jumps if its result is as `when`.
    JumpIfTest { when: bool, test: Test, target: Label },
    /// Jumps on comparisons that are all joined by `And` (`needs_all`), or all by `Or`.
    JumpIfTests {
        when: bool,
        needs_all: bool,
        target: Label,
        tests: Box<[Test]>,
        characters: Option<Box<CharacterTest>>,
    },
    /// Starts a `For`. `state` is the first of three locals: the first value, the last, and the step.
    ForStart { counter: Operand, state: Operand, exit: Label },
    /// Steps the counter of a `For`, and jumps to `body` unless the counter is past the last value.
    ForNext { counter: Operand, state: Operand, body: Label },
    /// Starts a `For Each`. `state` is the first of two locals: the group, and the index of the next item.
    EachStart { state: Operand },
    /// Takes the next item of a `For Each`, or jumps to `exit` after the last.
    EachNext { item: Operand, state: Operand, exit: Label },
    /// `On Error Resume Next`, or `On Error GoTo 0`. Either clears `Err`.
    OnError { resume_next: bool },
    /// Empties the frame from this slot on, and ends the objects that nothing refers to any more.
    EndStatement(u32),
    /// Raises an error that the compiler has found, but that VBScript reports only when it is reached.
    Fail(Error),
    /// Leaves the code.
    Return,

    /// Calls one of the script's procedures. `is_method` keeps the caller's `Me`.
    Call { is_method: bool, to: Operand, procedure: u32, arguments: Operands },
    /// Calls a built-in function.
    Builtin { to: Operand, function: &'static Builtin, arguments: Operands },
    /// Calls one of the commonest functions of strings, which have short cuts.
    TextFunction { which: TextFunction, to: Operand, function: &'static Builtin, arguments: Operands },
    /// `Mid(text, position, 1)`.
    Character { to: Operand, arguments: [Operand; 3], function: &'static Builtin },
    /// An element of an array, or the default member of an object. If it `resolves`, it gives an
    /// object's default value in place of the object.
    Index { resolves: bool, to: Operand, base: Operand, arguments: Operands },
    /// Reads a property of an object, or calls a method.
    Member { to: Operand, object: Operand, site: Box<Site>, arguments: Operands },
    /// `base(indexes) = value`.
    LetElement { base: Operand, value: Operand, indexes: Operands },
    /// Makes any other assignment to a member or an element.
    Store(Box<Store>),
    /// `New class`. `missing` is the error if there is no such class.
    New { to: Operand, class: Box<Name>, missing: Fault },
    /// Gives the object whose method is running.
    Me(Operand),

    /// Makes the array that a `Dim` declares, unless it is there already.
    Dim { array: Operand, lengths: Box<[usize]> },
    /// Gives an array new bounds. With `preserve` it keeps its elements.
    ReDim { preserve: bool, array: Operand, bounds: Operands },
    /// Empties the elements of a fixed array, or takes away the dimensions of any other.
    Erase(Operand),

    /// Points `link` at a variable that `Execute` may have made.
    Bind { purpose: NameUse, link: Operand, name: Box<Name> },
    /// Calls or indexes something that `Execute` may have made.
    CallByName { to: Operand, name: Box<Name>, arguments: Operands },

    /// Reads one of the host's cells, by its number.
    ReadCell { to: Operand, cell: u32 },
    /// Sets one of the host's cells, by its number.
    WriteCell { cell: u32, from: Operand },
    /// Sets one of the host's cells to the value of another.
    CopyCell { to: u32, from: u32 },
}

impl Op {
    pub fn concatenate(operands: Binary) -> Self {
        if operands.to == operands.left { Self::Append(operands) } else { Self::Concatenate(operands) }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum TextFunction {
    Len,
    Left,
    Right,
    Mid,
    UCase,
    LCase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NameUse {
    Read,
    Write,
    /// `ReDim` makes a variable even under `Option Explicit`.
    Declare,
    /// Whatever is no variable is left alone.
    WriteBack,
}

/// The place where a member is named, with what it was found to be last time.
pub(crate) struct Site {
    pub name: Name,
    pub has_brackets: bool,
    pub in_class: Cell<Option<(*const Class, usize)>>,
    pub in_type: Cell<Option<(TypeId, MemberId)>>,
}

/// `base.member(1)(2) = value`, with or without the member and the lists.
pub(crate) struct Store {
    pub base: Operand,
    pub member: Option<Site>,
    pub indexes: Vec<Operands>,
    pub value: Operand,
    pub kind: StoreKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StoreKind {
    Let,
    Set,
    /// Puts back an array element that was passed by reference, if it is no longer this original.
    WriteBack(Operand),
}

/// What is needed of an operation only when it fails.
pub(crate) struct DebugInfo {
    pub position: Position,
    /// Where `On Error Resume Next` goes on.
    pub resume: Option<Label>,
    /// The name that the operation is about.
    pub subject: Option<Rc<str>>,
}

/// A procedure, the statements of a module, or the text given to `Eval`.
///
/// Its frame starts with the result, and then has the parameters, locals and temporaries.
#[derive(Default)]
pub(crate) struct Code {
    pub name: Rc<str>,
    pub is_property_get: bool,
    /// For each parameter, whether it is ByRef.
    pub parameters: Vec<bool>,
    pub ops: Vec<Op>,
    pub debug_info: Vec<DebugInfo>,
    pub frame_size: u32,
    pub explicit: bool,
    /// Whether the code's positions are in the script's file, and not in a string.
    pub is_from_file: bool,
    /// What `Eval` and `Execute` can see from here.
    pub locals: HashMap<Rc<str>, Symbol>,
    /// The local under which a Function assigns its result.
    pub result_name: Option<Rc<str>>,
    pub class: Option<Rc<Class>>,
    pub constants: Vec<Lease>,
    /// The values other than Empty that a Function can give, if it assigns only constants to its name.
    pub constant_results: Option<Vec<Variant>>,
}
