"""Prints zone-facts.txt from the installed `tzdata` package, which must be of moment-timezone's IANA release.

Usage: pip install tzdata && python scripts/zone-facts.py > scripts/zone-facts.txt
"""

from collections import defaultdict
from importlib.resources import files
from zoneinfo._common import load_data

import tzdata

HOUR_SECONDS = 3600


def facts_of(name: str) -> str:
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        types, starts, offsets, daylight, _, rule = load_data(file)
    changes: list[str] = []
    standard = offsets[0]
    for start, index in zip(starts, types, strict=True):
        if bool(daylight[index]) == (offsets[index] == standard):
            standard = offsets[index] - HOUR_SECONDS * daylight[index]
            changes.append(f"{start}:{standard}")
    return f"{rule.decode()}|{starts[-1] if starts else ''}|{' '.join(changes)}"


names_by_facts: dict[str, list[str]] = defaultdict(list)
for zone in sorted(files("tzdata").joinpath("zones").read_text().split()):
    names_by_facts[facts_of(zone)].append(zone)

print(f"# Made by zone-facts.py from IANA release {tzdata.IANA_VERSION}, which is in the public domain.")
print("# Zones|their rule for later years|when it starts|each change of standard time, as when:offset")
for facts, names in names_by_facts.items():
    print(f"{' '.join(names)}|{facts}")
