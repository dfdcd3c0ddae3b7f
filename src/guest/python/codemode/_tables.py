"""The values of pandas and numpy as plain data. Their `to_dict` and `tolist` drop labels and garble dates.

They are known by their modules, so that neither library is imported for a value that is not theirs.
"""

import sys
from collections.abc import Iterable
from typing import Any, cast

from . import _notes

_LIBRARIES = ("numpy", "pandas")


class Repeated(str):
    """A label that has come before. It equals no other, so that a dict keeps the values of both."""

    __slots__ = ()
    __eq__ = object.__eq__
    __hash__ = object.__hash__


def simplify(value: Any) -> Any:
    """One step towards JSON. Any other value comes back as it is."""
    numpy, pandas = map(sys.modules.get, _LIBRARIES)
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy(value)
    if not pandas:
        return value
    if value is pandas.NaT or value is pandas.NA:
        return None
    if isinstance(value, pandas.DataFrame):
        return _records(value)
    if isinstance(value, pandas.Series):
        return _from_series(value)
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return _cells(pandas.Series(value.to_flat_index() if isinstance(value, pandas.Index) else value))
    return str(value) if isinstance(value, pandas.Period | pandas.Interval) else value


def _from_numpy(values: Any) -> Any:
    kind = values.dtype.kind
    if values.dtype.names:
        return list(values) if values.ndim else {name: values[name] for name in values.dtype.names}
    if kind == "M":  # `tolist` gives a count for the units that `datetime` lacks, such as nanoseconds.
        return list(values) if values.ndim else None if values != values else str(values)
    if kind == "m":
        return values.astype("timedelta64[us]").tolist()
    if kind == "f" and values.itemsize != 8:  # By way of text, or 0.1 would become 0.10000000149011612.
        return values.astype(str).astype(float).tolist()
    return values.tolist()


def _from_series(series: Any) -> Any:
    if not _has_labels(series.index):
        return _cells(series)
    if series.index.nlevels > 1:
        return _records(series.to_frame("value" if series.name is None else series.name))
    return dict(zip(_keys(series.index), _cells(series), strict=True))


def _records(frame: Any) -> list[dict[str, Any]]:
    columns = [(label, _cells(column)) for label, column in frame.items()]
    levels = _levels(frame.index) if _has_labels(frame.index) else []
    # `set_index(..., drop=False)` leaves the same column in both places.
    columns = [level for level in levels if level not in columns] + columns
    keys = _keys(label for label, _ in columns)
    rows = zip(*(cells for _, cells in columns), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _levels(index: Any) -> list[tuple[Any, list[Any]]]:
    """The index as columns, under the names that `reset_index` would give them."""
    unnamed = ["index"] if index.nlevels == 1 else [f"level_{number}" for number in range(index.nlevels)]
    return [
        (unnamed[number] if name is None else name, simplify(index.get_level_values(number)))
        for number, name in enumerate(index.names)
    ]


def _has_labels(index: Any) -> bool:
    """Integers with no name are the row numbers that filtering and sorting leave behind."""
    if index.empty or index.name is not None or index.inferred_type != "integer":
        return not index.empty
    if index.tolist() != list(range(len(index))):
        _notes.add(
            "A pandas index of unnamed integers was taken for row numbers, and left out. "
            'To keep one, name it: `.rename_axis("id")`.'
        )
    return False


def _cells(series: Any) -> list[Any]:
    """pandas marks a missing value with NaN, NaT or NA, by the column's type."""
    is_narrow = series.dtype.kind == "f" and getattr(series.dtype, "itemsize", 8) < 8
    cells = _from_numpy(series.to_numpy(f"f{series.dtype.itemsize}")) if is_narrow else series.tolist()
    return [None if is_missing else cell for cell, is_missing in zip(cells, series.isna(), strict=True)]


def _keys(labels: Iterable[Any]) -> list[str]:
    keys: dict[str, None] = {}
    for text in map(_text_of, labels):
        keys[Repeated(text) if text in keys else text] = None
    return list(keys)


def _text_of(label: Any) -> str:
    """The levels of a column are joined with dots, as `json_normalize` joins nested keys."""
    if isinstance(label, tuple):
        return ".".join(filter(None, map(_text_of, cast("tuple[Any, ...]", label))))
    return label.isoformat() if hasattr(label, "isoformat") else str(label)
