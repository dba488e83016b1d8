"""YAML as it was typed.

ruamel.yaml parses, and values are built here from its events. Its own loaders would turn `1.10` into 1.1,
or else lose the difference between `7` and `"7"`. They would also put no limit on aliases, and take
`{question}`, `"C:\\new"` and `rule #1` for what they are in YAML, and not for what was meant.
"""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from burnish.core.errors import InputError
from burnish.data.files import decode, read_bytes, unfenced, well_formed
from burnish.data.limits import MAX_YAML_BYTES, MAX_YAML_SIZE, check_limit, check_nesting

_QUOTE = "Put the value in single quotes, or write | after the key and the text indented below it."
_NO_BREAK = "there is a no-break space, as web pages have. Retype the spaces."
_BACKSLASH = "a backslash in double quotes starts an escape. Use single quotes, or / in a path."
# "C:\new\table.csv" and "\boxed" are valid YAML, but hold a line feed, a tab and a backspace.
_WINDOWS_PATH = re.compile(r'"(?:(?:[A-Z]:|\.\.?)(?:\\[\w.-][\w. -]*)+|[\w.-]+(?:\\[\w.-]+)+\.[a-z]{2,7})"')
_BARE = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?|(?ai:true|false)")
_CONTROL = re.compile("[\0\a\b\v\f]")


class Bare(str):
    """Text that was typed without quotes, and that JSON would read as a number or a boolean."""


def read_yaml(path: Path) -> object:
    """A file's value, as `parse_yaml` gives it."""
    return parse_yaml(unfenced(decode(read_bytes(path, MAX_YAML_BYTES), path.name)), path.name)


def parse_yaml(text: str, origin: str) -> object:
    """Dicts, lists and strings. Only an empty value, `~` and an unquoted `null` are None.

    Args:
        text: The document.
        origin: Its name, for an error.
    """
    check_limit(len(text), MAX_YAML_BYTES, origin, "characters")
    reader = _Reader(re.sub(r"\r\n?", "\n", text), origin)
    try:
        return reader.document()
    except MarkedYAMLError as error:
        raise reader.explain(error) from None
    except ReaderError as error:
        line = reader.text.count("\n", 0, error.position)
        raise reader.error(line, "there is a control character. Delete it.") from None
    except (AssertionError, OverflowError, ValueError) as error:  # a bad %YAML version or \U escape
        if isinstance(error, InputError):
            raise
        raise InputError(f"{origin} is not valid YAML: check its % lines and \\ escapes.") from None


class _Reader:
    def __init__(self, text: str, origin: str) -> None:
        self.text = text
        self.origin = origin
        self.events = YAML(typ="safe", pure=True).parse(text)
        self.anchors: dict[str, tuple[object, int, int]] = {}  # the value, its size and its height
        self.size = 0
        self.deepest = 0

    def document(self) -> object:
        found = None
        for event in self.events:
            if isinstance(event, events.DocumentStartEvent):
                value = self.value(next(self.events), 0)
                if value is not None and found is not None:
                    raise self.error(event.start_mark.line, "--- starts a second document. Delete it.")
                if value is not None:
                    found = value
        return found

    def value(self, event: Any, depth: int) -> object:
        line = event.start_mark.line
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(line, f"*{event.anchor} refers to no earlier anchor. {_QUOTE}")
            value, size, height = self.anchors[event.anchor]
            self.count(line, size, depth + height)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.error(line, f"a tag (!) is not allowed. Delete it, or if it is text: {_QUOTE}")

        size_before = self.size
        deepest_before = self.deepest
        self.deepest = depth
        self.count(line, 10 + len(getattr(event, "value", "")), depth)
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, events.MappingStartEvent):
            value = self.mapping(event, depth + 1)
        else:
            items = takewhile(lambda item: not isinstance(item, events.SequenceEndEvent), self.events)
            value = [self.value(item, depth + 1) for item in items]
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def scalar(self, event: Any) -> str | None:
        start = event.start_mark.index
        end = event.end_mark.index
        line = event.end_mark.line
        if event.style == '"' and (_WINDOWS_PATH.match(self.text, start) or _CONTROL.search(event.value)):
            raise self.error(line, _BACKSLASH)
        if not event.style and re.match(r" #\d", self.text[end : end + 3]):
            raise self.error(line, f"# starts a comment, which cuts the value short. {_QUOTE}")
        if not event.style and not event.tag and event.value in ("", "~", "null"):
            return None
        if not event.style and not event.tag and _BARE.fullmatch(event.value):
            return Bare(event.value)
        return well_formed(event.value)

    def mapping(self, start: Any, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        while not isinstance(event := next(self.events), events.MappingEndEvent):
            line = event.start_mark.line
            key = self.value(event, depth)
            if isinstance(event, events.ScalarEvent):
                key = well_formed(event.value)
            following = next(self.events)
            has_colon = ":" in self.text[event.end_mark.index : following.start_mark.index + 1]
            if not isinstance(key, str) or (start.flow_style and not has_colon):
                raise self.error(line, f"a value that starts with {{ is read as a mapping. {_QUOTE}")
            if key.startswith("\xa0") or ":\xa0" in key:
                raise self.error(line, _NO_BREAK)
            if key in own:
                raise self.error(line, f"{key!r} is set twice. Keep one.")
            value = self.value(following, depth)
            if key != "<<" or event.style:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self.error(line, "<< merges only mappings. Write it as <<: *name.")
                merged = source | merged
        return merged | own

    def count(self, line: int, size: int, depth: int) -> None:
        where = f"{self.origin}, line {line + 1}"
        self.size += size
        self.deepest = max(self.deepest, depth)
        check_nesting(depth, where)
        check_limit(self.size, MAX_YAML_SIZE, where, "characters with aliases expanded", "Use fewer aliases.")

    def explain(self, error: MarkedYAMLError) -> InputError:
        context, problem = str(error.context), str(error.problem)
        unclosed = any(part in context for part in ("a quoted scalar", "flow", "simple key"))
        mark = error.problem_mark or error.context_mark
        if unclosed and error.context_mark:  # the fault is where it was opened
            mark = error.context_mark
        line = mark.line
        if pasted := re.search(r"^ *(?:[\w-]+:|-)?\xa0", self.text, re.MULTILINE):
            return self.error(self.text.count("\n", 0, pasted.start()), _NO_BREAK)
        source = self.text.split("\n")[line]
        if "double-quoted" in context:
            return self.error(line, _BACKSLASH)
        if "a quoted scalar" in context:
            return self.error(line, "a quote mark is never closed. Close it.")
        if "\\t" in problem or source.lstrip(" ").startswith("\t"):
            return self.error(line, "YAML does not allow a tab here. Use spaces.")
        if "simple key" in context:
            return self.error(line, "this is not `key: value`. Add the colon and a space, or indent it.")
        if re.search(r":\s+(['\"]).*\1.*\1", source):
            return self.error(
                line, "a quote mark or apostrophe ends the value early. Write the text below a |."
            )
        if re.search(r":\s+[^\s'\"].*:(\s|$)|:\s+[{\[*&%@`]", source):
            return self.error(line, f"a colon, bracket or sign in the value is read as YAML. {_QUOTE}")
        return self.error(line, f"{problem}. Check the indentation, and the quotes and colons up to here.")

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.origin}, line {line + 1}: {message}")
