//! The layout of a class that a script declares.

use std::rc::Rc;

use dtspump_automation::{Error, Fault};
use foldhash::HashMap;

use crate::syntax::ast::Declaration;

#[derive(Default)]
pub(crate) struct Class {
    pub name: Rc<str>,
    pub members: Vec<Member>,
    pub by_name: HashMap<Rc<str>, usize>,
    pub default: Option<usize>,
    pub fields: Vec<Declaration>,
    pub initialize: Option<u32>,
    pub terminate: Option<u32>,
}

#[derive(Clone, Copy)]
pub(crate) enum Member {
    /// A variable that each instance has.
    Field(MemberSlot),
    /// A member's procedures. A Sub or Function is a `get`.
    Procedures { get: Option<MemberSlot>, assign: Option<MemberSlot>, set: Option<MemberSlot> },
}

/// The index of a field or a procedure.
#[derive(Clone, Copy)]
pub(crate) struct MemberSlot {
    pub index: u32,
    pub is_public: bool,
}

#[cold]
pub(crate) fn no_setter(is_set: bool) -> Error {
    match is_set {
        true => Fault::NoSuchMember.because("there is no Property Set to assign with"),
        false => Fault::WrongArgumentCount.because("there is no Property Let to assign with"),
    }
}
