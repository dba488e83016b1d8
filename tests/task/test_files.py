import os
import subprocess
import sys

import pytest

from burnish.core.errors import InputError
from burnish.data.files import read_text, write_text
from burnish.data.limits import MAX_FILE_BYTES


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "prompt.txt").write_bytes(data)
        return read_text(tmp_path / "prompt.txt")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_unicode_form_and_line_end_gives_the_same_text(read, encoding, line_end):
    text = "Translate café → 你好\nand then stop.\n"
    assert read(text.replace("\n", line_end).encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["", "éAnswer", "5 €", "Ã©", "+AGE- ~{a~}", "# coding: cp1251\nü", "\x1b[1m", "a\u2028b"]
)
def test_valid_utf8_is_never_taken_for_anything_else(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize(
    "cell", ["café", "5 €", "“Hi” it’s", "¿Qué año?", "ações", "£5", "Größe", "naïve", "à la", "“été…”"]
)
def test_windows_1252_with_few_accents(read, cell):
    for text in (cell, f"q,a\n{cell},yes\n"):
        assert read(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late(read, encoding):
    text = "plain,row\n" * 200_000 + "café,x\n"
    assert read(text.encode(encoding))[-7:] == "café,x\n"


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1",
        "déjà vu\n".encode() + "café".encode("cp1252"),
        "cut short".encode("utf-16")[:-1],
        "你好".encode("gbk"),
        "質問,答え\n日本の首都はどこですか,東京\n".encode("cp932"),
        "Сколько будет два плюс два?".encode("cp1251"),
        "Proszę o odpowiedź, może być krótka.".encode("cp1250"),
        "Lütfen kısa yanıtlayın.".encode("cp1254"),
        "it’s a café".encode("mac_roman"),
    ],
)
def test_bytes_that_would_be_misread_are_refused(read, data):
    with pytest.raises(InputError, match=r"^prompt\.txt.*encoding is unclear.*as UTF-8"):
        read(data)


def test_a_path_that_cannot_be_read_is_named(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, message in {
        "gone": "no file",
        ".": "folder",
        "huge": "limit",
        "x" * 999: "Cannot read",
    }.items():
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name)


def test_writing_keeps_line_ends_and_survives_a_lone_surrogate(tmp_path):
    write_text(tmp_path / "out", "é\r\nb\n\ud83d")
    assert (tmp_path / "out").read_bytes() == "é\r\nb\n\ufffd".encode()


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "out", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out"):
        write_text(tmp_path / "out", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_text_survives_under_a_locale_that_is_not_utf8(tmp_path):
    (tmp_path / "task.yaml").write_bytes('prompt: "café → 你好"'.encode())
    script = (
        "from pathlib import Path; from burnish.data import files; from burnish.task import yaml_file;"
        "files.write_text(Path('out'), yaml_file.read_yaml(Path('task.yaml'))['prompt'])"
    )
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ascii_locale, check=True)
    assert (tmp_path / "out").read_bytes() == "café → 你好".encode()
