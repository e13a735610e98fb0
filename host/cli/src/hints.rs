//! The library's messages name a package's keys. The user of `copy` needs the flags that stand for them.

use std::sync::LazyLock;

use clap::Args;

use super::copy::CopyArguments;

/// The parameters of the stock transforms and the script engines that messages ask for.
const PARAMETERS: [&str; 9] = [
    "start",
    "count",
    "input_format",
    "output_format",
    "directory",
    "if_exists",
    "if_missing",
    "entry",
    "locale",
];

/// Each key, or key and value, and its flag.
static FLAGS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let command = CopyArguments::augment_args(clap::Command::new("copy"));
    let alike = command.get_arguments().filter(|argument| argument.get_id() != "header");
    let alike = alike.filter_map(|it| Some((it.get_id().to_string(), format!("--{}", it.get_long()?))));
    let others = [
        ("format", "--from or --to"),
        ("header = true", "--header"),
        ("header = false", "--no-header"),
        ("plugin", "--transform"),
    ];
    alike
        .chain(others.map(|(key, flag)| (key.into(), flag.into())))
        .chain(PARAMETERS.map(|key| (key.into(), format!("--parameter {key}=..."))))
        .collect()
});

/// Says which flags stand for the keys in `message`.
pub fn flags_for_keys(message: &str) -> Option<String> {
    let quoted = message.split('`').zip(message.split('`').skip(1)).step_by(2);
    // A column may have the name of a key.
    let names: Vec<_> =
        quoted.filter(|(before, _)| !before.ends_with("column ")).map(|(_, name)| name).collect();
    if names.is_empty() {
        return None;
    } else if names.contains(&"parameters") && message.contains("variable") {
        // These are a query's. `--parameter` is for a transform.
        return Some("copy has no variables: put the value itself in --query, or run a package".into());
    }
    let is_named = |key: &str| names.iter().any(|name| *name == key || name.split(" = ").next() == Some(key));
    let named = FLAGS.iter().filter(|(key, _)| is_named(key));
    let flags: Vec<_> = named.map(|(key, flag)| format!("`{key}` is {flag}")).collect();
    (!flags.is_empty()).then(|| format!("with copy, {}", flags.join(" and ")))
}
