//! What a run is told, beside its package.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;

use dtspump_core::caller::{Caller, Exchange, Interest, Listener};
use dtspump_package::{Package, PackageError};
use dtspump_pump::checkpoint::Start;
use dtspump_runtime::instance::TransformClass;
use dtspump_runtime::objects::ObjectMaker;
use dtspump_runtime::variables::{Secrets, Variable, Variables};
use serde::{Deserialize, Serialize};

/// More threads than this would only wait for each other.
const MOST_THREADS: usize = 256;

/// What a `Job` was told. Its methods say what each means.
///
/// Its JSON is for an isolated run, and has what can be the same in another process.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// Values for variables, as text. Each is converted to its variable's declared type.
    pub variables: Vec<(String, String)>,
    /// The values that came with a type, and the NULLs.
    #[serde(skip)]
    pub values: Vec<(String, Variable)>,
    pub task: Option<String>,
    pub start: Start,
    pub threads: Option<NonZeroUsize>,
    #[serde(skip)]
    pub cancel: Arc<AtomicBool>,
    #[serde(skip)]
    pub listener: Arc<dyn Listener>,
    /// The secrets that the run, and any run inside it, must not show.
    #[serde(skip)]
    pub secrets: Secrets,
    /// The calling thread, which has the streams. A run inside another has none.
    #[serde(skip)]
    pub caller: Option<Arc<Caller>>,
    #[serde(skip)]
    pub classes: Vec<TransformClass>,
    #[serde(skip)]
    pub objects: Vec<(String, Arc<ObjectMaker>)>,
    pub compile_plugins: bool,
    pub search_plugins: bool,
    pub default_rejects: bool,
    pub infer_types: bool,
    pub preview_surveys_all: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            values: Vec::new(),
            task: None,
            start: Start::default(),
            threads: None,
            cancel: Arc::default(),
            listener: Arc::new(()),
            secrets: Secrets::default(),
            caller: None,
            classes: Vec::new(),
            objects: Vec::new(),
            compile_plugins: false,
            search_plugins: false,
            default_rejects: false,
            infer_types: false,
            preview_surveys_all: false,
        }
    }
}

impl RunOptions {
    pub fn answer_to(&mut self, exchange: Exchange, interest: Interest) {
        let caller = Arc::new(Caller::new(exchange, interest, self.secrets.clone()));
        (self.listener, self.caller) = (caller.clone(), Some(caller));
    }

    pub fn start_variables(&self, package: &Package) -> Result<Variables, PackageError> {
        let variables = package.start_variables(&self.variables)?;
        variables.share_secrets(&self.secrets);
        for (name, value) in &self.values {
            if value.text().is_none() || !package.variables.contains_key(name.as_str()) {
                variables.set(name, value.clone()).map_err(|error| PackageError::new(error.to_string()))?;
            }
        }
        Ok(variables)
    }

    pub fn thread_count(&self) -> usize {
        let threads = self.threads.or_else(|| thread::available_parallelism().ok());
        threads.map_or(1, NonZeroUsize::get).min(MOST_THREADS)
    }
}

/// A package as one command runs it: with that command's options, and these variables.
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    pub package: &'a Package,
    pub options: &'a RunOptions,
    pub variables: &'a Variables,
}

/// How far each task goes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Run,
    Check,
    /// A preview of this many source rows.
    Preview(NonZeroU64),
}
