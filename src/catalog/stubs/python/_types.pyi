# What the stubs of tools are made of. Builtins are repeated because a tool or a field may hide one.
# pyright: reportIncompatibleMethodOverride=false, reportGeneralTypeIssues=false

from builtins import bool as bool
from builtins import float as float
from builtins import int as int
from builtins import list as list
from builtins import str as str
from collections.abc import Callable, Coroutine, Generator, Iterator
from collections.abc import Mapping as Mapping
from typing import Any as Any
from typing import Literal as Literal
from typing import NotRequired as NotRequired
from typing import Protocol
from typing import overload as overload

class Items[Item](Protocol):
    """A list, tuple or set. Unlike `Sequence[str]`, it does not take a string."""

    def __iter__(self) -> Iterator[Item]: ...
    def __contains__(self, value: object, /) -> bool: ...

class Number(int, float):
    """A JSON number, which may arrive as either."""

class Record(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __setattr__(self, key: str, value: Any, /) -> None: ...

class Pending[Value](Coroutine[Any, Any, Value]):
    """Mixed into a call's result, since `await` is optional."""

    content: Any
    images: Any
    def __await__(self) -> Generator[Any, Any, Value]: ...
    def send(self, value: Any, /) -> Any: ...
    def throw(self, *args: Any) -> Any: ...
    def close(self) -> None: ...

class Server:
    def __getitem__(self, name: str, /) -> Callable[..., Any]: ...
    def __iter__(self) -> Iterator[str]: ...
    def __contains__(self, name: str, /) -> bool: ...
