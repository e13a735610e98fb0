"""Time the phone plugin over a table in memory, and on Spark, beside the same logic without dtspump.

Each side starts from data in its own form. They take turns, and the ratio is the median over the pairs.
The exit code is 1 if the results differ or a job misses its goal.
"""

import argparse
import io
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from make_data import CUSTOMERS_HEADER, customers

import dtspump

HERE = Path(__file__).resolve().parent
COLUMN = "PHONENUMBER"
PHONE = dtspump.Transform(HERE / "packages/phone.c", [COLUMN])
NON_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


@dataclass(frozen=True)
class Job:
    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    goal: float | None  # the peer's time over ours


def customer_table(rows: int) -> pa.Table:
    text = CUSTOMERS_HEADER + "\n" + "".join(customers(random.Random("1:customers"), rows))
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    return pyarrow.csv.read_csv(io.BytesIO(text.encode()), parse_options=options).combine_chunks()


def polars_expressions(frame: pl.DataFrame) -> pl.DataFrame:
    phone = pl.col(COLUMN)
    parts = phone.str.slice(0, 3), phone.str.slice(3, 3), phone.str.slice(6)
    return (
        frame.lazy()
        .with_columns(phone.str.replace_all("[^0-9]", ""))
        .filter(phone.str.len_bytes() == 10)
        .with_columns(pl.format("({}) {}-{}", *parts).alias(COLUMN))
        .collect(engine="streaming")
    )


def format_phone(text: str | None) -> str | None:
    digits = (text or "").encode().translate(None, NON_DIGITS).decode()
    return f"({digits[:3]}) {digits[3:6]}-{digits[6:]}" if len(digits) == 10 else None


def python_udf(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(COLUMN).map_elements(format_phone, pl.String)).drop_nulls(COLUMN)


def table_jobs(table: pa.Table) -> Iterator[Job]:
    frame = pl.DataFrame(table)

    def from_arrow(isolate: bool = False) -> pa.Table:
        return pa.table(dtspump.apply(table, [PHONE], isolate=isolate).rows)

    def from_polars() -> pl.DataFrame:
        return pl.DataFrame(dtspump.apply(frame, [PHONE]).rows)

    yield Job("Arrow table, beside Polars expressions", from_arrow, lambda: polars_expressions(frame), 2)
    yield Job("Arrow table, beside a Python UDF", from_arrow, lambda: python_udf(frame), 10)
    yield Job("Polars frame, beside Polars expressions", from_polars, lambda: polars_expressions(frame), None)
    yield Job("isolated, beside in-process", lambda: from_arrow(isolate=True), from_arrow, None)


def spark_jobs(table: pa.Table, folder: Path) -> Iterator[Job]:
    from pyspark.sql import DataFrame, SparkSession, functions

    import dtspump.spark

    def checksum(frame: DataFrame) -> pa.Table:
        return frame.select(functions.count("*"), functions.sum(functions.hash(*frame.columns))).toArrow()

    def job(name: str, frame: DataFrame) -> Job:
        # Spark would otherwise call it once for the filter, and again for the column.
        udf = functions.udf(format_phone, "string", useArrow=True).asNondeterministic()
        return Job(
            f"Spark, {name}, beside a Python UDF",
            lambda: checksum(dtspump.spark.apply(frame, [PHONE])[0]),
            lambda: checksum(frame.withColumn(COLUMN, udf(COLUMN)).dropna(subset=COLUMN)),
            None,
        )

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    pyarrow.parquet.write_table(table, folder / "customers.parquet", row_group_size=100_000)
    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    with builder.config("spark.ui.showConsoleProgress", "false").getOrCreate() as spark:
        frame = spark.read.parquet(str(folder / "customers.parquet"))
        yield job(f"{len(frame.columns)} columns", frame)
        yield job("1 column", frame.select(COLUMN))


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(job: Job, runs: int) -> bool:
    """Print one job's line. True if it meets its goal."""
    if not pl.DataFrame(job.ours()).equals(pl.DataFrame(job.peer())):  # also the warm-up
        print(f"{job.name}: the results differ")
        return False
    pairs = [(seconds(job.ours), seconds(job.peer)) for _ in range(runs)]
    ratio = statistics.median(peer / ours for ours, peer in pairs)
    ours, peer = map(statistics.median, zip(*pairs, strict=True))
    is_met = job.goal is None or ratio >= job.goal
    goal = f" (goal {job.goal}x)" if job.goal else ""
    miss = "" if is_met else "; MISSED the speed goal"
    print(f"{job.name}: {ratio:.2f}x{goal}: {ours:.3f} s against {peer:.3f} s{miss}", flush=True)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run frames", description=__doc__)
    parser.add_argument("--only", choices=["table", "spark"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = customer_table(args.rows)
        groups = {"table": table_jobs(table), "spark": spark_jobs(table, Path(scratch))}
        chosen = [jobs for name, jobs in groups.items() if args.only in (None, name)]
        return 0 if all([compare(job, args.runs) for jobs in chosen for job in jobs]) else 1


if __name__ == "__main__":
    sys.exit(main())
