//! `dtspump plugin check`: runs each of the library's checks in a child process, and shows the results.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use dtspump::Error;
use dtspump::crash::{CrashRecord, Death};
use dtspump::package::{Package, PackageError, TransformSpec};
use dtspump::plugin_check::{
    CheckResult, Harness, PluginReport, Subject, Verdict, check_names, check_plugin,
};
use dtspump::variables::Parameter;
use dtspump_plugin::{Column, ColumnType, DataType};

use crate::args::{Common, setting};
use crate::supervisor::stays_in_one_process;
use crate::terminal::{Tone, say};
use crate::{Exit, command_line, os, print_json};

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
    /// All its parameters, of any type, as in a package: 'count = 2, name = "x"'
    #[arg(long, value_name = "TOML", value_parser = dtspump::package::parse_parameters)]
    parameters: Option<Parameter>,
    /// A column that it reads (repeatable) [default: found by trial]
    #[arg(long, value_name = "NAME[=TYPE]", value_parser = column)]
    source: Vec<Column>,
    /// A column that it writes (repeatable) [default: found by trial]
    #[arg(long, value_name = "NAME[=TYPE]", value_parser = column)]
    destination: Vec<Column>,
    /// Take its parameters, its columns and real rows from a package that uses it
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
    let Some((name, written)) = text.rsplit_once('=') else {
        return Ok(Column { name: text.into(), data_type: DataType::TEXT, nullable: true });
    };
    let ColumnType { data_type, nullable } = written.parse().map_err(|error| format!("{error}"))?;
    Ok(Column { name: name.into(), data_type, nullable })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number above 0")
}

impl CheckArguments {
    pub fn run(self, common: &Common) -> Result<Exit, PackageError> {
        let report = self.check(common.quiet)?;
        summarize(&report, common.quiet);
        let exit = if report.status.is_success() { Exit::Done } else { Exit::TaskFailed };
        Ok(if common.json { exit.max(print_json(&report)) } else { exit })
    }

    fn check(self, quiet: bool) -> Result<PluginReport, PackageError> {
        let subject = match self.package {
            Some(path) => {
                let (class, task) = (self.class.as_deref(), self.task.as_deref());
                let package = Package::load(path)?;
                command_line::hide_settings(&package, &self.set);
                Subject::in_package(dtspump::CONNECTORS, &self.plugin, class, package, task, self.set)?
            }
            None => {
                let (plugin, class) = (self.plugin.into(), self.class.map(Into::into));
                let table: Vec<_> =
                    self.parameter.into_iter().map(|(key, text)| (key, Parameter::Text(text))).collect();
                let table = (!table.is_empty()).then_some(Parameter::Table(table));
                let parameters = self.parameters.or(table).unwrap_or_default().into();
                let spec = TransformSpec { plugin, class, parameters, ..TransformSpec::default() };
                Subject::new(spec, self.source, self.destination)
            }
        };
        dtspump::reserve_standard_output().map_err(|cause| PackageError::new(cause.to_string()))?;
        let mut processes = Processes { quiet, shows_prints: !self.only.is_empty() };
        check_plugin(&subject, &self.only, self.time_limit, &mut processes)
    }
}

struct Processes {
    quiet: bool,
    shows_prints: bool,
}

impl Processes {
    fn in_child(&self, limit: Duration, work: &dyn Fn() -> String) -> io::Result<Result<String, Error>> {
        let (record, mut file) = (CrashRecord::new()?, tempfile::tempfile()?);
        let Some(child) = os::fork(&record)? else {
            let quieted = if self.shows_prints { Ok(()) } else { os::discard_output() };
            if quieted.and_then(|()| file.write_all(work().as_bytes())).is_ok() {
                dtspump::crash::note_the_end();
            }
            os::end_child();
        };
        let death = child.wait(Some(limit));
        if death != Death::Exit(0) || !record.is_over() {
            record.tidy(dtspump::recover_database);
            return Ok(Err(record.blame(death)));
        }
        let mut answer = String::new();
        file.rewind()?;
        file.read_to_string(&mut answer)?;
        Ok(Ok(answer))
    }
}

impl Harness for Processes {
    fn isolate(&mut self, limit: Duration, work: &dyn Fn() -> String) -> Result<String, Error> {
        if stays_in_one_process() {
            return Ok(work());
        }
        self.in_child(limit, work)
            .map_err(|cause| Error::Crashed(format!("cannot start the check: {cause}")))?
    }

    fn class_started(&mut self, class: &str) {
        if !self.quiet && !class.is_empty() {
            say(Tone::Note, &format!("checking the class {class}"));
        }
    }

    fn checked(&mut self, CheckResult { name, rule, status, message, .. }: &CheckResult) {
        let (tone, text) = match status {
            Verdict::Failed => (Tone::Failed, format!("{name}: {rule}\n{message}")),
            _ if self.quiet => return,
            Verdict::Warning => (Tone::Warning, format!("{name}: {rule}\n{message}")),
            Verdict::Skipped if message.ends_with("has to pass first") => return,
            Verdict::Skipped => (Tone::Skipped, format!("{name}: {message}")),
            Verdict::Passed if message.is_empty() => (Tone::Passed, (*name).to_owned()),
            Verdict::Passed => (Tone::Passed, format!("{name}: {message}")),
        };
        say(tone, &text);
    }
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
    say(if is_success { Tone::Checked } else { Tone::Error }, &text);
}
