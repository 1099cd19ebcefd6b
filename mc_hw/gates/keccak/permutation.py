"""The Keccak-f[1600] permutation."""

from collections.abc import Sequence

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ...spec.keccak import ROTATIONS, ROUND_CONSTANTS
from ..prim.logic import count_up, delay, pinned, select, xor_all
from ..prim.wipe import Wipeable

ROUNDS_PER_CYCLE = (1, 2, 3, 4, 6, 8, 12)


def keccak_round(m: Module, lanes: Sequence[Value], constant: Value) -> list[Value]:
    """One round, as combinational logic."""
    columns = [pinned(m, xor_all(lanes[x::5]), f"column{x}") for x in range(5)]
    rows: list[dict[int, Value]] = [{} for _ in range(5)]
    for index, lane in enumerate(lanes):
        y, x = divmod(index, 5)
        moved = (lane ^ columns[x - 1] ^ columns[x - 4].rotate_left(1)).rotate_left(
            ROTATIONS[index]
        )
        rows[(2 * x + 3 * y) % 5][y] = pinned(m, moved, f"moved{index}")
    result = [row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]) for row in rows for x in range(5)]
    result[0] ^= constant
    return result


class Keccak(Wipeable):
    """Keccak-f[1600] on a state register.

    Each block is added to the first ``rate`` lanes, and the state is then permuted.

    Model: ``spec.keccak.keccak_f``.
    Proofs: ``keccak/*``.
    Latency, a block's transfer to the result in ``state``: ``1 + 24 / rounds_per_cycle`` cycles.
    Throughput: blocks may follow back to back, each in as many cycles.

    Parameters
    ----------
    rate : int
        Lanes in a block, 1 to 25.
    rounds_per_cycle : int
        1, 2, 3, 4, 6, 8 or 12.

    Attributes
    ----------
    i : In(stream), secret
        A block: ``rate`` lanes of 64 bits. ``ready`` rises one cycle after ``valid`` at the
        earliest, and not during a permutation.
    clear : In(1), public
        Zeroes the state two cycles later.
    finishing : Out(1), public
        High in the last cycle of a permutation.
    state : Out(64).array(25), secret
        Holds the result from the cycle after ``finishing`` up to the cycle of the next block's
        transfer. Lane (x, y) has the index x + 5y.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    """

    def __init__(self, *, rate: int = 25, rounds_per_cycle: int = 1) -> None:
        check_range("rate", rate, 1, 25)
        check_choice("rounds_per_cycle", rounds_per_cycle, ROUNDS_PER_CYCLE)
        self._rate, self._unroll = rate, rounds_per_cycle
        super().__init__(
            {
                "i": In(stream.Signature(data.ArrayLayout(64, rate))),
                "clear": In(1),
                "finishing": Out(1),
                "state": Out(64).array(25),
            }
        )

    def _build(self, m: Module) -> None:
        lanes = [Signal(64, name=f"lane{index}", reset_less=True) for index in range(25)]
        m.d.comb += [port.eq(lane) for port, lane in zip(self.state, lanes, strict=True)]

        # Each of these controls reaches over a thousand flip-flops, so each has its own register.
        running = Signal()
        enable = Signal()
        clear = Signal(init=1)
        step, final = count_up(m, 24 // self._unroll, running, "step")
        absorb_next = self.i.valid & ~self.i.ready & (~running | final)
        run_next = self.i.ready | (running & ~final)
        m.d.sync += [
            self.i.ready.eq(absorb_next),
            running.eq(run_next),
            enable.eq(absorb_next | run_next),
            clear.eq(self.clear),
        ]
        m.d.comb += self.finishing.eq(final)

        permuted: Sequence[Value] = lanes
        for offset in range(self._unroll):
            constants = [
                Const(constant, 64) for constant in ROUND_CONSTANTS[offset :: self._unroll]
            ]
            upcoming = Mux(running, select(step, [*constants[1:], constants[0]]), constants[0])
            permuted = keccak_round(m, permuted, delay(m, upcoming, f"constant{offset}"))

        for index, lane in enumerate(lanes):
            with m.If(clear):
                m.d.sync += lane.eq(0)
            if index < self._rate:
                with m.Elif(enable):
                    m.d.sync += lane.eq(Mux(running, permuted[index], lane ^ self.i.p[index]))
            else:
                with m.Elif(running):
                    m.d.sync += lane.eq(permuted[index])
