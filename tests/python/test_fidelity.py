"""What comes with a table besides its values, and sources that misbehave."""

import threading

import pandas
import polars
import pyarrow as pa
import pytest

import dtspump
from dtspump import Transform


def upper(data, column="s", **options):
    return dtspump.apply(data, [Transform("upper", [column])], **options)


def test_names_that_are_blank_or_differ_by_case_stay():
    rows = upper(pa.table({"a": ["x"], "A": ["y"], "": [1]}), "A").rows
    assert pa.table(rows).to_pydict() == {"a": ["x"], "A": ["Y"], "": [1]}


def test_pandas_keeps_its_index_and_its_exact_integers():
    numbers = pandas.array([1, 2**60 + 1, None], dtype="Int64")
    frame = pandas.DataFrame({"s": ["a", "b", "c"], "n": numbers, "m": numbers}, index=[7, 9, 4])
    result = pa.table(upper(frame, types={"m": "text"}).rows).to_pandas()
    assert list(result.index) == [7, 9, 4]
    assert result.n.equals(frame.n)
    assert result.m[9] == str(2**60 + 1)


def test_an_event_that_is_set_stops_the_shortest_run():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(dtspump.Cancelled):
        upper(pa.table({"s": ["a"]}), cancel=cancel)


def test_ctrl_c_in_a_generator_stays_what_it_is():
    def batches():
        yield pa.record_batch({"s": ["a"]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        upper(pa.RecordBatchReader.from_batches(pa.schema({"s": pa.string()}), batches()))


def test_a_batch_that_belies_its_schema_is_an_error():
    batches = [pa.record_batch({"s": ["a"]}), pa.record_batch({"s": [1]})]
    with pytest.raises(dtspump.Error, match="row 2"):
        upper(pa.RecordBatchReader.from_batches(batches[0].schema, iter(batches)))


def test_a_type_outside_the_standard_is_named():
    with pytest.raises(TypeError, match="column `big`"):
        upper(polars.DataFrame({"s": ["a"], "big": polars.Series([1], dtype=polars.Int128)}))


@pytest.mark.parametrize("isolate", [False, True])
def test_text_that_is_not_utf8_fails_its_row_and_comes_back(isolate):
    table = pa.table({"s": pa.array([b"caf\xe9", b"tea"]).view(pa.string())})
    result = upper(table.to_reader(), max_errors=1, isolate=isolate)
    assert pa.table(result.rows)["s"].to_pylist() == ["TEA"]
    assert pa.table(result.rejects)["s"].cast(pa.binary()).to_pylist() == [b"caf\xe9"]


def test_a_slice_is_spooled_without_the_rest_of_its_table():
    words = [f"a word of some length, number {number}" for number in range(50_000)]
    lists = pa.array([[word] for word in words], pa.list_(pa.string_view()))
    table = pa.table({"s": words, "coded": pa.array(words).dictionary_encode(), "lists": lists})
    batches = list(upper(table.to_reader()).rows)
    assert sum(len(batch.to_ipc()) for batch in batches) < 1.5 * table.nbytes
    assert pa.Table.from_batches(map(pa.record_batch, batches)).to_pydict()["coded"] == words
