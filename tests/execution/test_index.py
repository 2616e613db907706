import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from cliquetrust.execution.index import positions
from cliquetrust.model.grouping import Groups

NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3) | st.none()
seeded = settings(derandomize=True, deadline=None, database=None)


def column(values):
    return pa.chunked_array([values], pa.int64())


@seeded
@given(st.lists(NUMBERS), st.lists(NUMBERS, unique=True))
def test_positions_are_those_in_a_list(values, keys):
    expected = [keys.index(value) if value in keys else None for value in values]
    assert positions(column(values), column(keys)).to_pylist() == expected


@seeded
@given(st.lists(NUMBERS))
def test_groups_have_each_value_once_and_in_order(values):
    groups = Groups(column(values))
    assert groups.keys.to_pylist() == sorted(set(values), key=lambda value: (value is None, value))
    assert groups.keys.take(groups.of_row).to_pylist() == values
