"""The masked Keccak keeps its contract, for all shares and masks and from any data.

The proof cuts time at each pass. There the data is forgotten, and only the control's state goes on.
"""

import time
from collections.abc import Sequence
from itertools import product
from math import inf

from mc_hw.garbage import uncollected
from mc_hw.gates.keccak.serial_permutation import DEPTH, STEPS
from mc_hw.gates.masked.keccak import BLOCK_FREE, DIGEST_KEPT, DIGEST_READY, LAGGING, NEXT_START
from mc_hw.gates.masked.keccak_control import PASS_CYCLES, PASSES, RATE_LANES, WORDS
from mc_hw.spec.keccak import ROUND_CONSTANTS, add_block, after_theta, theta

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, Circuit, Ternary
from ..logic.word import Word, join
from .anf import Anf, Pattern
from .part import Part
from .symbolic import Simulation, require_same, secret

WIPE_CYCLES = DEPTH + 8
"""A wipe of so many cycles leaves no trace."""

WIPE_TO_START = 2
"""So many cycles lie between a wipe's last and the first in which ``start`` may come."""

_SHARES = (0, 1)
_BLOCK = [f"block{share}_{lane}" for share in _SHARES for lane in range(RATE_LANES)]
_DIGEST = [f"digest{share}_{step}" for share in _SHARES for step in range(STEPS)]
_CROSSING = [f"product_crossing{share}" for share in _SHARES]
_DATA = ("fresh", "write.data")
_RUNNING = {"rst": 0, "wipe": 0}
_FIRST_STORED = PASS_CYCLES + 2  # cycles after a start, when its first pass is in the memories
_WRITE_CYCLES = 2  # until a write is in the block
_QUIET_FROM = 8  # the cycle of a wipe from which there is no alarm


def _digest(run: Simulation) -> Word:
    """The XOR of its shares."""
    steps = secret(run[run.part.nets(*_DIGEST)]).pieces(8 * RATE_LANES)
    return join([step.pick(lane, 8) for lane in range(RATE_LANES) for step in steps], 8)


def _stored(run: Simulation, number: int) -> list[Word]:
    """The lanes that the pass of this number has left: θ of the state before its round."""
    logic, lanes = run.logic, [[FALSE] * 64 for _ in range(25)]
    for share, (lag, bits), step in product(_SHARES, enumerate(LAGGING), range(STEPS)):
        word = run.stored(f"share{share}_lag{lag}", number % 2 * STEPS + step)
        for (lane, bit), value in zip(bits, word.bits, strict=True):
            lanes[lane][8 * step + bit] = logic.xor(lanes[lane][8 * step + bit], value)
    late = run["late0"] ^ run["late1"]
    return [Word(logic, bits) ^ late[(lane + 1) % 5] for lane, bits in enumerate(lanes)]


def _require_stored(run: Simulation, number: int, lanes: Sequence[Word], failure: str) -> None:
    require_same(join(_stored(run, number), 64), join(lanes, 64), failure)


def _result(stored: Sequence[Word]) -> list[Word]:
    """The state that the contract speaks of, from what the pass before the last has stored."""
    return after_theta(stored, ROUND_CONSTANTS[-1])


class _Timetable:
    """The block's registers are inputs here, as ``_check_buffers`` says what they hold."""

    def __init__(self, core: Core, scope: str, deadline: float) -> None:
        self._deadline = deadline
        self._part = Part(core, scope, cut=[*_BLOCK, "read.data"])
        self._control = self._part.control(*_DATA, *_BLOCK)
        self._crossing = self._part.nets(*_CROSSING)
        self._begun: set[Pattern] = set()

    def _resume(self, control: Pattern) -> Simulation:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        run = Simulation(self._part, logic := Anf(), _RUNNING)
        run[self._control] = Word(logic, logic.instance(control))
        return run

    def _pattern(self, run: Simulation) -> Pattern:
        assert isinstance(run.logic, Anf)
        return run.logic.pattern(run[self._control].bits)

    def _tick(self, run: Simulation, *, start: int = 0, keeps_digest: bool = True) -> None:
        run["start"], before = start, _digest(run)
        require_same(run["alarm"], 0, "the alarm can rise without a fault")
        run.tick()
        if keeps_digest:
            require_same(_digest(run), before, "the digest changes before its time")

    def _idle_tick(self, run: Simulation, *, keeps_digest: bool = True) -> None:
        masks = run["fresh"][:200]
        self._tick(run, keeps_digest=keeps_digest)
        require_same(run[self._crossing], join([masks] * 2, 200), "idle gadgets hold a secret")

    def _start(self, idle: Simulation, age: int) -> None:
        """Every kind of start, ``age`` cycles after the one before, up to the end of its pass."""
        for clear, absorb in product((0, 1), repeat=2):
            run = idle.copy()
            state, block = _result(_stored(run, PASSES - 2)), run.unknown(2 * 64 * RATE_LANES)
            run["clear"], run["absorb"] = clear, absorb
            for cycle in range(_FIRST_STORED):
                if _WRITE_CYCLES - 1 <= cycle < BLOCK_FREE + _WRITE_CYCLES:
                    run[self._part.nets(*_BLOCK)] = block
                if age + cycle == DIGEST_READY:
                    self._check_digest(run, state)
                if cycle == _FIRST_STORED - 1:
                    self._begun.add(self._pattern(run))
                self._tick(run, start=cycle == 0, keeps_digest=age + cycle >= DIGEST_READY)
            kept = [lane & clear - 1 for lane in state]
            expected = theta(add_block(kept, secret(block).pieces(64) if absorb else []))
            failure = f"a start with clear={clear} and absorb={absorb} begins from another state"
            _require_stored(run, 0, expected, failure)

    def _check_digest(self, run: Simulation, state: Sequence[Word]) -> None:
        require_same(_digest(run), join(state[:RATE_LANES], 64), "the digest is not the state")

    def _after_pass(self, control: Pattern, number: int) -> tuple[Simulation, list[Word]]:
        """From any data in the last cycle of a pass. What that leaves stored is a cut point."""
        run = self._resume(control)
        self._tick(run)
        run.forget_memories()
        run.forget(self._part.nets("late0", "late1"))
        return run, _stored(run, number)

    def _round(self, control: Pattern, number: int) -> Pattern:
        run, before = self._after_pass(control, number)
        for _ in range(PASS_CYCLES):
            control = self._pattern(run)
            self._tick(run)
        expected = theta(after_theta(before, ROUND_CONSTANTS[number]))
        _require_stored(run, number + 1, expected, f"round {number} gives another state")
        return control

    def _finish(self, control: Pattern, idle: Pattern) -> None:
        """The last pass, and a start in each cycle from then until the control is ``idle``."""
        run, stored = self._after_pass(control, PASSES - 2)
        first = _FIRST_STORED + (PASSES - 2) * PASS_CYCLES
        for age in range(first, NEXT_START):
            self._tick(run, keeps_digest=age < DIGEST_KEPT)
        for age in range(NEXT_START, DIGEST_READY):
            _require_stored(run, PASSES - 2, stored, "the last pass changes the state")
            self._start(run, age)
            (self._tick if age == NEXT_START else self._idle_tick)(run, keeps_digest=False)
        _require_stored(run, PASSES - 2, stored, "the last pass changes the state")
        self._check_digest(run, _result(stored))
        if self._pattern(run) != idle:
            raise Refuted("the control is not idle when the digest is ready")

    def _wait(self, idle: Pattern) -> None:
        run = self._resume(idle)
        before = _stored(run, PASSES - 2)
        self._start(run, DIGEST_READY + 1)
        self._idle_tick(run)
        _require_stored(run, PASSES - 2, before, "an idle state changes")
        if self._pattern(run) != idle:
            raise Refuted("the control does not stay idle")

    def _after_wipes(self) -> Pattern:
        """The one state of the control after a wipe of any length, from any state at all."""
        run, patterns = Simulation(self._part, Ternary(), {"rst": 0}), set[Pattern]()
        run["wipe"] = 0
        run.tick()
        run.hold("wipe", 1)
        run.tick(_QUIET_FROM - 1)
        seen: list[list[int]] = []
        while (control := run[self._control].bits) not in seen:
            if max(control) > TRUE or run["alarm"].value != 0 or len(seen) > WIPE_CYCLES:
                raise Refuted("a wipe does not reset the control")
            seen.append(control)
            after = self._resume(Anf().pattern(control))
            for _ in range(WIPE_TO_START):
                self._idle_tick(after, keeps_digest=False)
            patterns.add(self._pattern(after))
            run.tick()
        if len(patterns) != 1:
            raise Refuted("the control's state depends on the length of a wipe")
        return patterns.pop()

    def check(self) -> None:
        idle = self._after_wipes()
        self._wait(idle)
        controls = begun = self._begun.copy()
        for number in range(PASSES - 2):
            controls = {self._round(control, number) for control in controls}
        for control in controls:
            self._finish(control, idle)
        if self._begun != begun:
            raise Refuted("an early start leaves the control in another state than a late one")


def _check_buffers(part: Part) -> None:
    """Writes and reads, from any state of the data and the control."""
    block = part.nets(*_BLOCK)
    for address in (*range(WORDS), None):
        run = Simulation(part, Circuit(), _RUNNING)
        run["write.en"] = address is not None
        if address is not None:
            run["write.addr"] = address
        shares = run["write.data"].pieces(128)
        run.tick(_WRITE_CYCLES - 1)
        expected = run[block].pieces(64)
        for share, lane in product(_SHARES, range(RATE_LANES)):
            if lane // 2 == address:
                expected[share * RATE_LANES + lane] = shares[share].pick(lane % 2, 64)
        run.tick()
        require_same(run[block], join(expected, 64), "the block is not what was written")
    for address in range(WORDS):
        run = Simulation(part, Anf(), _RUNNING)
        run["read.addr"], expected_word = address, _digest(run).pick(address, 128)
        run.tick()
        require_same(secret(run["read.data"]), expected_word, "a read gives another word")


def _check_wipe(part: Part) -> None:
    for cause in ("rst", "wipe"):
        run = Simulation(part, Ternary())
        run[cause] = 1
        run.tick()
        run["fresh"] = 0
        run.tick()
        crossing = run[part.nets(*_CROSSING)]
        require_same(crossing, 0, f"the gadgets take a secret in the cycle after {cause}")
    run = Simulation(part, Ternary(), {"rst": 0})
    run["wipe"] = 0
    run.tick()
    run.hold("wipe", 1)
    run.hold("fresh", 0)
    run.tick(WIPE_CYCLES)
    if left := [bit for bit in part.registers if run[[bit]].value is None]:
        raise Refuted(f"a wipe leaves data in {part.core.name_of(left[0])}")
    require_same(Word(run.logic, run.all_stored()), 0, "a wipe leaves data in a memory")


def check_keccak(core: Core, scope: str = "", deadline: float = inf) -> None:
    """Raises ``Refuted`` unless the ``MaskedKeccak`` at ``scope`` does as its docstring says.

    After a wipe of at least 8 cycles and ``WIPE_TO_START`` more, and while the user keeps to the
    module's constants: the digest's shares add up to the specification's, there is no alarm, and
    from ``NEXT_START + 1`` until a start the gadgets' operand b is zero.
    """
    _check_buffers(Part(core, scope, cut=_DIGEST, watch=[*_BLOCK, "read.data"]))
    _check_wipe(Part(core, scope))
    with uncollected():
        _Timetable(core, scope, deadline).check()
