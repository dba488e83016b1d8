"""Things that a user chooses by name. Each is imported when it is chosen, so that --help is instant."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import cast

from burnish.core.errors import InputError, did_you_mean


class Registry[Entry](Mapping[str, Entry]):
    """Entries by name.

    Args:
        kind: What an entry is called in an error, such as "metric".
        homes: Where each is defined, as `package.module:name`.
    """

    def __init__(self, kind: str, homes: dict[str, str]) -> None:
        self.kind = kind
        self.homes = homes

    def find(self, name: str, *others: str) -> Entry:
        """The entry, or an error that suggests one. `others` are further names that the caller takes."""
        if name not in self.homes:
            raise InputError(f"There is no {self.kind} {name!r}. {did_you_mean(name, [*self, *others])}")
        return self[name]

    def __getitem__(self, name: str) -> Entry:
        return cast(Entry, resolve_name(self.homes[name]))

    def __contains__(self, name: object) -> bool:
        return name in self.homes

    def __iter__(self) -> Iterator[str]:
        return iter(self.homes)

    def __len__(self) -> int:
        return len(self.homes)
