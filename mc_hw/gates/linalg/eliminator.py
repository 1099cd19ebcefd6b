"""The systemizer's datapath: from the matrix's memory, through the array, and back."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay
from ..prim.ram import WipedMemory
from ..prim.wipe import Wipeable, address_bits
from .systemizer_array import ProcessorArray
from .systemizer_schedule import Plan, Sequencer

_FETCH = 3  # cycles from the sequencer to the array: address, memory, register


def _times(value: Value, factor: int) -> Value:
    """A product from shifts and sums, for which synthesis spends no multiplier."""
    return sum((value << bit for bit in range(factor.bit_length()) if factor >> bit & 1), Const(0))


class Eliminator(Wipeable):
    """Runs the check or the finish on a matrix in a ``WipedMemory``, column block after block.

    ``done`` is a pulse after the last write. From then on ``singular``, which is secret, holds the
    check's result.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        bits = address_bits(plan.blocks * plan.height)
        write = data.StructLayout({"address": bits, "word": plan.width, "enable": 1})
        control = {"check": In(1), "finish": In(1), "done": Out(1), "singular": Out(1)}
        memory = {"address": Out(bits), "word": In(plan.width), "write": Out(write)}
        super().__init__({**control, **memory}, deepest_memory=plan.height)
        self.wipe_cycles += 2 * plan.width

    def _build(self, m: Module) -> None:
        plan, width = self._plan, self._plan.width
        sequencer = self._add(m, "sequencer", Sequencer(plan, latency=_FETCH + width + 1))
        array = self._add(m, "array", ProcessorArray(width))
        operations = self._add(m, "operations", WipedMemory(shape=width, depth=plan.height))
        m.d.comb += [sequencer.check.eq(self.check), sequencer.finish.eq(self.finish)]

        tile, lane = sequencer.tile, sequencer.lane
        row = _times(tile.band, width) + lane
        recall, keep = delay(m, tile.recall, "recall", 2), delay(m, tile.keep, "keep", 2)
        unit = Const(1) << delay(m, lane, "unit_lane", 2)
        replay = Mux(keep, unit[:width], Mux(recall, self.word, operations.read.data))
        m.d.comb += [
            self.address.eq(delay(m, _times(tile.source, plan.height) + row, "source")),
            operations.read.addr.eq(delay(m, row, "source_row")),
            operations.read.en.eq(1),
            array.row.eq(delay(m, self.word, "fetched")),
            array.replay.eq(delay(m, replay, "replayed")),
            array.start.eq(delay(m, tile.head & (lane == 0), "start", _FETCH, reset=True)),
            array.search.eq(delay(m, tile.search, "search", _FETCH, reset=True)),
        ]

        # The array is one tile long, so the tile before is the one that leaves it.
        leaving = Signal(plan.tile)
        with m.If(sequencer.final_lane):
            m.d.sync += leaving.eq(tile)
        row = _times(leaving.band, width) + lane
        target = _times(leaving.target, plan.height) + row
        record = delay(m, leaving.record, "record", _FETCH)
        m.d.comb += [
            self.write.address.eq(delay(m, target, "target", _FETCH)),
            self.write.word.eq(Mux(record, array.record, array.reduced)),
            self.write.enable.eq(delay(m, leaving.write, "writing", _FETCH, reset=True)),
            operations.write.addr.eq(delay(m, row, "target_row", _FETCH)),
            operations.write.data.eq(array.record),
            operations.write.en.eq(delay(m, leaving.active, "recording", _FETCH, reset=True)),
            self.done.eq(delay(m, sequencer.done, "ended", _FETCH + 1, reset=True)),
        ]

        deciding = delay(m, leaving.decides & sequencer.final_lane, "deciding", _FETCH, reset=True)
        with m.If(self.check):
            m.d.sync += self.singular.eq(0)
        with m.Elif(deciding & ~array.full_rank):
            m.d.sync += self.singular.eq(1)
