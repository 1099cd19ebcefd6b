"""Bytes to checked requests, and replies to bytes. Both count on bytes being many cycles apart."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...gates.prim.logic import delay, gate, select
from ...gates.prim.wipe import Wipeable
from .wire import CRC, CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG, REPORT, REQUEST, WORD_BITS, WORD_BYTES


class RequestReceiver(wiring.Component):
    """``write`` pulses for each ``word`` of a packet but the final one, which is the ``request``.

    The words are unchecked until ``good`` or ``bad`` pulses at the packet's end.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "word": Out(WORD_BITS),
                "write": Out(1),
                "request": Out(REQUEST),
                "good": Out(1),
                "bad": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self.i
        escaped = Signal()
        with m.If(i.valid):
            m.d.sync += escaped.eq(i.payload == ESCAPE)
        end = delay(m, i.valid & (i.payload == FLAG), "end", reset=True)
        plain = i.valid & ~i.payload.matches(FLAG, ESCAPE)
        arrived = delay(m, plain, "arrived", reset=True)
        byte = delay(m, i.payload ^ gate(escaped, ESCAPE_MASK), "byte", reset=True)

        crc = CRC(data_width=8).create()
        m.submodules.crc = ResetInserter(end)(crc)
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(arrived)]

        lane = Signal(range(WORD_BYTES))
        begun = Signal()
        whole = delay(m, begun & (lane == 0), "whole", reset=True)
        intact = whole & delay(m, crc.match_detected, "matches")
        with m.If(arrived):
            m.d.sync += [self.word.eq(Cat(self.word[8:], byte)), lane.eq(lane + 1), begun.eq(1)]
        with m.If(end):
            m.d.sync += [lane.eq(0), begun.eq(0)]
        m.d.sync += [
            self.write.eq(plain & whole),
            self.good.eq(end & intact),
            self.bad.eq(end & begun & ~intact),
        ]
        m.d.comb += self.request.eq(self.word)
        return m


class ReplySender(Wipeable):
    """On ``start``, sends all that ``words`` has, then the ``report`` and the CRC.

    A report with ``greeting`` set comes after those constant bytes. Each byte of the report is read
    when its turn comes. ``words`` must have no gaps.
    """

    def __init__(self, greeting: bytes) -> None:
        self._greeting = greeting
        super().__init__(
            {
                "start": In(1),
                "words": In(stream.Signature(WORD_BITS)),
                "report": In(REPORT),
                "o": Out(stream.Signature(8)),
                "sent": Out(1),
            }
        )

    def _build(self, m: Module) -> None:
        crc = CRC(data_width=8).create()
        m.submodules.crc = ResetInserter(self.start)(crc)

        # What follows the words lies at the top of `index`, so that its carry marks the end.
        report_bytes = REPORT.size // 8
        tail = Cat(*(Const(byte, 8) for byte in self._greeting), self.report, crc.crc)
        places = 1 << ceil_log2(len(tail) // 8)
        first = places - len(tail) // 8
        index = Signal(range(2 * places))
        lane = Signal(range(WORD_BYTES))
        tail_bytes = [0] * first + [tail.word_select(n, 8) for n in range(len(tail) // 8)]
        tail_byte = delay(m, select(index[:-1], tail_bytes), "tail_byte")
        word_byte = delay(m, self.words.payload.word_select(lane, 8), "word_byte")
        checked = delay(m, index < places - CRC_BYTES, "checked")

        byte = Signal(8)
        special = delay(m, byte.matches(FLAG, ESCAPE), "special")
        m.d.comb += crc.data.eq(byte)
        m.d.sync += [crc.valid.eq(0), self.words.ready.eq(0), self.sent.eq(0)]
        o = self.o

        def offer(value: object, then: str) -> None:
            m.d.sync += [o.valid.eq(~(o.valid & o.ready)), o.payload.eq(value)]
            with m.If(o.valid & o.ready):
                m.next = then

        with m.FSM():
            with m.State("idle"):
                without = places - CRC_BYTES - report_bytes
                m.d.sync += index.eq(Mux(self.report.greeting, first, without))
                with m.If(self.start):
                    m.next = "open"
            with m.State("open"):
                offer(FLAG, "fetch")
            with m.State("fetch"):
                m.d.sync += byte.eq(Mux(self.words.valid, word_byte, tail_byte))
                m.d.sync += crc.valid.eq(checked)
                with m.If(self.words.valid):
                    m.d.sync += [lane.eq(lane + 1), self.words.ready.eq(lane.all())]
                with m.Else():
                    m.d.sync += index.eq(index + 1)
                m.next = "compare"
            with m.State("compare"):
                m.next = "choose"
            with m.State("choose"):
                m.next = "byte"
                with m.If(special):
                    m.next = "escape"
            with m.State("escape"):
                offer(ESCAPE, "byte")
            with m.State("byte"):
                offer(byte ^ gate(special, ESCAPE_MASK), "next")
            with m.State("next"):
                m.next = "fetch"
                with m.If(index[-1]):
                    m.next = "close"
            with m.State("close"):
                offer(FLAG, "idle")
                m.d.sync += self.sent.eq(o.valid & o.ready)
