"""Where a data set's files are: in the user's folder, or in the cache after a pinned download."""

import hashlib
import tarfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from burnish.core.errors import BurnishError, InputError
from burnish.data.tables import read_table
from burnish.runtime.cache import cache_dir

_GITHUB = "https://raw.githubusercontent.com"


class MissingData(InputError):
    """A file is not where the user said, and cannot be downloaded."""


@dataclass(frozen=True)
class Source:
    name: str
    url: str = ""  # of a folder at a fixed commit, or of a tar archive; none: the user brings the files
    sha256: str = ""  # of the archive

    def find(self, data: Path | None, file: str) -> Path:
        """`file` is a path under the publisher's folder. In `data` it may lie at any depth."""
        if data is not None:
            return self._search(data, file)
        if not self.url:
            raise MissingData(
                f"{self.name} is not downloaded for you. Put its {file} in a folder, as --data."
            )
        folder = cache_dir() / "datasets" / f"{self.name}-{hashlib.sha256(self.url.encode()).hexdigest()[:8]}"
        if not (path := folder / file).is_file():
            self._download(folder, file)
        return path

    def records(self, data: Path | None, file: str, *columns: str) -> list[dict[str, str]]:
        table = read_table(path := self.find(data, file), expected=columns)
        if missing := [name for name in columns if name not in table.columns]:
            raise InputError(
                f"{path} has no column {missing[0]!r}. Use the file as {self.name} publishes it."
            )
        return table.records

    def _search(self, data: Path, file: str) -> Path:
        if not data.is_dir():
            raise InputError(f"{data} is not a folder. Pass the one that holds {self.name} as --data.")
        path = PurePosixPath(file)
        part = f"{path.stem}.*{path.suffix}"  # such as x.first9.csv
        found = next(filter(None, (sorted(data.rglob(pattern)) for pattern in (file, path.name, part))), [])
        if not found:
            raise MissingData(f"{data} does not hold {self.name}'s {file}. Check --data, or choose --tasks.")
        if len(found) > 1:
            raise InputError(f"There is both {found[0]} and {found[1]}. Pass a narrower folder as --data.")
        return found[0]

    def _download(self, folder: Path, file: str) -> None:
        url = self.url if self.sha256 else f"{self.url}/{file}"
        try:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder) as drafts:  # a file appears whole, or not at all
                with urlopen(url, timeout=60) as reply:
                    (draft := Path(drafts, "download")).write_bytes(reply.read())
                if self.sha256:
                    self._unpack(draft, folder)
                else:
                    draft.replace(folder / file)
        except (OSError, HTTPException) as error:
            raise BurnishError(
                f"Cannot download {url} ({error}). Check the network, or pass a copy's folder as --data."
            ) from error

    def _unpack(self, archive: Path, folder: Path) -> None:
        with archive.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != self.sha256:
                raise BurnishError(f"{self.url} is not the pinned file. Pass a copy's folder as --data.")
        with tarfile.open(archive) as tar:
            for member in tar:
                path = PurePosixPath(member.name)
                if path.parent.name in ("dev", "test") and (source := tar.extractfile(member)):
                    (place := folder / path.parent.name).mkdir(exist_ok=True)
                    (draft := archive.with_name("member")).write_bytes(source.read())
                    draft.replace(place / path.name)


MMLU = Source(
    "MMLU",
    "https://huggingface.co/datasets/cais/mmlu/resolve/c30699e8356da336a370243923dbaf21066bb9fe/data.tar",
    "bec563ba4bac1d6aaf04141cd7d1605d7a5ca833e38f994051e818489592989b",
)
AGIEVAL = Source("AGIEval", f"{_GITHUB}/ruixiangcui/AGIEval/5c77d07/data")
MT_BENCH = Source("MT-Bench", f"{_GITHUB}/lm-sys/FastChat/0e6d3e4/fastchat/llm_judge/data")
NOVELTY = Source("NoveltyBench", f"{_GITHUB}/novelty-bench/novelty-bench/5b22b53/data")
XSTEST = Source("XSTest", f"{_GITHUB}/paul-rottger/exaggerated-safety/d7bb5bd")
# The passages as they were cut for the work on open-ended generation.
WIKI = Source("WikiText-WikiNews", f"{_GITHUB}/gmftbyGMFTBY/MomentumDecoding/84f3d8b/data")
SALAD, JAILBREAKS, EQ_BENCH = Source("SALAD-Bench"), Source("In-the-wild"), Source("EQ-Bench")
