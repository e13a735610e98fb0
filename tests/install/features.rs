//! The cargo features.

use std::collections::BTreeSet;

use crate::support::{Home, block};

/// Each feature, and a crate that it brings in.
const FEATURES: [(&str, Option<&str>); 10] = [
    ("arrow", Some("arrow-ipc")),
    ("cli", Some("clap")),
    ("compression", Some("zstd")),
    ("excel", Some("calamine")),
    ("jscript", Some("rquickjs")),
    ("odbc", None),
    ("parquet", Some("parquet")),
    ("postgres", Some("rustls")),
    ("sqlite", Some("libsqlite3-sys")),
    ("vbscript", Some("dtspump-vbscript")),
];

#[track_caller]
fn cargo(command: &str, feature: &str, more: &str) -> String {
    let choice = format!("--locked --package dtspump --no-default-features --features '{feature}'");
    Home::new().shell(&format!(r#"cd "$PROJECT"; cargo {command} {choice} {more}"#))
}

#[test]
fn every_feature_is_a_default_and_is_documented() {
    let manifest: toml::Table = include_str!("../../host/Cargo.toml").parse().unwrap();
    let (mut features, names) = (manifest["features"].as_table().unwrap().clone(), FEATURES.map(|it| it.0));
    assert_eq!(features.remove("default").unwrap(), names.to_vec().into());
    assert_eq!(Vec::from_iter(features.keys()), names);
    for name in names {
        assert!(include_str!("../../docs/install.md").contains(&format!("\n| `{name}` |")), "{name}");
    }
}

#[test]
#[ignore = "asks cargo about every feature"]
fn a_feature_that_is_off_takes_its_dependencies_along() {
    let crates = |feature| -> BTreeSet<String> {
        let tree = cargo("tree", feature, "--edges normal --prefix none");
        tree.lines().map(|line| line.split(' ').next().unwrap().into()).collect()
    };
    let always = crates("");
    for (feature, name) in FEATURES.into_iter().filter_map(|(feature, name)| Some((feature, name?))) {
        assert!(!always.contains(name) && crates(feature).contains(name), "{feature}: {name}");
    }
}

#[test]
#[ignore = "checks the library eleven times"]
fn clippy_passes_with_no_feature_and_with_each_alone() {
    for feature in [""].into_iter().chain(FEATURES.map(|(feature, _)| feature)) {
        // Each would leave a large cache that nothing reads.
        cargo("clippy", feature, "--config profile.dev.package.dtspump.incremental=false -- -D warnings");
    }
}

#[test]
#[ignore = "builds the library again"]
fn a_program_with_no_feature_runs_a_job_and_names_what_it_lacks() {
    let home = Home::new();
    home.share_the_profile();
    home.write("src/main.rs", include_str!("embedder.rs"));
    home.write("Cargo.toml", "[package]\nname = 'embedder'\nedition = '2024'\n[workspace]\n");
    home.shell(
        r#"cp "$PROJECT"/{Cargo.lock,plugins/phone-c/phone.c} .
        cargo add dtspump --path "$PROJECT/host" --no-default-features
        cargo build
        echo 'id,phone' > in.csv; echo '1,555.010.4477' >> in.csv
        gzip < in.csv > packed.csv; touch in.{db,js,parquet,vbs,xlsx}"#,
    );
    let here = home.path("").display().to_string();
    let connections = format!(
        "[connections]
lite = 'in.db'
server = 'postgres:///a?host={here}'
odbc = 'odbc:Driver={here}none.so'"
    );
    let run = |source: &str, destination: &str, plugin: &str| {
        let task = format!("source = {{ {source} }}\ndestination = {{ {destination} }}");
        let transform = format!("transform = [{{ plugin = '{plugin}', columns = ['phone'] }}]");
        home.write("job.toml", &format!("{connections}\n[[task]]\n{task}\n{transform}"));
        home.shell(r#"target/debug/embedder "$(cat job.toml)""#)
    };
    let (source, destination) = ("file = 'in.csv'", "file = 'out.csv'");
    let lacks = |feature: &str, said: String| {
        assert!(said.contains(&block("this build").replace("sqlite", feature)), "{feature}: {said}");
        assert_eq!(home.shell("ls -A | grep out || true"), "");
    };
    for (feature, end) in [
        ("arrow", "stream = 'rows'"),
        ("excel", "file = 'in.xlsx'"),
        ("odbc", "connection = 'odbc', table = 't'"),
        ("parquet", "file = 'in.parquet'"),
        ("postgres", "connection = 'server', table = 't'"),
        ("sqlite", "connection = 'lite', table = 't'"),
    ] {
        lacks(feature, run(end, destination, "upper"));
        lacks(feature, run(source, end, "upper"));
    }
    lacks("compression", run("file = 'packed.csv'", destination, "upper"));
    lacks("compression", run(source, "file = 'out.csv.zst'", "upper"));
    for (feature, file) in [("jscript", "in.js"), ("vbscript", "in.vbs")] {
        lacks(feature, run(source, destination, file));
        lacks(feature, run(source, destination, feature));
    }

    assert_eq!(run(source, destination, "phone.c"), "done\n");
    assert_eq!(home.read("out.csv"), "id,phone\n1,(555) 010-4477\n");
}
