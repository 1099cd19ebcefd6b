"""The t-test of masking, on any component."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from amaranth import Shape
from amaranth.hdl import ShapeLike
from amaranth.lib import data, wiring

from mc_hw.checks import check_choice, check_range
from mc_hw.gates import Shared
from mc_hw.sim.model import Design
from mc_hw.sim.sliced import HALF, SlicedBench
from mc_hw.sim.sliced.compiler import submodule_of

from ..component import Inputs
from ..result import LeakageResult
from ..statistics import FEWEST_FOR_POWERS, ORDERS
from .model import prepare
from .tally import GroupTally

_CHUNK = 8 * HALF


def _shared_fields(shape: ShapeLike, offset: int = 0) -> Iterator[tuple[int, int]]:
    """The offset and the width of the first share of each."""
    if isinstance(shape, Shared):
        yield offset, Shape.cast(shape.elem_shape).width
    elif isinstance(shape, data.Layout) or (
        isinstance(shape, type) and issubclass(shape, data.View)
    ):
        for _, member in data.Layout.cast(shape):
            yield from _shared_fields(member.shape, offset + member.offset)


class _Stimulus:
    """Each lane's words for each input, with new shares in each."""

    def __init__(self, component: wiring.Component, classes: Mapping[str, Inputs], rng: Random):
        self._makers, self._rng = [make for make in classes.values() for _ in range(HALF)], rng
        self._shared = {
            ".".join(map(str, path)).removesuffix(".payload"): list(_shared_fields(member.shape))
            for path, member, _ in component.signature.flatten(component)
        }

    def _split(self, port: str, word: int) -> int:
        for offset, width in self._shared.get(port, ()):
            word ^= self._rng.getrandbits(width) * (1 << width | 1) << offset
        return word

    def draw(self) -> dict[str, list[Sequence[int]]]:
        runs = [
            {port: [self._split(port, word) for word in words] for port, words in inputs.items()}
            for inputs in (make(self._rng) for make in self._makers)
        ]
        if len({frozenset((port, len(run[port])) for port in run) for run in runs}) > 1:
            raise ValueError("all runs must give the same inputs, and as many words for each")
        return {port: list(zip(*(run[port] for run in runs), strict=True)) for port in runs[0]}


def _run(bench: SlicedBench, inputs: Mapping[str, Sequence[Sequence[int]]], cycles: int) -> None:
    plain = {port: words for port, words in inputs.items() if port not in bench.circuit.streams}
    for stream in inputs.keys() - plain.keys():
        bench.send(stream, inputs[stream])
    for cycle in range(min(cycles, max(map(len, plain.values()), default=0))):
        for port, words in plain.items():
            if cycle < len(words):
                bench.poke(port, words[cycle])
        bench.run(1)
    bench.run(cycles - bench.cycle)


def measure_masking(
    component: wiring.Component,
    classes: Mapping[str, Inputs],
    *,
    cycles: int,
    random: Sequence[str] = (),
    samples: int = 10_000,
    seed: int = 0,
    order: int = 1,
    leave_out: Sequence[str] = (),
    name: str | None = None,
) -> LeakageResult:
    """Test how many bits toggle in each of the first ``cycles``, in groups of up to 64.

    A class is a function from a ``random.Random`` to the words of a run, by input. A stream gets
    its words in turn. Any other input gets one in each cycle, and keeps the last. Give a ``Shared``
    input or field the secret itself: each word is split into new shares. The inputs in ``random``
    get new random bits in each cycle.

    What an ``unmask`` reveals counts as public: all runs go on with the value from a run of the
    first class. ``leave_out`` has patterns for the names of registers that are not to be counted.
    Runs that disagree on an address or a transfer raise ``SimulationError``.
    """
    if len(classes) != 2:
        raise ValueError(f"a test needs two classes, not {len(classes)}")
    check_choice("order", order, ORDERS)
    check_range("cycles", cycles, 1)
    check_range("samples", samples, 2 if order == 1 else FEWEST_FOR_POWERS)
    model = prepare(Design(component).netlist(), submodule_of, order=order, leave_out=leave_out)
    rng = Random(seed)
    stimulus, name = _Stimulus(component, classes, rng), name or type(component).__name__

    def chunk(runs: int) -> GroupTally:
        sums = model.circuit.empty_sums(cycles, order)
        for start in range(0, runs, HALF):
            bench = SlicedBench(model.circuit, seed=rng.getrandbits(64))
            for port in random:
                bench.randomize(port)
            bench.count_toggles(sums, min(HALF, runs - start))
            _run(bench, stimulus.draw(), cycles)
        return GroupTally.of(name, list(classes), model, sums, runs)

    total = chunk(min(_CHUNK, samples))
    while total.runs < samples:
        total.checkpoint()
        total.merge(chunk(min(_CHUNK, samples - total.runs)))
    return total.result()
