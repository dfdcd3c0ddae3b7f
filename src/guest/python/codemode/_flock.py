"""`fcntl.flock`. The sandbox's C library reports success and locks nothing."""

import fcntl
from typing import Any

# As in guest/files/locks.ts.
_FLOCK_COMMAND = 0x464C


def install() -> None:
    fcntl.flock = flock


def flock(fd: Any, operation: int, /) -> None:
    fcntl.fcntl(fd, _FLOCK_COMMAND, operation)
