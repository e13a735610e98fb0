//! The plugins on this machine: which there are, what each offers, and how to add one.

mod install;

use std::path::{Path, PathBuf};

use dtspump_package::{PackageError, TransformSpec};
use dtspump_plugin::Phases;
use dtspump_runtime::objects::Context;
pub use install::{Installed, check_name, compiler_flags, install};
use serde::{Deserialize, Serialize};

use crate::LoadedTransform;
pub use crate::load::{HEADERS, Kind, is_path};
use crate::load::{LoadError, Loader, pass_script, stock_classes};

/// All that a bare name can find.
#[derive(Debug, Serialize)]
pub struct Catalog {
    /// The stock transforms, then the plugins of each folder.
    pub plugins: Vec<Entry>,
    /// The folders that are searched after the stock transforms, in order.
    pub search_path: Vec<PathBuf>,
}

/// One plugin of a [`Catalog`].
#[derive(Debug, Serialize)]
pub struct Entry {
    /// What a package calls the plugin.
    pub name: String,
    /// The plugin's form.
    pub kind: Kind,
    /// The plugin's file, unless it is stock.
    pub file: Option<PathBuf>,
    /// What the plugin does, if it is stock. The others would have to be loaded to say.
    pub description: Option<String>,
    /// Whether the plugin's name finds another plugin first.
    pub hidden: bool,
}

/// What a plugin offers.
#[derive(Debug, Deserialize, Serialize)]
pub struct PluginInfo {
    /// The plugin's form.
    pub kind: Kind,
    /// The plugin's file, unless it is stock.
    pub file: Option<PathBuf>,
    /// The plugin's kinds of transform.
    pub classes: Vec<ClassInfo>,
}

/// What one class says of itself before it has any parameters, which may change the answers.
#[derive(Debug, Deserialize, Serialize)]
pub struct ClassInfo {
    /// The name that a package gives as `class`.
    pub name: String,
    /// What the class does.
    pub description: String,
    /// The class's version, if it says.
    pub version: Option<String>,
    /// Whether the class may run on every core.
    pub row_independent: bool,
    /// The phases that the class takes, as a package spells them.
    pub phases: Vec<String>,
    /// The keys of the class's parameters, if it says.
    pub parameters: Option<Vec<String>>,
}

/// Lists the plugins, and runs none of their code.
pub fn list() -> Catalog {
    let loader = Loader::new(true, true);
    let stock = stock_classes().into_iter().map(|class| {
        let (name, description) = (class.name().into(), Some(class.description()));
        Entry { name, kind: Kind::Stock, file: None, description, hidden: false }
    });
    let installed = loader.installed().into_iter().map(|(name, file)| {
        let hidden = loader.file_of(&name, Path::new("")).as_ref() != Some(&file);
        Entry { name, kind: Kind::of(&file), file: Some(file), description: None, hidden }
    });
    Catalog { plugins: stock.chain(installed).collect(), search_path: loader.search_path }
}

/// Loads `plugin`, which is anything that a package may name, and asks each class about itself. This
/// runs the plugin's code.
pub fn info(plugin: &str) -> Result<PluginInfo, PackageError> {
    let loader = Loader::new(true, true);
    let classes = loader.load_all(plugin, Path::new("")).map_err(unloaded)?;
    let file = loader.file_of(plugin, Path::new(""));
    let kind = file.as_deref().map_or(Kind::Stock, Kind::of);
    let mut spec = TransformSpec { plugin: plugin.to_owned().into(), ..TransformSpec::default() };
    pass_script(&mut spec, &loader)?;
    let ask = |class| ask(&LoadedTransform { name: plugin.into(), class, spec: spec.clone() }, kind);
    Ok(PluginInfo { kind, file, classes: classes.into_iter().map(ask).collect::<Result<_, _>>()? })
}

fn ask(transform: &LoadedTransform, kind: Kind) -> Result<ClassInfo, PackageError> {
    let mut instance = transform.create(&Context { preview: true, ..Context::default() })?;
    let mut row_independent = transform.class.is_row_independent();
    // An engine knows nothing of its script until it has compiled it, which runs none of it.
    if kind == Kind::Script {
        transform.initialize(&mut instance, &mut drop)?;
        let promise = instance.promises_independence(&mut drop);
        row_independent = promise.map_err(|error| PackageError::new(error.to_string()))?;
    }
    let phases = instance.claimed_phases().map_or(Phases::TRANSFORM, |(_, claimed)| claimed);
    let phases = phases.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect();
    let (name, description) = (transform.class.name().into(), transform.class.description());
    let (version, parameters) = (instance.version(), instance.parameter_names());
    Ok(ClassInfo { name, description, version, row_independent, phases, parameters })
}

fn unloaded(error: LoadError) -> PackageError {
    PackageError::new(error.to_string())
}
