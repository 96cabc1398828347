"""A campaign's log, which takes a bounded room however long it runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from multiprocessing_logging import MultiProcessingHandler

NAME = "campaign.log"
LONGEST_ENTRY = 4000
_MOST_BYTES = 2 << 20  # in it, and as much again in the one before it


class _File(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is the campaign's to report, once."""


@contextmanager
def diverted(handler: logging.Handler) -> Iterator[None]:
    """While this is open, what spvfuzz logs goes to the handler alone."""
    logger = logging.getLogger("spvfuzz")
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]
        handler.close()


@contextmanager
def logging_to(folder: Path) -> Iterator[None]:
    """What is logged here and in workers forked from here goes to one file."""
    file = _File(folder / NAME, maxBytes=_MOST_BYTES, backupCount=1, encoding="utf-8", errors="replace")
    file.setFormatter(logging.Formatter(f"%(asctime)s %(processName)s %(levelname)s %(message).{LONGEST_ENTRY}s"))
    with diverted(MultiProcessingHandler("campaign-log", file)):
        yield
