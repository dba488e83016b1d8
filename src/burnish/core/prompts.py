"""What a search changes: a program's texts, by name."""

from collections.abc import Iterator, Mapping


class Prompts(Mapping[str, str]):
    """Named texts, such as a system message or one step's prompt. It cannot change, so it can be a key."""

    __slots__ = ("_hash", "_texts")

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = dict(texts)
        self._hash = hash(frozenset(self._texts.items()))

    def with_text(self, name: str, text: str) -> Prompts:
        return Prompts({**self._texts, name: text})

    def __getitem__(self, name: str) -> str:
        return self._texts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prompts) and self._texts == other._texts

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Prompts({self._texts!r})"
