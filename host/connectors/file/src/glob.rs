//! The files that a pattern such as `logs/2031-*.csv` stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ::glob::{MatchOptions, Pattern};

/// A shell's rules, by which only a dot in the pattern matches the dot that hides a file.
const SHELL_MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// The regular files that match, sorted. `None` if `path` is no pattern, or is the real name of a file.
pub fn matching_files(path: &Path) -> io::Result<Option<Vec<PathBuf>>> {
    // The part that exists is taken as it is spelt, so a folder may be called `data [old]`.
    let start = path.ancestors().find(|start| start.symlink_metadata().is_ok()).unwrap_or(Path::new(""));
    let mut parts: Vec<_> =
        path.strip_prefix(start).unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect();
    if !parts.iter().any(|part| is_pattern(part)) {
        return Ok(None);
    }
    if parts.last().is_some_and(|last| last == "**") {
        parts.push("*".into());
    }
    let mut found = vec![start.to_owned()];
    for part in parts {
        // A bracket that opens no set is itself.
        let pattern = Pattern::new(&part).or_else(|_| Pattern::new(&Pattern::escape(&part)));
        let pattern = pattern.map_err(io::Error::other)?;
        let mut folders: Vec<_> =
            found.drain(..).filter(|it| it.as_os_str().is_empty() || it.is_dir()).collect();
        while let Some(folder) = folders.pop() {
            if !is_pattern(&part) {
                found.extend(Some(folder.join(&*part)).filter(|path| path.symlink_metadata().is_ok()));
                continue;
            }
            let explain =
                |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
            for entry in fs::read_dir(Path::new(".").join(&folder)).map_err(explain)? {
                let entry = entry.map_err(explain)?;
                let name = entry.file_name();
                let text = name.to_string_lossy();
                if part != "**" && pattern.matches_with(&text, SHELL_MATCHING) {
                    found.push(folder.join(name));
                } else if part == "**" && entry.file_type()?.is_dir() && !text.starts_with('.') {
                    folders.push(folder.join(name));
                }
            }
            found.extend((part == "**").then_some(folder));
        }
        found.sort();
        found.dedup();
    }
    // A link that leads nowhere stays, so that opening it fails.
    found.retain(|path| path.is_file() || !path.exists());
    Ok(Some(found))
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}
