//! Finds the system's C or C++ compiler, and runs it on one plugin.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

use dtspump_core::os::libraries::{LINK_FLAGS, path_from_bytes};
pub use dtspump_headers::HEADERS;

use super::error::{LoadCause, LoadResult, first_lines};

/// Source that was written for DTS casts between pointer types freely, as its compiler allowed.
pub const FLAGS: [&str; 3] = ["-O2", "-fvisibility=hidden", "-fno-strict-aliasing"];

/// A language that plugins are compiled from.
pub(super) struct Language {
    name: &'static str,
    pub extensions: &'static [&'static str],
    compilers: [&'static str; 3],
    compiler_variable: &'static str,
    flags_variable: &'static str,
}

pub(super) const LANGUAGES: [Language; 2] = [
    Language {
        name: "C",
        extensions: &["c"],
        compilers: ["cc", "gcc", "clang"],
        compiler_variable: "CC",
        flags_variable: "CFLAGS",
    },
    Language {
        name: "C++",
        extensions: &["cpp", "cc", "cxx"],
        compilers: ["c++", "g++", "clang++"],
        compiler_variable: "CXX",
        flags_variable: "CXXFLAGS",
    },
];

impl Language {
    pub fn of(file: &Path) -> Option<&'static Self> {
        let extension = file.extension()?.to_str()?;
        LANGUAGES.iter().find(|language| language.extensions.contains(&extension))
    }
}

/// A compiler with its options. Its hash changes when a build's result might.
#[derive(Hash)]
pub(super) struct Compiler {
    program: PathBuf,
    installed: Option<SystemTime>,
    before_source: Vec<String>,
    after_source: Vec<String>,
    headers: &'static [(&'static str, &'static str)],
}

/// Gives the value of an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// A library that has just been built.
pub(super) struct Built {
    pub library: PathBuf,
    /// The source and what it includes, less our headers and the system's.
    pub inputs: Vec<PathBuf>,
}

impl Compiler {
    /// Finds the compiler for `language`. It starts no process, since it also runs when the library is in the cache.
    pub fn find(language: &Language, environment: Environment<'_>) -> LoadResult<Self> {
        let words = |variable| -> Vec<String> {
            let value = environment(variable).unwrap_or_default();
            value.to_string_lossy().split_whitespace().map(str::to_owned).collect()
        };
        // The variable may hold a whole command, such as `ccache gcc`.
        let mut command = words(language.compiler_variable).into_iter();
        let tried =
            command.next().map_or_else(|| language.compilers.map(str::to_owned).into(), |name| vec![name]);
        let path = environment("PATH").unwrap_or_default();
        let Some(program) = tried.iter().find_map(|name| find_program(name, &path)) else {
            let variable = language.compiler_variable;
            return Err(LoadCause::NoCompiler { language: language.name, tried, variable });
        };
        let flags = FLAGS.map(str::to_owned).into_iter().chain(words(language.flags_variable));
        let installed = fs::metadata(&program).and_then(|found| found.modified()).ok();
        let before_source = command.chain(flags).collect();
        let after_source = words("LDFLAGS").into_iter().chain(LINK_FLAGS.map(str::to_owned)).collect();
        Ok(Self { program, installed, before_source, after_source, headers: &HEADERS })
    }

    /// Compiles `source`, an absolute path, inside the empty `folder`.
    pub fn build(&self, source: &Path, folder: &Path) -> LoadResult<Built> {
        let [library, rule] = ["plugin", "inputs"].map(|name| folder.join(name));
        for (name, text) in self.headers {
            fs::write(folder.join(name), text).map_err(failed("writing", &folder.join(name)))?;
        }
        let mut command = Command::new(&self.program);
        command.args(&self.before_source).arg("-I").arg(folder);
        command.args(["-MMD", "-MT", "plugin", "-MF"]).arg(&rule);
        command.arg(source).arg("-o").arg(&library).args(&self.after_source);
        let output = command.stdin(Stdio::null()).output().map_err(failed("running", &self.program))?;
        if !output.status.success() {
            let report = first_lines(&String::from_utf8_lossy(&output.stderr));
            let silent = || format!("{} ended with {}", self.program.display(), output.status);
            return Err(LoadCause::Compile(if report.is_empty() { silent() } else { report }));
        }
        let mut inputs = prerequisites(&fs::read(&rule).map_err(failed("reading", &rule))?);
        inputs.retain(|input| input.parent() != Some(folder));
        Ok(Built { library, inputs })
    }
}

pub(super) fn failed(doing: &str, path: &Path) -> impl FnOnce(io::Error) -> LoadCause {
    move |cause| LoadCause::Build { doing: format!("{doing} {}", path.display()), cause }
}

fn find_program(name: &str, path: &OsString) -> Option<PathBuf> {
    if name.contains(std::path::is_separator) {
        return Some(PathBuf::from(name)).filter(|program| program.is_file());
    }
    let folders = env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}

/// The files after the colon of a rule for `make`.
fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    let mut bytes = rule.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let letter = match (byte, bytes.peek()) {
            (b'\\', Some(b' ' | b'\t' | b'#')) | (b'$', Some(b'$')) => bytes.next(),
            (b'\\', Some(b'\n')) | (b' ' | b'\n', _) => None,
            _ => Some(byte),
        };
        match (letter, words.last_mut()) {
            (Some(letter), Some(word)) => word.push(letter),
            _ => words.push(Vec::new()),
        }
    }
    words.iter().skip(1).filter(|word| !word.is_empty()).map(|word| path_from_bytes(word)).collect()
}
