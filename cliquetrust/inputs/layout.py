"""A text file's layout, from its first lines: DuckDB tells the dialect, and our names tell the header."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from cliquetrust.errors import InputError
from cliquetrust.inputs import columns
from cliquetrust.inputs.fields import INPUTS
from cliquetrust.inputs.text import BACKSLASH, COLONS, DOUBLED, LITERAL, NUMBER, SPACES, Layout
from cliquetrust.settings.sources import Source

SAMPLE_LINES = 200
DELIMITERS = (",", "\t", ";", "|", COLONS, SPACES)
REMARK = re.compile(r"\s*([#%]+(\s|$)|$)")
STRAY_QUOTES = r'(?m)(^|\t|::)"[^"\\\t\n]+" '
SNIFF = "select Delimiter, Quote, Escape from sniff_csv(?, all_varchar=true, ignore_errors=true{})"


def find_layout(name: str, source: Source, head: str, where: str) -> Layout | None:
    """None for a file with nothing in it."""
    if "\0" in head.partition("\n")[0] or head.count("\0") > len(head) / 100:
        raise InputError(
            f"{where} is not {source.encoding} text. Set input.{name}.encoding (Excel's "
            f'"Unicode text" is utf-16) or input.{name}.format; save a workbook as CSV.'
        )
    lines = head.split("\n")[:SAMPLE_LINES]
    if not (body := [line for line in lines if not REMARK.match(line)]):
        return None
    delimiters = [source.delimiter] if source.delimiter else DELIMITERS
    if layout := _with_header(name, source, lines, delimiters):
        return replace(layout, quoting=_sniff(lines[layout.skip :], layout.delimiter).quoting)
    layout = _sniff(body, source.delimiter)
    # DuckDB does not know :: or runs of spaces. The ids in a list may hold either.
    if not source.delimiter and sum(field.required for field in INPUTS[name]) > 1:
        has_decimal_commas = layout.delimiter == "," and all(map(NUMBER.fullmatch, body[-1].split()))
        options = [layout, Layout(COLONS, (LITERAL,)), Layout(SPACES)][:: -1 if has_decimal_commas else 1]
        layout = next((option for option in options if _is_table(_rows(body, option))), layout)
    return _without_header(name, source, _rows(lines, layout), layout, where)


@cache
def _duckdb() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "threads": 1})


def _sniff(lines: list[str], delimiter: str | None) -> Layout:
    text = "\n".join(lines)
    if delimiter and '"' not in text:
        found = (delimiter, '"', '"')
    else:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as sample:
            print(text, file=sample, flush=True)
            query = SNIFF.format(", delim=?" if delimiter else "")
            given = filter(None, (sample.name, delimiter))
            found = _duckdb().cursor().execute(query, list(given)).fetchone()
    delimiter, quote, escape = found
    quoting = (BACKSLASH, DOUBLED) if escape == "\\" else (DOUBLED, BACKSLASH)
    if delimiter in ("\t", COLONS):  # which often come with no quoting
        is_literal = quote != '"' and re.search(STRAY_QUOTES, text)
        return Layout(delimiter, (LITERAL, *quoting) if is_literal else (*quoting, LITERAL))
    return Layout(delimiter, quoting)


def _is_table(rows: list[list[str]]) -> bool:
    return (width := _width(rows)) > 1 and 2 * sum(len(row) == width and any(row[1:]) for row in rows) >= len(
        rows
    )


def _rows(lines: list[str], layout: Layout) -> list[list[str]]:
    rows = (layout.split([layout.normalised(line)], layout.quoting[0])[0] for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _width(rows: list[list[str]]) -> int:
    """The commonest number of cells."""
    return (Counter(len(row) for row in rows if any(row)).most_common(1) or [(0, 0)])[0][0]


def _is_comment(row: list[str], width: int) -> bool:
    """An id may begin with #, so a line of the right width whose # is part of a word is data."""
    return not any(row) or (row[0].startswith(("#", "%")) and bool(REMARK.match(row[0]) or len(row) != width))


def _with_header(name: str, source: Source, lines: list[str], delimiters: Sequence[str]) -> Layout | None:
    """A title can hold column names too, so the header is the one that fits the rows under it best."""
    options = []
    for delimiter in (delimiter for delimiter in delimiters if delimiter in "".join(lines) + delimiters[0]):
        rows = _rows(lines, Layout(delimiter))
        for line, row in enumerate(rows[:50]):
            header = row[1:] if row[:1] == ["#"] and delimiter == SPACES else row
            if columns.missing(name, source, found := columns.recognise(name, source, header)):
                continue
            below = range(line + 1, len(rows))
            skip = next((at for at in below if not _is_comment(rows[at], len(header))), len(rows))
            fits, commented = _width(rows[skip:]) in (0, len(header)), row[0].startswith("#")
            if fits or not commented:
                layout = Layout(delimiter, skip=skip, header=tuple(header))
                options.append(((fits, len(found), not commented, -line), layout))
    return max(options, key=lambda option: option[0])[1] if options else None


def _without_header(name: str, source: Source, rows: list[list[str]], layout: Layout, where: str) -> Layout:
    """The first row is data, or a header with names that we do not know."""
    width = _width([row for row in rows if row and not REMARK.match(row[0])])

    def is_preamble(row: list[str]) -> bool:
        is_title = width > 1 and (len(row) != width or not any(row[1:]))
        return _is_comment(row, width) or (is_title and not any(map(NUMBER.fullmatch, row)))

    skip = next((line for line, row in enumerate(rows) if not is_preamble(row)), None)
    if skip is None:  # nothing but a title, or rows that we have split wrongly
        return replace(layout, header=columns.by_position(name, source, width, where, is_data=False))
    first, below = rows[skip], {cell for row in rows[skip + 1 :] for cell in row}
    is_data = any(NUMBER.fullmatch(cell) or cell in below for cell in first if cell)
    if not is_data and (any(map(NUMBER.fullmatch, below)) or columns.recognise(name, source, first)):
        return replace(layout, skip=skip + 1, header=tuple(first))
    is_data = is_data or all(re.search(r"\d\d|^.\d", cell) for cell in first)
    return replace(layout, skip=skip, header=columns.by_position(name, source, width, where, is_data))
