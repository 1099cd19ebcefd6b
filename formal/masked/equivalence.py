"""Shows that the programs give the specification's bytes, and unmask only what is public."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.gates.masked.operation import LANES
from mc_hw.kem import Op
from mc_hw.kem.masked.firmware import Firmware
from mc_hw.kem.masked.instructions import Space
from mc_hw.kem.shell.ports import SECRET_WIDTH
from mc_hw.spec import HQCParameters

from ..kem.hqc.equivalence import AgainstSpecification
from ..kem.replay import Bytes
from ..kem.verdicts import Refuted
from ..logic.gates import AND, FALSE, TRUE, Circuit
from ..logic.word import Word, join
from .execution import Execution, MaskedAlgebra

_WIDTHS = {Space.PUBLIC_PORT: LANES, Space.SECRET_PORT: SECRET_WIDTH}


def _port_of(stream: str) -> Space:
    return Space.PUBLIC_PORT if stream.startswith("public") else Space.SECRET_PORT


def _same_conjunctions(circuit: Circuit, ours: Sequence[int], theirs: Sequence[int]) -> bool:
    """That each pair of bits are ANDs of the same terms, however those are grouped."""
    numbers, terms = dict[int, int](), dict[int, int]()

    def terms_of(bit: int) -> int:
        """As a mask."""
        kind, *operands = circuit.nodes[bit >> 1]
        if bit & 1 or kind != AND:
            return 1 << numbers.setdefault(bit, len(numbers))
        if bit not in terms:
            terms[bit] = terms_of(operands[0]) | terms_of(operands[1])
        return terms[bit]

    return list(map(terms_of, ours)) == list(map(terms_of, theirs))


class MaskedEquivalence(AgainstSpecification):
    """Raises ``Refuted`` unless that holds for each of ``commands``, after any others."""

    _algebra: MaskedAlgebra

    def __init__(
        self,
        params: HQCParameters,
        firmware: Firmware,
        plan: MultiplierPlan,
        commands: Collection[Op],
        *,
        export_key: bool,
    ) -> None:
        self._firmware, self._plan, sizes = firmware, plan, params.sizes
        self._frames = {
            Op.KEYGEN: {
                "public_out": sizes.public_key,
                "secret_out": sizes.secret_key * export_key,
            },
            Op.ENCAP: {"public_out": sizes.ciphertext, "shared_out": sizes.shared_secret},
            Op.DECAP: {"shared_out": sizes.shared_secret},
        }
        self._key, self._overwritten = set[tuple[str, int]](), set[tuple[str, int]]()
        self._public = {FALSE, TRUE}
        super().__init__(MaskedAlgebra(params), params, commands)
        if self._key & self._overwritten:
            raise Refuted("ENCAP overwrites a part of the loaded key")

    def _execute(self, op: Op, inputs: Mapping[str, list[Word]]) -> dict[str, list[Word]]:
        algebra, before = self._algebra, dict(self._algebra.memory)
        words = {Space.PUBLIC_PORT: list[Word]()}
        for name, kept in inputs.items():
            words[_port_of(name)] = algebra.words(kept, _WIDTHS[_port_of(name)] // 8)
        self._publish(words[Space.PUBLIC_PORT])
        run = Execution(algebra, self._params, self._firmware, self._plan, words)
        run.run_command(op)
        if any(map(algebra.term, run.given[Space.ALARM])):
            raise Refuted(f"{op.name} may raise the alarm without a fault")
        if op == Op.ENCAP:
            self._overwritten |= run.written
        self._key |= run.key
        if any(algebra.term(algebra.memory[c]) != algebra.term(before[c]) for c in run.key):
            raise Refuted(f"{op.name} changes the loaded key")

        outputs = self._outputs(op, run.given)
        if op == Op.LOAD_KEY:
            self._publish(self._spec.keygen(Bytes(algebra, inputs["secret_in"]))[0])
        self._publish(outputs.get("public_out", []))  # which is compared with the specification's
        self._check_revealed(op, run.revealed)
        return outputs

    def _outputs(self, op: Op, given: Mapping[Space, Sequence[Any]]) -> dict[str, list[Word]]:
        outputs, frames = {}, self._frames.get(op, {})
        for port, width in _WIDTHS.items():
            names = [name for name in frames if _port_of(name) == port]
            words = [Word.of(self._algebra.circuit, word)[:width] for word in given[port]]
            if len(words) != sum(-(-8 * frames[name] // width) for name in names):
                raise Refuted(f"{op.name} gives {len(words)} words at {port.name}")
            if words:
                [name] = names
                outputs[name] = join(words, width)[: 8 * frames[name]].pieces(8)
        return outputs

    def _bits(self, words: Iterable[Any]) -> set[int]:
        return {bit for word in words for bit in self._algebra.term(word)}

    def _publish(self, words: Iterable[Word]) -> None:
        self._public |= self._bits(words)

    def _check_revealed(self, op: Op, revealed: Sequence[Any]) -> None:
        """Each bit is one of a public frame, or of a hash of such bits."""
        for message, digest in self._algebra.hashes:
            if all(self._bits([byte]) <= self._public for byte in message):
                self._publish([digest])
        if not self._bits(revealed) <= self._public:
            raise Refuted(f"{op.name} unmasks a bit that is not public")

    def _compare_decap(self, outputs: Any, accepts: Word, real: Bytes, rejection: Bytes) -> None:
        """The machine groups the comparison's bits in its own way, and has each of them twice."""
        given, good, bad = (
            join(list(each), 8) for each in (outputs["shared_out"], real, rejection)
        )
        ours, theirs = (
            (each).low(8 * len(real)) for each in (given ^ bad, (good ^ bad) & -accepts)
        )
        if not _same_conjunctions(self._algebra.circuit, ours, theirs):
            raise Refuted("DECAP's shared_out is not the specification's")
