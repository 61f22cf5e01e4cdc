"""A trial run of the library on a binary workbook, in a process that may be ended.

The library lays out all the sheets of an .xls file as it opens it, and ends the process if it
cannot. Unlike XML, such a file cannot be measured first without a second parser.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from ktesn.io.errors import FormatError

SECONDS_BETWEEN_LOOKS = 0.005
# An error is left for the real reading to report.
TRIAL = """
import io, sys
sys.path[:] = sys.argv[1:]
try:
    from python_calamine import CalamineWorkbook
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
except BaseException:
    pass
"""


def check_by_trial(content: bytes, most_bytes: int) -> None:
    import psutil

    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        command = [sys.executable, "-IS", "-c", TRIAL, *sys.path]
        with subprocess.Popen(command, stdin=file, stderr=subprocess.DEVNULL) as trial:
            try:
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(trial.pid)
                    while trial.poll() is None and process.memory_info().rss <= most_bytes:
                        time.sleep(SECONDS_BETWEEN_LOOKS)
            finally:
                trial.kill()
    if trial.returncode:
        raise FormatError(
            f"its sheets pass the limit of {most_bytes:,} bytes for a file of this size, "
            "counted up to the last row and column in use"
        )
