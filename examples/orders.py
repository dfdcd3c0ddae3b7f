# Reads a folder through one server, adds it up in Python, and stores the result through another.
import asyncio
import csv
from collections import Counter

found = await filesystem.search_files(path=".", pattern="*.csv")
files = await asyncio.gather(*(filesystem.read_text_file(path=p) for p in found.content.splitlines()))

totals = Counter()
for file in files:
    for row in csv.DictReader(file.content.splitlines()):
        totals[row["customer"]] += float(row["amount"])

await memory.create_entities(
    entities=[
        {"name": name, "entityType": "customer", "observations": [f"ordered {total:.2f}"]}
        for name, total in totals.items()
    ]
)
dict(totals.most_common())
