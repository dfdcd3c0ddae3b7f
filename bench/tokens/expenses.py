# Total a year of expense files by team, and store the totals in the knowledge graph.
# ruff: noqa: E402
# %%
print(await codemode.search("list directory", limit=2))
print(await codemode.search("read text file", limit=2))
print(await codemode.search("create entities", limit=2))
# %%
print((await filesystem.list_directory(path="expenses")).content)
print((await filesystem.read_text_file(path="expenses/01.csv", head=3)).content)
# %%
import collections
import csv

totals = collections.Counter()
for month in range(1, 13):
    file = await filesystem.read_text_file(path=f"expenses/{month:02}.csv")
    for row in csv.DictReader(file.content.splitlines()):
        totals[row["team"]] += int(row["amount"])
await memory.create_entities(
    entities=[
        {"name": team, "entityType": "team", "observations": [f"spent {total}"]}
        for team, total in sorted(totals.items())
    ]
)
dict(totals)
