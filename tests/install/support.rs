//! A user's folder, outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A path in the project, from its top.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The fenced block of the manual's page that starts with `start`.
#[track_caller]
pub fn block(start: &str) -> &'static str {
    let blocks = include_str!("../../docs/install.md").split("```").skip(1).step_by(2);
    let mut bodies = blocks.map(|block| block.split_once('\n').unwrap().1.trim_end());
    bodies.find(|body| body.starts_with(start)).expect("the page has that block")
}

pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs commands here, which must succeed, and gives their standard output.
    #[track_caller]
    pub fn shell(&self, commands: &str) -> String {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", commands]).current_dir(self.path(""));
        bash.env("HERE", self.path("")).env("PROJECT", project("")).env("SCRATCH", scratch);
        bash.env("PREFIX", self.path("prefix")).env("CARGO_INSTALL_ROOT", self.path("prefix"));
        bash.env("PATH", format!("{}:{}", self.path("prefix/bin").display(), env::var("PATH").unwrap()));
        bash.env("XDG_CACHE_HOME", self.path("cache")).env("XDG_DATA_HOME", self.path("data"));
        // Third-party crates are compiled once for all tests, and what is built from them lands here.
        bash.env("CARGO_BUILD_BUILD_DIR", scratch.parent().unwrap());
        bash.env("CARGO_TARGET_DIR", self.path("target")).env("CARGO_TERM_COLOR", "never");
        // Cargo gives a test the folders of its own libraries.
        bash.env_remove("LD_LIBRARY_PATH").env_remove("DTSPUMP_PLUGIN_PATH");
        let output = bash.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(output.status.success(), "{commands}\n{stdout}{stderr}");
        stdout
    }

    /// Has builds here use the project's dev profile, without which they could share nothing with its own.
    pub fn share_the_profile(&self) {
        let manifest: toml::Table = fs::read_to_string(project("Cargo.toml")).unwrap().parse().unwrap();
        let dev = manifest["profile"]["dev"].clone();
        let config = toml::toml! {
            build.incremental = false
            profile.dev = dev
        };
        self.write(".cargo/config.toml", &config.to_string());
    }
}
