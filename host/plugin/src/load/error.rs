//! Why a plugin did not load.

use std::io;
use std::path::PathBuf;

use dtspump_core::feature::LeftOut;
use dtspump_core::os::libraries::OpenError;
use dtspump_runtime::keys::CLASS;

/// A plugin that did not load, and why.
#[derive(Debug, thiserror::Error)]
#[error("cannot load plugin `{plugin}`: {cause}")]
pub struct LoadError {
    /// The plugin, as the package names it.
    pub plugin: String,
    /// The cause, with the way out.
    pub cause: LoadCause,
}

/// The result of one step of loading a plugin.
pub(super) type LoadResult<T> = Result<T, LoadCause>;

/// The cause of a [`LoadError`].
#[derive(Debug, thiserror::Error)]
pub enum LoadCause {
    #[error("there is no file {}", .0.display())]
    MissingFile(PathBuf),
    #[error(
        "it is not a stock transform{}; {}",
        places_tried(.tried),
        .nearest.as_ref().map_or("a file needs its extension, as in `phone.c`".into(), |name| format!("did you mean `{name}`?"))
    )]
    UnknownName { tried: Vec<PathBuf>, nearest: Option<String> },
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(
        "it does not export DTSGetPluginInfo; end a C or C++ plugin with DTS_PLUGIN(classes), and a Rust one \
         with the SDK's export macro"
    )]
    NoEntryPoint,
    #[error(
        "it was built for version {0} of the plugin ABI, and this dtspump knows version {known}; upgrade \
         dtspump, or build the plugin again with this one's header",
        known = dtspump_plugin::sys::DTS_ABI_VERSION
    )]
    NewerAbi(u32),
    #[error(
        "its {name} has {theirs} bytes where the host's has {ours}; build it again with an unchanged dtspump.h \
         and no option or pragma that packs structs"
    )]
    ChangedSize { name: &'static str, theirs: u32, ours: u32 },
    #[error(
        "its Rust types are laid out unlike the host's; build it again with the SDK of this dtspump\n{0}"
    )]
    ChangedLayout(String),
    #[error("its DTSGetPluginInfo gives {0}; let DTS_PLUGIN define it, from a full table of classes")]
    Malformed(&'static str),
    #[error("it has no class `{class}`; set {CLASS} to one of: {}", .known.join(", "))]
    UnknownClass { class: String, known: Vec<String> },
    #[error("it has several classes; set {CLASS} to one of: {}", .0.join(", "))]
    AmbiguousClass(Vec<String>),
    #[error("this host does not compile plugins from source; build it as a shared library")]
    CompilingOff,
    #[error(transparent)]
    LeftOut(#[from] LeftOut),
    #[error(
        "there is no {language} compiler to build it with (tried {}); install one, or name it in {variable}",
        .tried.join(", ")
    )]
    NoCompiler { language: &'static str, tried: Vec<String>, variable: &'static str },
    #[error("it does not compile:\n{0}")]
    Compile(String),
    #[error("it could not be built: {doing}: {cause}")]
    Build { doing: String, cause: io::Error },
}

fn places_tried(folders: &[PathBuf]) -> String {
    let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    let places = ", nor is it in DTSPUMP_PLUGIN_PATH or your plugin folder";
    if folders.is_empty() { String::new() } else { format!("{places} (tried {})", folders.join(", ")) }
}

/// The start of a long report, which is where its cause is.
pub(super) fn first_lines(report: &str) -> String {
    const MOST: usize = 40;
    let mut lines: Vec<&str> = report.trim().lines().take(MOST + 1).collect();
    if let Some(last) = lines.get_mut(MOST) {
        *last = "...";
    }
    lines.join("\n")
}
