"""The link's datapath: one buffer between the line and the core's six data streams."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import delay, or_all
from ...gates.prim.ram import WipedMemory
from ...gates.prim.resize import Packer, Splitter, resizer
from ...gates.prim.streams import SkidBuffer, frame_layout, frame_stream, transfer
from ...gates.prim.wipe import Wipeable, address_bits
from ...kem.shell.ports import INPUTS, OUTPUTS, data_members, mask_members
from .wire import TARGETS, WORD_BITS, WORD_BYTES


class BlockBuffer(Wipeable):
    """Fills through ``write``. Then ``play`` empties it, a word a cycle, or ``clear`` at once.

    The final word that is played has ``keep`` and ``last``.
    """

    def __init__(self, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "write": In(1),
                "word": In(WORD_BITS),
                "full": Out(1),
                "clear": In(1),
                "play": In(1),
                "keep": In(WORD_BYTES),
                "last": In(1),
                "playing": Out(1),
                "o": Out(frame_stream(WORD_BITS)),
            },
            deepest_memory=depth,
        )

    def _build(self, m: Module) -> None:
        ram = self._add(m, "ram", WipedMemory(shape=WORD_BITS, depth=self._depth))
        skid = self._add(m, "skid", SkidBuffer(frame_layout(WORD_BITS)))
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        played = Signal(address_bits(self._depth))
        count = Signal(len(played) + 1)
        final = Signal()
        read_final = Signal()
        step = self.playing & skid.i.ready
        with m.If(self.write | step):
            m.d.sync += count.eq(count + Mux(self.playing, -1, 1))
        with m.If(self.clear):
            m.d.sync += count.eq(0)
        with m.If(skid.i.ready):
            m.d.sync += [skid.i.valid.eq(self.playing), read_final.eq(final)]
        with m.If(step):
            m.d.sync += [played.eq(played + 1), final.eq(count == 2), self.playing.eq(~final)]
        with m.If(self.play):
            m.d.sync += [played.eq(0), final.eq(count == 1), self.playing.eq(count != 0)]
        m.d.comb += [
            self.full.eq(count[-1]),
            ram.write.addr.eq(count),
            ram.write.data.eq(self.word),
            ram.write.en.eq(self.write),
            ram.read.addr.eq(played),
            ram.read.en.eq(skid.i.ready),
            skid.i.p.data.eq(ram.read.data),
            skid.i.p.keep.eq(Mux(read_final, self.keep, -1)),
            skid.i.p.last.eq(read_final & self.last),
        ]


class LinkDatapath(Wipeable):
    """Moves blocks between the line and ``core``, through a buffer of ``depth`` words.

    The buffer fills from ``line`` while ``listen`` is high, and from the core's outputs while
    ``collect`` is. It plays to the input that ``target`` selects, or else to ``reply``. Each frame
    starts on a fresh word. ``moving`` says, a cycle late, that words are on their way.

    For a ``masked`` core, ``target`` has a further bit for ``masks``. Masks and random words are
    thrown away if the core asks for its frame instead, or the command is ``over``.
    """

    def __init__(self, width: int, depth: int, *, masked: bool = False) -> None:
        self._width, self._depth, self._masked = width, depth, masked
        super().__init__(
            {
                "core": In(wiring.Signature(mask_members(masked) | data_members(width))),
                "line": In(stream.Signature(WORD_BITS)),
                "reply": Out(stream.Signature(WORD_BITS)),
                "target": In(len(TARGETS) + masked),
                **({"over": In(1)} if masked else {}),
                "keep": In(WORD_BYTES),
                **{name: In(1) for name in ("listen", "collect", "clear", "play", "last")},
                **{name: Out(1) for name in ("full", "playing", "moving")},
            },
            deepest_memory=depth,
        )

    def _build(self, m: Module) -> None:
        core = self.core
        buffer = self._add(m, "buffer", BlockBuffer(self._depth))
        m.d.comb += [
            *(getattr(buffer, n).eq(getattr(self, n)) for n in ("clear", "play", "keep", "last")),
            self.full.eq(buffer.full),
            self.playing.eq(buffer.playing),
        ]

        sinks = [core.random, self._public_sink(m), core.secret_in]
        sinks += [core.masks] if self._masked else []
        for sink, chosen in zip(sinks, self.target, strict=True):
            m.d.comb += [sink.valid.eq(buffer.o.valid & chosen), sink.payload.eq(buffer.o.payload)]
        m.d.comb += [
            self.reply.valid.eq(buffer.o.valid),
            self.reply.payload.eq(buffer.o.p.data),
            buffer.o.ready.eq((Cat(s.ready for s in sinks) & self.target).any() | self.reply.ready),
        ]
        if self._masked:
            has_moved_on = self.over | or_all(getattr(core, name).ready for name in INPUTS)
            unwanted = (self.target[0] | self.target[-1]) & has_moved_on
            with m.If(delay(m, unwanted, "unwanted", reset=True)):
                m.d.comb += buffer.o.ready.eq(1)

        # The core gives one frame at a time, and zeros otherwise; only the resizer can lag behind.
        public, secrets = self._public_source(m), [core.secret_out, core.shared_out]
        given = Mux(public.valid, public.p.data, or_all(port.p.data for port in secrets))
        giving = or_all(port.valid for port in (public, *secrets))
        m.d.comb += [
            self.line.ready.eq(self.listen & ~buffer.full),
            public.ready.eq(self.collect & ~buffer.full),
            *(port.ready.eq(public.ready & ~public.valid) for port in secrets),
            buffer.word.eq(Mux(self.listen, self.line.payload, given)),
            buffer.write.eq(transfer(self.line) | (public.ready & giving)),
        ]
        ports = [buffer.o, core.public_in, public, *(getattr(core, name) for name in OUTPUTS)]
        m.d.sync += self.moving.eq(buffer.playing | or_all(port.valid for port in ports))

    def _public_sink(self, m: Module) -> Any:
        """``public_in`` at the buffer's width, with a register between the two ``ready``s."""
        port = self.core.public_in
        if self._width == WORD_BITS:
            return port
        if self._width < WORD_BITS:
            splitter = self._add(m, "to_core", Splitter(WORD_BITS, self._width))
            skid = self._add(m, "to_core_skid", SkidBuffer(port.payload.shape()))
            wiring.connect(m, splitter.o, skid.i)
            wiring.connect(m, skid.o, wiring.flipped(port))
            return splitter.i
        # A wide word takes several cycles anyway, so one more is better than a wide skid buffer.
        packer = self._add(m, "to_core", Packer(WORD_BITS, self._width))
        taken = delay(m, transfer(port), "taken", reset=True)
        m.d.comb += [
            port.valid.eq(packer.o.valid & ~taken),
            port.payload.eq(packer.o.payload),
            packer.o.ready.eq(taken),
        ]
        return packer.i

    def _public_source(self, m: Module) -> Any:
        if self._width == WORD_BITS:
            return self.core.public_out
        resize = self._add(m, "from_core", resizer(self._width, WORD_BITS))
        wiring.connect(m, wiring.flipped(self.core.public_out), resize.i)
        return resize.o
