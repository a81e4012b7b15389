"""Keeping Prefect's log to what a lab manager needs."""

import asyncio
import logging

from pm_ingest.errors import IngestError, explain_os_error, printable

_ROUTINE = ("Finished in state Completed()", "Still processing items")
# Said again for each event that a lost server misses. The run's error says it once.
_UNDELIVERED = ("Unable to connect to 'ws", "Service 'EventsWorker' failed to process")


def tidy_logs() -> None:
    """Drop routine lines, and log an expected failure as its message, without a traceback."""
    for name in ("prefect.flow_runs", "prefect.task_runs", "EventsWorker", "APILogWorker"):
        logging.getLogger(name).addFilter(_tidy)
    for name in ("prefect.events.clients", "prefect._internal.concurrency"):
        logging.getLogger(name).addFilter(_is_no_undelivered_event)
    logging.getLogger("distributed.client").addFilter(_is_no_abandoned_reconnection)


def leave_outcome_to_the_command() -> None:
    """Keep off the console what `pm-ingest run` prints itself. The server still gets it."""
    for handler in logging.getLogger().handlers:
        handler.addFilter(lambda record: not getattr(record, "is_outcome", False))


def _is_no_undelivered_event(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith(_UNDELIVERED)


def _is_no_abandoned_reconnection(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _tidy(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, IngestError | OSError):
        message = explain_os_error(error) if isinstance(error, OSError) else str(error)
        record.msg, record.args = "\n".join(map(printable, message.split("\n"))), None
        record.exc_info, record.is_outcome = None, True
    elif record.getMessage().startswith("Finished in state"):
        record.is_outcome = True
    return not record.getMessage().startswith(_ROUTINE)
