//! Finds and loads the plugins that a task names.

use std::path::Path;

use dtspump_core::crash::{Method, Trail};
use dtspump_package::{Located, PackageError, Task, TransformSpec};

use crate::Recipe;
use crate::load::{Loader, pass_script};

/// Loads the plugin of each transform.
pub fn load_plugins(task: &Task, loader: &Loader, folder: &Path) -> Result<Vec<Recipe>, PackageError> {
    let load = |spec: &Located<TransformSpec>| {
        let class = spec.class.as_deref().map(String::as_str);
        let class =
            Trail::new(&spec.plugin).during(Method::Load, || loader.load(&spec.plugin, class, folder));
        let file_name = spec.plugin.rsplit(std::path::is_separator).next().unwrap_or_default();
        let name = spec.name.as_ref().map_or(file_name, |name| name).to_owned();
        let class = class.map_err(|error| spec.plugin.error(error.to_string()).of_transform(&name))?;
        let mut spec = spec.value.clone();
        pass_script(&mut spec, loader).map_err(|error| error.of_transform(&name))?;
        Ok(Recipe { name, class, spec })
    };
    task.transforms.iter().map(load).collect()
}
