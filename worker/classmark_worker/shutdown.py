"""Tells long-running tasks, in forked processes too, to finish what they hold and return."""

import mmap
import os

_flag = mmap.mmap(-1, 1)  # anonymous memory is shared with the processes forked later
_main_pid = os.getpid()


def request() -> None:
    _flag[0] = 1


def requested() -> bool:
    """Also true in a process whose parent was killed, since nothing else would ever stop it."""
    return bool(_flag[0]) or _main_pid not in (os.getpid(), os.getppid())
