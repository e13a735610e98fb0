//! Tells `dtspump-kit`, through the manifest's `links`, where the sources are that `plugin new` copies.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    // With the whole path, Cargo runs this again if the folder has moved.
    println!("cargo::rerun-if-changed={root}/build.rs\ncargo::metadata=root={root}");
}
