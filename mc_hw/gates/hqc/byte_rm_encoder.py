"""The duplicated Reed-Muller code's encoder, a byte at a time."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...spec.hqc import ReedMullerCode
from ..prim.levels import PerLevel
from ..prim.logic import count_up, named
from ..prim.streams import drive
from ..prim.wipe import Wipeable


class ByteReedMullerEncoder(Wipeable):
    """As ``ReedMullerEncoder``, but the codeword leaves in bytes.

    Model: ``spec.hqc.rm_encode``.
    Proofs: ``kem/*``.
    Latency, input to first output: ``2`` cycles.
    Throughput: a byte a cycle, so a symbol every ``code.copies * code.length / 8`` cycles.

    Parameters
    ----------
    code : ReedMullerCode or PerLevel
        The code, such as ``hqc.HQC_1.rm``, of order 4 or more. Levels differ only in ``copies``.

    Attributes
    ----------
    i : In(stream), secret
        A symbol of ``code.order + 1`` bits. Ready when the final byte of the one before is made.
    o : Out(stream), secret
        The bytes of the codeword, low bits first, ``code.copies`` times. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    """

    def __init__(self, code: ReedMullerCode | PerLevel[ReedMullerCode]) -> None:
        self._codes = PerLevel.of(code)
        order = self._codes.highest.order
        check_range("order", order, 4)
        super().__init__({"i": In(stream.Signature(order + 1)), "o": Out(stream.Signature(8))})

    def _build(self, m: Module) -> None:
        code = self._codes.highest
        symbol = Signal.like(self.i.payload, name="symbol")
        byte = Signal(8)
        busy = Signal()
        advance = drive(m, self.o, busy, byte)
        sizes = self._codes.map(lambda each: each.copies * each.length // 8)
        index, final = count_up(m, sizes, busy & advance, "index")
        m.d.comb += self.i.ready.eq(~busy | (advance & final))
        with m.If(self.i.ready):
            m.d.sync += [busy.eq(self.i.valid), symbol.eq(self.i.payload)]

        # Every byte of a codeword is the same one, or its complement.
        coarse = (symbol[3:-1] & (index ^ code.flip >> 3)).xor()
        inverted = named(m, coarse ^ symbol[-1], "inverted")
        m.d.comb += byte.eq(
            Cat((symbol[:3] & (bit ^ code.flip)).xor() ^ inverted for bit in range(8))
        )
