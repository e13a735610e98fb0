//! The objects that the host hands to a transform. Those that need no file or database are in
//! `dtspump-runtime`.

mod created;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_plugin::TransformFlags;
pub use dtspump_runtime::objects::ObjectMaker;
use dtspump_runtime::objects::{Context, HostObjects};

use dtspump_core::report::Report;
use dtspump_package::Package;
use dtspump_runtime::convert::Spelling;
use dtspump_runtime::variables::Variables;

use crate::lookup::{Lookup, TaskConnections};

/// A run, as the objects that its transforms create know it.
pub struct OuterRun {
    pub package: Package,
    pub run_inside: Box<RunInside>,
}

/// Runs another package for a transform.
type RunInside = dyn Fn(&Package, Variables) -> Report + Send + Sync;

/// What all the transforms of a task share.
#[derive(Clone, Default)]
pub struct TransformEnvironment {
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
    /// The connections on which transforms run SQL.
    pub links: TaskConnections,
    /// The task's lookups.
    pub lookups: Vec<Arc<Lookup>>,
    /// The embedding program's own objects.
    pub objects: Vec<(String, Arc<ObjectMaker>)>,
    /// The run, if there is one.
    pub run: Option<Arc<OuterRun>>,
}

impl TransformEnvironment {
    /// The objects for one instance of a transform that has these flags.
    pub(crate) fn objects(&self, flags: TransformFlags) -> HostObjects {
        let whole = self.clone();
        let Self { variables, base_folder, preview, cancelled, spelling, lookups, objects, .. } =
            self.clone();
        let context = Context {
            variables,
            base_folder,
            preview,
            cancelled,
            spelling,
            objects,
            lookups: lookups.into_iter().map(|lookup| lookup as _).collect(),
            factory: Some(Arc::new(move |name| created::create(name, &whole))),
        };
        HostObjects::new(&context, flags)
    }
}
