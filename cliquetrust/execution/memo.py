"""Stages that run once, on first use, from any thread, and are shared by variants that they suit."""

import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")
current_stage = ContextVar("current_stage", default="input")
_current_key = ContextVar("_current_key", default="")


class Memo:
    def __init__(self, adopted: Mapping[str, Any] | None = None) -> None:
        """`adopted` has what another memo kept, of the same inputs."""
        self._adopted, self.kept = adopted or {}, dict[str, Any]()
        self.seconds: dict[str, float] = {}  # each stage's own time, less that of the stages it waited for
        self._results: dict[tuple[str, str], Future[Any]] = {}
        self._waited = threading.local()

    def keep(self, name: str, make: Callable[[], Result]) -> Result:
        """A part of the running stage's result, which a later memo may adopt."""
        label = f"{hashlib.sha256(_current_key.get().encode()).hexdigest()[:12]}/{name}"
        self.kept[label] = found = self._adopted.get(label) or make()
        return found

    def once(self, name: str, key: object, compute: Callable[[], Result]) -> Result:
        mine: Future[Result] = Future()
        result = self._results.setdefault((name, repr(key)), mine)
        start, waited_before = time.perf_counter(), getattr(self._waited, "seconds", 0.0)
        self._waited.seconds, outer = 0.0, current_stage.set(name)
        outer_key = _current_key.set(repr(key))
        try:
            if result is mine:
                try:
                    mine.set_result(compute())
                except BaseException as error:
                    # Those who wait share the failure, and the next caller tries again.
                    del self._results[name, repr(key)]
                    mine.set_exception(error)
                    raise
                own = time.perf_counter() - start - self._waited.seconds
                self.seconds[name] = round(self.seconds.get(name, 0.0) + own, 3)
            value: Result = result.result()
            return value
        finally:
            current_stage.reset(outer)
            _current_key.reset(outer_key)
            self._waited.seconds = waited_before + time.perf_counter() - start
