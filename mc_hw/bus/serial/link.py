"""A core behind a serial port. ``docs/link.md`` has the protocol."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ...gates.prim.logic import delay, gate
from ...gates.prim.streams import transfer
from ...gates.prim.wipe import address_bits
from ...kem import KEM
from ...kem.shell.ports import data_members, mask_members
from ..cycles import count_cycles, starved
from ..identity import Identity
from .datapath import LinkDatapath
from .packets import ReplySender, RequestReceiver
from .uart import UartReceiver, UartTransmitter
from .wire import MASKED_VERSION, NO_STATUS, REQUEST, VERSION, WORD_BITS

# 2^5 cycles are more than any word needs between the buffer and the core.
_TRANSIT_BITS = 5
# From `play` until the first word is on offer.
_PLAY_CYCLES = 4


class Link(wiring.Component):
    """``core`` behind ``rx`` and ``tx``, with a buffer of ``depth`` 64-bit words.

    ``talking`` is high from a request to the end of its reply, ``running`` during a command, and
    ``fault`` from a damaged packet to the next good one.
    """

    def __init__(self, core: KEM, *, divisor: int, depth: int = 512) -> None:
        check_choice("depth", depth, [1 << bits for bits in range(3, 13)])
        self._uart_in, self._uart_out = UartReceiver(divisor), UartTransmitter(divisor)
        self._session = _Session(core, depth)
        lights = {name: Out(1) for name in ("talking", "running", "fault")}
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **lights})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uart_in = uart_in = self._uart_in
        m.submodules.uart_out = uart_out = self._uart_out
        m.submodules.receiver = receiver = RequestReceiver()
        session = self._session

        # A restart resets all but the line's end, from one register, whatever state it is in.
        restart = Signal(init=1)
        m.d.sync += restart.eq(receiver.good & receiver.request.restart)
        m.submodules.session = ResetInserter(restart)(session)

        wiring.connect(m, uart_in.o, receiver.i)
        wiring.connect(m, session.o, uart_out.i)
        m.d.comb += [
            uart_in.rx.eq(self.rx),
            self.tx.eq(uart_out.tx),
            session.word.eq(receiver.word),
            session.write.eq(receiver.write),
            session.good.eq(receiver.good),
            session.bad.eq(receiver.bad),
            self.talking.eq(~session.listening),
            self.running.eq(session.running),
        ]
        with m.If(receiver.good & (session.listening | receiver.request.restart)):
            m.d.sync += session.request.eq(receiver.request)
        with m.If(receiver.good | receiver.bad):
            m.d.sync += self.fault.eq(receiver.bad)
        return m


class _Session(wiring.Component):
    """The core, and the turns that the link takes: listen, feed, run, reply.

    The inputs are those of a ``RequestReceiver``, but ``request`` holds the latest good one.
    """

    def __init__(self, core: KEM, depth: int) -> None:
        self._core, self._depth = core, depth
        version = MASKED_VERSION if core.masked else VERSION
        self._sender = ReplySender(bytes([version]) + Identity.of(core).pack())
        super().__init__(
            {
                "word": In(WORD_BITS),
                "request": In(REQUEST),
                **{name: In(1) for name in ("write", "good", "bad")},
                "o": self._sender.signature.members["o"],
                "listening": Out(1),
                "running": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.exchange = exchange = LinkDatapath(core.width, self._depth, masked=core.masked)
        m.submodules.sender = sender = self._sender
        request, report = self.request, sender.report
        for name in mask_members(core.masked) | data_members(core.width):
            wiring.connect(m, getattr(exchange.core, name), getattr(core, name))
        wiring.connect(m, exchange.reply, sender.words)
        wiring.connect(m, sender.o, wiring.flipped(self.o))

        wiping = Signal(init=1)
        status = Signal(8, init=NO_STATUS)
        m.d.comb += [
            exchange.wipe.eq(wiping),
            sender.wipe.eq(wiping),
            exchange.listen.eq(self.listening),
            exchange.line.valid.eq(self.write),
            exchange.line.payload.eq(self.word),
            exchange.keep.eq(request.keep),
            exchange.last.eq(request.last),
            core.cmd.payload.eq(request.op),
            core.status.ready.eq(1),
            report.tag.eq(request.tag),
            report.status.eq(status),
            report.cycles.eq(count_cycles(m, core)),
            report.address_bits.eq(address_bits(self._depth)),
            report.wants_random.eq(delay(m, core.random.ready, "wants_random")),
            report.greeting.eq(request.restart & ~report.refused),
        ]
        with m.If(transfer(core.cmd)):
            m.d.sync += core.cmd.valid.eq(0)
        with m.If(core.status.valid):
            m.d.sync += [status.eq(core.status.payload), self.running.eq(0)]
        self._take_turns(m, exchange, wiping)
        return m

    def _take_turns(self, m: Module, exchange: LinkDatapath, wiping: Signal) -> None:
        core, sender, request = self._core, self._sender, self.request
        overrun = Signal()  # a word of this packet found no room
        with m.If(self.write & ~exchange.line.ready):
            m.d.sync += overrun.eq(1)
        with m.If(self.good | self.bad):
            m.d.sync += overrun.eq(0)

        swept = Signal(address_bits(exchange.wipe_cycles) + 1)
        m.d.sync += swept.eq(gate(wiping, swept + 1))
        waited = Signal(_TRANSIT_BITS + 1)
        m.d.sync += [waited.eq(0), exchange.play.eq(0), exchange.clear.eq(0)]
        stuck = delay(m, ~exchange.moving & (starved(m, core) | ~self.running), "stuck")
        replies = Signal()
        m.d.comb += sender.start.eq(delay(m, replies, "reply", _PLAY_CYCLES, reset=True))

        with m.FSM():
            with m.State("wipe"):
                with m.If(swept[-1]):
                    m.d.sync += wiping.eq(0)
                    m.next = "wake"
            with m.State("wake"):
                with m.If(core.cmd.ready):
                    m.next = "idle"
                    with m.If(request.restart):
                        m.next = "answer"
                    with m.Elif(request.start):
                        m.next = "feed"
            with m.State("idle"):
                m.d.sync += [self.listening.eq(1), sender.report.refused.eq(0)]
                m.next = "listen"
            with m.State("listen"):
                with m.If(self.bad | (self.good & overrun)):
                    m.d.sync += [self.listening.eq(0), sender.report.refused.eq(1)]
                    m.d.sync += exchange.clear.eq(1)
                    m.next = "answer"
                with m.Elif(self.good):
                    m.d.sync += self.listening.eq(0)
                    m.next = "decode"
            with m.State("decode"):
                m.next = "feed"
                wipes = reduce(or_, (request.op == op.value for op in core._wiping_commands))
                with m.If(request.start & wipes):
                    m.d.sync += wiping.eq(1)
                    m.next = "wipe"
            with m.State("feed"):
                target = Cat(request.target, request.masks) if core.masked else request.target
                m.d.sync += [exchange.play.eq(1), exchange.target.eq(target)]
                m.next = "prime"
            # A command's first words are on offer before it starts, as in the documented count.
            with m.State("prime"):
                m.d.sync += waited.eq(waited + 1)
                with m.If(waited[-1]):
                    m.d.sync += waited.eq(0)
                    with m.If(request.start):
                        m.d.sync += [core.cmd.valid.eq(1), self.running.eq(1)]
                    m.next = "run"
            with m.State("run"):
                if core.masked:
                    m.d.comb += exchange.over.eq(~self.running)
                m.d.sync += [
                    exchange.collect.eq(~exchange.playing),
                    waited.eq(gate(stuck, waited + 1)),
                ]
                with m.If(waited[-1] | (exchange.collect & exchange.full)):
                    m.d.sync += [exchange.collect.eq(0), exchange.target.eq(0)]
                    m.d.sync += sender.report.finished.eq(waited[-1] & ~self.running)
                    m.next = "answer"
            with m.State("answer"):
                m.d.sync += exchange.play.eq(1)
                m.d.comb += replies.eq(1)
                m.next = "send"
            with m.State("send"):
                with m.If(sender.sent):
                    m.next = "idle"
