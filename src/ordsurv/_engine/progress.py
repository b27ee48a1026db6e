"""A progress bar for the fits that can take long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY = 2.0  # seconds


@contextmanager
def progress_bar(title: str, total: int, shown: bool | None) -> Iterator[Callable[[float], object]]:
    """Gives a function that adds to the count. By default only a terminal shows a long run's."""
    if not (shown or (shown is None and sys.stderr and sys.stderr.isatty())):
        yield lambda done: None
        return
    from tqdm import tqdm

    look, delay = "{l_bar}{bar}| {elapsed}<{remaining}", 0 if shown else _DELAY
    with tqdm(desc=title, total=total, delay=delay, leave=False, bar_format=look) as bar:
        yield lambda done: bar.update(min(done, total - bar.n))
