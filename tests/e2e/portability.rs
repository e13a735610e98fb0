//! What keeps the host ready for another operating system.

use std::fs;

use crate::support::project;

#[test]
fn only_one_module_knows_the_operating_system() {
    const SIGNS: [&str; 9] = [
        "libc::",
        "signal_hook",
        "::os::unix",
        "::os::fd",
        "::os::linux",
        "/proc/",
        "/dev/",
        "cfg(unix",
        "target_os",
    ];
    let sources = |pattern| glob::glob(project(pattern).to_str().unwrap()).unwrap().map(Result::unwrap);
    let (module, mut found) = (project("host/core/src/os"), Vec::new());
    for file in sources("host/**/*.rs") {
        let text = fs::read_to_string(&file).unwrap();
        let code = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//")));
        let signs = SIGNS.into_iter().filter(|sign| code.iter().any(|line| line.contains(sign)));
        found.extend(signs.map(|sign| (file.clone(), sign)));
    }
    let (inside, outside): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|(file, _)| file.starts_with(&module));
    assert!(!inside.is_empty(), "the search does not reach {}", module.display());
    assert_eq!(outside, [], "move these behind functions of {}", module.display());
}

#[test]
fn the_command_uses_only_the_public_api() {
    let manifest: toml::Table = fs::read_to_string(project("host/cli/Cargo.toml")).unwrap().parse().unwrap();
    let dependencies = manifest["dependencies"].as_table().unwrap();
    // The kit has only the files that `plugin new` writes.
    let ours = dependencies.keys().filter(|name| name.starts_with("dtspump") && *name != "dtspump-kit");
    assert_eq!(Vec::from_iter(ours), ["dtspump"]);
    assert_eq!(dependencies["dtspump"]["package"].as_str(), Some("dtspump-api"));
}
