"""Shows that the programs give the bytes of ``mc_hw.spec.mceliece``, whose own code runs."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from mc_hw.kem import Op
from mc_hw.spec.mceliece import kem, key_generation

from ...logic.gates import FALSE
from ...logic.solver import Solver
from ...logic.word import Word, branches, join
from ..execution import Execution
from ..network import Network
from ..replay import Bytes, compare, replayed
from ..verdicts import Refuted
from . import route
from .algebra import McElieceAlgebra
from .decoder import HELD
from .design import ELEMENT_BYTES, McElieceDesign


class Equivalence:
    """``executions`` has a run of each program, from a memory that has no more than the key."""

    def __init__(self, design: McElieceDesign, network: Network) -> None:
        self._design, self._network, self._params = design, network, design.params
        self._algebra = McElieceAlgebra(design.params)
        self._discarded = self._bytes(2 * design.params.tau)
        self._spec = self._specification()
        self.executions: dict[Op, Execution] = {}
        if Op.ENCAP in design.programs:
            self._encap()
        if Op.DECAP in design.programs:
            self._decap()

    def _bytes(self, size: int) -> Bytes:
        return self._row(8 * size)

    def _row(self, bits: int) -> Bytes:
        """Without padding bits set: the shell refuses any other."""
        return Bytes(self._algebra, self._algebra.unknown(bits).pieces(8))

    def _specification(self) -> Any:
        """With the algebra's functions as primitives, and with the core's way to Decode."""
        algebra, params = self._algebra, self._params

        def fixed_weight(_: object, random: Bytes) -> list[Word] | None:
            if len(random) != 2 * params.tau:
                raise Refuted(f"a round has {2 * params.tau} bytes, not {len(random)}")
            fails = list(map(algebra.term, random)) == list(map(algebra.term, self._discarded))
            return None if fails else algebra.fixed_weight(random.values)

        def encode(_: object, public_key: Bytes, e: Word) -> Bytes:
            return Bytes(algebra, algebra.encode(join(public_key.values, 8), e))

        def elements(_: object, packed: Bytes) -> list[Word]:
            return [word[: params.m] for word in join(packed.values, 8).pieces(8 * ELEMENT_BYTES)]

        def of_algebra(*names: str) -> dict[str, Any]:
            return {n: lambda _, *others, n=n: getattr(algebra, n)(*others) for n in names}

        steps = of_algebra("has_more_ones", "set_bits", "sums", "locator", "errors")
        decode = replayed(algebra, [route], {**steps, "vector": algebra.sparse}).decode
        primitives = {
            "bytes": partial(Bytes, algebra),
            "fixed_weight": fixed_weight,
            "_vector": algebra.sparse,
            "encode": encode,
            "elements": elements,
            "permutation": lambda bits, _: algebra.permutation(bits),
            "field_ordering": lambda random: (algebra.field_ordering(join(random.values, 8)), None),
            "struct": SimpleNamespace(unpack=_unpack),
            "decode": partial(decode, halves=self._design.config.half_syndrome),
        }
        return replayed(
            algebra, [key_generation, kem], primitives | of_algebra("support_of", "exchange")
        )

    def _run(self, op: Op, memory: Mapping[Any, Any], **inputs: Bytes) -> dict[str, list[Word]]:
        """Each command finds no sums held, and must leave none."""
        algebra, nothing = self._algebra, [0] * 2 * self._params.t
        algebra.memory = {**memory, (HELD, 0): nothing}
        frames = {name: text.values for name, text in inputs.items()}
        self.executions[op] = run = Execution(self._network, algebra, op, frames)
        if any(map(algebra.term, algebra.memory[HELD, 0])):
            raise Refuted(f"{op.name} leaves sums for the next command")
        run.touches = [(step, touch) for step, touch in run.touches if touch.space != HELD]
        _check_one_decoding(run)
        return run.outputs

    def _encap(self) -> None:
        """The program sees only the round that is kept: FixedWeight keeps the others to itself."""
        params, kept = self._params, self._bytes(2 * self._params.tau)
        rows = (self._row(params.columns) for _ in range(params.rows))
        key = Bytes(self._algebra, [byte for row in rows for byte in row])
        outputs = self._run(Op.ENCAP, {}, random=kept, public_in=key)
        for random in (kept, self._discarded + kept):
            ciphertext, shared = self._spec.encap(params, key, random)
            compare(self._algebra, Op.ENCAP, outputs, public_out=ciphertext, shared_out=shared)

    def _decap(self) -> None:
        """On each path through the specification, the core's choice is that path's secret."""
        params, sizes = self._params, self._design.sizes
        key, text = self._bytes(sizes.secret_key), self._row(params.rows)
        text += self._bytes(sizes.ciphertext - len(text))
        self._run(Op.LOAD_KEY, {}, secret_in=key)
        ours = join(self._run(Op.DECAP, self._algebra.memory, public_in=text)["shared_out"], 8)
        solver = Solver(self._algebra.circuit, math.inf)
        for path, secret in branches(lambda: self._spec.decap(params, key, text)):
            differences = (ours ^ join(secret.values, 8)).bits
            if len(secret) * 8 != len(ours.bits) or any(
                bit != FALSE and solver.can_hold(path.nonzero, bit) for bit in differences
            ):
                raise Refuted("DECAP's shared_out is not the specification's")


def _unpack(layout: str, packed: Bytes) -> Iterator[Bytes]:
    """As ``struct.unpack``, for a layout of strings of bytes."""
    for size in map(int, layout.split("s")[:-1]):
        yield packed[:size]
        packed = packed[size:]


def _check_one_decoding(run: Execution) -> None:
    """The premise ``ONE_DECODING``. The execution has found that no word is left over.

    All sums come after the terms of the command's one ciphertext, as steps take turns at a unit.
    """
    sinks = [step.sink.unit.name for step in run.program]
    walks = [step.ends[0].unit.name for step in run.program if step.sink.unit.name == "terms"]
    is_single = all(sinks.count(unit) <= 1 for unit in ("polynomial", "counted", "received"))
    if not is_single or walks not in ([], ["received_terms", "root_terms"]):
        raise Refuted(f"{run.op.name} does not decode once, from its ciphertext on")
    if walks and "all_ones" in sinks:
        raise Refuted(f"{run.op.name} sums all ones while it decodes")
