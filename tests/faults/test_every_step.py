"""Every flip-flop of the masked core's control, flipped at every instruction, at toy size.

That is millions of flips, so the bit-sliced simulator follows each for a few cycles. By then
it must be gone, or the shell must have noted a fault, and no port may have shown anything else.
Any other flip is run to its end, and so is one of the noted ones at each instruction.
"""

from collections import namedtuple
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from mc_hw.faults import Flip
from mc_hw.faults.campaign import Campaign, Selection
from mc_hw.faults.cores import CoreTarget
from mc_hw.faults.lanes import BATCH
from mc_hw.gates.keccak.serial_permutation import DEPTH
from mc_hw.kem import HQC
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import OUTPUTS
from mc_hw.sim.sliced import LANES, SlicedBench

from support import TOY

pytestmark = pytest.mark.exhaustive

CYCLES = 10
COUNTER, FAULTED = "engine.sequencer.control.counter", "commands.guard.faulted_first"
# The one exception: a round constant is an operand, so in the wipe's last sweep it is written.
LATE_CONSTANT = "engine.keccak.control.constant", "wrong", "data left after the wipe"

Start = namedtuple("Start", "cycle planes inputs")


@cache
def masked_toy():
    target = CoreTarget(CoreChoice.of(HQC(TOY, profile="masked")), seed=0)
    campaign = Campaign(target)
    return target, campaign, campaign._lanes()


def slots_of(lanes, flip_flops):
    return [lanes.circuit.bits[each.net] for each in flip_flops]


def cycles_of(scenario):
    """The last cycle of each instruction, and each cycle before and after the program."""
    target, campaign, _ = masked_toy()
    golden, player = campaign._trials(scenario).golden, campaign._player
    places = [player.place(*each[:2]) for each in target.sites.flip_flops if each.name == COUNTER]
    player.return_to(golden.scenario.step, golden.moments[0][0])
    counters = [[0] * len(places)]
    while not player.finished:
        player.play(player.now + 1)
        counters.append([int(player._registers[n // 64]) >> n % 64 & 1 for n in places])
    return [n for n, (now, then) in enumerate(pairwise(counters)) if now != then or not any(now)]


def starts(scenario):
    """At each of those cycles: the golden run's state in all lanes, and its next inputs."""
    _, campaign, lanes = masked_toy()
    golden, bench = campaign._trials(scenario).golden, SlicedBench(lanes.circuit)
    lanes.load(bench.planes(), golden.moments[0][0])
    inputs = dict(golden.scenario.step.inputs)
    for stream, words in inputs.items():
        bench.send(stream, words)
    for cycle in cycles_of(scenario):
        bench.run(cycle - bench.cycle)
        inputs = {stream: words[len(bench.collect(stream)) :] for stream, words in inputs.items()}
        yield Start(cycle, bench.planes(), inputs)


def flags(planes):
    """The lanes that have a one in any of the planes."""
    return np.unpackbits(np.bitwise_or.reduce(planes).view(np.uint8), bitorder="little") == 1


def unlike_lane_0(planes):
    words = planes.view(np.uint64)
    return flags(words ^ -(words[:, :1] & np.uint64(1)))


def watch_ports(bench):
    """Runs on. Returns the lanes whose outputs differ, and those that differ as no fault allows."""
    other, astray = np.zeros(LANES, bool), np.zeros(LANES, bool)
    for _ in range(CYCLES):
        bench.run(1)
        for name in (*OUTPUTS, "status"):
            parts = (bench.circuit.ports[f"{name}.{part}"] for part in ("payload", "valid"))
            if (planes := np.vstack([bench._machine.get(part) for part in parts])).any():
                other |= (differs := unlike_lane_0(planes))
                # It allows nothing at all, or the empty word with `last` that cuts a frame.
                astray |= differs & flags(planes if name == "status" else planes[:-2])
    return other, astray


def follow(bench, start, slots):
    """Which of the flips of ``slots`` are gone, and which were noted with the ports in order."""
    lanes, own = masked_toy()[-1], np.arange(1, len(slots) + 1)
    np.copyto(bench.planes(), start.planes)
    bench.planes()[slots, own // 8] ^= (1 << own % 8).astype(np.uint8)
    for stream in bench.circuit.streams:
        bench.collect(stream)
    for stream, words in start.inputs.items():
        bench.cancel(stream)
        bench.send(stream, words[:CYCLES])
    other, astray = watch_ports(bench)
    planes = bench.planes()
    noted = ~astray & flags(planes[[lanes.slot(Flip("", 0, FAULTED, 0))]])
    if noted[own].all():
        return ~noted[own], noted[own]
    other |= unlike_lane_0(planes[list(lanes._slots.values())])
    for memory in bench.circuit.memories.values():
        other |= unlike_lane_0(planes[memory.first :][: memory.width * memory.depth])
    return ~other[own], noted[own]


@pytest.mark.parametrize(
    "scenario", ["keygen", "encap", "load-key", "decap/forged", "zeroize", "restart"]
)
def test_every_flip_of_control_is_harmless_or_detected(scenario):
    target, campaign, lanes = masked_toy()
    control = [each for each in target.sites.flip_flops if each.kind == "control"]
    control.sort(key=lambda each: each.guard != "doubled")
    slots, rng, doubtful, samples, steps = slots_of(lanes, control), Random(0), [], [], 0
    bench = SlicedBench(lanes.circuit, lockstep=False)
    for start in starts(scenario):
        batches = (slots[first : first + BATCH] for first in range(0, len(slots), BATCH))
        gone, noted = np.hstack([follow(bench, start, batch) for batch in batches])
        chosen = rng.sample(list(np.flatnonzero(noted)), 1) if noted.any() else []
        for flips, numbers in ((doubtful, np.flatnonzero(~gone & ~noted)), (samples, chosen)):
            flips += [Flip(scenario, start.cycle, *control[n][:2]) for n in numbers]
        steps += 1
    result = campaign.run(Selection(count=1, seed=0, flips=[*samples, *doubtful]))
    print(f"{scenario}: {len(slots)} bits at {steps} steps, {len(doubtful)} in doubt")
    found = {(run.flip.name, run.outcome, run.detail) for run in result.findings}
    assert found == ({LATE_CONSTANT} if scenario == "zeroize" else set())
    assert len({run.flip.cycle for run in result.findings}) <= DEPTH
    assert {run.outcome for run in result.runs[: len(samples)]} == {"detected"}
