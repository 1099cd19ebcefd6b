"""The scoreboard alone, on random programs whose units finish when they like."""

from functools import cache
from random import Random

import pytest

from mc_hw.host import Bench
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.kem.engine.scoreboard import Scoreboard
from mc_hw.kem.engine.stores import Region, Store
from mc_hw.kem.engine.units import Command, Sink, Source

STORES = [Store("plain"), Store("chained", chained=True)]
REGIONS = [Region(store, start, 1) for store in STORES for start in (0, 1)]
SOURCES = [Source(f"source{n}", "", in_turn=n < 2) for n in range(7)]
SINKS = [Sink(f"sink{n}", "") for n in range(7)]


def random_step(rng):
    def end(units):
        return Endpoint(rng.choice(units), region=rng.choice([None, None, *REGIONS]))

    if rng.random() < 0.2:
        return Step(None, end([Command("command", "")]), operands=(rng.choice(REGIONS),))
    return Step(end(SOURCES), end(SINKS))


PROGRAMS = [
    [random_step(rng) for _ in range(size)] for size in (1, 9, 12, 15) for rng in [Random(size)]
]


@cache
def build():
    scoreboard = Scoreboard(PROGRAMS)
    return scoreboard, Bench(scoreboard)


def bits(value, things):
    return [thing for index, thing in enumerate(things) if value >> index & 1]


def run(number, rng, speed):
    """Each step's first and last active cycle, and the first idle one. The start is cycle 0."""
    scoreboard, bench = build()
    base, first, last = sum(map(len, PROGRAMS[:number])), {}, {}
    bench.poke("start", 1 << number)
    for cycle in range(1, 5000):
        bench.run(1)
        bench.poke("start", 0)
        # Idle units and sources say `finished` too, which must end nothing.
        finished = sum((rng.random() < speed) << n for n in range(len(scoreboard.units)))
        bench.poke("finished", finished)
        active = bits(bench.peek("active"), range(-base, len(scoreboard.steps) - base))
        assert set(active) <= set(range(len(PROGRAMS[number]))) - last.keys()
        assert first.keys() - last.keys() <= set(active)
        loaded = {
            u for index in active if index not in first for u in PROGRAMS[number][index].units
        }
        assert set(bits(bench.peek("load"), scoreboard.units)) == loaded
        for index in active:
            first.setdefault(index, cycle)
            if PROGRAMS[number][index].sink.unit in bits(finished, scoreboard.units):
                last[index] = cycle
        if not bench.peek("busy"):
            return first, last, cycle
    pytest.fail("the program does not end")


def earliest_start(step, earlier, first, last):
    """The cycle in which ``step`` could start, were there no step but ``earlier`` before it."""
    fresh = set(step.reads) & set(earlier.writes)
    if (
        step.units & earlier.units
        or all(any(unit.in_turn for unit in each.units) for each in (step, earlier))
        or set(step.writes) & {*earlier.reads, *earlier.writes}
        or any(not region.store.chained for region in fresh)
    ):
        return last + 2
    return first + 1 if fresh else 2


@pytest.mark.parametrize("speed", [1, 0.5, 0.1])
def test_each_step_runs_once_and_as_soon_as_its_hazards_are_past(speed):
    rng = Random(0)
    for number in [*range(len(PROGRAMS)), *rng.choices(range(len(PROGRAMS)), k=16)]:
        program, (first, last, idle) = PROGRAMS[number], run(number, rng, speed)
        assert sorted(last) == list(range(len(program)))
        for index, step in enumerate(program):
            bounds = [earliest_start(step, program[n], first[n], last[n]) for n in range(index)]
            assert first[index] == max(bounds, default=2)
        assert idle == max(last.values()) + 2


def test_a_wipe_ends_the_program_and_leaves_nothing_for_the_next():
    _, bench = build()
    undisturbed = run(3, Random(0), 1)
    for moment in range(1, undisturbed[2]):
        bench.poke("start", 1 << 3)
        bench.run(1)
        bench.poke("start", 0)
        bench.run(moment - 1)
        bench.poke("wipe", 1)
        bench.run(1)
        bench.poke("wipe", 0)
        assert [bench.peek(port) for port in ("busy", "active", "load")] == [0, 0, 0]
        assert run(3, Random(0), 1) == undisturbed
