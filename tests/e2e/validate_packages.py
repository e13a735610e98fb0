"""Check the project's packages, and those in its manual, against the JSON Schema.

Usage: validate_packages.py SCHEMA PROJECT
"""

import json
import re
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

ENDS = "[[task]]\nsource.file = 'in.csv'\ndestination.file = 'out.csv'\n"
SLIPS = [
    "max_error = 1",
    "max_errors = 'many'",
    "into = ['N']",
    "source.delimeter = ';'",
    "source.header = 'no'",
    "destination.mode = 'insert'",
    "destination.skip = 1",
    "transform = [{ columns = ['a'] }]",
    "transform = [{ plugin = 'copy', flags = ['fast'] }]",
]

schema, project = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
Draft7Validator.check_schema(schema)
validator = Draft7Validator(schema)


def faults(package: str) -> list[str]:
    # Editors give a TOML date to a schema as text.
    document = json.loads(json.dumps(tomllib.loads(package), default=str))
    return [error.message for error in validator.iter_errors(document)]


texts = [path.read_text() for top in ("examples", "tests/bench") for path in (project / top).rglob("*.toml")]
for page in project / "README.md", *project.glob("docs/*.md"):
    texts += re.findall(r"```toml[^\n]*\n(.*?)```", page.read_text(), re.DOTALL) if page.exists() else []
packages = [text for text in texts if "[[task]]" in text]
assert packages, "no packages were found"

for package in ENDS, *packages:
    assert not faults(package), f"{faults(package)} in:\n{package}"
for slip in SLIPS:
    assert faults(ENDS + slip), f"the schema accepts: {slip}"
SQL = "[[task]]\nconnection = 'db'\nsql = 'SELECT 1'\n"
assert not faults(SQL) and faults(SQL + "batch_size = 5"), "a SQL task takes only its own keys"
