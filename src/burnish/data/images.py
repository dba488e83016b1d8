"""Columns of images. Each cell is read once, and then holds the image's marker."""

import base64
import io
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from burnish.core.errors import InputError
from burnish.core.messages import IMAGE_MARKER, Image
from burnish.core.rows import Row
from burnish.data.files import expand_user, read_bytes
from burnish.data.limits import check_limit
from burnish.data.nested import find
from burnish.data.tables import DataTable
from burnish.data.values import parse_container

MAX_IMAGE_BYTES = 20_000_000  # no provider takes more
MAX_TABLE_IMAGE_BYTES = 200_000_000  # they are held in memory, and stored in the run's journal

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")  # those that providers take
_ROWS_TO_GO_BY = 100
_MOST_THUMBNAILS, _THUMBNAIL_SIZE = 500, (256, 256)
_IMAGE = re.compile(r"data:image/.*|[^\n]{1,500}\.(png|jpe?g|gif|webp|bmp|tiff?|heic)(\?\S*)?", re.I | re.S)
_RECORDING = re.compile(r"data:(audio|video)/.*|[^\n]{1,500}\.(wav|mp3|mp4|flac)(\?\S*)?", re.I | re.S)
_TEXT_COLUMN = re.compile("name|text|question|message|query", re.IGNORECASE)


def load_images(table: DataTable, inputs: Iterable[str], folder: Path | None) -> DataTable:
    """The table, with the images in it.

    Args:
        table: The records. One whose images are loaded already stays as it is.
        inputs: The columns that the model is shown.
        folder: Where the paths start. With None, no file is read.
    """
    for name in inputs:
        if _holds(_RECORDING, table, name):
            raise InputError(
                f"{table.origin}: {name!r} holds recordings, and burnish sends only text and images. "
                "If the model is to read their names, call the column `file name`."
            )
        if _holds(_IMAGE, table, name):
            table = _load_column(table, name, folder)
    return table


def with_images(rows: list[Row], table: DataTable) -> list[Row]:
    """The table's rows, each with the images that its cells have markers for."""
    if not table.images:
        return rows
    filled = []
    for row in rows:
        markers = dict.fromkeys(IMAGE_MARKER.findall(" ".join(row.fields.values())))
        images = tuple(table.images[marker] for marker in markers if marker in table.images)
        filled.append(replace(row, images=images))
    return filled


def thumbnails(rows: Iterable[Row]) -> dict[str, str]:
    """For a report: a small JPEG of each of the first rows' images, as a data URL, by marker."""
    images = dict.fromkeys(image for row in rows for image in row.images)
    urls = {}
    for image in islice(images, _MOST_THUMBNAILS):
        with suppress(OSError):  # damage that only decoding finds must not cost a run its report
            urls[image.marker] = _thumbnail(image).url
    return urls


def _thumbnail(image: Image) -> Image:
    import PIL.Image
    import PIL.ImageOps

    with PIL.Image.open(io.BytesIO(base64.b64decode(image.data)), "r", _FORMATS) as file:
        file.thumbnail(_THUMBNAIL_SIZE)
        small = PIL.ImageOps.exif_transpose(file).convert("RGBA")
    on_white = PIL.Image.alpha_composite(PIL.Image.new("RGBA", small.size, "white"), small)
    on_white.convert("RGB").save(jpeg := io.BytesIO(), "JPEG")
    return Image("image/jpeg", base64.b64encode(jpeg.getvalue()).decode())


def _holds(pattern: re.Pattern[str], table: DataTable, name: str) -> bool:
    """Whether the column's cells are all of this kind, and its name does not say that they are text."""
    cells = map(find(table, name).text, table.records[:_ROWS_TO_GO_BY])
    sources = [source for cell in cells for source in _sources(cell)]
    return bool(sources) and all(map(pattern.fullmatch, sources)) and not _TEXT_COLUMN.search(name)


def _sources(cell: str) -> list[str]:
    """The paths or data URLs in a cell. Hugging Face's data sets write each as {bytes, path}."""
    value = parse_container(cell)
    if value is None:
        value = cell.strip()
    items = value if isinstance(value, list) else [value]
    sources = []
    for item in items:
        if isinstance(item, dict) and item.keys() == {"bytes", "path"}:
            item = item["bytes"] or item["path"]
        if item:
            sources.append(str(item))
    return sources


def _load_column(table: DataTable, name: str, folder: Path | None) -> DataTable:
    address = find(table, name)
    column = name if address.steps else address.column  # a nested field becomes a column of its own
    images = dict(table.images)
    total = sum(len(image.data) for image in images.values())
    records = [dict(record) for record in table.records]
    encoded = table.encoded and [dict(each) for each in table.encoded]
    for index, record in enumerate(records):
        cell = address.text(record)
        markers = []
        for source in _sources(cell):
            try:
                image = _read_image(source, folder)
            except InputError as error:
                raise InputError(f"{table.origin}, row {table.numbers[index]}: {error}") from None
            markers.append(marker := image.marker)
            if marker not in images:
                images[marker] = image
                total += len(image.data)
        fix = "Scale them down, or use fewer rows."
        check_limit(total * 3 // 4, MAX_TABLE_IMAGE_BYTES, table.origin, "bytes of images", fix)
        record[column] = " ".join(markers)
        if encoded:
            encoded[index].pop(column, None)
            if cell.startswith("["):  # a template may loop over it
                encoded[index][column] = json.dumps(markers)
    columns = tuple(dict.fromkeys((*table.columns, column)))
    return replace(table, columns=columns, records=records, encoded=encoded, images=images)


def _read_image(source: str, folder: Path | None) -> Image:
    """The content decides, so that a data file cannot have some other file sent as an image."""
    import PIL.Image

    data = _read_source(source, folder)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            PIL.Image.open(io.BytesIO(data), "r", _FORMATS) as file,
        ):
            file.verify()
    except OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError:
        raise InputError(
            f"{source!r:.80} is not a sound PNG, JPEG, GIF or WebP image. Convert it, or delete the row."
        ) from None
    kind = "jpeg" if file.format == "MPO" else str(file.format).lower()  # a phone's JPEG may be an MPO
    return Image(f"image/{kind}", base64.b64encode(data).decode(), file.size)


def _read_source(source: str, folder: Path | None) -> bytes:
    if source.lower().startswith("data:"):
        try:
            return base64.b64decode(source.partition(",")[2])
        except ValueError:
            raise InputError("the data URL is not valid base64. Export the image again.") from None
    if re.match(r"[a-z][a-z0-9]+://", source, re.IGNORECASE):
        raise InputError(f"burnish does not fetch {source!r:.80}. Download the images, and give their paths.")
    if folder is None:
        raise InputError(f"the image {source!r:.80} was not stored with the run. Start a new run.")
    path = folder / expand_user(source)
    if not path.is_file():  # a pipe or a device could block the read
        raise InputError(f"there is no image file {str(path)!r:.300}. Paths start in the data file's folder.")
    return read_bytes(path, MAX_IMAGE_BYTES)
