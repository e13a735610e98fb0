"""Ctrl-C, cancellation and isolation."""

import fcntl
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import sleep

import pyarrow as pa
import pytest
from support import CRASH, PATIENCE, PHONE, clean, outputs, phones, start_python, vbscript

import dtspump
from dtspump import Transform

ENDLESS = vbscript(
    'CreateObject("Scripting.FileSystemObject").CreateTextFile("started").Close\nDo\nLoop', columns=["phone"]
)


def wait_for_the_script():
    for _ in range(PATIENCE * 100):
        if Path("started").exists():
            return
        sleep(0.01)
    pytest.fail("the script did not start")


@pytest.mark.parametrize(
    "call",
    [
        "apply()",
        "apply(isolate=True)",
        "apply(lazy=True).report",
        "pyarrow.table(apply(lazy=True).rows)",
        "polars.DataFrame(apply(lazy=True).rows)",
    ],
)
def test_ctrl_c_stops_an_endless_script(call):
    code = f"""
        import functools, signal, dtspump, polars, pyarrow
        from test_stopping import ENDLESS, phones
        signal.signal(signal.SIGINT, signal.default_int_handler)
        apply = functools.partial(dtspump.apply, phones(1), [ENDLESS])
        try:
            {call}
        except BaseException as error:
            # A consumer can be told only in words.
            assert "KeyboardInterrupt" in (str(error) if ".rows" in {call!r} else repr(type(error)))
            print("interrupted", dtspump.apply(phones(3), []).report.rows_read)
    """
    process = start_python(code)
    wait_for_the_script()
    process.send_signal(signal.SIGINT)
    assert outputs(process) == ("interrupted 3\n", "")


def test_other_threads_run_meanwhile_and_may_cancel():
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(dtspump.apply, phones(1), [ENDLESS], cancel=cancel)
        wait_for_the_script()
        results = pool.map(lambda count: dtspump.apply(phones(count), [PHONE]), range(8))
        tables = [pa.table(result.rows).to_pydict() for result in results]
        cancel.set()
    assert isinstance(endless.exception(), dtspump.Cancelled)
    assert tables == list(map(clean, range(8)))


def test_closing_a_lazy_result_frees_the_thread_that_waits_for_it():
    with ThreadPoolExecutor() as pool, dtspump.apply(phones(1), [ENDLESS], lazy=True) as result:
        reader = pool.submit(list, result.rows)
        wait_for_the_script()
    assert isinstance(reader.exception(), dtspump.Cancelled)


@pytest.mark.parametrize("how", ["segv", "stack", "exit"])
def test_an_isolated_crash_names_its_plugin_and_the_next_run_works(how, monkeypatch):
    monkeypatch.setenv("CRASH", how)
    monkeypatch.setenv("CRASH_AT", "12")
    # The child must not take this for the package.
    Path("dtspump.py").write_text("raise SystemExit(9)")
    with pytest.raises(dtspump.Crashed) as caught:
        dtspump.apply(phones(10), Transform(CRASH, ["phone"]), isolate=True)
    assert caught.value.plugin.startswith("crash.c") and caught.value.row == 8
    result = dtspump.apply(phones(10), [PHONE], max_errors=1, isolate=True, lazy=True)
    assert (pa.table(result.rows).to_pydict(), pa.table(result.rejects)["id"].to_pylist()) == (clean(10), [7])


def test_an_isolated_run_and_what_it_has_started_die_with_the_program():
    process = start_python(
        """
        import os, threading, time, dtspump, support
        os.environ.update(CRASH="hang", CRASH_AT="555.0000000", HELPER="held")
        arguments = support.phones(1), dtspump.Transform(support.CRASH, ["phone"])
        threading.Thread(target=dtspump.apply, args=arguments, kwargs={"isolate": True}).start()
        while not os.path.exists("held"):
            time.sleep(0.01)
        os._exit(0)
        """
    )
    outputs(process)
    with open("held") as held:
        for _ in range(6000):
            with suppress(BlockingIOError):
                return fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sleep(0.01)
    pytest.fail("the run or its helper is still there")


def test_a_time_limit_ends_a_run():
    with pytest.raises(dtspump.TimeLimit):
        dtspump.apply(phones(1), [ENDLESS], time_limit=0.5)
