"""What the tests share."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa

from dtspump import Transform

PROJECT = Path(__file__).resolve().parents[2]
PHONE = Transform(PROJECT / "plugins/phone-c/phone.c", ["phone"])
CRASH = PROJECT / "tests/e2e/plugins/crash.c"
# Only so that a deadlock fails its test.
PATIENCE = 300


def is_bad(number):
    return number % 100 == 7


def phones(count):
    texts = ["12" if is_bad(number) else f"555.{number:07}" for number in range(count)]
    return pa.table({"id": pa.array(range(count), pa.int64()), "phone": pa.array(texts, pa.string())})


def clean(count):
    good = [number for number in range(count) if not is_bad(number)]
    return {"id": good, "phone": [f"(555) {number // 10_000:03}-{number % 10_000:04}" for number in good]}


def bad_ids(count):
    return list(filter(is_bad, range(count)))


def vbscript(body, top="", **keys):
    """`body` comes after the status is set to OK."""
    script = f"{top}\nFunction Main()\nMain = DTSTransformStat_OK\n{body}\nEnd Function"
    return Transform("vbscript", parameters={"script": script}, **keys)


def start_python(code, *arguments):
    """A fresh interpreter, which can import this module."""
    code = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{textwrap.dedent(code)}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], text=True, **pipes)


def outputs(process, exit_code=0):
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == exit_code, output + errors
    return output, errors


def follow_page(name, capsys):
    """Runs the Python blocks of a page in order. A `text` block is what the one before it prints."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (PROJECT / "docs" / name).read_text(), re.M | re.S)
    assert blocks
    scope = {}
    for language, block in blocks:
        if language == "python":
            assert capsys.readouterr().out == ""
            exec(block, scope)
        else:
            assert (language, block) == ("text", capsys.readouterr().out)
    assert capsys.readouterr().out == ""
