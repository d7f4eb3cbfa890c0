"""Two queues for the model's work, so that a long request never holds up a short one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

SHORT_BYTES = 64 * 2**10
SHORT_ROWS = 10
_T = TypeVar("_T")


class WorkQueues:
    """One thread each: more would only take turns with the interpreter, and hold more memory."""

    def __init__(self) -> None:
        self._short, self._long = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def short(self, work: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self._short.submit(work))

    async def long(self, work: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self._long.submit(work))

    async def for_rows(self, body: bytes, work: Callable[[bytes], _T]) -> _T:
        """The lane is chosen before the JSON is parsed, which is itself long work."""
        is_short = len(body) <= SHORT_BYTES and body.count(b"{") <= SHORT_ROWS
        return await (self.short if is_short else self.long)(lambda: work(body))
