"""front.py PACKAGE ROWS: runs a package. Its streams, if ROWS is not 0, go in Arrow batches."""

import sys
from pathlib import Path

import dtspump

CITIES = ["Lisbon", "Port Elizabeth", "Tromsø", "Lima"]
BATCH_ROWS = 50_000


def run_streams(package: Path, rows: int) -> None:
    import pyarrow as pa

    ids = range(min(rows, BATCH_ROWS))
    batch = pa.record_batch({"id": ids, "text": [CITIES[n % 4] for n in ids]})
    batches = (batch.slice(0, min(BATCH_ROWS, rows - at)) for at in range(0, rows, BATCH_ROWS))
    taken: list[int] = []
    dtspump.run(
        package,
        sources={"in": pa.RecordBatchReader.from_batches(batch.schema, batches)},
        destinations={"out": lambda batch: taken.append(len(batch))},
    )
    assert sum(taken) == rows


if __name__ == "__main__":
    package, rows = Path(sys.argv[1]), int(sys.argv[2])
    if rows:
        run_streams(package, rows)
    else:
        dtspump.run(package)
