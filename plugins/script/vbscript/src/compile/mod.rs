//! From the syntax tree to operations. Every name that can be settled here is.

mod assignments;
mod calls;
mod declarations;
mod emitter;
mod expressions;
mod names;
mod statements;
mod usage;

use std::rc::Rc;

use foldhash::HashMap;

pub(crate) use declarations::{expression, module};

use crate::script::Symbol;
use crate::script::class::Class;

/// The locals, the class and the options with which code is compiled.
#[derive(Default)]
pub(crate) struct CompileContext {
    /// The locals of the procedure that runs this code as text.
    pub locals: HashMap<Rc<str>, Symbol>,
    pub result_name: Option<Rc<str>>,
    pub class: Option<Rc<Class>>,
    pub explicit: bool,
    pub is_from_file: bool,
}
