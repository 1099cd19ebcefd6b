"""Where the blocks are in the serial Reed-Muller decoder."""

from functools import partial

from mc_hw.gates.hqc.serial_rm_decoder import READ_CYCLES
from mc_hw.spec.hqc import ReedMullerCode

from ...logic.word import Word, choose, join, some
from ..contract import Watches
from ..contracts.shapes import counter
from ..monitor import Monitor, Scope
from .rm_block import Block


class Laps:
    """If it is ``live``, the claim's block is in the transform, and has been for ``age`` ticks."""

    def __init__(
        self, p: Monitor, hw: Scope, ports: Watches, code: ReedMullerCode, block: Block
    ) -> None:
        self._p, self._hw, self._code, self._block = p, hw, code, block
        self._i, o = ports["i"], ports["o"]
        self._waiting = ~self._i.ready
        # A lap ends with the counter at zero again.
        self._ticks: Word = choose(hw.running, hw.tick, code.length)
        self.search_lag = READ_CYCLES + code.order
        self._deciding = hw.deciding & (self._ticks <= self.search_lag)
        laps = [hw.reading, hw.searching, self._deciding]
        p.invariant(~hw.just_wiped, hw.running | (hw.tick == 0), ~(o.valid & self._deciding))
        p.invariant(self._i.lead(o) == self._waiting + sum(laps) + o.valid)

        has_block = [
            block.is_tracked & lap & (o.turns_since_tracked + o.valid + sum(laps[n + 1 :]) == 0)
            for n, lap in enumerate(laps)
        ]
        self.live = some(has_block)
        self.age = self._ticks + (join(has_block[1:]) << code.order)
        self._store(is_read=has_block[0] & hw.running)

    @property
    def work_left(self) -> Word:
        """A number that falls for as long as a block is on its way."""
        hw, order = self._hw, self._code.order
        ticks = (self._code.length - self._ticks)[: order + 1]
        return join([*ticks, hw.searching, hw.reading, self._waiting])

    def _store(self, *, is_read: Word) -> None:
        p, hw, i, code = self._p, self._hw, self._i, self._code
        bits = code.order - 3
        following = (hw.address + 1)[: bits + 1]
        copy = counter(p, hw, "copy", code.copies)
        p.invariant(copy == i.word >> bits, following[:bits] == i.word[:bits])
        p.invariant(i.word == 0, when=self._waiting)

        # The block that comes in, or else waits, has `size` bytes so far.
        size = choose(self._waiting, code.copies << bits, i.word)
        bank = following[bits] ^ size[bits]
        p.invariant(hw.bank != bank, when=hw.reading)
        latest_copy = (size - 1 >> bits)[: code.copies.bit_length()]
        p.invariant(hw.writes == p.past(i.moves) << latest_copy)
        p.invariant(size != 0, when=p.past(i.moves))
        is_newest = self._block.is_tracked & (i.turns_since_tracked == self._waiting)

        def is_stored(copy: int, byte: Word) -> Word:
            number = copy << bits | byte
            expected = self._block.bits.pick(copy, code.length).pick(byte, 8)
            has_come = is_newest & (number < size)
            return (~has_come | (self._stored(copy, bank, byte) == expected)) & (
                ~is_read | (self._stored(copy, hw.bank, byte) == expected)
            )

        being_read = (hw.tick ^ code.length - 1 ^ code.flip) >> 3
        for number in range(code.copies):
            p.for_all(bits, partial(is_stored, number), being_read)

    def _stored(self, copy: int, bank: Word, byte: Word) -> Word:
        """With the write that waits in its register."""
        hw, address = self._hw, (bank ^ copy % 2) << self._code.order - 3 | byte
        is_due = hw.writes[copy] & (hw.address == address)
        return self._p.word(choose(is_due, hw.byte, hw(f"copy{copy}", address)))
