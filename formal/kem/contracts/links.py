"""The claims about one link of the crossbar, and the invariants of what it is built from."""

from collections.abc import Mapping
from math import lcm

from mc_hw.tools.netlist import Bit

from ...logic.word import Number, Word, choose, least, some
from ..core import Core
from ..design import LITERAL_BYTES
from ..flow import Flow
from ..monitor import Monitor, Scope
from ..ports import Port
from ..premises import FORM
from ..watch import Wires
from .shapes import counter

CLAIM = "Each step moves one frame from its source to its sink, unchanged"


class Literal(Wires):
    """In place of a source's port: a word of ``size`` bytes, always on offer to one sink."""

    def __init__(self, p: Monitor, names: tuple[str, str], word: Number, size: int) -> None:
        link = f"engine.links.{'_to_'.join(names)}"
        self.port, self._p, self.valid = Port(names[0], gives=True), p, p.word(1)
        self.ready = self.moves = p.signal(f"{link}_open") & p.signal(f"{link}__ready")
        data, keep = p.word(word)[: 8 * LITERAL_BYTES], p.word((1 << size) - 1)[:LITERAL_BYTES]
        self.fields = {"data": data, "keep": keep, "last": p.word(1)}

    @property
    def word_bytes(self) -> int:
        return LITERAL_BYTES


def last_at(core: Core, sink: str, word_bytes: int) -> list[Bit]:
    """The register before a sink has a ``last``, even where the sink has none."""
    copies = (core.names.get(f"engine.links.{sink}__payload{n}", []) for n in ("", "#2", "#3"))
    return next(nets for nets in copies if len(nets) == 9 * word_bytes + 1)[-1:]


class Link:
    """``steps`` has, for each step from ``source`` to ``sink``, that it is active, and its bytes.

    ``fresh`` marks the first cycle of such a step.
    """

    def __init__(
        self,
        p: Monitor,
        names: tuple[str, str],
        ports: tuple[Wires, Wires],
        steps: Mapping[int, tuple[Word, int]],
        fresh: Word,
    ) -> None:
        self._p, self._names, self._name = p, names, "_to_".join(names)
        self.source, self.sink = source, sink = ports
        self.active = some(active for active, _ in steps.values())
        self._sizes = {size for _, size in steps.values()}
        size = some(choose(active, size, 0) for active, size in steps.values())
        self._flow = flow = Flow(size, source.word_bytes, sink.word_bytes)
        self._fresh = fresh
        self._taken, self._given = (
            self._count(name, port, -(-max(self._sizes) // word_bytes))
            for name, port, word_bytes in (
                ("taken", source, flow.source),
                ("given", sink, flow.sink),
            )
        )
        self.taking = self.active & flow.has_to_take(self._taken)
        self.giving = self.active & flow.has_to_give(self._given)
        self._tracked = p.index(f"{self._name}.tracked_byte", max(self._sizes) + flow.source)
        self._byte = byte = p.ghost(f"{self._name}.byte", 8)
        here, offered = self._byte_of(source.data, self._taken, flow.source)
        byte.set(offered, self.taking & source.valid & here)

    def _count(self, name: str, port: Wires, most: int) -> Word:
        """The words that have moved at a port in this step."""
        count = self._p.ghost(f"{self._name}.{name}", most.bit_length())
        so_far = choose(self.active & ~self._fresh, count, 0)
        count.set(so_far + (self.active & port.moves))
        return so_far

    def _byte_of(self, data: Word, index: Number, word_bytes: int) -> tuple[Word, Word]:
        """Whether word ``index`` has the tracked byte, and that byte of ``data``."""
        offset = self._tracked - index * word_bytes
        lane = offset[: (word_bytes - 1).bit_length()]
        return (offset >= 0) & (offset < word_bytes), data[: 8 * word_bytes].pick(lane, 8)

    def _carries(self, data: Word, index: Word, word_bytes: int) -> Word:
        """That word ``index`` of the frame is right about the tracked byte, as far as it fits."""
        here, byte = self._byte_of(data, index, word_bytes)
        _, mask = self._byte_of(self._p.word((1 << len(data.bits)) - 1), index, word_bytes)
        if self._flow.source != self._flow.sink:
            here &= self._tracked < self._flow.size
        return ~here | (byte == self._byte & mask)

    def _framed(
        self, word: Mapping[str, Word], index: Word, word_bytes: int, closes: Number
    ) -> Word:
        left = self._flow.size - index * word_bytes
        right = left > 0
        if "keep" in word:
            for lane in range(word_bytes):
                right &= word["keep"][lane] == (left > lane)
        if "last" in word:
            right &= word["last"] == (left <= word_bytes) & closes
        return right

    @property
    def complete(self) -> Word:
        """The whole frame has left the source and reached the sink."""
        return self.active & ~self.taking & ~self.giving

    @property
    def completes(self) -> Word:
        """Its final word reaches the sink in this cycle."""
        final = ~self._flow.has_to_give(self._given + 1)
        return self.active & ~self.taking & self.sink.moves & final

    @property
    def owed(self) -> Word:
        flow, source, taken, given = self._flow, self.source, self._taken, self._given
        owed = flow.owes_offer(taken + (source.valid & self.taking), given) & ~self.sink.valid
        owed |= flow.owes_take(taken, given) & source.valid
        if source.port.asked:
            owed |= flow.owes_ready(taken, given) & ~source.valid & ~source.ready
        return self.active & owed

    def prove(self, links: Scope, closes: Number) -> None:
        """``closes`` says that the step's ``last`` is to reach the sink."""
        p, flow, source, sink = self._p, self._flow, self.source, self.sink
        taken, given = self._taken, self._given
        formed = self._framed(source.fields, taken, flow.source, 1)
        p.assume(FORM, formed, when=self.taking & source.valid)
        if "last" not in source.fields:
            [size] = self._sizes
            counted = counter(p, links, self._names[0], size)
            p.invariant(counted == choose(self.taking, taken, 0))

        made = given + sink.valid
        p.invariant(links[f"{self._name}_open"] == self.taking & ~self._fresh)
        p.invariant(flow.has_to_take(taken - 1), flow.has_to_give(made - 1), when=self.active)
        p.invariant(~sink.valid, when=self._fresh)
        if flow.source == flow.sink:
            p.invariant(taken == made, when=self.active)
        elif flow.source < flow.sink:
            self._packer(links / self._name, made)
        else:
            self._splitter(links / self._name, made)

        last = p.of_nets(last_at(p.core, self._names[1], flow.sink))
        offering = self.active & sink.valid
        p.invariant(self._framed({"last": last}, given, flow.sink, 1), when=offering)
        seen = (taken + (source.waited & self.taking)) * flow.source
        p.promise(
            CLAIM,
            self._framed(sink.fields, given, flow.sink, closes),
            least((given + 1) * flow.sink, flow.size) <= seen,
            self._carries(sink.data, given, flow.sink),
            when=offering,
        )

    def _packer(self, hw: Scope, made: Word) -> None:
        p, flow, taken = self._p, self._flow, self._taken
        slots, full = flow.sink // flow.source, hw["o.valid"]
        p.invariant(self.active & ~self._fresh, when=full)
        p.invariant(hw.slot == choose(self.taking, taken % slots, 0))
        packed = choose(self.taking, taken // slots, (taken + (slots - 1)) // slots)
        p.invariant(made + full == packed, when=self.active)
        p.invariant(hw.slot == 0, when=full)
        word = {field: hw[f"o.payload.{field}"] for field in ("data", "keep", "last")}
        p.invariant(self._framed(word, made, flow.sink, 1), when=full)
        arrived = self.active & (self._tracked < taken * flow.source)
        p.invariant(self._carries(word["data"], made, flow.sink), when=arrived)
        for slot in range(slots - 1):
            p.invariant(hw[f"keep{slot}"] == (1 << flow.source) - 1, when=hw.slot > slot)

    def _splitter(self, hw: Scope, made: Word) -> None:
        p, flow, taken, source = self._p, self._flow, self._taken, self.source
        phases = lcm(flow.source, flow.sink) // flow.sink
        p.invariant(hw.phase == choose(self.taking, made % phases, 0))
        p.invariant(self.taking == flow.has_to_give(made), when=self.active)
        p.invariant(taken == ((made + 1) * flow.sink - 1) // flow.source, when=self.taking)
        # A word that has been cut into stays on offer. What is left of the one before is held.
        begun = self.taking & (made * flow.sink > taken * flow.source)
        offered = self._carries(p.past(source.payload)[: len(source.data.bits)], taken, flow.source)
        p.invariant(source.waited, offered, when=begun)
        if "leftover" in hw and hw.leftover.bits:
            before = hw.leftover << 8 * flow.source - len(hw.leftover.bits)
            uncut = self.taking & (self._tracked >= made * flow.sink)
            p.invariant(self._carries(before, taken - 1, flow.source), when=uncut)
