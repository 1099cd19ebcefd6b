"""Keccak-f[1600] on a byte of each lane at a time."""

from collections.abc import Iterator

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...spec.keccak import ROTATIONS, ROUND_CONSTANTS
from ..prim.logic import count_up, delay, gate, named, select, xor_all
from ..prim.ram import asynchronous_ram
from ..prim.sweep import just_wiped
from ..prim.wipe import Wipeable

STEPS = 8  # in a pass over the state
DEPTH = 2 * STEPS  # of the memories, which hold this pass and the one before
_PASSES = len(ROUND_CONSTANTS)


class SerialKeccak(Wipeable):
    """A permutation in 192 cycles, from ``start`` while not ``running``.

    A pass does χ and ι of one round and θ of the next; ρ and π are how the next pass reads that. So
    the first pass, marked ``exchanging``, completes the permutation before. It shows the result's
    first ``rate`` lanes on ``o``, byte by byte, and adds ``i`` to them. ``clear`` stops the work
    and makes that result zero.
    """

    def __init__(self, rate: int) -> None:
        lanes = data.ArrayLayout(8, rate)
        super().__init__(
            {
                **dict.fromkeys(("start", "clear"), In(1)),
                **dict.fromkeys(("running", "exchanging"), Out(1)),
                "i": In(lanes),
                "o": Out(lanes),
            },
            deepest_memory=DEPTH,
        )

    def _build(self, m: Module) -> None:
        # The count is a cycle ahead of the data, so all controls come from registers.
        count, final = count_up(m, _PASSES * STEPS, self.running, "count")
        blank = Signal(init=1)
        m.d.sync += self.exchanging.eq(self.running & (count < STEPS))
        with m.If(self.start | final):
            m.d.sync += self.running.eq(self.start)
        with m.If(count == STEPS):
            m.d.sync += blank.eq(0)
        with m.If(self.clear):
            m.d.sync += [Cat(count, final, self.running, self.exchanging).eq(0), blank.eq(1)]
        working = delay(m, self.running, "working", reset=True)
        steps = delay(m, Cat(count[:3] == step for step in range(STEPS)), "steps", reset=True)
        constant = delay(m, self._constant(count), "constant")

        mixed = [Signal(8, name=f"mixed{index}") for index in range(25)]
        carries, late = Signal(5), Signal(5)
        rows: list[dict[int, Value]] = [{} for _ in range(5)]
        for index, bits in enumerate(self._store(m, mixed, count, working, steps[-1])):
            y, x = divmod(index, 5)
            # θ of a lane's first bit needs its last, so it is made up for on the way out.
            bits[0] ^= late[(x + 1) % 5] & steps[ROTATIONS[index] // 8]
            rows[(2 * x + 3 * y) % 5][y] = Cat(bits).rotate_left(ROTATIONS[index] % 8)
        lanes = [row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]) for row in rows for x in range(5)]
        lanes[0] ^= constant
        for index, lane in enumerate(lanes):
            added = gate(self.exchanging, self.i[index]) if index < len(self.i) else 0
            lanes[index] = named(m, gate(~blank, lane) ^ added, f"lane{index}")
        m.d.comb += self.o.eq(Cat(lanes))

        columns = [named(m, self._sum(*lanes[x::5]), f"column{x}") for x in range(5)]
        for index, lane in enumerate(lanes):
            after = (index + 1) % 5
            rotated = Cat(carries[after], columns[after][:-1])
            m.d.comb += mixed[index].eq(self._sum(lane, columns[(index - 1) % 5], rotated))
        tops = Cat(column[-1] for column in columns)
        m.d.sync += carries.eq(gate(working & ~steps[-1], tops))
        with m.If(working & steps[-1]):
            m.d.sync += late.eq(tops)

    def _constant(self, count: Value) -> Value:
        """The byte of ι for this step."""
        constants = [
            ROUND_CONSTANTS[n // STEPS - 1] >> n % STEPS * 8 for n in range(_PASSES * STEPS)
        ]
        return select(count, [Const(c & 0xFF, 8) for c in constants])

    def _sum(self, *terms: Value) -> Value:
        return xor_all(terms)

    def _store(
        self, m: Module, lanes: list[Signal], count: Value, working: Value, pass_ends: Value
    ) -> list[list[Value]]:
        """Returns the pass before. Each bit comes as many steps late as ρ moves it by bytes."""
        addresses = self._addresses(m, count, working, pass_ends)
        lags = {(n, b): (ROTATIONS[n] + b) // 8 % STEPS for n in range(25) for b in range(8)}
        stored: dict[tuple[int, int], Value] = {}
        for lag in range(STEPS):
            bits = [bit for bit in lags if lags[bit] == lag]
            address, source = next(addresses)
            write, read = asynchronous_ram(m, f"lag{lag}", shape=len(bits), depth=1 << len(address))
            m.d.comb += [
                write.addr.eq(address),
                write.data.eq(Cat(lanes[lane][bit] for lane, bit in bits)),
                write.en.eq(working | self.wipe),
                read.addr.eq(source),
            ]
            stored |= dict(zip(bits, read.data, strict=True))
        return [[stored[lane, bit] for bit in range(8)] for lane in range(25)]

    def _addresses(
        self, m: Module, count: Value, working: Value, pass_ends: Value
    ) -> Iterator[tuple[Value, Value]]:
        """Where the memory of each lag is written, and where it is read."""
        sweep = Signal(range(DEPTH), reset_less=True)
        m.d.sync += sweep.eq(gate(self.wipe, sweep + 1))
        address = delay(m, Mux(self.wipe, sweep, count[:4]), "address")
        for lag in range(STEPS):
            yield address, delay(m, Cat((count - lag)[:3], ~count[3]), f"source{lag}")


class InPlaceKeccak(SerialKeccak):
    """Writes each byte where it reads one. A LUT holds a third more bits if it has one address.

    So a memory's bytes move round by its lag in each pass, and are back after eight.
    """

    def _constant(self, count: Value) -> Value:
        """By round first, since only seven bits of a constant are ever set."""
        whole = select(count[3:], [Const(ROUND_CONSTANTS[n - 1], 64) for n in range(_PASSES)])
        return select(count[:3], [whole.word_select(step, 8) for step in range(STEPS)])

    def _sum(self, *terms: Value) -> Value:
        """The last two first: a column of lanes shares them in θ, and they are outside the rate."""
        return xor_all([*terms[:-2], terms[-2] ^ terms[-1]])

    def _addresses(
        self, m: Module, count: Value, working: Value, pass_ends: Value
    ) -> Iterator[tuple[Value, Value]]:
        restart = named(m, Mux(self.wipe, ~just_wiped(m), ~working), "restart")
        for lag in range(STEPS):
            address = Signal(range(STEPS), name=f"address{lag}", reset_less=True)
            successors = [(n + 1 - jump) % STEPS for jump in (0, lag) for n in range(STEPS)]
            following = select(Cat(address, pass_ends), [Const(n, 3) for n in successors])
            m.d.sync += address.eq(Mux(restart, 0, following))
            yield address, address
