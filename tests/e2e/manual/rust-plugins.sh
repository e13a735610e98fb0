share_rust_builds

whole_plugin() {
    dtspump plugin new scale --lang rust
    cd scale
    cp "$1" src/lib.rs
    cargo build --release
}

package() {
    lines quantity 2 > in.csv
    run_block "$1" '[[task]]' "source.file = 'in.csv'" "destination.file = 'out.csv'"
    holds out.csv quantity 24
}

# Scale gets a twin for Round, and the crate stands for both crates.
linked() {
    sed -i '/export!/d' src/lib.rs
    { sed '/^use /d; s/Scale/Round/; s/"scale"/"round"/' src/lib.rs; lines 'use crate as my_transforms;'; } > twin.rs
    cat twin.rs "$1" >> src/lib.rs
    cargo build --release
    dtspump plugin info target/release/libscale.so --json | grep '"scale".*"round"'
}
