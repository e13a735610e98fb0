//! `dtspump plugin check`: its flags, and how it shows the results.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use dtspump::package::{Package, PackageError, parse_parameters};
use dtspump::plugin_check::{
    CheckResult, ClassReport, PluginCheck, PluginReport, Verdict, check_names, check_plugin,
};
use dtspump::sdk::{Column, ColumnType};

use crate::args::{Common, setting};
use crate::terminal::{Label, say};
use crate::{Exit, command_line, print_json};

#[derive(Args)]
pub struct CheckArguments {
    /// A stock or installed name, or a library, script or C or C++ file
    #[arg(value_hint = ValueHint::FilePath)]
    plugin: String,
    /// Check only this class of the plugin
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// Set a parameter to some text (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, conflicts_with_all = ["parameters", "package"])]
    parameter: Vec<(String, String)>,
    /// All the plugin's parameters, of any type, as in a package: 'count = 2, name = "x"'
    #[arg(long, value_name = "TOML", value_parser = |text: &str| parse_parameters(text).map(|_| text.to_owned()))]
    parameters: Option<String>,
    /// A column that the plugin reads (repeatable) [default: found by trial]
    #[arg(long, value_name = "NAME[=TYPE]", value_parser = column)]
    source: Vec<Column>,
    /// A column that the plugin writes (repeatable) [default: found by trial]
    #[arg(long, value_name = "NAME[=TYPE]", value_parser = column)]
    destination: Vec<Column>,
    /// Take parameters, columns and real rows from a package that uses the plugin
    #[arg(long, value_hint = ValueHint::FilePath, conflicts_with_all = ["parameters", "source", "destination"])]
    package: Option<PathBuf>,
    /// The package's task [default: the first that uses the plugin]
    #[arg(long, value_name = "NAME", requires = "package")]
    task: Option<String>,
    /// Set a variable of the package (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, requires = "package")]
    set: Vec<(String, String)>,
    /// Run only these checks and those that they need, and show what the plugin prints
    #[arg(long, value_name = "CHECK", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(check_names()))]
    only: Vec<String>,
    /// The seconds that each check may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    time_limit: Duration,
}

fn column(text: &str) -> Result<Column, String> {
    let (name, written) = text.rsplit_once('=').unwrap_or((text, "text"));
    let ColumnType { data_type, nullable } = written.parse().map_err(|error| format!("{error}"))?;
    Ok(Column { name: name.into(), data_type, nullable })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number above 0")
}

impl CheckArguments {
    pub fn run(self, common: &Common) -> Result<Exit, PackageError> {
        let mut check = PluginCheck::new(self.plugin);
        check.package = self.package.map(Package::load).transpose()?;
        check.package.iter().for_each(|package| command_line::hide_settings(package, &self.set));
        (check.task, check.variables) = (self.task, self.set);
        (check.class, check.parameters, check.text_parameters) =
            (self.class, self.parameters, self.parameter);
        (check.source, check.destination) = (self.source, self.destination);
        (check.only, check.time_limit) = (self.only, self.time_limit);

        let isolation = common.isolation().map(|isolation| isolation.show_prints(!check.only.is_empty()));
        let report = check_plugin(&check, isolation.as_ref(), |class| show_latest(class, common.quiet))?;
        summarize(&report, common.quiet);
        let exit = if report.status.is_success() { Exit::Done } else { Exit::TaskFailed };
        Ok(if common.json { exit.max(print_json(&report)) } else { exit })
    }
}

/// Shows the result of the check that has just ended.
fn show_latest(ClassReport { class, checks, .. }: &ClassReport, quiet: bool) {
    if checks.len() == 1 && !quiet && !class.is_empty() {
        say(Label::NOTE, &format!("checking the class {class}"));
    }
    let Some(CheckResult { name, rule, status, message, blocked_by: None, .. }) = checks.last() else {
        return;
    };
    let (label, text) = match status {
        Verdict::Failed => (Label::FAILED, format!("{name}: {rule}\n{message}")),
        _ if quiet => return,
        Verdict::Warning => (Label::WARNING, format!("{name}: {rule}\n{message}")),
        Verdict::Skipped => (Label::SKIPPED, format!("{name}: {message}")),
        Verdict::Passed if message.is_empty() => (Label::PASSED, (*name).to_owned()),
        Verdict::Passed => (Label::PASSED, format!("{name}: {message}")),
    };
    say(label, &text);
}

fn summarize(report: &PluginReport, quiet: bool) {
    use Verdict::{Failed, Passed, Skipped, Warning};
    let is_success = report.status.is_success();
    if quiet && is_success {
        return;
    }
    let mut text = format!("{}: {} passed", report.plugin, report.count(Passed));
    for (verdict, words) in [(Failed, "failed"), (Warning, "with a warning"), (Skipped, "skipped")] {
        if report.count(verdict) > 0 {
            text += &format!(", {} {words}", report.count(verdict));
        }
    }
    for class in &report.classes {
        if let Some(speed) = class.nanoseconds_per_row {
            text += &format!("\n{}: {speed:.0} nanoseconds per row", class.class);
        }
    }
    say(if is_success { Label::CHECKED } else { Label::ERROR }, &text);
}
