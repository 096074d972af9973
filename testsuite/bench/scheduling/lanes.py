"""Runs long pieces of work side by side, each in a process."""

from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import Callable, Iterable, Iterator, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_lanes(work: Callable[[Item], Outcome], items: Iterable[Item],
             lanes: int) -> Iterator[tuple[Item, Outcome]]:
    """Yields each as it ends. The pool is given no backlog, which it would start after Ctrl-C."""
    waiting = list(items)
    running: dict[Future[Outcome], Item] = {}
    with ProcessPoolExecutor(lanes) as pool:
        while waiting or running:
            while waiting and len(running) < lanes:
                item = waiting.pop(0)
                running[pool.submit(work, item)] = item
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
