"""Changes to JSON and to bytes that keep most of an input sound."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, TypeAlias

# libFuzzer's own changes to bytes, which know the values that the code compared them with.
MutateBytes: TypeAlias = Callable[[bytes], bytes]

_EDGES = [2**bits + step for bits in (8, 16, 24, 31, 32, 40, 62, 63, 64) for step in (-1, 0)]
_ODDITIES: list[Any] = [None, True, False, 0.5, 2.0, math.nan, math.inf, "", "\0", "\ud800", [], {}]


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each (container, key) within JSON."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from _places(value[key])


def _other_number(number: int, random: Random) -> int:
    near = [number - 1, number + 1, -number, 2 * number, random.randrange(-2, 36)]
    return random.choice([*near, random.choice(_EDGES), random.choice(_EDGES), -(2**63)])


def change_json(root: Any, random: Random, words: Sequence[str]) -> None:
    """Replaces, removes or repeats one value. `words` are strings that mean something there."""
    places = list(_places(root))
    container, key = random.choice(places)
    value, way = container[key], random.randrange(10)
    if way == 0:
        del container[key]
    elif way == 1 and isinstance(container, list):
        container.insert(key, copy.deepcopy(value))
    elif way == 2:
        container[key] = copy.deepcopy(random.choice([*_ODDITIES, [value]]))
    elif isinstance(value, bool):
        container[key] = not value
    elif isinstance(value, int):
        container[key] = _other_number(value, random)
    elif isinstance(value, str) and way > 3:
        container[key] = random.choice(words)
    elif (value is None or value == []) and way > 3:
        number = _other_number(1, random)
        container[key] = random.choice([number, [number], [number, 0]])
    else:
        others = [holder[place] for holder, place in places]
        alike = [each for each in others if way == 3 or type(each) is type(value)]
        container[key] = copy.deepcopy(random.choice(alike))


def change_elements(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    """Keeps the size. Offsets and lengths are words of 8 bytes, so it often changes one of them."""
    if len(data) < 8 or random.randrange(3) == 0:
        return mutate_bytes(data).ljust(len(data), b"\0")[: len(data)]
    start = 8 * random.randrange(len(data) // 8)
    word = _other_number(int.from_bytes(data[start : start + 8], "little"), random)
    return data[:start] + (word % 2**64).to_bytes(8, "little") + data[start + 8 :]
