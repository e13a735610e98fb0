"""`run` and `check`: packages, variables, streams and callbacks."""

import datetime
import logging
import sqlite3
import threading
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from support import PHONE, clean, phones, vbscript

import dtspump

STREAMS = f"""
[[task]]
source = {{ stream = "in" }}
destination = {{ stream = "out" }}
max_errors = 2
transform = [{{ plugin = "{PHONE.plugin}", columns = ["phone"] }}]
"""
FILES = STREAMS.replace('stream = "in"', 'file = "${Day}.csv"').replace('stream = "out"', 'file = "out.csv"')
DAY = {"Day": datetime.date(2031, 3, 9)}


@pytest.fixture
def job():
    Path("job").mkdir()
    Path("job/2031-03-09.csv").write_text("id,phone\n1,5550104477\n2,12\n")
    return Path("job")


def test_a_package_is_a_file_or_text(job):
    (job / "package.toml").write_text(FILES.replace("max_errors", 'rejects = "bad.csv"\nmax_errors'))
    report = dtspump.run(job / "package.toml", variables=DAY)
    assert (report.status, report.rows_written, report.tasks[0].rejects) == (
        "ok_with_errors",
        1,
        job / "bad.csv",
    )
    assert (job / "out.csv").read_text() == "id,phone\n1,(555) 010-4477\n"
    (job / "out.csv").unlink()
    with pytest.warns(dtspump.RejectsWarning, match="1 of the rows failed") as caught:
        dtspump.run(FILES, folder=job, variables=DAY)
    assert caught[0].filename == __file__ and (job / "out.csv").exists()


def test_a_check_gives_the_columns_and_writes_nothing(job):
    report = dtspump.check(FILES, folder=job, variables=DAY)
    assert report.tasks[0].columns == {"id": "text", "phone": "text"}
    assert not (job / "out.csv").exists()
    out, source = dtspump.Spool(), phones(3).to_reader()
    dtspump.check(STREAMS, sources={"in": source}, destinations={"out": out})
    assert pa.schema(out) == source.schema and len(source.read_all()) == 3


def test_a_mistake_names_its_line():
    with pytest.raises(dtspump.PackageError, match="<text>:5: .*max_erors"):
        dtspump.run(STREAMS.replace("max_errors", "max_erors"))
    with pytest.raises(dtspump.PackageError, match="cannot read the package missing.toml"):
        dtspump.run("missing.toml")


def test_streams_go_to_spools_and_functions():
    batches, rejects = [], dtspump.Spool()
    dtspump.run(
        STREAMS, sources={"in": phones(200)}, destinations={"out": batches.append}, rejects={"in": rejects}
    )
    assert pa.concat_tables(map(pa.table, batches)).to_pydict() == clean(200)
    assert pa.table(rejects)["id"].to_pylist() == [7, 107]
    with pytest.raises(ValueError, match="already has the rows"):
        dtspump.run(STREAMS, sources={"in": phones(1)}, destinations={"out": rejects})
    with pytest.raises(ValueError, match="'out', which is not one of the sources"):
        dtspump.run(STREAMS, sources={"in": phones(1)}, rejects={"out": print})


def test_the_spool_of_a_failed_task_is_not_taken_for_whole():
    out = dtspump.Spool()
    with pytest.raises(dtspump.TooManyErrors):
        dtspump.run(STREAMS, sources={"in": phones(300)}, destinations={"out": out})
    with pytest.raises(pa.ArrowException, match="not complete"):
        pa.table(out)


def test_two_relations_of_one_connection_are_read_in_turn():
    connection = duckdb.connect()
    package = "".join(f'[[task]]\nsource.stream = "{it}"\ndestination.file = "{it}.csv"\n' for it in "ab")
    sources = {"a": connection.sql("FROM range(30000)"), "b": connection.sql("FROM range(20000)")}
    assert [task.rows_written for task in dtspump.run(package, sources=sources).tasks] == [30_000, 20_000]
    assert [task.name for task in dtspump.run(package, sources=sources, task="b").tasks] == ["b"]


@pytest.mark.parametrize(
    ("value", "type_name", "reported"),
    [
        (None, "Null", None),
        (True, "Boolean", True),
        (1 << 40, None, 1 << 40),
        (1 << 63, None, 1 << 63),
        (0.1, "Double", 0.1),
        ("7", "String", "7"),
        (Path("a/b"), "String", "a/b"),
        (Decimal("1.50"), "Decimal", "1.50"),
        (Decimal("1E+3"), "Decimal", "1000"),
        (b"\0\xff", "Byte()", "00FF"),
        (datetime.date(2031, 3, 9), "Date", "2031-03-09"),
        (datetime.datetime(2031, 3, 9, 2, 30), "Date", "2031-03-09 02:30:00"),
        (datetime.datetime(2031, 3, 9, tzinfo=datetime.UTC), None, "2031-03-09 00:00:00+00:00"),
        (datetime.time(2, 30), None, "02:30:00"),
        (uuid.UUID(int=1), None, "00000000-0000-0000-0000-000000000001"),
    ],
)
def test_variables_keep_their_types(value, type_name, reported):
    script = vbscript('DTSDestination(1) = TypeName(DTSGlobalVariables("V").Value)', columns=["phone"])
    result = dtspump.apply(phones(1), [script] if type_name else [], variables={"V": value})
    assert result.report.variables == {"V": reported}
    assert type_name in (None, pa.table(result.rows)["phone"][0].as_py())


def test_a_variable_that_does_not_fit_is_named():
    with pytest.raises(dtspump.PackageError, match="variable `V`"):
        dtspump.apply(phones(1), [], variables={"V": 1 << 64})
    with pytest.raises(TypeError, match="variable 'V' cannot hold a list"):
        dtspump.apply(phones(1), [], variables={"V": []})


@pytest.mark.parametrize("isolate", [False, True])
def test_callbacks_hear_of_errors_log_lines_and_progress_on_the_callers_thread(isolate):
    events, threads = [], set()

    def hear(event):
        events.append(event)
        threads.add(threading.get_ident())

    talker = vbscript(
        'DTSDestination(1) = DTSSource(1)\nIf DTSSource(1) = 2 Then MsgBox "two"', columns=["id"]
    )
    callbacks = {"on_error": hear, "on_log": hear, "on_progress": hear}
    dtspump.apply(phones(10), [talker, PHONE], max_errors=1, isolate=isolate, **callbacks)
    line, error = (it for it in events if not isinstance(it, dtspump.Progress))
    assert line == dtspump.LogLine("info", "vbscript", 3, "two")
    assert (error.row, error.side, error.values) == (8, "transform", {"id": "7", "phone": "12"})
    assert events[-1].rows_read == 10 and threads == {threading.get_ident()}


def test_log_lines_go_to_logging_by_default(caplog):
    caplog.set_level(logging.INFO, "dtspump")
    dtspump.apply(phones(1), vbscript('MsgBox "hello"\nDTSDestination(1) = 1', columns=["id"]))
    assert caplog.messages == ["row 1: transform vbscript: hello"]


def test_an_exception_in_a_callback_stops_the_run_and_commits_nothing(job):
    def refuse(error):
        raise LookupError(error.line)

    with pytest.raises(LookupError, match="3"):
        dtspump.run(FILES, folder=job, variables=DAY, on_error=refuse)
    assert not (job / "out.csv").exists()


def test_a_stopped_load_tells_what_it_committed_and_resumes():
    Path("in.csv").write_text("id\n1\n2\nthree\n4\n")
    package = """
        connections.db = "out.db"
        [[task]]
        source = { file = "in.csv", types = { id = "int32" } }
        destination = { connection = "db", table = "ids" }
        batch_size = 1
    """
    with pytest.raises(dtspump.TooManyErrors) as caught:
        dtspump.run(package)
    assert (caught.value.rows_committed, caught.value.column, caught.value.report.tasks[0].resumable) == (
        2,
        "id",
        True,
    )
    Path("in.csv").write_text("id\n1\n2\n3\n4\n")
    dtspump.run(package, start="resume")
    assert sqlite3.connect("out.db").execute("SELECT group_concat(id) FROM ids").fetchone() == ("1,2,3,4",)


def test_mended_rejects_are_retried():
    Path("in.csv").write_text("id\n1\ntwo\n")
    package = """
        connections.db = "out.db"
        [[task]]
        source = { file = "in.csv", types = { id = "int32" } }
        destination = { connection = "db", table = "ids" }
        max_errors = 1
        rejects = "bad.csv"
    """
    rejects = dtspump.run(package).tasks[0].rejects
    rejects.write_text("id\n2\n")
    dtspump.run(package, retry=rejects)
    assert sqlite3.connect("out.db").execute("SELECT group_concat(id) FROM ids").fetchone() == ("1,2",)
