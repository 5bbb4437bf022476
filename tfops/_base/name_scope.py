"""`name_scope`: a prefix for the names of variables and of traced tensors."""

import threading


class _Entered(threading.local):
    def __init__(self) -> None:
        self.prefixes = [""]


_entered = _Entered()


def scoped(name: str) -> str:
    """The name with the prefix of this thread's scopes."""
    return _entered.prefixes[-1] + name


class name_scope:
    """Within it, new variables and traced tensors have names that start with `name/`.

    Scopes nest, and `with` gives the whole prefix. A `name` that ends in `/` is a whole prefix
    itself, and "" leaves all scopes.
    """

    __module__ = "tfops"

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"name_scope: `name` must be a string, but is {name!r}")
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def __enter__(self) -> str:
        is_whole = not self._name or self._name.endswith("/")
        _entered.prefixes.append(self._name if is_whole else scoped(f"{self._name}/"))
        return _entered.prefixes[-1]

    def __exit__(self, *_: object) -> None:
        _entered.prefixes.pop()
