"""Chooses wheels. micropip reads indexes and metadata, the gateway fetches, and nothing is installed."""

# micropip is on the path only in the resolver's sandbox.
# pyright: basic, reportMissingImports=false

import json
import platform
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from email.parser import BytesHeaderParser
from io import BytesIO
from typing import Any
from urllib.parse import urljoin
from zipfile import ZipFile

from micropip import package_index
from micropip._vendored.packaging.src.packaging.requirements import InvalidRequirement, Requirement
from micropip._vendored.packaging.src.packaging.specifiers import SpecifierSet
from micropip._vendored.packaging.src.packaging.utils import canonicalize_name
from micropip.metadata import Metadata, safe_extra, wheel_dist_info_dir
from micropip.transaction import find_wheel

from .. import _pipe

type Wheel = dict[str, Any]

_MAX_RELEASES_TRIED = 30


class ResolveError(Exception):
    """Its message is for the user."""


class _Conflict(Exception):
    """A version was chosen before a requirement turned up that rules it out."""


def resolve(requirement: str, constraints: list[str], builds: list[Wheel], indexes: list[str]) -> list[Wheel]:
    wanted = _parse(requirement)
    if wanted is None:
        raise ResolveError('Write a name with an optional version, as in "tabulate" or "tabulate>=0.9".')
    if wanted.marker and not wanted.marker.evaluate():
        return []
    bounds: dict[str, Any] = defaultdict(SpecifierSet)
    for constraint in filter(None, map(_parse, constraints)):
        bounds[canonicalize_name(constraint.name)] &= constraint.specifier
    # No choice is revised. A conflict adds to the bounds, and the search starts again.
    while True:
        with suppress(_Conflict):
            resolution = _Resolution(bounds, builds, indexes)
            resolution.add([wanted])
            return list(resolution.chosen.values())


def _parse(requirement: str) -> Any:
    try:
        parsed = Requirement(requirement)
    except InvalidRequirement:
        return None
    return None if parsed.url else parsed


class _Resolution:
    def __init__(self, bounds: dict[str, Any], builds: list[Wheel], indexes: list[str]) -> None:
        self.bounds = bounds
        self.builds = {build["name"]: build for build in builds}
        self.indexes = [package_index.PYPI_URL if url == package_index.PYPI else url for url in indexes]
        self.chosen: dict[str, Wheel] = {}
        self.metadata: dict[str, Any] = {}
        self.followed: set[tuple[str, frozenset[str]]] = set()

    def add(self, requirements: Iterable[Any]) -> None:
        """In order, so that the same inputs give the same wheels."""
        for req in map(Requirement, sorted(map(str, requirements))):
            req.name = canonicalize_name(req.name)
            req.specifier &= self.bounds[req.name]
            chosen = self.chosen.get(req.name)
            if chosen and not req.specifier.contains(chosen["version"], prereleases=True):
                self.bounds[req.name] = req.specifier
                raise _Conflict
            # A package that is already chosen may be asked for again with other extras.
            if (key := (req.name, frozenset(req.extras))) not in self.followed:
                self.followed.add(key)
                self.add(self._dependencies(req))

    def _dependencies(self, req: Any) -> Iterable[Any]:
        """Chooses a wheel if none is chosen, and gives what it needs. Pyodide's own build comes first."""
        if req.url:
            raise ResolveError("It depends on a wheel by URL, and only wheels from an index are installed.")
        if req.name not in self.metadata:
            build = self.builds.get(req.name)
            if build and req.specifier.contains(build["version"], prereleases=True):
                self.chosen[req.name] = {key: value for key, value in build.items() if key != "depends"}
                return build["depends"]
            self.metadata[req.name] = self._choose(req)
        metadata = self.metadata[req.name]
        # As in pip, an extra that the package does not have is passed over.
        return metadata.requires(extra for extra in req.extras if safe_extra(extra) in metadata.deps)

    def _choose(self, req: Any) -> Any:
        """Picks a wheel from the indexes, and gives its metadata."""
        project = _project(req.name, self.indexes)
        # micropip does not look at Requires-Python, and not every index lists it.
        for _ in range(_MAX_RELEASES_TRIED):
            metadata, python = self._fetch(project, req)
            if python.contains(platform.python_version(), prereleases=True):
                return metadata
            req.specifier &= f"!={self.chosen.pop(req.name)['version']}"
        raise ResolveError(f'The latest releases of "{req.name}" need another Python. Name an older version.')

    def _fetch(self, project: Any, req: Any) -> tuple[Any, Any]:
        """The metadata of the newest wheel that fits `req`, and the versions of Python that it runs on."""
        try:
            wheel = find_wheel(project, req)
        except ValueError:
            raise ResolveError(
                f'The index has no wheel of "{req.name}{req.specifier}" '
                "that is pure Python or built for this Pyodide."
            ) from None
        if not wheel.sha256:
            raise ResolveError(f"The index gives no SHA-256 hash for {wheel.filename}.")
        source = {"url": wheel.url, "sha256": wheel.sha256.lower()}
        archive = ZipFile(BytesIO(_pipe.request("packages.download", source).body))
        self.chosen[req.name] = {
            "name": req.name,
            "version": str(wheel.version),
            "modules": _modules(archive),
            **source,
        }
        metadata = archive.read(f"{wheel_dist_info_dir(archive, req.name)}/METADATA")
        python = _parse(f"python{BytesHeaderParser().parsebytes(metadata).get('Requires-Python', '')}")
        return Metadata(metadata), (python or Requirement("python")).specifier


def _project(name: str, indexes: list[str]) -> Any:
    """Tries the next index only after a 404, since an index that is down may still have the package."""
    for index in indexes:
        try:
            page = _pipe.request("packages.page", {"url": f"{index}/{name}/"})
        except _pipe.GatewayError as error:
            if error.details.get("status") == 404:
                continue
            raise ResolveError(f'{error.message} The "packageIndex" setting names another index.') from None
        url, text = page.result["url"], page.body.decode(errors="replace")
        if "json" not in page.result["contentType"]:
            return package_index.ProjectInfo.from_simple_html_api(text, name, url)
        listing = json.loads(text)
        files = [{**file, "url": urljoin(url, file["url"])} for file in listing["files"]]
        return package_index.ProjectInfo.from_simple_json_api({"name": name, "files": files})
    if not indexes:
        raise ResolveError('pip is set up to use no index. The "packageIndex" setting names one.')
    raise ResolveError(f'The index has no package named "{name}".')


def _modules(archive: ZipFile) -> list[str]:
    paths = (re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", path) for path in archive.namelist())
    names = {re.split(r"[./]", path)[0] for path in paths if path.endswith((".py", ".pyc", ".so"))}
    return sorted(name for name in names if name.isidentifier())
