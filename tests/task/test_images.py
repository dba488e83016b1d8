"""Columns of images."""

import base64
import io
import json
import os
from pathlib import Path

import PIL.Image
import pytest

from burnish.core.errors import InputError
from burnish.core.messages import Image, Message, user_message
from burnish.data import images
from burnish.data.columns import Columns
from burnish.data.images import load_images, with_images
from burnish.data.rows import make_rows
from burnish.data.split import find_units
from burnish.data.tables import read_table
from burnish.providers.backend import Request, most_tokens


def picture(colour, kind="PNG", size=(8, 6)):
    file = io.BytesIO()
    PIL.Image.new("RGB", size, colour).save(file, kind)
    return file.getvalue()


def rows_of(*cells, column="photo", folder=Path("data")):
    table = read_table([{column.partition(".")[0]: cell, "label": "x"} for cell in cells])
    table = load_images(table, [column], folder)
    assert load_images(table, [column], None) == table  # as on resume
    return with_images(make_rows(table, Columns((column,), "label")), table)


@pytest.fixture(autouse=True)
def red(isolated):
    Path("data").mkdir()
    Path("data/red.png").write_bytes(data := picture("red"))
    return Image("image/png", base64.b64encode(data).decode(), (8, 6))


def test_an_image_is_read_from_every_kind_of_cell(red):
    data = base64.b64decode(red.data)
    cells = ["red.png", str(Path("data/red.png").absolute()), ["red.png"], red.url, data]
    cells += [{"bytes": data, "path": "gone.png"}, {"bytes": None, "path": "red.png"}]
    assert {(row.input, row.images) for row in rows_of(*cells)} == {(red.marker, (red,))}
    assert rows_of({"file": "red.png"}, column="vars.file")[0].images == (red,)
    assert rows_of(PIL.Image.new("RGB", (5, 4)))[0].images[0].size == (5, 4)


def test_a_cell_may_list_several_and_their_content_decides_their_type():
    Path("data/blue.png").write_bytes(picture("blue", "JPEG"))
    [row] = rows_of(json.dumps(["blue.png", "red.png"]))
    assert [image.media_type for image in row.images] == ["image/jpeg", "image/png"]


def test_a_column_of_file_names_stays_text():
    [row] = rows_of("red.png", column="file name")
    assert (row.input, row.images) == ("red.png", ())


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("gone.png", "row 1: there is no image file"),
        ("notes.png", "not a sound PNG"),
        ("link.png", "not a sound PNG"),
        ("cut.png", "not a sound PNG"),
        ("old.bmp", "not a sound PNG"),
        ("pipe.png", "no image file"),
        ("https://example.com/a.png", "does not fetch"),
        ("data:image/png;base64,A", "not valid base64"),
        ("call.wav", "holds recordings"),
    ],
)
def test_only_images_are_read(cell, said):
    Path("data/notes.png").write_text("private")
    Path("data/cut.png").write_bytes(picture("red")[:50])
    Path("data/old.bmp").write_bytes(picture("red", "BMP"))
    Path("data/link.png").symlink_to("notes.png")
    os.mkfifo("data/pipe.png")
    with pytest.raises(InputError, match=said) as refusal:
        rows_of(cell)
    assert "private" not in str(refusal.value)


def test_another_file_cannot_hide_among_images():
    Path("data/.env").write_text("KEY=1")
    with pytest.raises(InputError, match=r"row 101: '\.env' is not a sound"):
        rows_of(*["red.png"] * 100, ".env")


def test_a_stored_run_reads_no_file():
    with pytest.raises(InputError, match="not stored with the run"):
        rows_of("red.png", folder=None)


def test_the_images_of_a_table_have_a_limit(monkeypatch):
    monkeypatch.setattr(images, "MAX_TABLE_IMAGE_BYTES", 100)
    assert len(rows_of("red.png", "red.png")) == 2
    with pytest.raises(InputError, match="Scale them down"):
        rows_of("red.png", picture("blue"))


def test_an_image_goes_where_its_marker_is(red):
    assert user_message(f"See {red.marker} and say.", [red]).content == ("See ", red, " and say.")
    assert user_message("Say.", [red]).content == ("Say.", red)
    assert user_message(red.marker, [red]).content == (red,)
    assert user_message(red.marker).content == red.marker


@pytest.mark.parametrize(
    ("size", "tokens"), [((512, 300), 8500), ((1024, 768), 25_501), ((9000, 900), 48_169)]
)
def test_a_call_reserves_what_an_image_of_its_size_can_cost(size, tokens):
    def reserved(*parts):
        return most_tokens(Request((Message("user", parts),), 1))

    assert reserved(Image("image/png", "AAAA", size)) - reserved() == tokens


def test_rows_that_differ_only_in_their_image_are_different_rows():
    question = "Is the thing in this picture fit to be sold in our shop, going by all that you can see of it?"
    table = read_table(
        [{"question": question, "photo": picture(colour)} for colour in ("red", "blue", "red")]
    )
    table = load_images(table, table.columns, None)
    units = find_units(with_images(make_rows(table, Columns(table.columns, None)), table))
    first, second, third = units.values()
    assert first == third != second


def test_a_report_gets_small_copies():
    rows = rows_of(picture("red", size=(1024, 512)), picture("red", "JPEG", (600, 600))[:-900])
    [(marker, url)] = images.thumbnails(rows).items()
    small = PIL.Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))))
    assert (marker, small.format, small.size) == (rows[0].input, "JPEG", (256, 128))
