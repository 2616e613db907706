"""Rows that joins address to several blocks at once. A row goes to block 64·word + bit for each set bit."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cliquetrust.execution.blocks import PARCELS, Sent, parcels
from cliquetrust.execution.frames import stacked
from cliquetrust.execution.streams import Stream

# Masks merge far faster than sets.
ADDRESS = ("word", "mask")


def addressed(rows: DataFrame, block: Column) -> DataFrame:
    """Adds the address of one block to each row."""
    return rows.withColumns(
        {
            "word": (block / 64).cast("int"),
            "mask": F.call_function("shiftleft", F.lit(1).cast("long"), block % 64),
        }
    )


def wanted_by(key: str, *needs: DataFrame) -> DataFrame:
    """From rows of (a key, an address) to one row for each key and word."""
    together = stacked(needs).toDF(key, *ADDRESS)
    return together.groupBy(key, "word").agg(F.bit_or("mask").alias("mask"))


def passed_on(rows: DataFrame, key: str) -> DataFrame:
    """The blocks that need these rows need their `key` too."""
    return rows.select(key, *ADDRESS)


def to_addresses(rows: DataFrame) -> Sent:
    def pack(table: pa.Table) -> Iterator[pa.Table]:
        words, masks = table["word"].to_numpy(), table["mask"].to_numpy().view(np.uint64)
        for word in np.unique(words).tolist():
            own, own_masks = table.drop_columns(list(ADDRESS)).filter(words == word), masks[words == word]
            for bit in range(64):
                yield from parcels(64 * word + bit, own.filter(own_masks & np.uint64(1 << bit) != 0))

    return Sent(Stream.of(rows).flat_map(pack, PARCELS), Stream.of(rows.drop(*ADDRESS)).schema)
