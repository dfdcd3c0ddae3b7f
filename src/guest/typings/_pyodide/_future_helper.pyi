from asyncio import Future
from collections.abc import Callable
from typing import Any

get_future_resolvers: Callable[[Future[Any]], Any]
