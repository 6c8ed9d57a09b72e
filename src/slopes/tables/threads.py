"""Working ahead of a consumer. Closing either generator waits for its threads to stop."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def read_ahead(items: Generator[T]) -> Generator[T]:
    """The same items, each made in another thread while the one before it is in use."""
    from concurrent.futures import ThreadPoolExecutor

    with closing(items), ThreadPoolExecutor(1, "slopes-read") as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def map_ahead(function: Callable[[T], U], items: Iterable[T]) -> Generator[tuple[T, U]]:
    """Each item with its result, in order, while the next two are being worked on."""
    from concurrent.futures import Future, ThreadPoolExecutor

    started: deque[tuple[T, Future[U]]] = deque()
    with ThreadPoolExecutor(2, "slopes-parse") as threads:
        for item in items:
            started.append((item, threads.submit(function, item)))
            if len(started) > 2:
                item, result = started.popleft()
                yield item, result.result()
        yield from ((item, result.result()) for item, result in started)
