"""Each way of placing work on executors, against pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cliquetrust.execution import parquet, placement
from cliquetrust.execution.blocks import Fetch
from cliquetrust.execution.placement import Placement, unchanged
from cliquetrust.execution.workspace import Parts, Workspace
from cliquetrust.location import Location
from cliquetrust.settings.operations import Limits

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "user": RANDOM.integers(-20, 20, 300),
        "item": [f"é{item}" for item in RANDOM.zipf(1.5, 300)],
        "value": RANDOM.permutation(300),
    }
)
USERS = pd.DataFrame({"user": np.arange(-10, 30, dtype=np.int32), "age": np.arange(40.0)})
ITEMS = pd.DataFrame({"item": [f"é{item}" for item in range(2, 200)], "price": np.arange(198.0)})
JOINED = ROWS.merge(USERS, how="left").merge(ITEMS, how="left")


@pytest.fixture
def on_executors(jobs):
    """Only the users are few enough for the driver, or for a broadcast."""
    return Placement(
        Limits(driver_rows=50, block_users=7), Workspace(Location.of(str(jobs.folder)), jobs.session)
    )


def written(where, *frames):
    return [where.workspace.write(pa.table(frame).replace_schema_metadata()) for frame in frames]


def assert_rows(where, content, expected):
    found = where.gather(content).to_pandas().sort_values(list(expected), ignore_index=True)
    pd.testing.assert_frame_equal(found, expected.sort_values(list(expected), ignore_index=True))


def test_lookups_are_left_joins(on_executors):
    assert_rows(
        on_executors,
        on_executors.by_key("user", unchanged, *written(on_executors, ROWS, USERS, ITEMS)),
        JOINED,
    )


def test_an_aggregate_adds_up_partial_sums_and_keeps_extremes(on_executors):
    def sums(rows):
        found = rows.group_by("user").aggregate([("price", "sum"), ("value", "min")])
        return found.rename_columns(["user", "price", "least"])

    expected = JOINED.groupby("user", as_index=False).agg(price=("price", "sum"), least=("value", "min"))
    assert_rows(
        on_executors, on_executors.aggregate(["user"], sums, *written(on_executors, ROWS, ITEMS)), expected
    )


def test_rows_are_numbered_and_cut_in_one_order_over_all_partitions(on_executors):
    (rows,), ordered = written(on_executors, ROWS), ROWS.sort_values(["user", "value"], ignore_index=True)
    numbered = ordered.assign(number=np.arange(300, dtype=np.int32))
    assert_rows(on_executors, on_executors.numbered(["user", "value"], rows), numbered)
    assert on_executors.largest(25, ["user", "value"], rows)["value"].to_pylist() == list(
        ordered.value[:-26:-1]
    )


@pytest.mark.parametrize("askers", [3, 60], ids=["a few rows", "many rows"])
def test_a_block_gets_the_start_of_each_list_that_it_names(on_executors, askers):
    lists = pd.DataFrame({"key": range(100), "entries": [list(range(key)) for key in range(100)]})
    asking = pd.DataFrame(
        {"user": range(askers), "named": [[user, 99 - user, 500] for user in range(askers)]}
    )

    def prepare(tables):
        own = dict(zip(*tables["lists"].to_pydict().values(), strict=True))

        def work(rows):
            sums = [sum(sum(own.get(key, [])[:5]) for key in keys) for keys in rows["named"].to_pylist()]
            return pa.table({"user": rows["user"], "sum": pa.array(sums, pa.int64())})

        return work

    fetched, rows = written(on_executors, lists, asking)
    sums = [sum(range(min(user, 5))) + 10 for user in range(askers)]
    found = on_executors.by_block(prepare, {"lists": Fetch(fetched, "named", 5)}, rows)
    assert_rows(on_executors, found, pd.DataFrame({"user": range(askers), "sum": sums}))


def test_large_arrays_of_many_tasks_are_added_before_the_driver(on_executors, monkeypatch):
    monkeypatch.setattr(placement, "DRIVER_ADDENDS", 1)
    total = on_executors.total(
        lambda rows: np.bincount(1000 * rows["value"].to_numpy(), rows["user"].to_numpy(), 300_000),
        *written(on_executors, ROWS, ITEMS),
    )
    np.testing.assert_array_equal(total[::1000], ROWS.sort_values("value").user)


def test_a_long_table_is_several_files_that_spark_and_executors_read_whole(on_executors, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_ROWS", 100)
    monkeypatch.setattr(parquet, "FILE_BYTES", 100)
    rows = pa.table(ROWS).replace_schema_metadata()
    table = on_executors.workspace.keep("rows", lambda: Parts(rows.schema, [[rows]]))
    copy = on_executors.workspace.write(table.stream)
    assert len(table.files) == 3
    assert sorted(map(tuple, copy.frame.collect())) == sorted(ROWS.itertuples(index=False))
