"""Key generation's loop: attempt after attempt, until one gives a key."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...gates import declassify
from ...gates.prim.logic import delay
from ...gates.prim.wipe import Wipeable

SORT_KEY_BITS = 32


class RetryController(Wipeable):
    """Starts the program ATTEMPT until one succeeds, and then FINISH.

    Proofs: ``retries/*``.

    It is *preparing* while the program KEYGEN runs and *attempting* while ATTEMPT does, and it is
    *judging* in the first cycle after an ATTEMPT. An attempt may be prepared while the one before
    it is eliminated. Its flaws then wait, as data, for its turn: were they declassified at once,
    the time would tell of an attempt that comes after the key that is kept.

    Parameters
    ----------
    batch : bool
        Whether it heeds ``ahead``.

    Attributes
    ----------
    keygen : In(1), public
        A pulse as the program KEYGEN starts.
    ahead : In(1), public
        A pulse for the command KEYGEN_AHEAD: with ``keygen``, or alone if a seed is pending.
    running : In(1), public
        The scoreboard is busy.
    promote : In(1), public
        A pulse as the prepared attempt becomes the current one, two cycles or more after its flaws.
    ordered : In(stream), secret
        The sorted numbers of the prepared attempt, with ``last``. Two equal ones are a flaw.
    degenerate : In(1), secret
        A flaw of the prepared attempt: g has too low a degree.
    singular : In(1), secret
        The current attempt's matrix has no systematic form. It counts while judging.
    attempt : Out(1), declassified
        Starts ATTEMPT.
    finish : Out(1), declassified
        Starts FINISH.
    draw : Out(1), public
        Starts the program KEYGEN_AHEAD, before a batch's first ATTEMPT.
    finish_ahead : Out(1), declassified
        Starts FINISH_AHEAD, which in a batch takes the place of FINISH.
    busy : Out(1), public
        It is preparing or attempting.
    """

    def __init__(self, *, batch: bool = False) -> None:
        self._batch = batch
        number = data.StructLayout({"key": SORT_KEY_BITS, "last": 1})
        super().__init__(
            {
                **dict.fromkeys(("keygen", "ahead", "running", "promote"), In(1)),
                "ordered": In(stream.Signature(number, always_ready=True)),
                **dict.fromkeys(("degenerate", "singular"), In(1)),
                **dict.fromkeys(("attempt", "finish", "draw", "finish_ahead", "busy"), Out(1)),
            }
        )

    def _build(self, m: Module) -> None:
        ordered = self.ordered
        flawed = Signal()
        next_flawed = Signal()
        previous = Signal(SORT_KEY_BITS + 1)  # the key before, and that there is one
        with m.If(ordered.valid):
            m.d.sync += previous.eq(Cat(ordered.p.key, ~ordered.p.last))
        repeats = ordered.valid & (previous == Cat(ordered.p.key, 1))
        with m.If(delay(m, repeats | self.degenerate, "flaw", reset=True)):
            m.d.sync += next_flawed.eq(1)
        with m.If(self.promote | self.keygen):
            m.d.sync += [flawed.eq(next_flawed), next_flawed.eq(0)]

        preparing = Signal()
        attempting = Signal()
        judging = attempting & ~self.running
        failed = declassify(
            m, judging & (flawed | self.singular), "this keygen attempt failed and is discarded"
        )
        ahead = self.ahead & self._batch
        in_batch = Signal()
        undrawn = Signal()
        prepared, succeeded = preparing & ~self.running, judging & ~failed
        m.d.comb += [
            self.draw.eq(prepared & undrawn),
            self.attempt.eq((prepared & ~undrawn) | (judging & failed)),
            self.finish.eq(succeeded & ~in_batch),
            self.finish_ahead.eq(succeeded & in_batch),
            self.busy.eq(preparing | attempting),
        ]
        with m.If(~self.running):
            m.d.sync += [preparing.eq(self.keygen | ahead | self.draw), attempting.eq(self.attempt)]
            m.d.sync += undrawn.eq(ahead)
        with m.If(self.keygen | ahead):
            m.d.sync += in_batch.eq(ahead)
        with m.If(self.finish_ahead):  # the newer seed's attempt replaces the one looked ahead to
            m.d.sync += next_flawed.eq(0)
