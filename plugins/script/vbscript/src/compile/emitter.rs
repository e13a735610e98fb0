//! The compiler's state for one body of code: its operations, slots and jumps.

use std::ops::Range;

use dtspump_automation::{Error, Position, Result, Variant};

use super::usage::Usages;
use crate::Script;
use crate::script::code::{Code, DebugInfo, Label, Op, Operand, Storage};
use crate::syntax::ast::{Exit, Name};

/// What holds for all the code of one module.
pub(super) struct ModuleInfo {
    pub usages: Usages,
    /// Whether a class may have a `Class_Terminate`, which must run as soon as a statement ends.
    pub ends_objects: bool,
}

pub(super) struct Emitter<'a> {
    pub script: &'a mut Script,
    pub unit: &'a ModuleInfo,
    pub code: Code,
    pub is_procedure: bool,
    pub handles_errors: bool,
    /// The first slot of the frame that is not in use.
    pub free_slot: u32,
    pub position: Position,
    pub withs: Vec<Operand>,
    /// For each open loop, the jumps that leave it.
    pub loops: Vec<(Exit, Vec<Label>)>,
    /// The first operation that has not been told where to resume.
    unplaced: usize,
}

impl<'a> Emitter<'a> {
    /// `origin` has the locals, the class and the options with which the code is compiled.
    pub fn new(script: &'a mut Script, unit: &'a ModuleInfo, origin: Code) -> Self {
        Self {
            script,
            unit,
            code: Code { frame_size: 1, ..origin },
            is_procedure: false,
            handles_errors: false,
            free_slot: 1,
            position: Position::default(),
            withs: Vec::new(),
            loops: Vec::new(),
            unplaced: 0,
        }
    }

    pub fn result() -> Operand {
        Operand::new(Storage::Local, 0)
    }

    pub fn finish(mut self) -> Code {
        self.emit(Op::Return);
        self.code
    }

    pub fn here(&self) -> Label {
        self.code.ops.len() as Label
    }

    pub fn emit(&mut self, op: Op) -> Label {
        self.code.debug_info.push(DebugInfo { position: self.position, resume: None, subject: None });
        self.code.ops.push(op);
        self.here() - 1
    }

    /// Emits an operation whose errors point at `name`.
    pub fn emit_about(&mut self, name: Option<&Name>, op: Op) {
        let label = self.emit(op);
        if let Some(name) = name {
            let note = &mut self.code.debug_info[label as usize];
            (note.position, note.subject) = (name.position, Some(name.spelling.clone()));
        }
    }

    /// Emits what VBScript reports only when it is reached, and gives an operand to go on with.
    pub fn fail(&mut self, name: Option<&Name>, error: impl Into<Error>) -> Operand {
        self.emit_about(name, Op::Fail(error.into()));
        self.slot(Storage::Temporary)
    }

    /// Points jumps at the next operation.
    pub fn land(&mut self, jumps: impl IntoIterator<Item = Label>) {
        let here = self.here();
        for jump in jumps {
            if let Op::Jump(target)
            | Op::JumpIf { target, .. }
            | Op::JumpIfTest { target, .. }
            | Op::JumpIfTests { target, .. }
            | Op::ForStart { exit: target, .. }
            | Op::EachNext { exit: target, .. } = &mut self.code.ops[jump as usize]
            {
                *target = here;
            }
        }
    }

    /// The operations emitted since the last call, for [`Self::resume_at_next`].
    pub fn take_unplaced(&mut self) -> Range<usize> {
        std::mem::replace(&mut self.unplaced, self.code.ops.len())..self.unplaced
    }

    pub fn resume_at_next(&mut self, operations: Range<usize>) {
        let here = self.here();
        self.code.debug_info[operations].iter_mut().for_each(|note| note.resume = Some(here));
    }

    /// Makes the next operation the one at which the latest ones resume after an error.
    pub fn resume_here(&mut self) {
        let operations = self.take_unplaced();
        self.resume_at_next(operations);
    }

    /// A slot of the frame, in use until `free_slot` is set back.
    pub fn slot(&mut self, storage: Storage) -> Operand {
        self.free_slot += 1;
        self.code.frame_size = self.code.frame_size.max(self.free_slot);
        Operand::new(storage, self.free_slot - 1)
    }

    /// Runs `work`, and frees the slots that it took.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let free_slot = self.free_slot;
        let result = dtspump_automation::with_stack_room(|| work(self));
        self.free_slot = free_slot;
        result
    }

    pub fn constant(&mut self, value: Variant) -> Result<Operand> {
        let lease = self.script.memory.lease_one(value)?;
        let operand = Operand::new(Storage::Constant, lease.start);
        self.code.constants.push(lease);
        Ok(operand)
    }

    pub fn value_if_constant(&self, operand: Operand) -> Option<&Variant> {
        operand.is(Storage::Constant).then(|| self.script.memory.at(operand.index()))
    }

    /// A copy of an operand, in a new slot.
    pub fn copy(&mut self, from: Operand, storage: Storage) -> Operand {
        let to = self.slot(storage);
        self.emit(Op::Copy { to, from });
        to
    }

    /// Records that the code may assign to a variable.
    pub fn note_write(&mut self, variable: Operand) {
        self.script.analysis.is_stateful |= self.is_procedure && variable.is(Storage::Global);
        if variable == Self::result() {
            self.code.constant_results = None;
        }
    }
}
