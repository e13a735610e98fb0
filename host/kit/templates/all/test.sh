# Runs the package, compares its output with expected.csv, and holds the plugin to the host's rules.
set -eu
cd "$(dirname "$0")"
dtspump run package.toml --quiet
diff -u expected.csv out.csv
dtspump plugin check @PLUGIN@ --package package.toml --quiet
echo "@NAME@: passed"
