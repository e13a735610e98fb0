//! Calls of procedures and built-in functions.

use std::mem;
use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Fault, Result, Variant, with_stack_room};

use super::Script;
use crate::builtins::{Body, Builtin, CallContext, ObjectPassing};
use crate::script::code::{Code, Operand};
use crate::script::memory::{Address, Frame, Me, overwrite};

/// How deep calls may nest.
pub(super) const MAX_DEPTH: usize = 10_000;

/// How many calls and turns of a loop pass between two looks at the host's cancellation flag.
const POLL_INTERVAL: u32 = 64;

#[cold]
pub(super) fn too_deep() -> Error {
    Fault::OutOfStackSpace.refusal(format_args!("calls may nest {MAX_DEPTH} deep"))
}

impl Script {
    #[inline(always)]
    pub(super) fn poll(&mut self) -> Result<()> {
        if self.turns == 0 {
            if self.host.is_cancelled() {
                return Err(Error::cancelled());
            }
            self.turns = POLL_INTERVAL;
        }
        self.turns -= 1;
        Ok(())
    }

    /// The procedure's code, and a frame for it.
    #[inline(always)]
    fn prepare(&mut self, procedure: u32, given: usize) -> Result<(Rc<Code>, Address)> {
        let code = self.procedures[procedure as usize].clone();
        if code.parameters.len() != given {
            let (name, wanted) = (&code.name, code.parameters.len());
            return Err(Fault::WrongArgumentCount.because(format_args!("{name} takes {wanted}, not {given}")));
        }
        let start = self.memory.allocate(code.frame_size)?;
        Ok((code, start))
    }

    #[inline(always)]
    fn pass_value(&mut self, parameter: Address, value: Variant) {
        let slot = self.memory.slot(parameter);
        overwrite(&mut slot.value, value);
        slot.link = parameter;
    }

    /// Calls with operands of the caller's, and then `last`, the value given to a property.
    pub(super) fn call(
        &mut self,
        procedure: u32,
        me: Option<Me<'_>>,
        caller: &Frame<'_>,
        arguments: &[Operand],
        last: Option<Variant>,
    ) -> Result<Variant> {
        let (code, start) = self.prepare(procedure, arguments.len() + usize::from(last.is_some()))?;
        for ((parameter, &argument), &by_reference) in (start + 1..).zip(arguments).zip(&code.parameters) {
            if by_reference && argument.is_variable() {
                self.memory.slot(parameter).link = self.memory.address(caller, argument);
            } else {
                let value = self.memory.take(caller, argument);
                self.pass_value(parameter, value);
            }
        }
        if let Some(value) = last {
            self.pass_value(start + 1 + arguments.len() as u32, value);
        }
        self.enter_procedure(&code, start, me)
    }

    pub(super) fn call_with_values<const N: usize>(
        &mut self,
        procedure: u32,
        me: Option<Me<'_>>,
        values: [Variant; N],
    ) -> Result<Variant> {
        let (code, start) = self.prepare(procedure, N)?;
        (start + 1..).zip(values).for_each(|(parameter, value)| self.pass_value(parameter, value));
        self.enter_procedure(&code, start, me)
    }

    #[inline(always)]
    fn enter_procedure(&mut self, code: &Code, start: Address, me: Option<Me<'_>>) -> Result<Variant> {
        if self.analysis.runs_text {
            return self.in_scope(Some(Default::default()), |script| script.enter(code, start, me));
        }
        self.enter(code, start, me)
    }

    /// Runs `code` in the frame at `start`, and frees the frame.
    #[inline(always)]
    pub(super) fn enter(&mut self, code: &Code, start: Address, me: Option<Me<'_>>) -> Result<Variant> {
        let frame = Frame::new(code, start, me);
        self.depth += 1;
        let outcome = match self.poll() {
            Ok(()) if self.depth > MAX_DEPTH => Err(too_deep()),
            Ok(()) => with_stack_room(|| self.run(&frame)),
            cancelled => cancelled,
        };
        self.depth -= 1;
        let result = mem::take(&mut self.memory.slot(start).value);
        self.memory.release(start, code.frame_size);
        outcome.map(|()| result)
    }

    /// Hands `work` the values of `operands`. A few of them stay off the heap.
    #[inline(always)]
    pub(super) fn with_values<T>(
        &mut self,
        frame: &Frame<'_>,
        operands: &[Operand],
        work: impl FnOnce(&mut Self, &mut [Variant]) -> Result<T>,
    ) -> Result<T> {
        const FEW: usize = 3;
        if operands.len() > FEW {
            let mut values: Vec<_> =
                operands.iter().map(|&operand| self.memory.take(frame, operand)).collect();
            return work(self, &mut values);
        }
        let mut values = mem::ManuallyDrop::new([const { Variant::Empty }; FEW]);
        let values = &mut values[..operands.len()];
        for (value, &operand) in values.iter_mut().zip(operands) {
            mem::forget(mem::replace(value, self.memory.take(frame, operand)));
        }
        let result = work(self, values);
        values.iter_mut().for_each(|value| overwrite(value, Variant::Empty));
        result
    }

    pub(super) fn call_builtin(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        function: &Builtin,
        arguments: &[Operand],
    ) -> Result<()> {
        // One argument can be lent where it lies.
        if let (&[argument], Body::Pure(body)) = (arguments, &function.body)
            && let value = self.memory.get(frame, argument)
            && !value.is_object()
        {
            let result = body(Arguments::new(std::slice::from_ref(value), self.locale))?;
            self.memory.clear_temporary(frame, argument);
            self.memory.set(frame, to, result);
            return Ok(());
        }
        let result = self.with_values(frame, arguments, |script, values| {
            for value in values.iter_mut().filter(|value| value.is_object()) {
                match function.objects {
                    ObjectPassing::Resolved => *value = script.resolve(value.clone())?,
                    ObjectPassing::ResolvedIfPossible => {
                        *value = script.resolve_if_possible(value.clone())?
                    }
                    ObjectPassing::Kept | ObjectPassing::Inspected => {}
                }
            }
            let arguments = Arguments::new(values, script.locale);
            match function.body {
                Body::Pure(body) => body(arguments),
                Body::Impure(body) => {
                    let Self { host, locale, first_locale, random, .. } = script;
                    body(CallContext { host: &**host, locale, first_locale, random }, arguments)
                }
                Body::Eval => script.eval(frame, arguments.value(0)?),
                Body::Execute => script.execute(Some(frame), arguments.value(0)?),
                Body::ExecuteGlobal => script.in_scope(None, |this| this.execute(None, arguments.value(0)?)),
                Body::GetRef => script.get_ref(arguments.value(0)?),
            }
        })?;
        self.memory.set(frame, to, result);
        Ok(())
    }
}
