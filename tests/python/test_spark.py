"""`dtspump.spark` on two executor processes, which all the tests share."""

import datetime
import os
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyspark
import pytest
from pyspark.errors import PythonException
from pyspark.sql import SparkSession
from support import PATIENCE, PHONE, PROJECT, follow_page, vbscript

import dtspump
import dtspump.spark
from dtspump import Transform

COUNT = 6000
SCRIPT = """
Function Main()
    If DTSSource("id") Mod 500 = 3 Then Err.Raise 5, , "no such customer"
    DTSDestination("label") = "customer " & DTSSource("id")
    If DTSSource("id") Mod 10 = 1 Then Main = DTSTransformStat_SkipRow Else Main = DTSTransformStat_OK
End Function
"""
RUNNING_TOTAL = vbscript("total = total + 1\nDTSDestination(1) = total", top="Dim total", columns=["id"])


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    home, scratch = Path(pyspark.__file__).parent, tmp_path_factory.mktemp("spark")
    (scala,) = home.glob("jars/scala-library-*")
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION=".".join(scala.name.removeprefix("scala-library-").split(".")[:2]),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_DIRS=str(scratch),
        PYSPARK_PYTHON=sys.executable,
    )
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE}s",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.task.maxFailures": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "100",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


def customers(spark, partitions):
    phone = "if(id % 100 = 7, '12', concat('555', lpad(id, 7, '0'))) AS phone"
    return spark.range(0, COUNT, 1, partitions).selectExpr("id", phone)


@pytest.fixture
def transforms():
    Path("label.vbs").write_text(SCRIPT)
    return [PHONE, Transform("label.vbs", source=["id"], destination=["label"])]


def assert_as_on_one_machine(split, frame, transforms):
    alone = dtspump.apply(frame.toArrow(), transforms, max_errors="unlimited")
    assert alone.report.rows_failed == 72 and alone.report.rows_skipped == 600
    for spread, rows in zip(split, [alone.rows, alone.rejects], strict=True):
        assert spread.toArrow().to_pydict() == pa.table(rows).to_pydict()


@pytest.mark.parametrize("partitions", [1, 5])
def test_rows_rejects_and_max_errors_do_not_depend_on_the_partitions(spark, transforms, partitions):
    frame = customers(spark, partitions)
    assert_as_on_one_machine(dtspump.spark.apply(frame, transforms, max_errors=72), frame, transforms)
    spark.catalog.clearCache()
    with pytest.raises(dtspump.TooManyErrors, match=r"(?s)transform label.vbs: .*allows \(71\)"):
        dtspump.spark.apply(frame, transforms, max_errors=71)


def test_a_task_that_dies_halfway_changes_nothing_and_two_executors_work(spark, transforms, tmp_path):
    def die_once(batches):
        context = pyspark.TaskContext.get()
        executor = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1]
        (tmp_path / f"try-{context.partitionId()}-{context.attemptNumber()}").write_text(executor)
        for number, batch in enumerate(batches):
            if (context.partitionId(), context.attemptNumber(), number) == (1, 0, 12):
                raise OSError("the first try fails")
            yield batch

    frame = customers(spark, 4)
    split = dtspump.spark.apply(frame.mapInArrow(die_once, frame.schema), transforms, max_errors=72)
    assert_as_on_one_machine(split, frame, transforms)
    tries = sorted(tmp_path.glob("try-*"))
    assert [it.name for it in tries] == ["try-0-0", "try-1-0", "try-1-1", "try-2-0", "try-3-0"]
    assert len({it.read_text() for it in tries}) == 2


def test_a_plugin_runs_once_for_both_frames(spark, tmp_path):
    note = f'CreateObject("Scripting.FileSystemObject").OpenTextFile("{tmp_path}/calls", 8, True).Write "x"'
    counted = vbscript(f"{note}\nDTSDestination(1) = 6 \\ DTSSource(1)", columns=["id"])
    split = dtspump.spark.apply(spark.range(0, 4, 1, 1), counted, max_errors="unlimited", per_partition=True)
    clean, rejects = split
    assert ([row.id for row in clean.collect()], rejects.count(), clean.count()) == ([6, 3, 2], 1, 3)
    assert Path("calls").read_text() == "xxxx"
    split.unpersist()
    assert clean.count() == 3 and Path("calls").read_text() == "x" * 8


def test_with_no_errors_allowed_the_frames_are_lazy(spark):
    clean, rejects = dtspump.spark.apply(customers(spark, 2), [PHONE])
    assert rejects.count() == 0 and rejects.columns[:3] == ["id", "phone", "dtspump_row"]
    with pytest.raises(PythonException, match="needs 10 digits"):
        clean.count()


def test_source_headers_libraries_and_installed_plugins_travel(spark, monkeypatch):
    for folder in "here/src", "here/installed":
        Path(folder).mkdir(parents=True)
    shutil.copy(PHONE.plugin, "here/phone.h")
    Path("here/src/wrapper.c").write_text('#include "../phone.h"\n')
    build = [
        "cc",
        "-shared",
        "-fPIC",
        f"-I{PROJECT}/include",
        PHONE.plugin,
        "-o",
        "here/installed/libdial.so",
    ]
    subprocess.run(build, check=True)
    monkeypatch.setenv("DTSPUMP_PLUGIN_PATH", str(Path("here/installed").absolute()))
    Path("here/twice.js").write_text(
        'function Main() { DTSDestination("n") = DTSSource("n") * 2; return DTSTransformStat_OK; }'
    )
    transforms = [
        Transform("here/src/wrapper.c", ["a"]),
        Transform("dial", ["b"]),
        Transform("jscript", ["n"], parameters={"file": "here/twice.js"}),
    ]
    clean, _ = dtspump.spark.apply(spark.sql("SELECT '5550104477' a, '5550108212' b, 4 n"), transforms)
    shutil.rmtree("here")
    assert clean.collect() == [("(555) 010-4477", "(555) 010-8212", 8)]


def test_a_transform_with_state_is_refused_unless_it_may_start_anew(spark):
    frame = spark.range(0, 4, 1, 2)
    with pytest.raises(dtspump.PluginError, match="vbscript is not row-independent.*per_partition=True"):
        dtspump.spark.apply(frame, [RUNNING_TOTAL])
    clean, _ = dtspump.spark.apply(frame, [RUNNING_TOTAL], per_partition=True)
    assert [row.id for row in clean.collect()] == [1, 2, 1, 2]


def test_types_odd_names_and_empty_partitions_come_through(spark):
    frame = spark.range(0, 2, 1, 4).selectExpr(
        "if(id = 0, '12', '5550104477') AS phone",
        "named_struct('tags', array(id), 'map', map('k', 1.5)) AS `a.b`",
        "timestamp '2031-03-09 02:30:00' AS at",
        "timestamp_ntz '2031-03-09 02:30:00' AS wall",
        "interval 1 day AS took",
        "null AS nothing",
    )
    keys = {"types": {"price": "decimal(9,2)", "day": "date"}, "variables": {"Price": Decimal("1.50")}}
    body = (
        'DTSDestination(1) = DTSGlobalVariables("Price").Value\nDTSDestination(2) = DateValue(DTSSource(1))'
    )
    script = vbscript(body, source=["wall"], destination=["price", "day"])
    clean, rejects = dtspump.spark.apply(frame, [PHONE, script], max_errors=1, per_partition=True, **keys)
    bad, good = frame.collect()
    assert clean.collect() == [("(555) 010-4477", *good[1:], Decimal("1.50"), datetime.date(2031, 3, 9))]
    assert rejects.head()[:7] == (*bad, 1)
    assert clean.dtypes[:6] == rejects.dtypes[:6] == frame.dtypes
    with pytest.raises(dtspump.PackageError, match="Spark has no type for column phone"):
        dtspump.spark.apply(frame, [], types={"phone": "uint64"})
    assert [it.count() for it in dtspump.spark.apply(frame.where("false"), [PHONE], max_errors=1)] == [0, 0]


def test_the_page_is_true(spark, capsys):
    shutil.copy(PHONE.plugin, ".")
    follow_page("spark.md", capsys)
