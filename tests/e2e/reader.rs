//! Follows a page of the manual from top to bottom, as its reader would. No fenced block goes untested:
//!
//! | The block | Is |
//! |---|---|
//! | `sh` | run |
//! | `text`, `json` | looked for in what was printed last, less any timings |
//! | after "Save this as `NAME`:" | saved, for a later block to use |
//! | with a second word, as in `toml upsert` | given as `$1` to that function of `manual/PAGE.sh`; `text` and `json` are then looked for in what it prints |
//!
//! That script's `set_up` runs first, and `manual/common.sh` has what the scripts share.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome, project};

pub struct Block {
    line: usize,
    language: String,
    function: Option<String>,
    /// The name in the "Save this as" before it.
    file: Option<String>,
    text: String,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut prose) = (Vec::new(), String::new());
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        let Some(fence) = ["```", "~~~"].into_iter().find(|fence| text.trim_start().starts_with(fence))
        else {
            prose = format!("{prose} {text}");
            continue;
        };
        let mut words = text.trim_start()[fence.len()..].split_whitespace().map(str::to_owned);
        let named = prose.trim_end().strip_suffix("`:").and_then(|it| it.rsplit_once("this as `"));
        let body = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != fence);
        blocks.push(Block {
            line,
            language: words.next().unwrap_or_default(),
            function: words.next(),
            file: named.map(|(_, name)| name.to_owned()).filter(|name| !name.contains('`')),
            text: body.map(|text| format!("{text}\n")).collect(),
        });
        prose.clear();
    }
    blocks
}

pub struct Reader {
    pub folder: Folder,
    environment: HashMap<&'static str, OsString>,
}

impl Reader {
    /// One who has the command on the path, and an empty home folder.
    pub fn new() -> Self {
        let (folder, scratch) = (Folder::new(), Path::new(env!("CARGO_TARGET_TMPDIR")));
        let commands = Path::new(env!("CARGO_BIN_EXE_dtspump")).parent().unwrap();
        let in_real_home =
            |variable, name| env::var_os(variable).map_or(env::home_dir().unwrap().join(name), PathBuf::from);
        let paths = [
            ("PATH", format!("{}:{}", commands.display(), env::var("PATH").unwrap()).into()),
            ("CARGO_HOME", in_real_home("CARGO_HOME", ".cargo")),
            ("RUSTUP_HOME", in_real_home("RUSTUP_HOME", ".rustup")),
            ("HOME", folder.path("")),
            ("XDG_CACHE_HOME", scratch.join("cache")),
            ("XDG_DATA_HOME", folder.path("data")),
            ("SCRATCH", scratch.into()),
            ("PROJECT", project("")),
        ];
        Self { folder, environment: paths.map(|(name, path)| (name, path.into())).into() }
    }

    /// One who starts with the files of a folder of the project.
    pub fn at(path: &str) -> Self {
        let reader = Self::new();
        reader.shell(&format!(r#"cp -R "$PROJECT/{path}/." ."#));
        reader
    }

    /// Makes `server` the one that `psql` and the command reach by default.
    pub fn with_server(mut self, server: &PostgresServer) -> Self {
        let port = server.port.to_string();
        let settings =
            [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "pump"), ("PGDATABASE", "postgres")];
        self.environment.extend(settings.map(|(name, value)| (name, value.into())));
        self
    }

    fn try_shell(&self, commands: &str) -> Outcome {
        let script = format!(
            r#"exec 2>&1; . "$PROJECT/tests/e2e/manual/common.sh"
            [ ! -e ~/.here ] || cd "$(cat ~/.here)"
            {commands}
            pwd > ~/.here"#
        );
        // A block that hangs fails. One may have to build the SDK.
        let mut bash = Command::new("timeout");
        bash.args(["20m", "bash", "-eo", "pipefail", "-c", &script])
            .current_dir(self.folder.path(""))
            .stdin(Stdio::null());
        bash.envs(&self.environment).env_remove("DTSPUMP_PLUGIN_PATH").output().unwrap().into()
    }

    /// Runs commands where the last ones left off, and gives all that they print.
    #[track_caller]
    pub fn shell(&self, commands: &str) -> String {
        self.try_shell(commands).exits(0).stdout
    }

    pub fn follow(&self, page: &str) {
        self.try_follow(page, &fs::read_to_string(project(page)).unwrap())
            .unwrap_or_else(|it| panic!("{it}"));
    }

    pub fn try_follow(&self, page: &str, text: &str) -> Result<(), String> {
        let name = page.trim_start_matches("docs/").trim_end_matches(".md");
        let script = project(&format!("tests/e2e/manual/{name}.sh"));
        let load = if script.exists() { format!(". {script:?}\n") } else { String::new() };
        let run = |commands: &str| match self.try_shell(&format!("{load}{commands}")) {
            Outcome { code: Some(0), stdout, .. } => Ok(stdout),
            Outcome { stdout, .. } => Err(format!("it failed:\n{stdout}")),
        };
        run("set_up").map_err(|fault| format!("{page}: set_up: {fault}"))?;

        let (mut printed, mut unused) = (None, None);
        for block in blocks(text) {
            let place = |fault: String| format!("{page}:{}: {fault}", block.line);
            let is_output = matches!(&*block.language, "text" | "json") && block.file.is_none();
            if let Some(file) = &block.file {
                self.folder.write(file, &block.text);
                unused = Some(place(format!("nothing is run after {file} is saved")));
            } else if let Some(function) = &block.function {
                self.folder.write(".block", &block.text);
                let commands = format!("declare -F {function} > /dev/null || fail no function {function}");
                (printed, unused) =
                    (Some(run(&format!("{commands}\n{function} ~/.block")).map_err(place)?), None);
            } else if block.language == "sh" {
                (printed, unused) = (Some(run(&block.text).map_err(place)?), None);
            } else if !is_output {
                return Err(place("nothing tests this block; tests/e2e/reader.rs has the ways".into()));
            }
            if is_output {
                let printed = printed.take().ok_or_else(|| place("nothing was run to print this".into()))?;
                find_output(&block, &printed).map_err(place)?;
            }
        }
        unused.map_or(Ok(()), Err)
    }
}

fn find_output(block: &Block, printed: &str) -> Result<(), String> {
    let missing = if block.language == "json" {
        let shown: Value = serde_json::from_str(&block.text).map_err(|error| error.to_string())?;
        let mut objects = printed.lines().filter_map(|line| serde_json::from_str(line).ok());
        (!objects.any(|object| is_part_of(&shown, &object))).then_some(block.text.as_str())
    } else {
        let printed = untimed(printed);
        block.text.lines().find(|line| !printed.contains(&untimed(line)))
    };
    missing.map_or(Ok(()), |missing| Err(format!("no `{missing}` in:\n{printed}")))
}

/// An object must have the same keys, and a list may have more items.
fn is_part_of(shown: &Value, printed: &Value) -> bool {
    match (shown, printed) {
        (Value::Object(shown), Value::Object(printed)) => {
            let is_same = |(key, value): (&String, _)| {
                printed.get(key).is_some_and(|it| key.contains("seconds") || is_part_of(value, it))
            };
            shown.len() == printed.len() && shown.iter().all(is_same)
        }
        (Value::Array(shown), Value::Array(printed)) => {
            shown.iter().all(|shown| printed.iter().any(|printed| is_part_of(shown, printed)))
        }
        _ => shown == printed,
    }
}

/// The text with one word in place of each length of time.
fn untimed(text: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for word in text.split_inclusive([' ', '\n']) {
        let follows_number = kept.last().is_some_and(|it| it.trim().parse::<f64>().is_ok());
        if follows_number && ["ms", "s", "nanoseconds"].contains(&word.trim()) {
            kept.pop();
            kept.extend(["TIME", &word[word.trim_end().len()..]]);
        } else {
            kept.push(word);
        }
    }
    kept.concat()
}
