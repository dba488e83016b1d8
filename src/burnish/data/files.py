"""Text files in and out."""

import os
import re
import secrets
import shutil
from pathlib import Path

from burnish.core.errors import InputError
from burnish.data.limits import MAX_FILE_BYTES, check_limit

# With more code pages to choose from, a file with one accent is often read in the wrong one.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Any bytes pass for Windows-1252. This is what other alphabets, and UTF-8 mixed in, then look like.
_GARBLED = re.compile(r"[^\0-\x7f\xa0…—•]{4}|[ÂÃ][^\0-\x7f]|â€|[ðýþ]|[a-z](?:[À-ÖŽ]|[£¥³¹¾¿][a-z])")


def expand_user(path: str | os.PathLike[str]) -> Path:
    """The path with ~ expanded. Path's own method raises for a name such as ~rows.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_limit(size, limit, path.name, "bytes")
            data = file.read((size or limit) + 1)  # a pipe does not tell its size
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)[:300]!r}: {error.strerror}. Check the path.") from None
    check_limit(len(data), limit, path.name, "bytes")
    return data


def read_text(path: Path) -> str:
    """A file's text, from Unicode or Windows-1252, with every line end as a line feed."""
    return decode(read_bytes(path), path.name)


def decode(data: bytes, origin: str) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    unclear = "the encoding is unclear, or mixed. Save the file as UTF-8 (in Excel, as CSV UTF-8 or .xlsx)."
    try:
        text = data.decode(found).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{origin} is not text, or {unclear}") from None
    if fault := re.search("[\0-\6]", text):
        cause = "there is a NUL or other control character. Delete it, and save the file as UTF-8 text."
    elif found == "Windows-1252" and (fault := _GARBLED.search(text)):
        cause = unclear
    else:
        return text
    line = text.count("\n", 0, fault.start()) + 1
    raise InputError(f"{origin}, line {line}: {cause}")


def unfenced(text: str) -> str:
    """The text without a code fence around all of it, as a copy from a chat has. Line numbers stay."""
    match = re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return match[1] if match else text


def well_formed(text: str) -> str:
    """The text with any half of a surrogate pair, which UTF-8 cannot hold, replaced."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, with line ends as given. A reader finds the old file or the new one, never a part."""
    data = well_formed(text).encode()
    if path.exists() and not path.is_file():  # a rename would replace /dev/stdout or a pipe
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file, not its draft
    finally:
        draft.unlink(missing_ok=True)
