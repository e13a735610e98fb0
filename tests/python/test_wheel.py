"""What the wheel installs, the command above all, and the code of docs/python.md."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support import CRASH, PHONE, PROJECT, follow_page, outputs, start_python
from test_stopping import ENDLESS, wait_for_the_script

import dtspump

COMMAND = [Path(sys.executable).with_name("dtspump")]


def start(*arguments, command=COMMAND, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | environment
    return subprocess.Popen([*command, *arguments], text=True, env=environment, process_group=0, **pipes)


def test_it_is_one_typed_wheel_with_its_licences_and_no_dependency():
    wheel = metadata.distribution("dtspump")
    assert {"py.typed", "_native.pyi", "LICENSE-MIT", "LICENSE-APACHE"} <= {file.name for file in wheel.files}
    assert "-abi3-" in wheel.read_text("WHEEL") and wheel.version == dtspump.__version__
    assert all("extra ==" in requirement for requirement in wheel.requires)
    assert Path(dtspump.__file__).is_relative_to(sys.prefix)
    code = "import dtspump; print({'pyarrow', 'polars', 'duckdb', 'pyspark'} & sys.modules.keys())"
    assert outputs(start_python(code))[0] == "set()\n"


@pytest.mark.parametrize("command", [COMMAND, [sys.executable, "-m", "dtspump"]], ids=["script", "module"])
def test_the_command_runs_the_main_job(command):
    for folder in "examples/customers", "examples/scripts", "plugins/phone-c":
        shutil.copytree(PROJECT / folder, folder, ignore=shutil.ignore_patterns("*.db", "rejected*", "out-*"))
    _, summary = outputs(start("run", "examples/customers/package.toml", command=command))
    assert "6 rows read, 5 written, 1 failed" in summary
    first = sqlite3.connect("examples/customers/shop.db").execute("SELECT country, phone FROM customers")
    assert first.fetchone() == ("USA", "(555) 010-4477")
    report, _ = outputs(start("run", "examples/scripts/package.toml", "--json", command=command))
    assert [task["status"] for task in json.loads(report)["tasks"]] == ["ok", "ok"]
    outs = [Path(f"examples/scripts/out-{name}.csv").read_text() for name in ("vbscript", "jscript")]
    assert outs[0] == outs[1] and outs[0].startswith("order,site,item,quantity\n")
    assert "Usage: dtspump" in outputs(start("nonsense", command=command), exit_code=2)[1]


@pytest.mark.parametrize("how", ["segv", "stack"])
def test_the_command_outlives_and_reports_a_crash(how):
    Path("in.csv").write_text("a\nx\n")
    process = start("copy", "in.csv", "out.csv", f"--transform={CRASH}=a", CRASH=how, CRASH_AT="x")
    assert "crash.c) at source row 1: it crashed" in outputs(process, exit_code=1)[1]
    assert os.listdir() == ["in.csv"]


def test_the_command_checks_a_plugin():
    assert "passed" in "".join(outputs(start("plugin", "check", PHONE.plugin)))


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "with its child"])
def test_ctrl_c_cancels_the_command(send):
    Path("in.csv").write_text("a\nx\n")
    Path("endless.vbs").write_text(ENDLESS.parameters["script"])
    process = start("copy", "in.csv", "out.csv", "--transform=endless.vbs=a")
    wait_for_the_script()
    send(process.pid, signal.SIGINT)
    errors = outputs(process, exit_code=1)[1]
    assert "cancelled" in errors and "KeyboardInterrupt" not in errors


def test_the_page_is_true(capsys):
    shutil.copy(PHONE.plugin, ".")
    follow_page("python.md", capsys)
