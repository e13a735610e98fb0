"""Time every source into every destination, and each stock transform, on data unlike the benchmark's.

Each case runs once. It has no goal: the tables are for finding the worst gap, and any time or memory
that grows faster than the rows. A cell has seconds, peak MiB and, where Polars can do the job, Polars'
time over ours.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import polars as pl
from bench import HERE, Sample, call, measure
from databases import over_odbc, postgres_server

ENDS = ["csv", "csv.gz", "csv.zst", "fixed", "jsonl", "parquet", "xlsx", "db", "postgres", "odbc"]
SERVERS = {"postgres", "odbc"}
POLARS_ENDS = {"csv", "jsonl", "parquet"}
SHEET_ROWS = 1_048_575
FILE_ROWS = 100_000  # for the transforms that open a file for each row
WORDS = ["Straße", "naïve", "東京都", "Київ", "θάλασσα", "señal", '"so"', "a,b", "plain", "数据", "fjörður"]
# The column and the parameters of each.
TRANSFORMS = {
    "copy": ["text"],
    "upper": ["text"],
    "lower": ["text"],
    "trim": ["text", "embedded=true"],
    "mid": ["text", "start=3", "count=9"],
    "datetime": ["day", "input_format=yyyy-MM-dd", "output_format=d MMMM yyyy"],
    "write_file": ["day,text", "directory={data}/days", "if_exists=replace"],
    "read_file": ["day", "directory={data}/days"],
}

Pools = dict[str, list[object]]


def narrow(rng: random.Random) -> Pools:
    return {
        "amount": [rng.randrange(10**6) for _ in range(9973)],
        "text": [f"{rng.getrandbits(48):x}x" for _ in range(9973)],
        "day": [f"20{rng.randrange(10, 40)}-0{rng.randint(1, 9)}-1{rng.randrange(10)}" for _ in range(997)],
    }


def prose(rng: random.Random) -> Pools:
    """Long text, mostly quoted and mostly not ASCII."""
    return narrow(rng) | {"text": [" ".join(rng.choices(WORDS, k=rng.randint(8, 40))) for _ in range(9973)]}


def wide(rng: random.Random) -> Pools:
    return narrow(rng) | {f"{name}{n}": values for n in range(32) for name, values in narrow(rng).items()}


SHAPES: dict[str, Callable[[random.Random], Pools]] = {"narrow": narrow, "prose": prose, "wide": wide}


def make_rows(shape: str, rows: int) -> pl.DataFrame:
    pools = SHAPES[shape](random.Random(shape)).items()
    draws = {
        name: pl.Series(values).sample(rows, with_replacement=True, seed=seed)
        for seed, (name, values) in enumerate(pools)
    }
    return pl.DataFrame(draws).with_row_index("id")


class Survey:
    def __init__(self, dtspump: Path, data: Path, server: str) -> None:
        self.dtspump, self.data, self.server = dtspump, data, server
        self.widths = ""

    def place(self, name: str, end: str) -> Path | str:
        servers = {"postgres": self.server, "odbc": over_odbc(self.server)}
        return servers.get(end, self.data / f"{name}.{end}")

    def command(self, source: str, target: str, name: str) -> list[object]:
        command = [self.dtspump, "copy", "-q", self.place("source", source), self.place(name, target)]
        table = ["--table=source"] if source in SERVERS else []
        into = [f"--into={name}", "--mode=replace"] if target in {"db", *SERVERS} else []
        fields = [f"--widths={self.widths}", "--header"] if source == "fixed" else []
        padding = [f"--to-widths={self.widths}", "--to-header=true"] if target == "fixed" else []
        return [*command, *table, *into, *fields, *padding]

    def time(self, command: list[object]) -> Sample:
        sample = measure(command, self.data)
        for output in self.data.glob("target.*"):
            output.unlink()
        return sample

    def cell(self, source: str, target: str, *flags: object) -> str:
        try:
            ours = self.time([*self.command(source, target, "target"), *flags])
        except subprocess.CalledProcessError:
            return "FAILED"
        text = f"{ours.seconds:.2f} s, {ours.peak_mib:.0f}"
        if flags or not {source, target} <= POLARS_ENDS:
            return text
        ends = self.place("source", source), self.place("target", target)
        peer = self.time([sys.executable, HERE / "peers.py", "polars_convert", *ends])
        return f"{text}, {peer.seconds / ours.seconds:.1f}x"

    def run(self, rows: pl.DataFrame, ends: list[str]) -> None:
        rows.write_csv(self.data / "source.csv")
        longest = rows.select(pl.all().cast(str).str.len_chars().max()).row(0, named=True)
        self.widths = ",".join(str(max(len(name), width) + 1) for name, width in longest.items())
        (self.data / "days").mkdir()
        for end in sorted({"postgres" if end == "odbc" else end for end in ends} - {"csv"}):
            call(*self.command("csv", end, "source"))
        print("| from \\ to |", " | ".join(ends), "|\n|---" + "|---" * len(ends) + "|")
        for source in ends:
            print(f"| {source} |", " | ".join(self.cell(source, target) for target in ends), "|", flush=True)
        for name, (columns, *parameters) in TRANSFORMS.items():
            flags = [f"--parameter={it.format(data=self.data)}" for it in parameters]
            flags += [f"--last-row={FILE_ROWS}"] if name.endswith("_file") else []
            print(f"- {name}:", self.cell("csv", "csv", f"--transform={name}={columns}", *flags), flush=True)

        is_bad = pl.col("id") % 10 == 0
        spoilt = pl.when(is_bad).then(pl.lit("?")).otherwise(pl.col("amount").cast(str)).alias("amount")
        rows.with_columns(spoilt).write_csv(self.data / "source.csv")
        flags = ["--type=amount=int32", "--max-errors=unlimited", f"--rejects={self.data}/target.bad.csv"]
        for target in ends:
            print(f"- 10% rejects, into {target}:", self.cell("csv", target, *flags), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run survey", description=__doc__)
    parser.add_argument("--dtspump", type=Path, default=HERE.parents[1] / "target/release/dtspump")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 200_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--ends", nargs="+", choices=ENDS, default=ENDS)
    args = parser.parse_args()
    memory = Path("/dev/shm")
    for shape in args.shapes:
        for rows in args.rows:
            print(f"\n{shape}, {rows} rows\n")
            ends = [end for end in args.ends if end != "xlsx" or rows <= SHEET_ROWS]
            with tempfile.TemporaryDirectory(dir=memory) as scratch, postgres_server(memory) as server:
                Survey(args.dtspump.resolve(), Path(scratch), server).run(make_rows(shape, rows), ends)


if __name__ == "__main__":
    main()
