"""Ids and labels, for Spark and Arrow. Their one order is whole numbers by value, then the rest as text."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

WHOLE_NUMBER = r"^-?[0-9]{1,38}\z"


def id_order(column: str) -> list[Column]:
    """Sort keys that put 9 before 10, whatever the column's type."""
    text = F.col(column).cast("string")
    return [
        F.when(text.rlike(WHOLE_NUMBER), text.cast("decimal(38,0)")).asc_nulls_last(),
        F.col(column).asc(),
    ]


def uniform_hash(*columns: str, seed: int = 0) -> Column:
    """A seeded draw from [0, 1) that depends on these ids alone, and is the same for 7 and "7"."""
    hashed = F.xxhash64(*(F.col(column).cast("string") for column in columns), F.lit(seed).cast("long"))
    return F.pmod(hashed, F.lit(1_000_000)) / 1e6


def digests(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """64 bits for each id that no release, platform or id type changes."""
    texts = ids.cast(pa.string()).to_pylist()
    joined = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(bytearray(joined), "<u8")


def sort_order(ids: pa.ChunkedArray) -> pa.Array:
    """The positions of distinct ids, in order."""
    if not pa.types.is_string(ids.type):
        return pc.sort_indices(ids)
    numbers = pc.if_else(pc.match_substring_regex(ids, WHOLE_NUMBER), ids, None).cast(pa.decimal128(38, 0))
    keys = pa.table({"number": numbers, "text": ids})
    return pc.sort_indices(keys, [("number", "ascending"), ("text", "ascending")])


def in_id_order(table: pa.Table, column: str) -> pa.Table:
    return table.take(sort_order(table[column])).combine_chunks()


def common_type(types: Iterable[pa.DataType]) -> pa.DataType:
    """A type that holds ids of all these types exactly."""
    distinct = set(types)
    if len(distinct) == 1:
        return distinct.pop()
    return pa.int64() if distinct and all(map(pa.types.is_integer, distinct)) else pa.string()


def label_key(label: str) -> str:
    """The same for "Very  Helpful" and "very helpful", and for 3 and 3.0000000e+000."""
    try:
        return repr(float(label))
    except ValueError:
        return " ".join(label.casefold().split())
