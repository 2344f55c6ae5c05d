"""Structured logs on standard error: JSON lines, or plain ones on a terminal."""

import logging
import os
import sys

import structlog
from structlog.typing import EventDict, Processor

from earlyvote.voting.errors import InputError


def configure(default_level: str) -> None:
    level = (os.environ.get("EARLYVOTE_LOG_LEVEL") or default_level).upper()
    if level not in logging.getLevelNamesMapping():
        raise InputError(f"EARLYVOTE_LOG_LEVEL must be debug, info, warning or error, not {level.lower()!r}.")
    # Plain tracebacks: rich ones show local variables, and so could show a key.
    console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json: list[Processor] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    stamps: list[Processor] = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso")]
    handler = logging.StreamHandler(sys.stderr)
    render: list[Processor] = [console] if sys.stderr.isatty() else as_json
    formatter = structlog.stdlib.ProcessorFormatter
    handler.setFormatter(
        formatter(
            processors=[formatter.remove_processors_meta, *render],
            foreign_pre_chain=[*stamps, _name_library_message],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("earlyvote").setLevel(level)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *stamps, formatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("earlyvote"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def _name_library_message(_: object, __: str, line: EventDict) -> EventDict:
    """Only its first line is kept: below that, Celery quotes whole messages, which hold users' questions."""
    message = line["event"].strip().partition("\n")[0]
    return {**line, "event": "library_message", "logger": line["_record"].name, "message": message}
