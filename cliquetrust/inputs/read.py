"""Open every input, settle the id types, and snapshot the good rows in the workspace."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from cliquetrust.errors import InputError
from cliquetrust.execution.workspace import Table, Workspace
from cliquetrust.ids import common_type
from cliquetrust.inputs.account import Account, Rejected
from cliquetrust.inputs.cells import Notation
from cliquetrust.inputs.convert import Converter
from cliquetrust.inputs.fields import INPUTS
from cliquetrust.inputs.file_sets import Opened
from cliquetrust.inputs.plausibility import implausible, lists_friendships_once
from cliquetrust.inputs.snapshot import snapshot
from cliquetrust.inputs.sources import open_frame, open_source
from cliquetrust.inputs.times import settled_style
from cliquetrust.inputs.values import id_type_of
from cliquetrust.settings import Settings
from cliquetrust.settings.sources import Source

ID_KINDS = ("user", "item")
# An Arrow array holds 2 GB of strings, so a column with more than half of that is left to the executors.
DRIVER_TEXT_BYTES = 1 << 30
REJECTED = pa.schema(
    (name, pa.int64() if name == "line" else pa.string()) for name in ("input", *Rejected._fields)
)


@dataclass
class Inputs:
    """The good rows of each input, under our column names. Reviews and trust are always there."""

    settings: Settings  # with what the inputs settle, where the user has not
    tables: dict[str, Table] = field(default_factory=dict)
    accounts: dict[str, Account] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)  # what the manifest says of each
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was settled

    def rejected(self) -> pa.Table:
        rows = [
            (name, *row) for name, account in self.accounts.items() for row in account.rejected.elements()
        ]
        return pa.Table.from_pylist([dict(zip(REJECTED.names, row, strict=True)) for row in rows], REJECTED)

    def check(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += error.problems


def read_inputs(
    settings: Settings,
    workspace: Workspace,
    names: Iterable[str],
    given: Mapping[str, DataFrame] | None = None,
) -> Inputs:
    """Read the named inputs that the settings or `given` provide, and gather every problem."""
    given, inputs, opened = given or {}, Inputs(settings), {}
    sources = {name: getattr(settings.input, name) or Source() for name in ("reviews", "trust", *names)}
    for name in names:
        with inputs.gathering():
            if name in given:
                opened[name] = open_frame(name, sources[name], given[name], name)
            elif name in settings.input.sources():
                opened[name] = open_source(name, sources[name], settings, workspace)
    # A caller joins the results to their own frames, so their ids stay as they are.
    id_types = _id_types(opened, settings)
    first_look = Notation(exact_ids=frozenset(ID_KINDS if given else ()))
    converters = {name: Converter(name, sources[name], settings, id_types, first_look) for name in sources}
    for name in dict.fromkeys(["reviews", "trust", *opened]):
        with inputs.gathering():
            inputs.tables[name], account = snapshot(
                opened.get(name, Opened(name)), converters[name], workspace
            )
            inputs.accounts |= {name: account} if name in opened else {}
    seen = sum((account.seen for account in inputs.accounts.values()), Counter[str]())
    decimals = {kind for kind in ID_KINDS if seen[f"decimal {kind}"] and seen[f"float {kind}"]}
    for name in inputs.accounts:
        with inputs.gathering():
            _finish(inputs, opened[name], converters[name], first_look.exact_ids | decimals, workspace)
    is_open = "trust" in inputs.accounts and "links" not in settings.cliques.model_fields_set
    if is_open and lists_friendships_once(opened["trust"], inputs.tables["trust"]):
        inputs.settings = settings.changed(cliques={"links": "either"})
        inputs.notes.append(
            "The trust input lists each friendship once, so it is read as undirected. "
            'Set cliques.links to "either" to confirm that, or to "mutual".'
        )
    for name, account in inputs.accounts.items():
        text = max(account.seen[f"bytes of {column.name}"] for column in INPUTS[name])
        if text > DRIVER_TEXT_BYTES:
            rows = min(
                inputs.settings.limits.driver_rows, inputs.tables[name].rows * DRIVER_TEXT_BYTES // text
            )
            inputs.settings = inputs.settings.changed(limits={"driver_rows": rows})
    return inputs


def _id_types(opened: dict[str, Opened], settings: Settings) -> dict[str, pa.DataType]:
    found: dict[str, set[pa.DataType]] = {kind: set() for kind in ID_KINDS}
    for name, source in opened.items():
        for column in (column for column in INPUTS[name] if column.kind in ID_KINDS):
            types = (part.types[column.name] for part in source.parts if column.name in part.types)
            found[column.kind].update(map(id_type_of, types))
    is_long = settings.input.id_type == "long"
    return {kind: pa.int64() if is_long else common_type(types) for kind, types in found.items()}


def _finish(
    inputs: Inputs, opened: Opened, converter: Converter, exact_ids: frozenset[str], workspace: Workspace
) -> None:
    """Read an input again for as long as its rows show another notation, and then judge it."""
    name, account = converter.name, inputs.accounts[converter.name]
    while True:
        taken = converter.notation
        is_torn = bool(account.seen["open quote"])  # so that its dates have not all been seen
        dates = taken.dates or (None if is_torn else settled_style(account.seen))
        if (shown := Notation(dates, exact_ids, taken.cells_span_lines or is_torn)) == taken:
            break
        converter = replace(converter, notation=shown)
        inputs.tables[name], account = snapshot(opened, converter, workspace)
    inputs.accounts[name] = account
    if opened.listing and (replaced := opened.listing.replaced()):
        raise InputError(f"{name}: {replaced[0]} was replaced while it was read. Run again once it is whole.")
    inputs.problems += account.problems(name, inputs.settings.input.max_bad_rows)
    inputs.problems += implausible(opened, converter, account, inputs.tables[name])
    fields = {column: named for part in opened.parts for column, named in part.names.items()}
    inputs.sources[name] = {
        "path": opened.where,
        "rows": account.read,
        "columns": sorted(fields),
        "unused_columns": sorted({column for part in opened.parts for column in part.unused}),
        "fields": fields,
        "null_shares": {
            column: round((account.read - account.seen[f"filled {column}"]) / max(account.read, 1), 6)
            for column in fields
        },
    }
