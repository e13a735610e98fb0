//! Finds the plugin that a package names, loads it, and picks its class.

mod cache;
mod compiler;
mod error;
mod handshake;
mod scripts;
mod search;
#[cfg(test)]
mod tests;

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cache::Compiled;
use compiler::{Compiler, Environment, Language};
pub use compiler::{FLAGS, HEADERS};
use dtspump_core::crash::track_calls;
use dtspump_core::os::libraries::{self, OpenError};
use dtspump_package::{PackageError, nearest};
use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_runtime::instance::TransformClass;
use dtspump_runtime::tracker::Method;
use error::LoadResult;
pub use error::{LoadCause, LoadError};
pub use scripts::pass_script;
pub use search::{Kind, files_named, is_path};

/// Turns a package's `plugin` and `class` into a [`TransformClass`].
///
/// Loading a plugin runs its code in this process, with all of its rights. The default loader takes stock
/// transforms and shared libraries named by their file. It runs no compiler and searches no folder.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    /// Whether a `.c` or `.cpp` file is compiled.
    pub compile_sources: bool,
    /// Where compiled plugins are kept. With none, each run compiles them again.
    pub cache: Option<PathBuf>,
    /// The folders in which a bare name is looked for, in order.
    pub search_path: Vec<PathBuf>,
    /// The classes that an embedding program has linked in.
    pub linked: Vec<TransformClass>,
}

impl Loader {
    /// A loader that keeps its builds in the user's cache and, if asked to `search`, looks for names in
    /// `DTSPUMP_PLUGIN_PATH` and then in the user's plugin folder.
    pub fn new(compile_sources: bool, search: bool) -> Self {
        let mut search_path = Vec::new();
        if search {
            // To a shell an empty entry means the current folder, where anyone may have left a file.
            let listed = env::var_os("DTSPUMP_PLUGIN_PATH").unwrap_or_default();
            search_path.extend(env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty()));
            search_path.extend(libraries::user_plugin_folder());
        }
        Self { compile_sources, cache: libraries::user_cache_folder(), search_path, linked: Vec::new() }
    }

    /// Loads `plugin`: a stock name, a name on the search path, or a file, which starts at `base`.
    /// `class` is needed only if it has several.
    pub fn load(&self, plugin: &str, class: Option<&str>, base: &Path) -> Result<TransformClass, LoadError> {
        choose(self.load_all(plugin, base)?, class)
            .map_err(|cause| LoadError { plugin: plugin.to_owned(), cause })
    }

    /// All the classes of `plugin`.
    pub fn load_all(&self, plugin: &str, base: &Path) -> Result<Vec<TransformClass>, LoadError> {
        track_calls(plugin)
            .during(Method::Load, || self.classes(plugin, base, &|name| env::var_os(name)))
            .map_err(|cause| LoadError { plugin: plugin.to_owned(), cause })
    }

    fn classes(
        &self,
        plugin: &str,
        base: &Path,
        environment: Environment<'_>,
    ) -> LoadResult<Vec<TransformClass>> {
        let stock = stock_classes();
        if let Some(class) = self.linked.iter().chain(&stock).find(|class| class.name() == plugin) {
            return Ok(vec![class.clone()]);
        } else if let Some(file) = self.file_of(plugin, base) {
            return self.classes_in_file(&file, environment);
        }
        if let Some(engine) = scripts::engines().filter_map(Result::err).find(|engine| engine.0 == plugin) {
            return Err(engine.into());
        }
        let installed = self.installed();
        let built_in = stock.iter().chain(&self.linked).map(TransformClass::name);
        let known = built_in.chain(installed.iter().map(|(name, _)| name.as_str()));
        let nearest = nearest(plugin, known).map(str::to_owned);
        Err(LoadCause::UnknownName { tried: self.search_path.clone(), nearest })
    }

    /// The shared library that `file` is, or that it compiles to.
    pub fn library_for(&self, file: &Path, environment: Environment<'_>) -> LoadResult<Compiled> {
        let Some(language) = Language::of(file) else {
            return Ok(Compiled { library: file.into(), _folder: None });
        };
        if !self.compile_sources {
            return Err(LoadCause::CompilingOff);
        }
        cache::library_for(file, &Compiler::find(language, environment)?, self.cache.as_deref())
    }

    /// The classes in `file`, whose extension says what it is. Whatever is not source is taken for a library.
    fn classes_in_file(&self, file: &Path, environment: Environment<'_>) -> LoadResult<Vec<TransformClass>> {
        // Given a bare file name, the system would search folders of its own.
        let file = std::path::absolute(file).map_err(OpenError::Unreadable)?;
        match fs::metadata(&file) {
            Ok(found) if found.is_file() => {}
            Ok(found) if found.is_dir() => return Err(OpenError::NotALibrary("a folder").into()),
            Ok(_) => return Err(OpenError::NotALibrary("a pipe or a device").into()),
            Err(error) if error.kind() == NotFound => return Err(LoadCause::MissingFile(file)),
            Err(error) => return Err(OpenError::Unreadable(error).into()),
        }
        if let Some(engine) = scripts::engine_for(&file) {
            // SAFETY: this is the SDK's own table, which is static.
            return unsafe { handshake::classes_of(engine()?) };
        }
        handshake::open(&self.library_for(&file, environment)?.library)
    }
}

/// The classes that are linked into the host. They are known by name alone.
pub fn stock_classes() -> Vec<TransformClass> {
    let plugins = [dtspump_stock::plugin_info()].into_iter().chain(scripts::engines().flatten());
    plugins.flat_map(own_classes).collect()
}

/// Whether `class` is a stock transform or a script engine.
pub fn is_built_in(class: &TransformClass) -> bool {
    stock_classes().contains(class)
}

/// Whether `class` is a stock transform, which makes each column that it writes from the one that it reads there.
pub fn pairs_columns(class: &TransformClass) -> bool {
    own_classes(dtspump_stock::plugin_info()).contains(class)
}

fn own_classes(info: &'static DTSPluginInfo) -> Vec<TransformClass> {
    // SAFETY: only the SDK's own tables are passed, which are static.
    unsafe { handshake::classes_of(info) }.expect("it was built with the host")
}

/// The classes of a plugin that an embedding program has linked in.
///
/// # Safety
/// `info` is as the header describes it.
pub unsafe fn linked_classes(info: &'static DTSPluginInfo) -> Result<Vec<TransformClass>, PackageError> {
    const NAME: &str = "(linked in)";
    // SAFETY: the caller's promise.
    let classes =
        unsafe { handshake::classes_of(info) }.map_err(|cause| LoadError { plugin: NAME.into(), cause });
    classes.map_err(|error| PackageError::new(error.to_string()).of_transform(NAME))
}

fn choose(classes: Vec<TransformClass>, wanted: Option<&str>) -> LoadResult<TransformClass> {
    let known = || classes.iter().map(|class| class.name().to_owned()).collect();
    match (wanted, &classes[..]) {
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(LoadCause::AmbiguousClass(known())),
        (Some(wanted), _) => (classes.iter().find(|class| class.name() == wanted).cloned())
            .ok_or_else(|| LoadCause::UnknownClass { class: wanted.to_owned(), known: known() }),
    }
}
