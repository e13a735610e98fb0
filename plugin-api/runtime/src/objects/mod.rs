//! The objects that the host hands to a transform.
//!
//! Each instance of a transform has its own set, on its own thread. What the transform tells them
//! collects in one [`CallMessages`], so that after each call the pump has a single flag to look at.

mod converter;
pub mod dispatch;
mod error_records;
mod lookups;
mod messages;
mod named_values;
mod services;
#[cfg(test)]
mod tests;
mod variants;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use converter::Converter;
use dtspump_plugin::TransformFlags;
use dtspump_plugin::com::{Com, Variant};
use dtspump_plugin::sys::*;
use error_records::ErrorRecords;
use lookups::Lookups;
pub use lookups::{Lookup, Statement, answer_of};
use messages::Journal;
pub use messages::{CallMessages, ConversionFailure};
use named_values::NamedValues;
use services::Services;
pub use variants::{parameter_variant, with_values};

use crate::convert::Spelling;
use crate::variables::Variables;

/// What the objects know of the run.
#[derive(Clone, Default)]
pub struct Context {
    /// The package's variables.
    pub variables: Variables,
    /// The folder at which relative paths start.
    pub base_folder: PathBuf,
    /// Whether the run is a preview or a check, which must leave no trace.
    pub preview: bool,
    /// A flag that is set once the run is cancelled.
    pub cancelled: Arc<AtomicBool>,
    /// How the source's text spells numbers and dates.
    pub spelling: Spelling,
    /// The task's lookups.
    pub lookups: Vec<Arc<dyn Lookup>>,
    /// What serves `IDTSObjectFactory`.
    pub factory: Option<Arc<Factory>>,
    /// The embedding program's own objects, by name.
    pub objects: Vec<(String, Arc<ObjectMaker>)>,
}

/// Gives an object for one instance of a transform, on that instance's thread.
pub type ObjectMaker = dyn Fn() -> Com<IDispatch> + Send + Sync;

/// Makes the object of a name, if it knows the name.
pub type Factory = dyn Fn(&str) -> Option<Com<IDispatch>> + Send + Sync;

/// The host's objects for one instance of a transform.
#[derive(Clone)]
pub struct HostObjects {
    journal: Rc<Journal>,
    converter: Com<IDTSDataConvert>,
    services: Com<IDTSHostServices>,
    variables: Vec<(String, Variant)>,
}

impl HostObjects {
    /// The objects for a transform that has these `flags`. They rule `DataConvert`, which is given none.
    pub fn new(context: &Context, flags: TransformFlags) -> Self {
        let journal = Rc::new(Journal::default());
        let records = Com::<IDTSErrorRecords>::new(ErrorRecords(journal.clone()));
        let globals = NamedValues::Variables(context.variables.clone(), journal.clone());
        let variables = [
            (wzDTSErrorRecords, records.query::<IDispatch>().expect("it is an IDispatch")),
            (wzDTSGlobalVariables, Com::new(globals)),
            (wzDTSLookups, Com::new(Lookups::new(&context.lookups, journal.clone()))),
        ];
        let own = context.objects.iter().map(|(name, make)| (name.as_str(), make()));
        let variables =
            variables.into_iter().chain(own).map(|(name, object)| (name.to_owned(), object.into()));
        Self {
            converter: Com::new(Converter::new(flags, &context.spelling, journal.clone())),
            services: Com::new(Services::new(context, records, journal.clone())),
            variables: variables.collect(),
            journal,
        }
    }

    /// The converter, to lend to each call that has columns.
    #[inline]
    pub fn converter(&self) -> *mut IDTSDataConvert {
        self.converter.as_raw()
    }

    /// The object to lend to `SetExtendedInfo`.
    pub fn services(&self) -> *mut IUnknown {
        self.services.as_unknown().as_raw()
    }

    /// The names and values to lend to `AddVariable`, in order.
    pub fn variables(&self) -> &[(String, Variant)] {
        &self.variables
    }

    /// All the objects, each with its name or that of its interface.
    pub fn by_name(&self) -> Vec<(String, Com<IUnknown>)> {
        let converter = ("IDTSDataConvert".to_owned(), self.converter.as_unknown().clone());
        let services = ("IDTSHostServices".to_owned(), self.services.as_unknown().clone());
        let named = self.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.query()?)));
        [converter, services].into_iter().chain(named).collect()
    }

    /// Says whether the transform is held to the rules for instances that share out the rows.
    pub fn set_row_independent(&self, is_row_independent: bool) {
        self.journal.is_row_independent.set(is_row_independent);
    }

    /// Whether [`take_messages`](Self::take_messages) would give anything. It reads one flag.
    #[inline]
    pub fn has_messages(&self) -> bool {
        self.journal.has_messages()
    }

    /// What the transform has said since this was last called. Call it after each call that left messages, so
    /// that one call's records never turn up in another's message.
    pub fn take_messages(&self) -> CallMessages {
        self.journal.take()
    }
}

/// `variables` as an object like `DTSGlobalVariables`.
pub fn variables_object(variables: Variables) -> Com<IDispatch> {
    Com::new(NamedValues::Variables(variables, Rc::default()))
}
