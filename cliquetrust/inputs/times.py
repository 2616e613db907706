"""Cells as seconds since 1970, in UTC. Small numbers, such as periods, stay as they are."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from cliquetrust.inputs import values

# How a column writes its dates, where one cell cannot tell.
DAY_FIRST = "day first"
MONTH_FIRST = "month first"
AMBIGUOUS = "ambiguous"
SERIAL = "serial"
COUNTER = "counter"
YEAR_LAST = r"^(\d\d?)[./ -](\d\d?)(?:[./-]|, )(\d{4})\b"
YEAR_FIRST = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)(?!\d),?")
MONTH_NAME = re.compile(
    r"(?i)(?=.*\d{4})(?=.*\b\d{1,2}(?:\b|st|nd|rd|th)).*\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
# Excel counts days from the end of 1899. These are 1970 and 2100.
SERIAL_1970, SERIAL_2100 = 25569, 73051


def settled_style(seen: Counter[str]) -> str | None:
    """The style that a whole column shows, from what `read_times` has counted in it."""
    if seen[DAY_FIRST] != seen[MONTH_FIRST]:
        return max(DAY_FIRST, MONTH_FIRST, key=seen.__getitem__)
    if seen[AMBIGUOUS] or seen[DAY_FIRST]:
        return AMBIGUOUS
    return SERIAL if seen[SERIAL] > 100 * seen[COUNTER] else None


def read_times(
    cells: pa.Array, time_format: str | None, decimal: str | None, style: str | None, seen: Counter[str]
) -> pa.Array:
    """With no `style`, cells that need one are counted in `seen`, and read as 0 for the time being."""
    if pa.types.is_temporal(cells.type):
        return _seconds(cells)
    if time_format:
        return _parsed(cells, lambda text: datetime.strptime(text, time_format))
    if values.is_text(cells.type) and values.matches(cells[:1], r"^\d{4}-").true_count:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # the quick way, where all are ISO
                return _seconds(cells.cast(pa.timestamp("us", zone)))
    times = _from_numbers(values.read_numbers(cells, decimal), style, seen)
    if not (times.null_count and values.is_text(cells.type)):
        return times
    text = pc.if_else(times.is_null(), pc.utf8_trim_whitespace(cells), None)
    if style is None:
        seen[DAY_FIRST] += values.matches(text, r"^(1[3-9]|[23]\d)[./ -]\d\d?\D+\d{4}\b").true_count
        seen[MONTH_FIRST] += values.matches(text, r"^\d\d?[./ -](1[3-9]|[23]\d)\D+\d{4}\b").true_count
        seen[AMBIGUOUS] += values.matches(text, YEAR_LAST).true_count
    order = {DAY_FIRST: r"\3-\2-\1", MONTH_FIRST: r"\3-\1-\2", None: "1970-01-01"}.get(style, "?")
    return pc.coalesce(times, _parsed(pc.replace_substring_regex(text, YEAR_LAST, order), _date))


def _seconds(times: pa.Array) -> pa.Array:
    micros = times.cast(pa.timestamp("us", getattr(times.type, "tz", None)), safe=False).cast(pa.int64())
    return pc.divide(micros.cast(pa.float64(), safe=False), 1e6)


def _from_numbers(cells: pa.Array, style: str | None, seen: Counter[str]) -> pa.Array:
    numbers = cells.to_numpy(zero_copy_only=False)
    size = np.abs(numbers)
    is_serial = (numbers >= SERIAL_1970) & (numbers < SERIAL_2100)
    seen[SERIAL] += int(is_serial.sum())
    seen[COUNTER] += int(((size < 1e7) & ~is_serial).sum())
    if style == SERIAL:
        numbers = np.where(is_serial, np.round((numbers - SERIAL_1970) * 86400), numbers)
    if not (size >= 1e7).any():
        return pa.array(numbers, from_pandas=True)
    seconds = numbers / np.select([size >= 1e17, size >= 1e14, size >= 1e11], [1e9, 1e6, 1e3], 1)
    times = pa.array(seconds, from_pandas=True)
    # As epoch values these would all fall in August 1970 or in 2603.
    for digits, compact in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        looks_so = (size >= 19 * 10 ** (digits - 2)) & (size < 21 * 10 ** (digits - 2))
        if looks_so.any():
            whole = pa.array(np.where(looks_so, numbers, 0).astype(np.int64), mask=~looks_so)
            times = pc.coalesce(read_times(whole, compact, None, style, seen), times)
    return times


def _date(text: str) -> datetime:
    if start := YEAR_FIRST.match(text):
        text = f"{start[1]}-{start[2]:0>2}-{start[3]:0>2}{text[start.end() :]}".removesuffix(" UTC")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # dateutil would make a date of nearly anything, and reads 2020-25-03 as 25 March.
        if (start and int(start[2]) <= 12) or MONTH_NAME.match(text):
            return parser.parse(text, tzinfos=_offset)
        return datetime.strptime(text, "%Y-%m")


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError(f"{zone} may be any of several time zones")
    return seconds or 0


def _parsed(cells: pa.Array, parse: Callable[[str], datetime]) -> pa.Array:
    def seconds(text: str) -> float | None:
        try:
            time = parse(text.strip())
        except (ValueError, OverflowError):
            return None
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    return values.by_distinct(cells.cast(pa.string()), seconds, pa.float64())
