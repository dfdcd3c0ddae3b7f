"""What scripts do with files. Each `check_` function runs in an empty folder that the gateway serves."""

import errno
import glob
import importlib
import mmap
import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import chdir, closing
from pathlib import Path


def run_in(folder: str, check: Callable[[], None]) -> str:
    with tempfile.TemporaryDirectory(dir=folder) as scratch, chdir(scratch):
        check()
    assert not os.path.exists(scratch)
    return "passed"


def errno_of(action: Callable[..., object], *args: object) -> str:
    try:
        action(*args)
    except OSError as error:
        return errno.errorcode[error.errno or 0]
    return "ok"


def write_for_ever(size: int) -> None:
    with open("endless", "wb", buffering=0) as file:
        while True:
            file.write(bytes(size))


def check_modes() -> None:
    with open("a", "x") as file:
        file.write("one")
    with open("a", "a+") as file:
        file.write("two")
        file.seek(0)
        assert file.read() == "onetwo"
    with open("a", "r+") as file:
        file.write("ONE")
    assert Path("a").read_text() == "ONEtwo"
    with open("a", "w+") as file:
        assert file.read() == ""
    assert errno_of(open, "a", "x") == "EEXIST"
    assert errno_of(open, "absent", "r+") == "ENOENT"
    assert errno_of(open, "absent/a", "w") == "ENOENT"
    assert errno_of(open, "a/b") == "ENOTDIR"
    assert errno_of(open, ".", "w") == "EISDIR"


def check_seek_and_truncate() -> None:
    with open("a", "w+b") as file:
        file.write(b"abcdef")
        assert file.seek(-2, os.SEEK_END) == 4
        file.truncate()
        file.seek(6)
        file.write(b"!")
        file.flush()
        os.fsync(file.fileno())
    assert Path("a").read_bytes() == b"abcd\0\0!"
    os.truncate("a", 2)
    assert Path("a").read_bytes() == b"ab"


def check_two_appenders() -> None:
    with open("log", "ab", buffering=0) as first, open("log", "ab", buffering=0) as second:
        for _ in range(100):
            first.write(b"1")
            second.write(b"2")
    assert Path("log").read_bytes() == b"12" * 100


def check_a_reader_sees_later_writes() -> None:
    Path("a").write_bytes(bytes(100))
    with open("a", "rb", buffering=0) as reader, open("a", "r+b", buffering=0) as writer:
        for _ in range(9):
            reader.read(1)
        writer.write(b"x" * 100)
        assert reader.read(1) == b"x"


def check_large_files() -> None:
    lines = [f"{n:0100}\n" for n in range(30_000)]
    Path("big").write_text("".join(lines))
    assert Path("big").read_text() == "".join(lines)
    with open("big") as file:
        assert list(file) == lines


def check_descriptors() -> None:
    first = os.open("a", os.O_RDWR | os.O_CREAT, 0o600)
    second = os.dup(first)
    os.close(first)
    os.write(second, b"abc")
    assert os.stat("a").st_mode & 0o777 == 0o600
    os.unlink("a")
    assert os.pread(second, 2, 1) == b"bc"
    os.close(second)


def check_walk_and_glob() -> None:
    Path("a/b").mkdir(parents=True)
    for name in ("top.txt", "a/b/déjà 天气.txt", "a/other.md"):
        Path(name).touch()
    assert [(top, files) for top, _, files in os.walk("a")] == [
        ("a", ["other.md"]),
        ("a/b", ["déjà 天气.txt"]),
    ]
    assert sorted(glob.glob("**/*.txt", recursive=True)) == ["a/b/déjà 天气.txt", "top.txt"]
    assert [path.name for path in Path().rglob("*.md")] == ["other.md"]
    assert os.path.samefile("a/b/../../top.txt", "top.txt")
    assert errno_of(os.rmdir, "a") == "ENOTEMPTY"
    assert Path.cwd().name in os.listdir("..")


def check_shutil() -> None:
    Path("a/b").mkdir(parents=True)
    Path("a/b/file").write_text("text")
    os.utime("a/b/file", (1000, 1000))
    shutil.copytree("a", "c")
    assert os.stat("c/b/file").st_mtime == 1000
    shutil.move("c", "/tmp/c")
    shutil.move("/tmp/c", "d")
    shutil.rmtree("a")
    assert os.listdir() == ["d"]
    assert Path("d/b/file").read_text() == "text"


def check_rename() -> None:
    Path("a").write_text("old")
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as draft:
        draft.write("new")
        os.replace(draft.name, "a")
    os.renames("a", "d/b")
    os.rename("d", "e")
    assert (os.listdir(), Path("e/b").read_text()) == (["e"], "new")


def check_temporary_files() -> None:
    with tempfile.TemporaryFile(dir=".") as file:
        file.write(b"abc")
        file.seek(0)
        assert (file.read(), os.listdir()) == (b"abc", [])


def check_sqlite() -> None:
    with closing(sqlite3.connect("db")) as writer, closing(sqlite3.connect("db")) as reader:
        writer.execute("create table t (n)")
        for total in (2000, 4000):
            with writer:
                writer.executemany("insert into t values (?)", [(n,) for n in range(2000)])
            assert reader.execute("select count(*) from t").fetchone() == (total,)
        writer.execute("delete from t")
        writer.rollback()
        writer.execute("vacuum")
        assert reader.execute("pragma integrity_check").fetchone() == ("ok",)


def check_archives() -> None:
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("d/one", "1")
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("d/two", "2")
        archive.extractall("out")
    with tarfile.open("a.tgz", "w:gz") as tar:
        tar.add("out")
    shutil.unpack_archive("a.tgz", "again")
    assert [path.read_text() for path in sorted(Path("again/out/d").iterdir())] == ["1", "2"]


def check_mmap() -> None:
    Path("a").write_bytes(b"abc")
    with open("a", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        assert memory[:] == b"abc"
        memory[:1] = b"A"
        memory.flush()
    assert Path("a").read_bytes() == b"Abc"


def check_importing_a_new_module() -> None:
    Path("fresh.py").write_text("ANSWER = 42")
    importlib.invalidate_caches()
    assert importlib.import_module("fresh").ANSWER == 42
    del sys.modules["fresh"]
