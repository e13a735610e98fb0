//! A script transform's parameters, and the text that they lead to.

use std::path::PathBuf;
use std::{fmt, fs};

use dtspump_automation::Locale;
use dtspump_plugin::{Error, Host, Result};
use encoding_rs::Encoding;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;

/// The `parameters` of a script transform.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Parameters {
    file: Option<String>,
    script: Option<String>,
    pub(crate) entry: Option<String>,
    locale: Option<String>,
    encoding: Option<String>,
}

/// What the package and the run decide for a script.
pub struct ScriptSettings {
    /// How dates and numbers read and print.
    pub locale: &'static Locale,
    /// Where relative paths start.
    pub folder: PathBuf,
    /// Whether the run must write nothing and start no program.
    pub is_preview: bool,
    /// The encoding of text files that have no byte order mark.
    pub encoding: &'static Encoding,
}

/// A script's text, and what messages call it.
pub(crate) struct ScriptSource {
    pub name: String,
    pub text: String,
}

impl Parameters {
    pub(crate) fn settings(&self, host: &Host) -> Result<ScriptSettings> {
        let label = self.encoding.as_deref().unwrap_or("utf-8");
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            let advice = "give a name such as \"windows-1252\"";
            Error::fatal(format_args!("the parameter `encoding` is {label:?}; {advice}"))
        })?;
        let locale = self.locale.as_deref().map_or(Ok(Locale::unspecified()), Locale::find)?;
        Ok(ScriptSettings { locale, folder: host.resolve(""), is_preview: host.is_preview(), encoding })
    }

    pub(crate) fn source(&self, settings: &ScriptSettings) -> Result<ScriptSource> {
        match (&self.file, &self.script) {
            (Some(file), None) => {
                let text = read(settings.folder.join(file), settings.encoding)
                    .map_err(|cause| Error::fatal(format_args!("{file}: {cause}")))?;
                Ok(ScriptSource { name: file.clone(), text })
            }
            (None, Some(text)) => Ok(ScriptSource { name: "script".into(), text: text.clone() }),
            _ => Err(Error::fatal("give either the parameter `file` or the parameter `script`")),
        }
    }
}

fn read(path: PathBuf, encoding: &'static Encoding) -> Result<String> {
    if fs::metadata(&path)?.len() > MAX_SCRIPT_BYTES {
        return Err(Error::fatal(format_args!("a script may have up to {} MiB", MAX_SCRIPT_BYTES >> 20)));
    }
    match encoding.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(Error::fatal(format_args!(
            "it is not {} text; save it as UTF-8, or set the parameter `encoding`, such as \"windows-1252\"",
            encoding.name()
        ))),
    }
}

impl ScriptSource {
    /// The error, with its place and the text of its line.
    pub fn explain(&self, error: &dtspump_automation::Error) -> impl fmt::Display {
        const SHOWN: usize = 100;
        let Some(place) = error.position else { return format!("{}: {error}", self.name) };
        let line = self.text.lines().nth(place.line.saturating_sub(1) as usize).unwrap_or_default().trim();
        let shown = match line.char_indices().nth(SHOWN) {
            Some((end, _)) => format!(", in `{}...`", &line[..end]),
            None if line.is_empty() => String::new(),
            None => format!(", in `{line}`"),
        };
        format!("{}:{}:{}: {error}{shown}", self.name, place.line, place.column)
    }
}
