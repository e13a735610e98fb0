//! What the checks of a plugin are told.

use std::time::Duration;

use dtspump_core::report::column_list;
use dtspump_package::Package;
use dtspump_plugin::Column;
use serde::{Deserialize, Serialize};

/// Which plugin to check, and how to set it up. Each field stands for a flag of `dtspump plugin check`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct PluginCheck {
    /// The plugin, as a package would name it.
    pub plugin: String,
    /// The one class to check. The default is all of them.
    pub class: Option<String>,
    /// The plugin's parameters as TOML, such as `count = 2, name = "x"`.
    pub parameters: Option<String>,
    /// The names and values of the plugin's parameters, if all are text and `parameters` is not given.
    pub text_parameters: Vec<(String, String)>,
    /// The columns that the plugin reads. With none, they are found by trial.
    #[serde(with = "column_list")]
    pub source: Vec<Column>,
    /// The columns that the plugin writes. With none, they are found by trial.
    #[serde(with = "column_list")]
    pub destination: Vec<Column>,
    /// A package that uses the plugin. It then gives the parameters, the columns and some real rows.
    #[serde(skip)]
    pub package: Option<Package>,
    /// The task of `package` to take. The default is the first that uses the plugin.
    pub task: Option<String>,
    /// Values for the variables of `package`, as text.
    pub variables: Vec<(String, String)>,
    /// The names of the checks to run, with those that they need. With none, all are run.
    pub only: Vec<String>,
    /// How long each check may take.
    pub time_limit: Duration,
}

impl PluginCheck {
    /// Asks for every check of `plugin`, with ten seconds for each.
    pub fn new(plugin: impl Into<String>) -> Self {
        Self { plugin: plugin.into(), time_limit: Duration::from_secs(10), ..Self::default() }
    }
}
