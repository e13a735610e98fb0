# Runs the package, compares its output with expected.csv, and holds the plugin to the host's rules.
# Given the absolute path of a built library, it tests that in place of the source file.
set -eu
cd "$(dirname "$0")"
plugin=${1:-@PLUGIN@}
dtspump run package.toml --set "Plugin=$plugin" --quiet
diff -u expected.csv out.csv
dtspump plugin check "$plugin" --package package.toml --set "Plugin=$plugin" --quiet
echo "@NAME@: passed"
