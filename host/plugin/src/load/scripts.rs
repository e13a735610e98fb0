//! A script file stands for the linked engine of its language.

use std::path::Path;

use dtspump_core::feature::{LeftOut, with_feature};
use dtspump_package::{PackageError, TransformSpec};
use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_runtime::variables::Parameter;

use super::Loader;

type Engine = fn() -> Result<&'static DTSPluginInfo, LeftOut>;

pub(super) const ENGINES: &[(&str, Engine)] = &[
    ("js", || with_feature!("jscript", dtspump_jscript::plugin_info())),
    ("vbs", || with_feature!("vbscript", dtspump_vbscript::plugin_info())),
];

/// The engine for a file, by its extension.
pub(super) fn engine_for(file: &Path) -> Option<Engine> {
    let extension = file.extension()?;
    ENGINES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, engine)| engine)
}

/// The engines, whether or not this build has them. Each one's class has the name of its feature.
pub(super) fn engines() -> impl Iterator<Item = Result<&'static DTSPluginInfo, LeftOut>> {
    ENGINES.iter().map(|(_, engine)| engine())
}

/// If `plugin` is a script, passes it to its engine as the parameter `file`.
pub fn pass_script(spec: &mut TransformSpec, loader: &Loader) -> Result<(), PackageError> {
    let script = loader.file_of(&spec.plugin, Path::new("")).filter(|file| engine_for(file).is_some());
    let Some(file) = script else { return Ok(()) };
    let file = ("file".to_owned(), Parameter::Text(file.to_string_lossy().into_owned()));
    match &mut spec.parameters.value {
        Parameter::None => spec.parameters = spec.plugin.with(Parameter::Table(vec![file])),
        Parameter::Table(table) if table.iter().all(|(key, _)| key != "file") => table.push(file),
        _ => {
            let message = "a script takes a table of the parameters entry, locale and encoding";
            return Err(spec.parameters.error(message));
        }
    }
    Ok(())
}
