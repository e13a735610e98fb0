//! `--transform`, and the flags that follow each.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use dtspump::package::{Located, TransformSpec, literal_path};
use dtspump::variables::Parameter;

use super::names;
use crate::args::setting;

#[derive(Args)]
struct Flags {
    /// Run a plugin on these columns, or on whole rows if none are given (repeatable)
    #[arg(long = "transform", value_name = "PLUGIN[=COLUMN,...]", value_hint = ValueHint::FilePath)]
    plugin: Vec<String>,
    /// Set a parameter of the --transform before it (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    parameter: Vec<(String, String)>,
    /// Let --resume start the --transform before it afresh (repeatable)
    #[arg(long, num_args = 0, default_missing_value = "true", action = ArgAction::Append)]
    stateless: Vec<bool>,
}

/// The transforms of a copy. Clap's derive would lose the order between the two flags.
pub struct Transforms(pub Vec<Located<TransformSpec>>);

impl Args for Transforms {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}

impl FromArgMatches for Transforms {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        let places = |flag| matches.indices_of(flag).into_iter().flatten();
        let refuse = |message: String| clap::Error::raw(ErrorKind::ArgumentConflict, message);
        let owner = |flag: &str, place| {
            let before = places("plugin").filter(|&at| at < place).count().checked_sub(1);
            before.ok_or_else(|| refuse(format!("{flag} must come after the --transform that it is for")))
        };

        let mut tables = vec![Vec::new(); flags.plugin.len()];
        for ((key, value), place) in flags.parameter.into_iter().zip(places("parameter")) {
            let table = &mut tables[owner(&format!("--parameter {key}=..."), place)?];
            if table.iter().any(|(earlier, _)| *earlier == key) {
                return Err(refuse(format!("one --transform is given the parameter `{key}` twice")));
            }
            // Text, as from a variable. A plugin that wants a number or a boolean reads it from that.
            table.push((key, Parameter::Text(literal(&value))));
        }
        let mut specs: Vec<_> =
            flags.plugin.iter().zip(tables).map(|(flag, table)| transform(flag, table)).collect();
        for (is_stateless, place) in flags.stateless.into_iter().zip(places("stateless")) {
            specs[owner("--stateless", place)?].stateless = is_stateless;
        }
        Ok(Self(specs.into_iter().map(Into::into).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|transforms| *self = transforms)
    }
}

fn literal(text: &str) -> String {
    literal_path(Path::new(text)).to_string_lossy().into_owned()
}

fn transform(flag: &str, parameters: Vec<(String, Parameter)>) -> TransformSpec {
    let with_columns = flag.rsplit_once('=').filter(|_| !Path::new(flag).is_file());
    let plugin = with_columns.map_or(flag, |(plugin, _)| plugin);
    let columns =
        with_columns.and_then(|(_, columns)| names(columns.split(',').map(str::to_owned).collect()));
    // The one stock transform that writes no column.
    let (source, columns) = if plugin == "write_file" { (columns, None) } else { (None, columns) };
    let parameters = if parameters.is_empty() { Parameter::None } else { Parameter::Table(parameters) };
    let (plugin, parameters) = (literal(plugin).into(), parameters.into());
    TransformSpec { plugin, columns, source, parameters, ..TransformSpec::default() }
}
