"""Time one job through each front: the command, and the programs in fronts/, for C, Rust and Python.

The job puts a text column in upper case: from CSV to CSV, and from a stream to a stream. A cell has the
median seconds of the whole process, and its peak MiB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from bench import HERE, call, measure, overall
from survey import make_rows

PACKAGE = """[[task]]
source = {{ {} }}
destination = {{ {} }}
transform = [{{ plugin = "upper", columns = ["text"] }}]
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run fronts", description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "target/release")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 2_000_000, 20_000_000])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    build = args.build.resolve()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        data, prefix = Path(scratch), Path(scratch, "prefix")
        files, streams = data / "files.toml", data / "streams.toml"
        files.write_text(PACKAGE.format('file = "source.csv"', 'file = "target.csv"'))
        streams.write_text(PACKAGE.format('stream = "in"', 'stream = "out"'))
        call(HERE.parents[1] / "host/capi/install.sh", prefix, build)
        linking = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ldtspump"
        call("cc", "-O2", "-o", data / "front", HERE / "fronts/front.c", *linking)
        programs: list[list[object]] = [
            [data / "front"],
            [build / "examples/front"],
            [sys.executable, HERE / "fronts/front.py"],
        ]

        def cell(*command: object) -> str:
            samples = []
            for _ in range(args.runs):
                samples.append(measure(list(command), data))
                (data / "target.csv").unlink(missing_ok=True)
            sample = overall(tuple(samples))
            return f"{sample.seconds:.3f} s, {sample.peak_mib:.0f}"

        print("| Rows | Command | C | Rust | Python |\n|---|---|---|---|---|")
        for rows in args.rows:
            make_rows("narrow", rows).write_csv(data / "source.csv")
            cells = [cell(build / "dtspump", "run", "-q", files), *(cell(*it, files, 0) for it in programs)]
            print(f"| {rows:,}, files |", " | ".join(cells), "|")
            cells = [cell(*program, streams, rows) for program in programs]
            print(f"| {rows:,}, streams | |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
