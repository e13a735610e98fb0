//! Hides secrets in the process's own arguments, which `ps` shows to every user of the machine.

use std::ffi::OsString;
use std::ops::Range;

use dtspump::package::{Package, hide_passwords, passwords_in_connection};
use dtspump::process::hide_in_arguments;

/// Hides each password that is written as one.
pub fn hide_passwords_in(words: &[OsString]) {
    if words.iter().any(|word| !passwords(&word.to_string_lossy()).is_empty()) {
        hide_in_arguments(passwords);
    }
}

/// Hides what `--set` gives to the variables that are secret in `package`.
pub fn hide_settings(package: &Package, settings: &[(String, String)]) {
    let variables = (!settings.is_empty()).then(|| package.start_variables(settings));
    let Some(Ok(variables)) = variables else { return };
    let shown = variables.unsecret();
    let is_secret = |name: &&String| shown.iter().all(|(shown, _)| shown != *name);
    let secret = Vec::from_iter(settings.iter().map(|(name, _)| name).filter(is_secret));
    if !secret.is_empty() {
        hide_in_arguments(|word| {
            let setting = word.strip_prefix("--set=").unwrap_or(word).split_once('=');
            let setting = setting.filter(|(name, _)| secret.iter().any(|secret| secret == name));
            Vec::from_iter(setting.map(|(_, value)| word.len() - value.len()..word.len()))
        });
    }
}

fn passwords(word: &str) -> Vec<Range<usize>> {
    let hidden = hide_passwords(word).into_bytes();
    let stars = (0..word.len()).filter(|&at| hidden[at] != word.as_bytes()[at]).map(|at| at..at + 1);
    // An ODBC string has more keys for secrets, and may follow a variable's name.
    let start = word.to_ascii_lowercase().find("odbc:").unwrap_or(0);
    let keyed = passwords_in_connection(&word[start..]).into_iter();
    stars.chain(keyed.map(|place| start + place.start..start + place.end)).collect()
}
