"""Cuts a cycle's statements into functions, each of which runs only when one of its inputs changed.

Most of a core is idle most of the time. A part that changes a limb wakes that limb's readers: in
this cycle, or in the next if the limb is a register's next value.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

_STATEMENTS_PER_PART = 64  # compile time grows faster than a function's length
_READ = re.compile(r"v\[(\d+)\]|fetch\(v\+(0x[0-9a-f]+)")


@dataclass(frozen=True)
class Statement:
    limbs: Sequence[int]
    text: str


@dataclass(frozen=True)
class Store:
    """A memory's write port: ``call`` returns whether it changed the memory at ``limbs``."""

    limbs: range
    call: str


def _wake(flags: str, parts: Iterable[int]) -> str:
    words: dict[int, int] = {}
    for part in parts:
        words[part // 64] = words.get(part // 64, 0) | 1 << part % 64
    return "".join(f"{flags}[{word}]|={mask:#x}ull;" for word, mask in sorted(words.items()))


class Parts:
    """``registers`` limbs come first, and their next values second."""

    def __init__(self, statements: Sequence[Statement], registers: int, inputs: range) -> None:
        starts = range(0, len(statements), _STATEMENTS_PER_PART)
        self._parts = [statements[start : start + _STATEMENTS_PER_PART] for start in starts]
        self._registers, self._inputs = registers, inputs
        self._readers: dict[int, set[int]] = {}
        for index, part in enumerate(self._parts):
            for limb, memory in _READ.findall(" ".join(statement.text for statement in part)):
                self._readers.setdefault(int(limb or memory, 0), set()).add(index)

    def _readers_of(self, limbs: Iterable[int]) -> frozenset[int]:
        return frozenset(part for limb in limbs for part in self._readers.get(limb, ()))

    def _function(self, index: int) -> Iterator[str]:
        # Limbs with the same readers share a record of what changed.
        changes: dict[str, str] = {}
        yield f"PART void part{index}(u64 *v, u64 *restrict now, u64 *restrict next) {{ u64 t;"
        for statement in self._parts[index]:
            line = f"t={statement.text};"
            for limb in statement.limbs:
                wakes = _wake("now", self._readers_of([limb]) - {index})
                if self._registers <= limb < 2 * self._registers:
                    wakes += _wake("next", self._readers_of([limb - self._registers]))
                if wakes in changes:
                    line += f"{changes[wakes]}|=t^v[{limb}];"
                elif wakes:
                    changes[wakes] = f"c{len(changes)}"
                    line += f"u64 {changes[wakes]}=t^v[{limb}];"
                line += f"v[{limb}]=t;"
            yield line
        yield from (f"if({change}){{{wakes}}}" for wakes, change in changes.items())
        yield "}"

    def source(self, stores: Iterable[Store], shadows: int) -> Iterator[str]:
        """The limbs from ``shadows`` on remember the inputs."""
        yield f"enum {{ WAKE_LIMBS = {len(self._parts) // 64 + 1} }};"
        for index in range(len(self._parts)):
            yield from self._function(index)
        yield "static void evaluate(u64 *v, u64 *now, u64 *next) {"
        for shadow, limb in enumerate(self._inputs, shadows):
            wakes = _wake("now", self._readers_of([limb]))
            yield f"if(v[{limb}]!=v[{shadow}]){{v[{shadow}]=v[{limb}];{wakes}}}"
        for index in range(len(self._parts)):
            yield f"if(now[{index // 64}]>>{index % 64}&1)part{index}(v,now,next);"
        yield "memset(now,0,8*WAKE_LIMBS);}"
        yield "static void write_memories(u64 *v, u64 *next) {"
        for store in stores:
            yield f"if({store.call}){{{_wake('next', self._readers_of(store.limbs))}}}"
        yield "}"
