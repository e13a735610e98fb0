//! The kinds of work that a child process does.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dtspump_connectors::CONNECTORS;
use dtspump_core::caller::{Exchange, Interest};
use dtspump_core::error::Error;
use dtspump_core::os;
use dtspump_core::report::WireReport;
use dtspump_package::{ConnectionString, Package, PackageError};
use dtspump_plugin_check::{CheckStep, PluginCheck};
use dtspump_plugin_host::catalog;
use dtspump_pump::checkpoint::{SavedValue, Start};
use dtspump_run::options::{Purpose, RunOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::PortablePackage;
use crate::job::engine::EngineJob;

/// What a child is asked to do. Each kind names the type whose JSON is its result.
#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Runs a job, and gives a `WireReport`.
    Job(Box<JobRequest>),
    /// Does one step of a check of a plugin, and gives a `StepResult`.
    CheckPlugin { check: Box<PluginCheck>, package: Option<PortablePackage>, step: CheckStep },
    /// Loads a plugin, and gives a `PluginInfo`.
    PluginInfo(String),
    /// Loads and installs a plugin, and gives an `Installed`.
    InstallPlugin { file: String, name: Option<String>, replace: bool },
    /// Connects to a database, and gives the name of its only table.
    OnlyTable(ConnectionString),
}

impl Work {
    /// Does the work in this process. Only a job uses `exchange` and `cancel`.
    pub(super) fn perform(self, exchange: Exchange, cancel: Arc<AtomicBool>) -> Result<Json, Error> {
        os::block_write_signals();
        // JSON holds only Unicode, and these paths are only shown.
        let shown = |path: PathBuf| PathBuf::from(path.display().to_string());
        Ok(match self {
            Self::Job(request) => json!(request.run(exchange, cancel)?),
            Self::CheckPlugin { mut check, package, step } => {
                check.package = package.map(PortablePackage::into_package).transpose()?;
                json!(step.run(&check, CONNECTORS))
            }
            Self::PluginInfo(plugin) => {
                let info = catalog::info(&plugin)?;
                json!(catalog::PluginInfo { file: info.file.map(shown), ..info })
            }
            Self::InstallPlugin { file, name, replace } => {
                let it = catalog::install(&file, name.as_deref(), replace)?;
                json!(catalog::Installed { file: shown(it.file), hidden_by: it.hidden_by.map(shown), ..it })
            }
            Self::OnlyTable(connection) => {
                let database = Package::default().database_location(&connection.into())?;
                json!(dtspump_connectors::only_table(&database)?)
            }
        })
    }
}

/// A job, as far as it can be the same in another process.
#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    package: PortablePackage,
    purpose: Purpose,
    interest: Interest,
    options: RunOptions,
    /// The typed values of variables, which the JSON of `options` leaves out.
    values: Vec<(String, SavedValue)>,
    /// The rejects file to retry. The JSON of `options` could hold only a Unicode path.
    retry: Option<OsString>,
}

impl JobRequest {
    pub(super) fn new(job: EngineJob) -> Result<Self, PackageError> {
        let EngineJob { package, mut options, purpose, interest } = job;
        let values = options.values.iter().map(|(name, value)| (name.clone(), value.into())).collect();
        let mut retry = None;
        if let Start::Retry(file) = &mut options.start {
            retry = Some(std::mem::take(file).into());
        }
        Ok(Self { package: PortablePackage::new(&package)?, purpose, interest, options, values, retry })
    }

    fn run(self, exchange: Exchange, cancel: Arc<AtomicBool>) -> Result<WireReport, PackageError> {
        let value = |(name, saved): (String, SavedValue)| Some((name, saved.to_variable()?));
        let values = self.values.into_iter().filter_map(value).collect();
        let mut options = RunOptions { values, cancel, ..self.options };
        options.start = self.retry.map_or(options.start, |file| Start::Retry(file.into()));
        let (package, purpose, interest) = (self.package.into_package()?, self.purpose, self.interest);
        Ok(EngineJob { package, options, purpose, interest }.run(exchange).into())
    }
}
