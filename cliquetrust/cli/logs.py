"""Standard error: lines of text or JSON, and on a terminal a bar beneath them."""

import json
import logging
import sys
from collections.abc import Sequence
from datetime import UTC, datetime


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat()
        extras = {key: getattr(record, key) for key in ("stage", "rows") if hasattr(record, key)}
        extras |= getattr(record, "outcome", {})
        return json.dumps(
            {"time": time, "level": record.levelname.lower(), "message": record.getMessage(), **extras}
        )


class Progress(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        start = (
            f"{record.relativeCreated / 1000:6.1f}s "
            if record.levelno < logging.WARNING
            else f"{record.levelname.lower()}:"
        )
        return f"{start} {record.getMessage()}"


class Bar(logging.Handler):
    """Counts the stages that log their end. It goes once the last has, whichever were passed over."""

    def __init__(self, stages: Sequence[str]) -> None:
        from tqdm import tqdm

        super().__init__()
        self._stages = stages
        self._bar = tqdm(
            total=len(stages), bar_format="|{bar:30}| {n} of {total} steps", leave=False, mininterval=0
        )

    def emit(self, record: logging.LogRecord) -> None:
        stage = getattr(record, "stage", None)
        if stage == self._stages[-1] or record.levelno >= logging.ERROR:
            self._bar.close()
        self._bar.write(self.format(record), sys.stderr)
        if stage in self._stages:
            self._bar.update()

    def close(self) -> None:
        self._bar.close()
        super().close()


def handler_for(log_format: str, stages: Sequence[str]) -> logging.Handler:
    handler = (
        Bar(stages) if stages and log_format == "text" and sys.stderr.isatty() else logging.StreamHandler()
    )
    handler.setFormatter(JsonLines() if log_format == "json" else Progress())
    return handler
