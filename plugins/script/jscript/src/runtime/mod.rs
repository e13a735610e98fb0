//! One QuickJS runtime, with its limits, and the way into it.

mod errors;
pub mod host_objects;
pub mod native;
mod prelude;
pub mod raw;
pub mod script_object;
mod slots;
pub mod values;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use dtspump_automation::{Error, Fault, Result, Severity};
use dtspump_script::Environment;
pub use errors::Outcome;
use host_objects::HeldObjects;
pub use prelude::install;
use rquickjs::{Context, Ctx, Persistent, Runtime};

use crate::dialect::Script;

const MEMORY_LIMIT: usize = 1 << 30;
/// The stack that a script may use, and what must be left beyond that for the host's objects.
const SCRIPT_STACK: usize = 1 << 20;
const SPARE_STACK: usize = 512 << 10;

/// A script's runtime. Its objects keep it alive for as long as a global variable holds one.
pub struct Realm {
    pub state: Rc<RealmState>,
    context: Context,
    is_entered: Cell<bool>,
}

/// What native functions share. Between calls it holds no JavaScript value, since the runtime owns it.
pub struct RealmState {
    pub script: Script,
    pub environment: Rc<Environment>,
    realm: Weak<Realm>,
    held: RefCell<HeldObjects>,
    /// An error that the call must end with, also if a promise has swallowed its exception.
    pending_error: RefCell<Option<Error>>,
    /// Whether a promise has been rejected in this call.
    has_rejections: Cell<bool>,
    /// The long source texts that this call has read, by their columns.
    long_texts: RefCell<BTreeMap<usize, Persistent<rquickjs::String<'static>>>>,
}

impl Realm {
    pub fn new(script: Script, environment: Rc<Environment>) -> Result<Rc<Self>> {
        let context = Runtime::new().and_then(|runtime| Context::full(&runtime));
        let context = context.map_err(|error| Fault::OutOfMemory.because(error))?;
        let realm = Rc::new_cyclic(|realm| {
            let state = Rc::new(RealmState::new(script, environment, realm.clone()));
            Self { state, context, is_entered: Cell::new(false) }
        });
        let (runtime, state) = (realm.context.runtime(), realm.state.clone());
        runtime.set_memory_limit(MEMORY_LIMIT);
        runtime.set_max_stack_size(SCRIPT_STACK);
        runtime.set_interrupt_handler(Some(Box::new(move || state.must_stop())));
        let state = realm.state.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                state.has_rejections.set(true);
                if let Err(failure) = native::helper(&ctx, "noteRejection", (promise, reason, is_handled)) {
                    let error = failure.into_error(&ctx, &state);
                    // An error that is ending the call interrupts the helper, and is reason enough.
                    if state.pending_error.borrow().is_none() {
                        state.end_call_with(error.into_fatal());
                    }
                }
            },
        )));
        Ok(realm)
    }

    /// Runs `work` in the runtime, which it may be inside already.
    #[inline]
    pub fn enter<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>, &Rc<RealmState>) -> Outcome<T>,
    ) -> Result<T> {
        let run = |is_outermost| {
            raw::with_context(&self.context, is_outermost, |ctx| {
                let result = work(ctx, &self.state).map_err(|failure| failure.into_error(ctx, &self.state));
                if !is_outermost {
                    return result;
                }
                let result = match (result, self.state.pending_error.take()) {
                    // It is the same error, with its place in the script.
                    (Err(error), Some(pending)) if error.severity >= pending.severity => Err(error),
                    (result, pending) => pending.map_or(result, Err),
                };
                result.map_err(|error| self.state.end_failed_call(ctx, error))
            })
        };
        if self.is_entered.replace(true) {
            return run(false);
        }
        let result = stacker::maybe_grow(SCRIPT_STACK + SPARE_STACK, 2 * SCRIPT_STACK, || run(true));
        self.state.long_texts.borrow_mut().clear();
        self.is_entered.set(false);
        result
    }
}

impl RealmState {
    fn new(script: Script, environment: Rc<Environment>, realm: Weak<Realm>) -> Self {
        let (held, pending_error, has_rejections, long_texts) = Default::default();
        Self { script, environment, realm, held, pending_error, has_rejections, long_texts }
    }

    /// Runs what promises have queued. A rejection that nothing handles is an error like any other.
    #[inline]
    pub fn settle(&self, ctx: &Ctx<'_>) -> Outcome<()> {
        raw::run_jobs(ctx)?;
        if self.has_rejections.take() {
            native::helper(ctx, "throwUnhandledRejection", ())?;
        }
        Ok(())
    }

    /// Settles what a failed call has left, which would otherwise run in the next row, or fail that.
    #[cold]
    fn end_failed_call(&self, ctx: &Ctx<'_>, error: Error) -> Error {
        while error.severity < Severity::Fatal
            && let Err(failure) = self.settle(ctx)
        {
            let later = failure.into_error(ctx, self);
            let mut errors = self.pending_error.take().into_iter().chain([later]);
            if let Some(fatal) = errors.find(|it| it.severity == Severity::Fatal) {
                return fatal;
            }
        }
        self.pending_error.take().filter(|pending| pending.severity == Severity::Fatal).unwrap_or(error)
    }

    /// Keeps the first of the gravest errors that no script may catch.
    fn end_call_with(&self, error: Error) {
        let mut pending = self.pending_error.borrow_mut();
        if pending.as_ref().is_none_or(|known| known.severity < error.severity) {
            *pending = Some(error);
        }
    }

    fn must_stop(&self) -> bool {
        if self.environment.is_cancelled() {
            self.end_call_with(Error::cancelled());
        }
        self.pending_error.borrow().is_some()
    }

    /// Lets go of the host's objects. They may hold the script's own, and no collector sees that cycle.
    pub fn release_objects(&self) {
        let objects: Vec<_> = self.held.borrow_mut().objects.iter_mut().filter_map(Option::take).collect();
        drop(objects);
    }
}
