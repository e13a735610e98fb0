//! Work in a child process, which a plugin or a driver may crash without harm to the caller.
//!
//! This is the only way in which dtspump isolates anything: a job, one check of a plugin, or a question to a
//! plugin or a driver. The child is a fresh program and not a fork, since the caller may have threads and
//! Windows has no fork. The [`parent`] sends the [`child`] one piece of [`work`] over the [`wire`].

mod child;
mod package;
mod parent;
mod wire;
mod work;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use child::serve_isolated_run;
use dtspump_core::error::Error;
use dtspump_core::os;
use dtspump_package::{Package, PackageError};
use dtspump_plugin_host::catalog::{Installed, PluginInfo};
use dtspump_run::options::RunOptions;
pub(crate) use package::PortablePackage;
pub(crate) use work::Work;

/// How to start a child process, for [`Job::isolate`](crate::Job::isolate) and for other work that runs a plugin.
#[derive(Clone, Debug)]
pub struct Isolation {
    program: PathBuf,
    arguments: Vec<OsString>,
    time_limit: Option<Duration>,
    is_attached: bool,
    shows_prints: bool,
    kill: Arc<AtomicBool>,
}

impl Isolation {
    /// The last argument that the child gets.
    pub const COMMAND: &str = "isolated-run";

    /// Isolates work in `program`: the `dtspump` command, of the same version as this library, or any program
    /// that calls [`serve_isolated_run`] when its last argument is [`COMMAND`](Self::COMMAND).
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            arguments: Vec::new(),
            time_limit: None,
            is_attached: false,
            shows_prints: false,
            kill: Arc::default(),
        }
    }

    /// Gives the arguments that `program` needs before it acts as the command.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Kills the child once the caller has waited for it this long. Time in the caller's own observer and
    /// streams, or between pulled batches, does not count.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Makes the child a part of this program, as a command-line tool would want.
    ///
    /// A task may then read standard input and write standard output, and the terminal's Ctrl-C cancels the run.
    /// A crash as the child exits is an error too. The processes that the child starts are not killed with it.
    pub fn attached(mut self) -> Self {
        self.is_attached = true;
        self
    }

    /// Whether what a plugin prints goes to this program's standard error. By default it is thrown away.
    pub fn show_prints(mut self, wanted: bool) -> Self {
        self.shows_prints = wanted;
        self
    }

    /// Kills the child as soon as `flag` is set, without the two seconds that a cancelled run gets to end.
    pub fn kill_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.kill = flag;
        self
    }

    /// Does [`catalog::info`](crate::catalog::info) in a child process.
    pub fn plugin_info(&self, plugin: &str) -> Result<PluginInfo, Error> {
        self.call(Work::PluginInfo(plugin.into()))
    }

    /// Does [`catalog::install`](crate::catalog::install) in a child process.
    pub fn install_plugin(&self, file: &str, name: Option<&str>, replace: bool) -> Result<Installed, Error> {
        self.call(Work::InstallPlugin { file: file.into(), name: name.map(Into::into), replace })
    }

    /// Refuses a job that needs something which stays behind in this process.
    fn check_reachable(&self, package: &Package, options: &RunOptions) -> Result<(), PackageError> {
        if !options.classes.is_empty() || !options.objects.is_empty() {
            let error =
                PackageError::new("an isolated run cannot reach the program's linked classes or objects");
            return Err(error.help("build the class as a shared library, or do not isolate the run"));
        }
        let is_pipe = |file: &Path| file == "-" || file == os::STANDARD_INPUT || os::is_descriptor_path(file);
        let ends = package.tasks.iter().flat_map(|task| [&task.source.end, &task.destination.end]);
        let mut files = ends.filter_map(|end| end.file.as_ref());
        let Some(pipe) = files.find(|file| is_pipe(file) && !self.is_attached) else { return Ok(()) };
        Err(pipe.error("an isolated run cannot reach the program's pipes").help("use a file or a stream"))
    }
}
