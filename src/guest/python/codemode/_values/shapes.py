"""The shape of data in a line: its types and field names."""

from itertools import islice
from typing import Any, cast

_MAX_DEPTH = 3
_MAX_KEYS = 25
_MAX_CHARS = 600
_SAMPLED_ITEMS = 50


def shape_of(value: object) -> str:
    """Such as `{"total": int, "rows": list[{"id": int, "email"?: str}]}`, in the gateway's notation."""
    shapes = (_shape([value], depth) for depth in range(_MAX_DEPTH, 0, -1))
    shape = next((shape for shape in shapes if len(shape) <= _MAX_CHARS), None)
    return shape or _shape([value], 1)[:_MAX_CHARS] + "…"


def _shape(samples: list[Any], depth: int) -> str:
    dicts = [cast("dict[Any, Any]", sample) for sample in samples if isinstance(sample, dict)]
    lists = [cast("list[Any]", sample) for sample in samples if isinstance(sample, list | tuple)]
    others = (sample for sample in samples if not isinstance(sample, dict | list | tuple))
    kinds = list(dict.fromkeys(_kind_of(other) for other in others))
    if lists:
        items = list(islice((item for sample in lists for item in sample), _SAMPLED_ITEMS))
        # A list costs half a level, so that a list of rows shows its fields.
        is_flat = not any(isinstance(item, list | tuple) for item in items)
        item_depth = depth if is_flat else depth - 1
        kinds.insert(0, f"list[{_shape(items, item_depth)}]" if items and depth > 0 else "list")
    if dicts:
        kinds.insert(0, _dict_shape(dicts, depth) if depth > 0 else "dict")
    return " | ".join(kinds)


def _kind_of(value: object) -> str:
    if value is None:
        return "None"
    return "float" if isinstance(value, float) else type(value).__name__


def _dict_shape(dicts: list[dict[Any, Any]], depth: int) -> str:
    keys = list(dict.fromkeys(key for sample in dicts for key in islice(sample, _MAX_KEYS + 1)))
    fields: list[str] = []
    for key in keys[:_MAX_KEYS]:
        values = [sample[key] for sample in dicts if key in sample]
        label = f'"{key}"' if isinstance(key, str) else repr(key)
        fields.append(f"{label}{'?' if len(values) < len(dicts) else ''}: {_shape(values, depth - 1)}")
    return "{" + ", ".join(fields + ["…"] * (len(keys) > _MAX_KEYS)) + "}"
