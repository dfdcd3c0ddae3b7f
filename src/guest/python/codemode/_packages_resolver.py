"""Resolves with micropip, but fetches through the gateway and installs nothing."""

# micropip is on the path only in the resolver's sandbox.
# pyright: basic, reportMissingImports=false

import json
import platform
import re
from collections.abc import Iterable
from email.parser import BytesHeaderParser
from io import BytesIO
from typing import Any
from urllib.parse import urljoin
from zipfile import ZipFile

from micropip import package_index
from micropip._vendored.packaging.src.packaging.markers import default_environment
from micropip._vendored.packaging.src.packaging.requirements import InvalidRequirement, Requirement
from micropip.metadata import Metadata, safe_extra, wheel_dist_info_dir
from micropip.transaction import Transaction, find_wheel

from . import _pipe

type Wheel = dict[str, Any]

_MAX_RELEASES_TRIED = 30


class ResolveError(Exception):
    """Its message is for the user."""


class _Conflict(Exception):
    """A version was chosen before a requirement turned up that rules it out."""


async def resolve(
    requirement: str, constraints: list[str], builds: list[Wheel], indexes: list[str]
) -> list[Wheel]:
    wanted = _parse(requirement)
    if wanted is None:
        raise ResolveError('Write a name with an optional version, as in "tabulate" or "tabulate>=0.9".')
    bounds = [f"{parsed.name}{parsed.specifier}" for parsed in map(_parse, constraints) if parsed]
    # micropip never revises a choice, so a conflict starts it again with that knowledge.
    while True:
        resolution = _Resolution(bounds, builds, indexes)
        try:
            await resolution.gather_requirements([wanted])
            return list(resolution.chosen.values())
        except _Conflict as conflict:
            bounds.append(str(conflict))


def _parse(requirement: str) -> Any:
    try:
        parsed = Requirement(requirement)
    except InvalidRequirement:
        return None
    return None if parsed.url else parsed


class _Resolution(Transaction):
    def __init__(self, constraints: list[str], builds: list[Wheel], indexes: list[str]) -> None:
        super().__init__(
            _compat_layer=None,
            ctx=default_environment(),
            ctx_extras=[],
            keep_going=False,
            deps=True,
            pre=False,
            fetch_kwargs={},
            index_urls=[package_index.PYPI_URL if url == package_index.PYPI else url for url in indexes],
            constraints=constraints,
        )
        self.search_pyodide_lock_first = True
        self.builds = {build["name"]: build for build in builds}
        self.chosen: dict[str, Wheel] = {}
        self.metadata: dict[str, Any] = {}
        self.followed: set[tuple[str, frozenset[str]]] = set()

    async def gather_requirements(self, requirements: Iterable[Any]) -> None:
        """In order, so that the same inputs give the same wheels."""
        for requirement in sorted(map(str, requirements)):
            await self.add_requirement_inner(Requirement(requirement))

    def check_version_satisfied(self, req: Any, *, allow_reinstall: bool = False) -> tuple[bool, str]:
        chosen = self.chosen.get(req.name)
        if chosen and not req.specifier.contains(chosen["version"], prereleases=True):
            raise _Conflict(f"{req.name}{req.specifier}")
        # A package that is already chosen may be asked for again with other extras.
        key = (req.name, frozenset(req.extras))
        is_followed = key in self.followed
        self.followed.add(key)
        return is_followed, ""

    async def add_requirement_from_url(self, req: str, extras: set[str] | None = None) -> None:
        raise ResolveError("It depends on a wheel by URL, and only wheels from an index are installed.")

    async def _add_requirement_from_pyodide_lock(self, req: Any) -> bool:
        build = self.builds.get(req.name)
        if (
            not build
            or req.name in self.metadata
            or not req.specifier.contains(build["version"], prereleases=True)
        ):
            return False
        self.chosen[req.name] = {key: value for key, value in build.items() if key != "depends"}
        await self.gather_requirements(build["depends"])
        return True

    async def _add_requirement_from_package_index(self, req: Any) -> None:
        if req.name not in self.metadata:
            self.metadata[req.name] = await self._choose(req)
        metadata = self.metadata[req.name]
        # As in pip, an extra that the package does not have is passed over.
        extras = [extra for extra in req.extras if safe_extra(extra) in metadata.deps]
        await self.gather_requirements(metadata.requires(extras))

    async def _choose(self, req: Any) -> Any:
        """Picks a wheel from the indexes, and gives its metadata."""
        project = _project(req.name, self.index_urls)
        # micropip does not look at Requires-Python, and not every index lists it.
        for _ in range(_MAX_RELEASES_TRIED):
            metadata, python = self._fetch(project, req)
            if python.contains(platform.python_version(), prereleases=True):
                return metadata
            req = Requirement(f"{req.name}{req.specifier}")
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
