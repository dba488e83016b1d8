"""Any value as the text that its owner typed."""

import base64
import json
import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time

from burnish.data.files import well_formed
from burnish.data.limits import check_nesting, check_row_length

_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


class JsonNumber(str):
    """A number in a JSON file, in its own spelling."""

    __slots__ = ()


def cell_text(value: object, where: str) -> str:
    match value := _native(value):
        case str():
            return well_formed(str.__str__(value))
        case None:
            return ""
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case bytes() if _IMAGE_START.match(value):
            return f"data:image/*;base64,{base64.b64encode(value).decode()}"
        case bytes():
            return value.decode(errors="replace")
        case Mapping() | list() | tuple():
            return well_formed(_json_text(value, where, 1))
    if hasattr(value, "_repr_png_") and hasattr(value, "getbands"):  # a PIL image
        return cell_text(value._repr_png_(), where)
    return well_formed(str(value))


def cell_json(value: object, where: str) -> str | None:
    """The JSON of a number, a flag, a null, a list or an object. None for whatever counts as text."""
    value = _native(value)
    if isinstance(value, JsonNumber | int | float | Mapping | list | tuple | None):
        return well_formed(_json_text(value, where, 1))
    return None


def _native(value: object) -> object:
    """Python's own form of a NumPy value, and None for each library's "missing"."""
    if isinstance(value, str):
        return value
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind in ("float16", "float32"):
        value = float(str(value))  # widening would make 0.1 into 0.10000000149
    elif kind != "datetime64" and hasattr(value, "tolist"):
        value = value.tolist()
    return None if isinstance(value, float) and math.isnan(value) else value


def _json_text(value: object, where: str, depth: int) -> str:
    """As `json.dumps`, which cannot keep a number's spelling."""
    check_nesting(depth, where)
    match value := _native(value):
        case JsonNumber():
            return value
        case None | int() | float():
            return json.dumps(value)
        case Mapping():
            pairs = ((_quoted(key, where), _json_text(item, where, depth + 1)) for key, item in value.items())
            text = "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
        case list() | tuple():
            text = "[" + ", ".join(_json_text(item, where, depth + 1) for item in value) + "]"
        case _:
            return _quoted(value, where)
    check_row_length(len(text), where)
    return text


def _quoted(value: object, where: str) -> str:
    return json.dumps(cell_text(value, where), ensure_ascii=False)
