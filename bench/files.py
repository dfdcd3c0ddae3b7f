"""The workloads of bench/files.ts. Native Python and the sandbox run this same text."""

import os
import time
from collections.abc import Callable
from pathlib import Path


def read_whole(folder: Path) -> None:
    (folder / "big.txt").read_bytes()


def read_text(folder: Path) -> None:
    (folder / "big.txt").read_text(encoding="utf-8")


def read_lines(folder: Path) -> None:
    with open(folder / "big.txt", encoding="utf-8") as file:
        for _ in file:
            pass


def write_flushed_lines(folder: Path) -> None:
    with open(folder / "log.txt", "a", encoding="utf-8") as file:
        for number in range(10_000):
            print(number, file=file, flush=True)


def write_small_files(folder: Path) -> None:
    for number in range(1000):
        (folder / "small" / f"{number}.txt").write_bytes(b"text")


def walk_tree(folder: Path) -> None:
    for _ in os.walk(folder / "tree"):
        pass


def measure(folder: str, workload: str) -> float:
    action: Callable[[Path], None] = globals()[workload]
    start = time.perf_counter()
    action(Path(folder))
    return (time.perf_counter() - start) * 1000
