//! A job: a package, and all that its caller adds to it.
//!
//! The work is done by an [`engine`] on other threads. The calling thread stays in [`running`], where it
//! answers the engine's messages, so none of the caller's observers or streams need be thread-safe.

mod engine;
mod functions;
mod isolation;
mod running;
#[cfg_attr(not(feature = "arrow"), path = "no_streams.rs")]
pub mod stream;

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_core::caller::Observer;
use dtspump_core::error::Error;
use dtspump_core::report::Report;
use dtspump_package::Package;
use dtspump_plugin::Value;
use dtspump_plugin::com::Com;
use dtspump_plugin::sys::{DTSPluginInfo, IDispatch};
use dtspump_plugin_host::load::linked_classes;
use dtspump_pump::checkpoint::Start;
use dtspump_run::options::{Purpose, RunOptions};
use dtspump_runtime::variables::Variable;
use functions::check_name;
pub use functions::{FunctionError, Functions};
pub use isolation::{Isolation, serve_isolated_run};
pub(crate) use isolation::{PortablePackage, Work};
use stream::Streams;

/// One run of a package.
///
/// As it is made, a job starts no compiler, searches no folder, writes no rejects file that the package does
/// not name, and prints nothing. Jobs share nothing, so any number may run at once.
#[must_use = "a job does nothing until it is run"]
pub struct Job<'a> {
    package: Package,
    options: RunOptions,
    observer: Option<Box<dyn Observer + 'a>>,
    isolation: Option<Isolation>,
    /// The first thing that the caller got wrong. The run reports it.
    mistake: Option<Error>,
    streams: Streams<'a>,
    /// Whether a stream takes failed rows, and so needs to hear of them all.
    has_rejects: bool,
}

impl<'a> Job<'a> {
    /// A job that runs all the tasks of `package`.
    pub fn new(package: &Package) -> Self {
        Self {
            package: package.clone(),
            options: RunOptions::default(),
            observer: None,
            isolation: None,
            mistake: None,
            streams: Streams::default(),
            has_rejects: false,
        }
    }

    /// Sets a variable from text, as `--set` does: it is converted to the variable's declared type.
    pub fn set(mut self, name: &str, text: &str) -> Self {
        self.options.values.retain(|(earlier, _)| earlier != name);
        self.options.variables.push((name.to_owned(), text.to_owned()));
        self
    }

    /// Sets a variable. One that the package declares keeps its type, and any other takes that of `value`.
    pub fn variable(mut self, name: &str, value: Value<'_>) -> Self {
        let value = Variable::from(value);
        if let Some(text) = value.text() {
            self = self.set(name, &text);
        }
        self.options.values.push((name.to_owned(), value));
        self
    }

    /// Runs only the task of this name.
    pub fn task(mut self, name: &str) -> Self {
        self.options.task = Some(name.to_owned());
        self
    }

    /// Says whether the run is fresh, goes on from a checkpoint, or retries rejects.
    pub fn start(mut self, start: Start) -> Self {
        self.options.start = start;
        self
    }

    /// The most threads that work at once. The default is one for each core.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.options.threads = Some(threads);
        self
    }

    /// Whether a `plugin` may be a C or C++ file, which the system's compiler then builds.
    pub fn compile_plugins(mut self, allowed: bool) -> Self {
        self.options.compile_plugins = allowed;
        self
    }

    /// Whether a `plugin` may be a name in `DTSPUMP_PLUGIN_PATH` or the user's plugin folder.
    pub fn search_plugins(mut self, allowed: bool) -> Self {
        self.options.search_plugins = allowed;
        self
    }

    /// Whether a task that allows errors and names no `rejects` gets a file in the package's folder.
    pub fn default_rejects(mut self, wanted: bool) -> Self {
        self.options.default_rejects = wanted;
        self
    }

    /// Whether text that is copied into a new destination gets types there, as with `dtspump copy`.
    pub fn infer_types(mut self, wanted: bool) -> Self {
        self.options.infer_types = wanted;
        self
    }

    /// Whether a preview, like a run, reads a whole source for its keys and types, and not just its start.
    pub fn preview_surveys_all(mut self, wanted: bool) -> Self {
        self.options.preview_surveys_all = wanted;
        self
    }

    /// Has `observer` hear of errors, log lines and progress.
    pub fn observer(mut self, observer: impl Observer + 'a) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Lets a package name the classes of a plugin that is linked into the program. They come before stock
    /// transforms of the same name.
    ///
    /// # Safety
    /// `plugin` is as `dtspump.h` describes it, like the one that the SDK's `plugin_info!` makes.
    pub unsafe fn link(mut self, plugin: &'static DTSPluginInfo) -> Self {
        // SAFETY: the caller's promise.
        match unsafe { linked_classes(plugin) } {
            Ok(classes) => self.options.classes.splice(..0, classes).for_each(drop),
            Err(error) => _ = self.mistake.get_or_insert(error.into()),
        }
        self
    }

    /// Hands an object to each transform, through `AddVariable`. `make` is called for each instance of a
    /// transform, on the thread that will use the object. Scripts see it as a global.
    pub fn object(mut self, name: &str, make: impl Fn() -> Com<IDispatch> + Send + Sync + 'static) -> Self {
        self.mistake = self.mistake.or(check_name(name).err().map(Error::from));
        self.options.objects.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
        self.options.objects.push((name.to_owned(), Arc::new(make)));
        self
    }

    /// Does the work in a child process. A plugin that crashes, exits or outlasts the time limit then gives an
    /// error that names it, and the program lives on.
    ///
    /// Observers and streams work as ever. Linked classes and objects are out of the child's reach. So are
    /// standard input and output, unless the child is [attached](Isolation::attached).
    pub fn isolate(mut self, isolation: Isolation) -> Self {
        self.isolation = Some(isolation);
        self
    }

    /// Hands each transform an [`object`](Self::object) whose members are `functions`.
    pub fn functions(mut self, name: &str, functions: Functions) -> Self {
        self.mistake = self.mistake.or(functions.check(name).err().map(Error::from));
        self.object(name, move || functions.to_object())
    }

    /// The job's cancel flag. Setting it, from any thread or a signal handler, stops the run and undoes its open batch. SQL and
    /// scripts are interrupted.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.options.cancel.clone()
    }

    /// Runs the tasks in order. The first that fails ends the run.
    pub fn run(self) -> Report {
        self.begin(Purpose::Run).finish()
    }

    /// Connects, loads plugins and validates schemas as [`run`](Self::run) would, and writes nothing. Each
    /// task's report has its destination's columns.
    pub fn check(self) -> Report {
        self.begin(Purpose::Check).finish()
    }

    /// Pumps the first `rows` source rows of each task, and writes nothing.
    ///
    /// Each task's report has a [`Preview`](crate::Preview) of what [`run`](Self::run) would do. Transforms
    /// are told that they are in a preview, and are trusted to change nothing themselves.
    pub fn preview(self, rows: NonZeroU64) -> Report {
        self.begin(Purpose::Preview(rows)).finish()
    }
}
