"""Run as a program: loads the workbook on standard input within the given bytes of memory, or dies.

A few kilobytes can describe gigabytes, through far-apart cells or one text repeated, and the loader
aborts its whole process when memory runs out.
"""

import contextlib
import resource
import sys

from python_calamine import CalamineError, CalamineWorkbook

if __name__ == "__main__":
    for kind, most in (
        (resource.RLIMIT_DATA, int(sys.argv[1])),
        (resource.RLIMIT_CPU, 30),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(kind, (most, most))
    sheets = []
    with contextlib.suppress(CalamineError):  # the real reading reports it
        workbook = CalamineWorkbook.from_filelike(sys.stdin.buffer)
        for name in workbook.sheet_names:
            with contextlib.suppress(CalamineError):
                sheets.append(workbook.get_sheet_by_name(name, load_merged_cells=False))
