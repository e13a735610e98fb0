//! `${NAME}` in text. `$${` is a literal `${`.

use std::path::{Path, PathBuf};

use crate::error::{Checked, PackageError};

/// `path` written so that nothing in it is taken for a variable, for a package that is built in code.
pub fn literal_path(path: &Path) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| text.replace("${", "$${").into())
}

/// `text` with each `${NAME}` replaced by `value_of(NAME)`. The values are not looked into.
pub fn fill(mut text: &str, mut value_of: impl FnMut(&str) -> Checked<String>) -> Checked<String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            text = after;
            continue;
        }
        let Some((name, rest)) = after.split_once('}').filter(|(name, _)| !name.is_empty()) else {
            return Err(PackageError::new("`${` must be followed by a variable's name and `}`")
                .help("for the characters `${` themselves, write `$${`"));
        };
        filled.extend([before, &value_of(name)?]);
        text = rest;
    }
    Ok(filled + text)
}

/// The names in `text`.
pub fn references(text: &str) -> Checked<Vec<String>> {
    let mut names = Vec::new();
    fill(text, |name| {
        names.push(name.to_owned());
        Ok(String::new())
    })?;
    Ok(names)
}

/// Whether `text` looks as if its author expects a variable to be filled in.
pub fn has_reference(text: &str) -> bool {
    references(text).is_ok_and(|names| !names.is_empty())
}
