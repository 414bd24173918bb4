"""The one queue through which other threads reach the main loop, which owns all the state."""

import logging
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import ParamSpec

_Arguments = ParamSpec("_Arguments")


class Inbox:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def post(
        self,
        job: Callable[_Arguments, object],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> None:
        """Safe from any thread, and from a signal handler."""
        self._jobs.put(partial(job, *args, **kwargs))

    def run_next(self, timeout_s: float) -> None:
        try:
            job = self._jobs.get(timeout=max(timeout_s, 0.0))
        except Empty:
            return
        job()


class Problem:
    """What is wrong with something that is retried for ever. It is logged when it changes."""

    def __init__(self, log: logging.Logger, text: str) -> None:
        self.text: str | None = text
        self._log = log
        self._logged: set[str] = set()

    def set(self, text: str) -> None:
        self.text = text
        if text not in self._logged:
            self._logged.add(text)
            self._log.warning("%s", text)

    def clear(self) -> None:
        self.text = None
        self._logged.clear()
