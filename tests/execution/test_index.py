import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cliquetrust.execution.index import positions
from cliquetrust.model.grouping import Groups

NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3) | st.none()
DIGITS = st.text("0129", max_size=3) | st.text("0123456789", min_size=14, max_size=15)
TEXTS = DIGITS | st.text("09/:aé\0", max_size=17) | st.none()
KINDS = pytest.mark.parametrize(
    ("cells", "kind"), [(NUMBERS, pa.int64()), (DIGITS, pa.string()), (TEXTS, pa.string())]
)
seeded = settings(derandomize=True, deadline=None, database=None)


def column(values, kind):
    """A slice, so that its buffers hold more than it."""
    return pa.chunked_array([pa.array([None, *values, None], kind)[1:-1]])


@KINDS
@seeded
@given(st.data())
def test_positions_are_those_in_a_list(cells, kind, data):
    values, keys = data.draw(st.lists(cells)), data.draw(st.lists(cells, unique=True))
    expected = [keys.index(value) if value in keys else -1 for value in values]
    assert positions(column(values, kind), column(keys, kind)).tolist() == expected


@KINDS
@seeded
@given(st.data())
def test_groups_have_each_value_once_and_in_order(cells, kind, data):
    values = data.draw(st.lists(cells))
    groups = Groups(column(values, kind))
    assert groups.keys.to_pylist() == sorted(set(values), key=lambda value: (value is None, value))
    assert groups.keys.take(groups.of_row).to_pylist() == values
