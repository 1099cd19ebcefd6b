"""The control of the masked core's shell: commands, masks, statuses, the wipe and faults."""

from collections.abc import Collection, Mapping

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import delay, gate, or_all
from ...gates.prim.streams import transfer
from ..shell.ports import INPUT_OF, INPUTS, MASK_WORDS, Op, Status

# An engine's alarm comes at most so many cycles after its cause.
ALARM_CYCLES = 5
# An alarm from before a wipe has died away in its first 2^4 cycles.
_DEAF_BITS = 4
# From the last word of a frame until `drop` knows of its padding.
_VERDICT_CYCLES = 2


class Guard(wiring.Component):
    """Wipes after a reset, on ``zeroize`` and on an ``alarm``, and is ``busy`` until that is done.

    ``faulted`` holds from an alarm until it is ``reported``. An alarm during a wipe, which may have
    missed a word then, brings another wipe. That happens once, so a lasting alarm is reported too.
    """

    def __init__(self, wipe_cycles: int) -> None:
        self._cycles = wipe_cycles
        inputs = dict.fromkeys(("alarm", "zeroize", "reported"), In(1))
        super().__init__({**inputs, "wipe": Out(1), "busy": Out(1), "faulted": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiping = Signal(init=1)
        due = Signal()
        listening = Signal()
        timer = Signal(max(self._cycles.bit_length(), _DEAF_BITS + 1))
        over = delay(m, timer == self._cycles - 1, "over", reset=True)
        trips = self.alarm & (~wiping | (listening & ~self.faulted))
        m.d.sync += [
            timer.eq(gate(wiping, timer + 1)),
            listening.eq(wiping & (listening | timer[_DEAF_BITS])),
            due.eq(self.zeroize | (wiping & (due | trips))),
            self.faulted.eq(trips | (self.faulted & ~self.reported)),
        ]
        with m.If(wiping):
            m.d.sync += wiping.eq(~over)
        with m.Else():
            m.d.sync += wiping.eq(due | trips)
        m.d.comb += [self.wipe.eq(wiping), self.busy.eq(wiping | due)]
        return m


class Commands(wiring.Component):
    """Takes a command and its masks, starts it, and gives its status when all is over.

    ``draws`` has the commands, with the random words of each. ``start`` has a bit for each, and so
    has ``feed``, which comes once those words are ``drawn``, with ``consume`` for the input frame.
    Outputs may begin while ``cleared`` is high, and are given up while ``drop`` is. After a fault,
    a command takes its masks and its frame, and nothing more.
    """

    def __init__(self, draws: Mapping[Op, int], wipe_cycles: int) -> None:
        self._commands, self._draws, self._wipe_cycles = list(draws), draws, wipe_cycles
        inputs = ("alarm", "drawn", "running", "receiving", "sending", "bad_length", "bad_padding")
        super().__init__(
            {
                "cmd": In(stream.Signature(Op)),
                "masks": In(stream.Signature(0)),
                "status": Out(stream.Signature(Status)),
                "seeding": Out(MASK_WORDS),
                **dict.fromkeys(("start", "feed"), Out(len(draws))),
                "consume": Out(len(INPUTS)),
                **dict.fromkeys(inputs, In(1)),
                **dict.fromkeys(("wipe", "queue_wipe", "drawing", "cleared", "drop"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.guard = guard = Guard(self._wipe_cycles)
        m.d.comb += [guard.alarm.eq(self.alarm), self.wipe.eq(guard.wipe)]
        m.d.sync += self.queue_wipe.eq(guard.wipe)  # low after a reset, which starts the sweep
        flawed = self.bad_length | self.bad_padding
        m.d.sync += self.drop.eq(self.alarm | guard.faulted | guard.wipe | flawed)

        key_loaded = Signal()
        supported = Signal()
        no_key = Signal()
        chosen = Signal.like(self.start, name="chosen")
        frame = Signal(len(INPUTS))
        accepted, code = transfer(self.cmd), self.cmd.payload.as_value()
        m.d.comb += guard.zeroize.eq(delay(m, accepted & (code == Op.ZEROIZE), "asked", reset=True))
        with m.If(accepted):
            takers = ([op for op in INPUT_OF if INPUT_OF[op] == name] for name in INPUTS)
            m.d.sync += [
                chosen.eq(Cat(code == op for op in self._commands)),
                frame.eq(Cat(code.matches(*ops) for ops in takers)),
                supported.eq(code.matches(Op.ZEROIZE, *self._commands)),
                no_key.eq((code == Op.DECAP) & ~key_loaded & ~guard.faulted),
            ]

        def is_any(ops: Collection[Op]) -> Value:
            return or_all(bit for bit, op in zip(chosen, self._commands, strict=True) if op in ops)

        runs = ~no_key & ~guard.faulted
        turn = Signal(MASK_WORDS)
        undrawn = Signal(range(max(self._draws.values()) + 1))
        calm = Signal(ALARM_CYCLES + 1)  # fills up when all is done, while an alarm may yet come
        m.d.sync += [self.start.eq(0), self.feed.eq(0), self.consume.eq(0)]
        m.d.sync += self.seeding.eq(gate(transfer(self.masks) & ~guard.faulted, turn))
        with m.FSM() as fsm:
            with m.State("reset"):
                with m.If(~guard.busy):
                    m.d.sync += self.cmd.ready.eq(1)
                    m.next = "idle"
            with m.State("idle"):
                with m.If(self.cmd.valid):
                    m.d.sync += self.cmd.ready.eq(0)
                    m.next = "issue"
            with m.State("issue"):
                m.d.sync += turn.eq(1)
                m.next = "launch"
                with m.If(chosen.any() & ~no_key):
                    m.d.sync += self.masks.ready.eq(1)
                    m.next = "seed"
            with m.State("seed"):
                with m.If(self.masks.valid):
                    m.d.sync += turn.eq(turn << 1)
                    with m.If(turn[-1]):
                        m.d.sync += self.masks.ready.eq(0)
                        m.next = "launch"
            with m.State("launch"):
                words = [gate(is_any([op]), count) for op, count in self._draws.items()]
                drawers = [op for op, count in self._draws.items() if count]
                m.d.sync += [self.start.eq(gate(runs, chosen)), undrawn.eq(or_all(words))]
                m.d.sync += self.drawing.eq(runs & is_any(drawers))
                m.next = "draw"
            with m.State("draw"):
                with m.If(self.drawn):
                    m.d.sync += [undrawn.eq(undrawn - 1), self.drawing.eq(undrawn != 1)]
                with m.If(~self.drawing):
                    m.d.sync += [self.feed.eq(gate(runs, chosen)), self.consume.eq(frame)]
                    m.next = "settle"
            with m.State("settle"):
                m.next = "work"
            with m.State("work"):
                with m.If(calm[-1] & ~guard.busy):
                    self._report(m, guard, supported, no_key)
                    with m.If(is_any((Op.KEYGEN, Op.LOAD_KEY))):
                        m.d.sync += key_loaded.eq(~self.bad_length & ~guard.faulted)
                    m.next = "report"
            with m.State("report"):
                with m.If(self.status.ready):
                    m.d.sync += [self.status.valid.eq(0), self.status.payload.eq(Status.OK)]
                    m.d.sync += self.cmd.ready.eq(1)
                    m.next = "idle"
        with m.If(guard.wipe):
            m.d.sync += [key_loaded.eq(0), self.drawing.eq(0)]

        working = fsm.ongoing("work")
        is_busy = self.running | self.receiving | self.sending
        m.d.sync += calm.eq(gate(working & ~is_busy, Cat(1, calm)))
        received = delay(m, working & ~self.receiving, "received", _VERDICT_CYCLES, reset=True)
        m.d.comb += self.cleared.eq(received)
        return m

    def _report(self, m: Module, guard: Guard, supported: Signal, no_key: Signal) -> None:
        status = self.status
        m.d.comb += guard.reported.eq(1)
        m.d.sync += status.valid.eq(1)
        with m.If(guard.faulted):
            m.d.sync += status.payload.eq(Status.FAULT)
        with m.Elif(~supported):
            m.d.sync += status.payload.eq(Status.UNSUPPORTED)
        with m.Elif(no_key):
            m.d.sync += status.payload.eq(Status.NO_KEY)
        with m.Elif(self.bad_length):
            m.d.sync += status.payload.eq(Status.BAD_LENGTH)
        with m.Elif(self.bad_padding):
            m.d.sync += status.payload.eq(Status.BAD_PADDING)
