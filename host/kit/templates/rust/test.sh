# Runs the unit tests and the package, compares the output with expected.csv, and holds the plugin to the
# host's rules.
set -eu
cd "$(dirname "$0")"
cargo test --release --target-dir target
cargo build --release --target-dir target
dtspump run package.toml --quiet
diff -u expected.csv out.csv
dtspump plugin check @PLUGIN@ --package package.toml --quiet
echo "@NAME@: passed"
