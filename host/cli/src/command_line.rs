//! Hides secrets in the process's own arguments, which `ps` shows to every user of the machine.

use std::ffi::OsString;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use dtspump::package::{Package, hide_passwords, passwords_in_connection};

/// Hides each password that is written as one.
pub fn hide_passwords_in(words: &[OsString]) {
    if words.iter().any(|word| !passwords(&word.to_string_lossy()).is_empty()) {
        overwrite(passwords);
    }
}

/// Hides what `--set` gives to the variables that are secret in `package`.
pub fn hide_settings(package: &Package, settings: &[(String, String)]) {
    let Some(Ok(variables)) = (!settings.is_empty()).then(|| package.start_variables(settings)) else {
        return;
    };
    let shown = variables.unsecret();
    let is_secret = |name: &&String| shown.iter().all(|(shown, _)| shown != *name);
    let secret = Vec::from_iter(settings.iter().map(|(name, _)| name).filter(is_secret));
    if !secret.is_empty() {
        overwrite(|word| {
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

/// Puts stars in the places that `find` gives for each argument. The command works from its own copies.
///
/// Where `/proc` does not allow it, there is nothing else to try.
fn overwrite(find: impl Fn(&str) -> Vec<Range<usize>>) -> Option<()> {
    // The 48th and 49th fields bound the arguments. The second is the program's name, in brackets.
    let status = fs::read("/proc/self/stat").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut bounds = status.rsplit_once(')')?.1.split_whitespace().skip(45).map_while(|it| it.parse().ok());
    let (start, end): (u64, u64) = (bounds.next()?, bounds.next()?);

    let memory = File::options().read(true).write(true).open("/proc/self/mem").ok()?;
    let mut arguments = vec![0; end.checked_sub(start)? as usize];
    memory.read_exact_at(&mut arguments, start).ok()?;
    for word in arguments.split_mut(|&byte| byte == 0) {
        // One byte stands for each that is not ASCII, so that the places fit.
        let text =
            String::from_iter(word.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '_' }));
        find(str::from_utf8(word).unwrap_or(&text)).into_iter().for_each(|place| word[place].fill(b'*'));
    }
    memory.write_all_at(&arguments, start).ok()
}
