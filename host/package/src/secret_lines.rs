//! Finds the secrets in a package's own text, which may be too broken to be read as a package.

use std::ops::Range;

use dtspump_runtime::variables::Secrets;
use toml::de::{DeTable, DeValue};

use crate::suggest::nearest;

/// The places in `text` that may hold a secret variable's value, and those values as far as they can be read.
pub fn secrets_in(text: &str) -> (Vec<Range<usize>>, Secrets) {
    let (mut places, secrets) = (Vec::new(), Secrets::default());
    match DeTable::parse(text) {
        Ok(root) => look_in(root.get_ref(), &mut |place, value| {
            secrets.add(value.as_str().unwrap_or(&text[place.clone()]));
            places.push(place);
        }),
        Err(_) => places = suspect_lines(text),
    }
    places.extend(secrets.find_in(text));
    (places, secrets)
}

/// Finds the values of secret variables. One may be misspelt or misplaced, so any table with a key like `secret` counts.
fn look_in(table: &DeTable<'_>, found: &mut impl FnMut(Range<usize>, &DeValue<'_>)) {
    let is_flag = |key: &str| nearest(key, ["secret"]).is_some();
    let is_secret = table.iter().any(|(key, value)| {
        is_flag(key.get_ref()) && !value.get_ref().is_table() && value.get_ref().as_bool() != Some(false)
    });
    for (key, value) in table {
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
        for item in items {
            match item.get_ref() {
                DeValue::Table(inner) => look_in(inner, found),
                DeValue::Boolean(_) => {}
                other if is_secret && key.get_ref() != "type" => found(item.span(), other),
                _ => {}
            }
        }
    }
}

/// The places that may hold a secret in a text whose syntax is broken, so that nothing tells where a value ends.
/// If the text speaks of a secret, they are all the values that are not under a task's heading.
fn suspect_lines(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut start, mut is_in_task) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n').filter(|_| text.contains("secret")) {
        let heading = line.trim_start().strip_prefix('[').map(|rest| rest.trim_start_matches(['[', ' ']));
        let heading = heading.filter(|name| name.starts_with("task") || name.starts_with("variables"));
        if let Some(name) = heading {
            is_in_task = name.starts_with("task");
        } else if !is_in_task || line.contains("secret") {
            // A line of a value that has several may end in `=`, as Base64 does.
            let value = line.split_once('=').map(|(_, value)| value.trim_start());
            let value = value.filter(|value| !value.is_empty() && !value.starts_with('=')).unwrap_or(line);
            let from = start + line.len() - value.len();
            places.push(from..from + value.trim_end().len());
        }
        start += line.len();
    }
    places
}
