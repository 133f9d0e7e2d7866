"""A progress bar on standard error, drawn only on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress(
    activity: str, total: int | None = None, *, shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Show a progress bar during the block, and yield a function that advances it by some documents."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    def advance(documents: int) -> None:
        bar.advance(task, documents)
        bar.update(task, count=f"{bar.tasks[0].completed:,.0f}{f' of {total:,}' if total else ''} documents")

    columns = (
        TextColumn(activity, markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, count="")
        yield advance
