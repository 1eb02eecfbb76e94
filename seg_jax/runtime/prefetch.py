"""Builds batches on another thread, while the devices work on earlier ones."""

import collections
import concurrent.futures
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_AHEAD = 2


def in_background(builders: Iterable[Callable[[], T]]) -> Iterator[T]:
    """What each function returns, in order. They must not exchange anything between processes."""
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        pending: collections.deque[concurrent.futures.Future[T]] = collections.deque()
        for build in builders:
            pending.append(thread.submit(build))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
