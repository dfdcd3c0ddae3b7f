"""Plain Python work, to time the interpreter."""

import json
import re
import time
from collections import Counter


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def measure() -> float:
    start = time.perf_counter()
    fibonacci(27)
    rows = [{"id": n, "name": f"customer {n % 997}"} for n in range(100_000)]
    text = json.dumps(sorted(rows, key=lambda row: str(row["name"])))
    Counter(row["name"] for row in json.loads(text))
    re.findall(r"customer \d+7", text)
    return (time.perf_counter() - start) * 1000
