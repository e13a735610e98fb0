//! The script's own objects: instances of its classes, and references to its procedures.

use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Fault, MemberId, Object, Result, Variant};

use super::calls::{MAX_DEPTH, too_deep};
use super::{Procedure, Script};
use crate::script::class::Class;
use crate::script::memory::{DroppedBlock, Lease, Me, PendingTerminate};

/// How deep `Class_Terminate`s nest before the next one waits for those to return.
const MAX_NESTED_TERMINATES: usize = 32;

pub(crate) struct Instance {
    pub class: Rc<Class>,
    pub fields: Lease,
}

/// What `GetRef` gives.
pub(crate) struct Reference {
    pub procedure: u32,
    /// A block that serves only to tell which script the procedure is in.
    pub origin: Lease,
}

/// The error for a call from outside the script. The interpreter calls its own objects directly, so only a
/// caller outside the script comes through [`Object`].
fn out_of_reach() -> Error {
    Fault::UnsupportedAction.refusal("an object that a script defines can be used only by that script")
}

impl Object for Instance {
    fn type_name(&self) -> &str {
        &self.class.name
    }

    fn member(&self, _: &str) -> Option<MemberId> {
        Some(MemberId::DEFAULT)
    }

    fn get(&self, _: MemberId, _: Arguments<'_>) -> Result<Variant> {
        Err(out_of_reach())
    }
}

impl Object for Reference {
    fn type_name(&self) -> &str {
        "Object"
    }

    fn get(&self, _: MemberId, _: Arguments<'_>) -> Result<Variant> {
        Err(out_of_reach())
    }
}

impl Script {
    pub(super) fn instantiate(&mut self, class: Rc<Class>) -> Result<Variant> {
        if self.generation > MAX_DEPTH {
            return Err(too_deep());
        }
        let initialize = class.initialize;
        let instance = self.allocate_instance(class)?;
        self.raise_event(instance, initialize)
    }

    pub(crate) fn allocate_instance(&mut self, class: Rc<Class>) -> Result<Instance> {
        let size = class.fields.len().max(1) as u32;
        let start = self.memory.allocate(size)?;
        let terminate =
            class.terminate.map(|_| PendingTerminate { class: class.clone(), generation: self.generation });
        let fields = self.memory.lease(start, size, terminate);
        for (address, field) in (start..).zip(&class.fields) {
            if let Some(lengths) = &field.lengths {
                self.dim(address, lengths)?;
            }
        }
        Ok(Instance { class, fields })
    }

    pub(crate) fn reference_to(&mut self, procedure: Procedure) -> Result<Reference> {
        Ok(Reference { procedure: procedure.0, origin: self.memory.lease_one(Variant::Empty)? })
    }

    fn raise_event(&mut self, instance: Instance, handler: Option<u32>) -> Result<Variant> {
        let fields = instance.fields.start;
        let object: Rc<dyn Object> = Rc::new(instance);
        if let Some(handler) = handler {
            self.call_with_values(handler, Some(Me { object: &object, fields }), [])?;
        }
        Ok(object.into())
    }

    /// Ends and frees the objects that nothing refers to any more.
    #[inline]
    pub(super) fn collect(&mut self) -> Result<()> {
        let is_idle = self.memory.dropped.borrow().is_empty();
        let must_wait = self.nested_terminates >= MAX_NESTED_TERMINATES;
        if is_idle || must_wait { Ok(()) } else { self.collect_dropped() }
    }

    fn collect_dropped(&mut self) -> Result<()> {
        let mut result = Ok(());
        self.nested_terminates += 1;
        loop {
            let blocks = self.memory.dropped.take();
            if blocks.is_empty() {
                break;
            }
            for DroppedBlock { start, size, terminate } in blocks {
                match terminate {
                    // After a failure, a handler that makes new objects must not keep this loop going.
                    Some(PendingTerminate { class, generation }) if result.is_ok() => {
                        let outer = std::mem::replace(&mut self.generation, generation + 1);
                        let (handler, fields) = (class.terminate, self.memory.lease(start, size, None));
                        result = self.raise_event(Instance { class, fields }, handler).map(drop);
                        self.generation = outer;
                    }
                    _ => self.memory.release(start, size),
                }
            }
        }
        self.nested_terminates -= 1;
        result
    }
}
