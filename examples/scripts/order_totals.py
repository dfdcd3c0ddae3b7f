"""Add up each customer's orders from a folder of CSV files."""

import csv
from collections import Counter


async def main(pattern: str = "*.csv", at_least: float = 0) -> dict[str, float]:
    """Gives the largest total first.

    Args:
        pattern: Which files to read.
        at_least: Leave out customers whose total is lower.
    """
    found = await filesystem.search_files(path=".", pattern=pattern)
    totals: Counter[str] = Counter()
    for path in (line for line in found.content.splitlines() if line.endswith(".csv")):
        file = await filesystem.read_text_file(path=path)
        for row in csv.DictReader(file.content.splitlines()):
            totals[row["customer"]] += float(row["amount"])
    return {name: total for name, total in totals.most_common() if total >= at_least}
