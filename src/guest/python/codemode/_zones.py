"""The local time zone, and the `tzdata` package for `zoneinfo`, which the gateway sends on first use."""

import time
from importlib.machinery import ModuleSpec
from zipimport import zipimporter

from . import _pipe

_ARCHIVE = "/lib/tzdata.zip"
_YEAR_SECONDS = 365.25 * 24 * 3600


class Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "tzdata":
            return None
        content = _pipe.request("packages.zones", {}).body
        with open(_ARCHIVE, "wb") as file:
            file.write(content)
        return zipimporter(_ARCHIVE).find_spec(name)


def adopt_local_zone() -> None:
    """`time` fills its variables at import, so a snapshot holds those of the machine that made it."""
    new_year = time.time() // _YEAR_SECONDS * _YEAR_SECONDS
    seasons = [time.localtime(new_year), time.localtime(new_year + _YEAR_SECONDS / 2)]
    standard, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)
    time.timezone, time.altzone = -standard.tm_gmtoff, -summer.tm_gmtoff
    time.daylight = int(time.timezone != time.altzone)
    time.tzname = (standard.tm_zone, summer.tm_zone)
