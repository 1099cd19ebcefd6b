"""Shows that the programs give the bytes of ``mc_hw.spec.mceliece``, whose own code runs."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from mc_hw.kem import Op
from mc_hw.kem.mceliece.program import ATTEMPT, FINISH, FINISH_AHEAD
from mc_hw.kem.mceliece.units import POLYNOMIAL, RECURRENCE, TEXT
from mc_hw.spec.mceliece.parameters import SEED_BYTES

from ...logic.gates import FALSE
from ...logic.solver import Solver
from ...logic.word import Word, branches, join
from ..design import Program
from ..execution import Execution
from ..network import RANDOM, Network
from ..replay import Bytes, compare
from ..verdicts import Refuted
from .algebra import McElieceAlgebra
from .decoder import HELD
from .design import McElieceDesign
from .keygen.matrix import SINGULAR
from .locator import INEXACT
from .sorter import REPEATS
from .specification import Specification
from .stored_key import PEER_KEY

_Memory = Mapping[tuple[str, int], Any]


class Equivalence:
    """``executions`` has a run of each program, from a memory that has no more than it needs."""

    def __init__(self, design: McElieceDesign, network: Network) -> None:
        self._design, self._network, self._params = design, network, design.params
        self._algebra = McElieceAlgebra(design.params, two_banks=design.has_two_banks)
        self._spec = Specification(design, self._algebra)
        self.executions: dict[Program, Execution] = {}
        if Op.ENCAP in design.programs:
            self._encap()
        if Op.KEYGEN in design.programs:
            self._keygen()
        if Op.DECAP in design.programs:
            key = self._bytes(design.sizes.secret_key)
            self._decap(self._run(Op.LOAD_KEY, {}, secret_in=key), key)
        for run in self.executions.values():
            _check_one_decoding(run)
            _check_once(run)
        if ATTEMPT in self.executions:
            _check_g_first(self.executions[ATTEMPT])

    def _bytes(self, size: int) -> Bytes:
        return self._row(8 * size)

    def _row(self, bits: int) -> Bytes:
        """Without padding bits set: the shell refuses any other."""
        return Bytes(self._algebra, self._algebra.unknown(bits).pieces(8))

    def _run(self, program: Program, memory: _Memory, **inputs: Bytes) -> _Memory:
        """Returns the memory that it leaves. Each finds no sums held, and must leave none."""
        algebra, nothing = self._algebra, [0] * 2 * self._params.t
        algebra.memory = {**memory, (HELD, 0): nothing}
        frames = {name: text.values for name, text in inputs.items()}
        self.executions[program] = run = Execution(self._network, algebra, program, frames)
        if any(map(algebra.term, algebra.memory[HELD, 0])):
            raise Refuted(f"{run.name} leaves sums for the next command")
        run.touches = [(step, touch) for step, touch in run.touches if touch.space != HELD]
        return algebra.memory

    def _compare(self, program: Program, **expected: Iterable[Word]) -> None:
        run = self.executions[program]
        compare(self._algebra, run.name, run.outputs, **expected)

    def _encap(self) -> None:
        """The program sees only the round that is kept: FixedWeight keeps the others to itself."""
        params, kept = self._params, self._bytes(2 * self._params.tau)
        rows = (self._row(params.columns) for _ in range(params.rows))
        key = Bytes(self._algebra, [byte for row in rows for byte in row])
        self._run(Op.ENCAP, {}, random=kept, public_in=key)
        if Op.LOAD_PEER in self._design.programs:
            stored = self._run(Op.LOAD_PEER, {}, public_in=key)[PEER_KEY, 0]
            self._run(Op.ENCAP_PEER, {(PEER_KEY, 0): stored}, random=kept)
        for random in (kept, self._spec.discarded + kept):
            ciphertext, shared = self._spec.kem.encap(params, key, random)
            for op in (op for op in (Op.ENCAP, Op.ENCAP_PEER) if op in self.executions):
                self._compare(op, public_out=ciphertext, shared_out=shared)

    def _decap(self, memory: _Memory, key: Bytes) -> None:
        """On each path through the specification, the core's choice is that path's secret."""
        params, text = self._params, self._row(self._params.rows)
        text += self._bytes(self._design.sizes.ciphertext - len(text))
        self._run(Op.DECAP, memory, public_in=text)
        ours = join(self.executions[Op.DECAP].outputs["shared_out"], 8)
        solver = Solver(self._algebra.circuit, math.inf)
        for path, secret in branches(lambda: self._spec.kem.decap(params, key, text)):
            differences = (ours ^ join(secret.values, 8)).bits
            if len(secret) * 8 != len(ours.bits) or any(
                bit != FALSE and solver.can_hold(path.nonzero, bit) for bit in differences
            ):
                raise Refuted("DECAP's shared_out is not the specification's")

    def _prepared(self, seed: Bytes) -> _Memory:
        """The loop's invariant: what KEYGEN's first program leaves for the attempt from a seed."""
        memory = self._run(Op.KEYGEN, {}, random=seed)
        return {cell: value for cell, value in memory.items() if cell[0] != RANDOM.name}

    def _check_prepared(self, name: str, memory: _Memory, seed: Bytes) -> None:
        """That it has all of that. No program reads a cell that it was not given."""

        def terms(value: Any) -> Any:
            return list(map(terms, value)) if isinstance(value, list) else self._algebra.term(value)

        for cell, value in self._prepared(seed).items():
            if cell not in memory or terms(memory[cell]) != terms(value):
                raise Refuted(
                    f"{name} does not leave place {cell[1]} of {cell[0]} for the next attempt"
                )

    def _attempt(self, memory: _Memory, seed: Bytes) -> _Memory:
        """It fails just if the specification's does, and then the next seed's turn has come."""
        after = self._run(ATTEMPT, memory)
        flaws = memory if self._design.config.look_ahead else after
        fails = flaws[REPEATS, 0] | flaws[INEXACT, 0] | after[SINGULAR, 0]
        solver = Solver(self._algebra.circuit, math.inf)
        for path, attempt in branches(lambda: self._spec.keys.prepare(self._params, seed)):
            if solver.can_hold(path.nonzero, (fails != isinstance(attempt, str)).nonzero):
                raise Refuted("ATTEMPT does not fail just when the specification's does")
        self._check_prepared("ATTEMPT", after, self._spec.keys.expand(self._params, seed).next_seed)
        return after

    def _finish(self, program: Program, memory: _Memory, seeds: list[Bytes]) -> _Memory:
        """After the attempt from the last of ``seeds``, the first that has succeeded."""
        memory = self._run(program, memory)
        for failed in range(len(seeds)):
            public_key, secret_key = self._spec.keygen(seeds[failed:])
            secret_key = secret_key[: self._design.sizes.secret_key]
            self._compare(program, public_out=public_key, secret_out=secret_key)
        if Op.DECAP in self._design.programs:
            self._decap(memory, secret_key)
        return memory

    def _keygen(self) -> None:
        """One attempt stands for all: each leaves what KEYGEN would with the next seed."""
        first = self._bytes(SEED_BYTES)
        seeds = [first, self._spec.keys.expand(self._params, first).next_seed]
        prepared = self._prepared(seeds[-1])
        self._finish(FINISH, self._attempt(prepared, seeds[-1]), seeds)
        if Op.KEYGEN_AHEAD not in self._design.programs:
            return
        newer = self._bytes(SEED_BYTES)
        drawn = self._run(Op.KEYGEN_AHEAD, prepared, random=newer)
        self._check_prepared("KEYGEN_AHEAD", drawn, seeds[-1])
        kept = {cell: value for cell, value in drawn.items() if cell not in prepared}
        after = self._attempt({**prepared, **kept}, seeds[-1])
        if any(after[cell] is not value for cell, value in kept.items()):
            raise Refuted("ATTEMPT overwrites the seed of the next call")
        self._check_prepared("FINISH_AHEAD", self._finish(FINISH_AHEAD, after, seeds), newer)


def _check_one_decoding(run: Execution) -> None:
    """The premise ``ONE_DECODING``. The execution has found that no word is left over.

    All sums come after the terms of the command's one ciphertext, as steps take turns at a unit.
    """
    sinks = [step.sink.unit.name for step in run.program]
    walks = [step.ends[0].unit.name for step in run.program if step.sink.unit.name == "terms"]
    is_single = all(sinks.count(unit) <= 1 for unit in ("polynomial", "counted", "received"))
    if not is_single or walks not in ([], ["received_terms", "root_terms"]):
        raise Refuted(f"{run.name} does not decode once, from its ciphertext on")
    if walks and {"all_ones", "invert", "multiply", "list_order"} & {*sinks}:
        raise Refuted(f"{run.name} has another walk while it decodes")


def _check_g_first(run: Execution) -> None:
    """The premise ``G_FIRST``: g is written, and next just those bytes are read to be weighed."""

    def cells(step: int) -> list[range]:
        return [each.cells for n, each in run.touches if n == step and each.space == TEXT.name]

    gives, weighs = (
        [n for n, step in enumerate(run.program) if unit in step.units]
        for unit in (RECURRENCE, POLYNOMIAL)
    )
    if [n + 1 for n in gives] != weighs or any(cells(n) != cells(n + 1) for n in gives):
        raise Refuted(f"{run.name} does not weigh all of g, straight from where it is written")


def _check_once(run: Execution) -> None:
    """The premises ``ONE_KEY`` and ``ONE_SUM``, and that a program has one attempt's flaws."""
    sinks = [step.sink.unit.name for step in run.program]
    for group in (["invert", "multiply"], ["peer_key", "peer_columns"], ["unsorted"], ["sequence"]):
        if sum(map(sinks.count, group)) > 1:
            raise Refuted(f"{run.name} has more than one step with {' or '.join(group)}")
    if "peer_key" in sinks and run.op is not Op.LOAD_PEER:
        raise Refuted(f"{run.name} overwrites the peer's key")
