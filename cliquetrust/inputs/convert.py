"""Raw batches to typed rows. Every row that is left out is counted under its cause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.errors import InputError
from cliquetrust.inputs import columns, values
from cliquetrust.inputs.account import EXAMPLES, MAX_REJECTED, VALUES_SHOWN, Account, Rejected
from cliquetrust.inputs.cells import CellReader, Notation
from cliquetrust.inputs.fields import INPUTS, LINE, LISTS, MALFORMED, RATING_LIKE
from cliquetrust.inputs.parts import SPARE, Part
from cliquetrust.settings import Settings
from cliquetrust.settings.sources import Source


@dataclass(frozen=True)
class Converter:
    name: str
    source: Source
    settings: Settings
    id_types: dict[str, pa.DataType]  # for "user" and for "item"
    notation: Notation = field(default_factory=Notation)

    @property
    def schema(self) -> pa.Schema:
        types = {"label": pa.string(), **self.id_types}
        return pa.schema((column.name, types.get(column.kind, pa.float64())) for column in INPUTS[self.name])

    def rows(self, batches: Iterable[tuple[Part, pa.Table]], account: Account) -> Iterator[pa.Table]:
        """The good rows, until the bad ones pass the allowance."""
        for part, raw in batches:
            if account.faults.total() > self.settings.input.max_bad_rows:
                account.seen["stopped"] += 1
                return
            if len(raw):
                yield self._convert(part, raw, account)

    def _convert(self, part: Part, raw: pa.Table, account: Account) -> pa.Table:
        """A bad row is counted once, under the first cause found."""
        account.seen["rows"] += len(raw)
        cells = {name: values.simplify(raw[name]) for name in raw.column_names}
        cells |= {name: pa.repeat(value, len(raw)) for name, value in part.constants.items()}
        for name in [name for name in cells if name.startswith(SPARE)]:
            spare = cells.pop(name).cast(pa.string(), safe=False)
            account.seen[f"filled {name}"] += values.has_no_value(spare).false_count
            account.seen[f"ratings {name}"] += values.matches(spare.cast(pa.binary()), RATING_LIKE).true_count
        lists = [name for name in ("trustee", "category_id") if name in cells and _holds_lists(part, name)]
        origins = np.arange(len(raw))
        for name in lists:
            members, rows = values.elements(cells[name])
            cells = {key: cell.take(rows) for key, cell in cells.items()} | {name: members}
            origins = rows.to_numpy()
        typed, faults = self._typed(part, cells, account, np.diff(origins, prepend=-1) != 0)
        good = np.ones(len(origins), bool)

        def take_out(mask: pa.Array) -> np.ndarray:
            """Those of its rows that were still good, one for each row of the source."""
            rows = np.flatnonzero(good & mask.fill_null(False).to_numpy(zero_copy_only=False))
            good[rows] = False
            return rows[np.unique(origins[rows], return_index=True)[1]]

        # A backfill must not fail on a row that it ignores.
        if (as_of := self.settings.input.as_of) and "timestamp" in typed:
            account.skipped["later than as_of"] += len(
                take_out(pc.greater(typed["timestamp"], as_of.timestamp()))
            )
        if "trustee" in lists:
            is_lonely = pc.and_(cells["trustee"].is_null(), typed["truster"].is_valid())
            account.skipped["empty list"] += len(take_out(is_lonely))
        for mask, shown, cause, cure in faults:
            if len(rows := take_out(mask)):
                self._record(account, part, cells, rows, shown, cause, cure)
        if self.name == "trust":
            account.skipped["self-link"] += len(take_out(pc.equal(typed["truster"], typed["trustee"])))
            typed["reliability"] = typed["reliability"].fill_null(1.0)
        if "status" in cells:
            status = pc.utf8_lower(typed["status"].fill_null(""))
            account.skipped["not accepted"] += len(take_out(pc.not_equal(status, "accepted")))
        if "category_id" in lists:
            account.seen["further categories"] += int(good.sum()) - len(set(origins[good]))
        table = pa.table(typed, self.schema)
        return table if good.all() else table.filter(good)

    def _typed(
        self, part: Part, cells: dict[str, pa.Array], account: Account, is_first: np.ndarray
    ) -> tuple[dict[str, pa.Array], list[tuple[pa.Array, pa.Array, str, str]]]:
        likely = values.LIKELY_COMMA if part.layout and part.layout.delimiter == ";" else None
        decimal = self.source.decimal or likely
        reader = CellReader(self.name, self.source, self.settings, self.notation, decimal, account.seen)
        typed = {}
        if (fault := cells.get(MALFORMED)) is not None:
            cure = f"Mend the row{f', or check input.{self.name}.delimiter' if part.layout else ''}."
            reader.reject(fault.is_valid(), fault, "the row does not fit the columns", cure)
        for column, kind in zip(INPUTS[self.name], self.schema.types, strict=True):
            if column.name not in cells:
                typed[column.name] = pa.nulls(len(is_first), kind)
                continue
            try:
                read = typed[column.name] = reader.read(column, cells[column.name], kind)
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                raise InputError(
                    f"{part.where}: the column {part.names[column.name]} has type {cells[column.name].type}, "
                    f"which cannot be {column.name}. Cast it, or name another in input.{self.name}.columns."
                ) from None
            filled = (read.is_valid().to_numpy(zero_copy_only=False) & is_first).sum()
            account.seen[f"filled {column.name}"] += int(filled)
            if column.kind == "weight":
                account.seen[f"weights in {part.where}"] += int(filled)
        return typed, reader.faults

    def _record(
        self,
        account: Account,
        part: Part,
        cells: dict[str, pa.Array],
        rows: np.ndarray,
        shown: pa.Array,
        cause: str,
        cure: str,
    ) -> None:
        """Keep the rows that are allowed, and for the message the first few and some with other values."""
        room = min(self.settings.input.max_bad_rows, MAX_REJECTED) - account.faults.total()
        kept = set(rows[: max(room, 0)])
        if not account.faults[cause, cure]:
            by_value = {_shown(shown[row].as_py()): row for row in rows[:1000][::-1]}
            kept |= {*rows[:EXAMPLES], *sorted(by_value.values())[: EXAMPLES + VALUES_SHOWN]}
        account.faults[cause, cure] += len(rows)
        for row in sorted(kept):
            text = ", ".join(f"{name}={_shown(cells[name][row].as_py())}" for name in part.names)
            if shown is cells.get(MALFORMED):  # its cells may have shifted out of the columns that we ignore
                text = ""
            line = cells[LINE][row].as_py() if LINE in cells else None
            account.rejected[Rejected(part.where, line, cause, _shown(shown[row].as_py()), text)] += 1


def _holds_lists(part: Part, name: str) -> bool:
    return values.is_list(part.types[name]) or columns.plain(part.names[name]) in LISTS


def _shown(value: Any) -> str:
    return "" if value is None else str(value)[:80]
