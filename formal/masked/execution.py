"""Runs a program's source on symbolic bits. Hashes, products and routines are unknown functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mc_hw.gates import HashFunction
from mc_hw.gates.masked.keccak_control import WORDS
from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.gates.masked.operation import LANES, ROWS
from mc_hw.kem import Op
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.kem.masked.expressions import Words
from mc_hw.kem.masked.firmware import Firmware
from mc_hw.kem.masked.instructions import Space
from mc_hw.spec import HQCParameters
from mc_hw.spec.keccak import FUNCTIONS, Function

from ..kem.hqc.algebra import HQCAlgebra
from ..kem.verdicts import Refuted
from ..logic.word import Number, Word, join
from . import reed_muller, reed_solomon
from .calls import runs_of
from .commands import Command
from .translation import source_of

_BLOCK_BYTES, _STATE_BYTES = 136, 200


def routines_of(source: Assembler) -> list[Call]:
    """Without the places in them that are marked for their proofs."""
    return [call for call in source.calls if not call.name.startswith("cut/")]


class MaskedAlgebra(HQCAlgebra):
    """``hashes`` has each message with its digest, and ``vectors`` each vector's positions."""

    def __init__(self, params: HQCParameters) -> None:
        super().__init__(params, LANES)
        self.hashes = list[tuple[Sequence[Number], Word]]()
        self.vectors = dict[tuple[int, ...], list[Word]]()

    def sponge(self, function: int, message: Sequence[Number], size: int) -> Word:
        self.hashes.append((message, super().sponge(function, message, size)))
        return self.hashes[-1][1]

    def sparse(self, positions: Iterable[Word]) -> Word:
        dense = super().sparse(positions := list(positions))
        self.vectors[self.term(dense)] = positions
        return dense

    def first_key_vector(self, draws: Sequence[Word]) -> list[Word]:
        """If the draws suffice, it leaves at least w of them to the second."""
        params = self._params
        return self._positions_from("first_key_vector", draws[: params.draws - params.w], params.w)

    def sample_rejection(self, draws: Sequence[Word]) -> tuple[list[Word], list[Word]]:
        second = self._positions_from("second_key_vector", draws, self._params.w)
        return self.first_key_vector(draws), second


def _padded(function: Function, message: Sequence[Word]) -> Iterator[list[Number]]:
    """The blocks that the specification adds. Each byte is the message's, or a constant."""
    for start in range(0, len(message) + 1, function.rate):
        left, block = len(message) - start, list[Number]()
        for place in range(_STATE_BYTES):
            low, high = (function.padded_byte(left, place, byte) for byte in (0, 0xFF))
            block.append(message[start + place] if (low, high) == (0, 0xFF) else low)
        yield block


class Execution(Command):
    """``inputs`` has each port's words. ``key`` are the cells that it reads before it writes."""

    def __init__(
        self,
        algebra: MaskedAlgebra,
        params: HQCParameters,
        firmware: Firmware,
        plan: MultiplierPlan,
        inputs: Mapping[Space, list[Word]],
    ) -> None:
        super().__init__(params.rs.field, firmware.constants, plan)
        self._algebra, self._params, self._firmware = algebra, params, firmware
        self._inputs = {port: list(words) for port, words in inputs.items()}
        self._blocks, self._squeezed = list[list[Word]](), 0
        self._hashes = list[tuple[HashFunction, list[Word]]]()
        self._sampled = dict[tuple[int, ...], list[Word]]()
        self._unused = dict[tuple[int, ...], tuple[int, ...]]()
        self.key, self.written = set[tuple[str, int]](), set[tuple[str, int]]()

    def run_command(self, op: Op) -> None:
        instructions, done = source_of(self._firmware, op), 0
        for call in routines_of(self._firmware.sources[Op.KEYGEN if op == Op.LOAD_KEY else op]):
            if call.instructions.start < done:
                raise Refuted(f"the routine {call.name} overlaps another")
            self.rows = [self._algebra.unknown(LANES) for _ in range(ROWS)]
            self.run(instructions[done : call.instructions.start])
            results = self._routine(call, [self._sum(words) for words in call.inputs])
            for words, values in zip(call.outputs, results, strict=True):
                self[words] = values
            done = call.instructions.stop
        self.rows = [self._algebra.unknown(LANES) for _ in range(ROWS)]
        self.run(instructions[done:])
        if any(self._inputs.values()):
            raise Refuted(f"{op.name} leaves words at a port")

    def _word(self, value: Number) -> Word:
        return Word.of(self._algebra.circuit, value)[:LANES]

    def _joined(self, words: Sequence[Number]) -> Word:
        return join(list(map(self._word, words)), LANES)[: LANES * len(words)]

    def _sum(self, words: Words) -> list[Word]:
        sums = [self._word(0)] * len(words)
        for run in runs_of(words):
            sums = [total ^ self.read(run, step) for step, total in enumerate(sums)]
        return list(map(self._word, sums))

    def _routine(self, call: Call, inputs: Sequence[list[Word]]) -> Sequence[Sequence[Word]]:
        """What its own proof shows of it."""
        algebra, params = self._algebra, self._params
        match call.name:
            case "rm_decode":
                return [reed_muller.decoded(algebra.rm_decode, params, *inputs)]
            case "add_codeword":
                return [reed_muller.with_codeword(params, *inputs)]
            case "rs_decode":
                return [reed_solomon.decoded(algebra.rs_decode, params, *inputs)]
            case "rs_encode":
                return [reed_solomon.encoded(algebra.rs_encode, params, *inputs)]
            case "expand":
                planes = algebra.term(self._joined([word for words in inputs for word in words]))
                if planes not in self._sampled:
                    raise Refuted("the positions of expand are not a sampler's")
                return [algebra.sparse(self._sampled[planes]).pieces(LANES)]
        return self._sampler(call, inputs)

    def _sampler(self, call: Call, inputs: Sequence[list[Word]]) -> Sequence[Sequence[Word]]:
        """Its outputs are new bits, which stand for its positions."""
        algebra, params, text = self._algebra, self._params, self._joined(inputs[0])
        outputs = [[algebra.unknown(LANES) for _ in words] for words in call.outputs]
        planes, first = outputs, algebra.term(text[: 24 * (params.draws - params.w)])
        match call.name:
            case "constant_weight":
                positions = algebra.sample_constant_weight(text[: 32 * params.wr].pieces(32))
            case "first_key_vector":
                positions = algebra.first_key_vector(text.pieces(24))
                *planes, unused = outputs
                self._unused[first] = algebra.term(self._joined(unused))
            case "second_key_vector":
                if self._unused.get(first) != algebra.term(self._joined(inputs[1])):
                    raise Refuted("x does not begin in the draws where y has ended")
                _, positions = algebra.sample_rejection(text[: 24 * params.draws].pieces(24))
            case _:
                raise Refuted(f"the routine {call.name} has no proof")
        self._sampled[algebra.term(self._joined([w for words in planes for w in words]))] = (
            positions
        )
        return outputs

    def take(self, port: Space) -> Word:
        if not self._inputs.get(port):
            raise Refuted(f"a command waits for a word too many at {port.name}")
        return self._inputs[port].pop(0)

    def load(self, space: Space, address: int) -> Any:
        self.key |= {(space.name, address)} - self.written
        return self._algebra.read(space.name, address, 1)[0]

    def store(self, space: Space, address: int, value: Any) -> None:
        self.written.add((space.name, address))
        self._algebra.write(space.name, address, [self._word(value)])

    def permuted(self, clears: bool, block: Sequence[Any] | None) -> list[Word]:
        """The digest is unknown, unless the blocks so far are those of a hash function."""
        algebra = self._algebra
        if clears:
            self._blocks, self._hashes, self._squeezed = [], [], 0
        if block is None:
            self._squeezed += 1
        elif self._squeezed:
            raise Refuted("a hash absorbs after it has squeezed")
        else:
            self._blocks.append(
                self._joined(block)[: 8 * _BLOCK_BYTES][: 8 * _STATE_BYTES].pieces(8)
            )
            found = ((kind, self._message(FUNCTIONS[kind.name])) for kind in HashFunction)
            self._hashes = [(kind, message) for kind, message in found if message is not None]
        digest = algebra.unknown(LANES * WORDS)
        for kind, message in self._hashes:
            rate = FUNCTIONS[kind.name].rate
            stream = algebra.sponge(kind.value, message, rate * (1 + self._squeezed))
            digest.bits[: 8 * rate] = stream.bits[-8 * rate :]
        return digest.pieces(LANES)

    def _message(self, function: Function) -> list[Word] | None:
        """The one that this function pads to the blocks, if there is one."""
        term = self._algebra.term
        text = [byte for block in self._blocks for byte in block[: function.rate]]
        if function.rate > _BLOCK_BYTES or (text[-1] & 0x80).value != 0x80:
            return None
        text[-1] ^= 0x80
        while text and text[-1].value == 0:
            text.pop()
        expected = [list(map(term, block)) for block in _padded(function, text[:-1])]
        return text[:-1] if expected == [list(map(term, b)) for b in self._blocks] else None

    def multiplied(self, factor: range, secret: range) -> list[Word]:
        algebra, n, words = self._algebra, self._params.n, -(-self._params.n // LANES)
        middle = factor.start + self.plan.words
        diagonals = self._joined(
            [self.load(Space.FACTOR, middle + w) for w in range(-words, words)]
        )
        before, dense = diagonals.bits[: LANES * words], diagonals[LANES * words :][:n]
        if before[1 - n :] != dense.bits[1:]:
            raise Refuted("a public factor's diagonals do not repeat")
        vector = algebra.term(self._joined([self.load(Space.KEPT, address) for address in secret]))
        if vector not in algebra.vectors:
            raise Refuted("a secret factor is not a sparse vector with zeros after it")
        product = algebra.multiply(dense, algebra.vectors[vector])[:n]
        junk = algebra.unknown(LANES * self.plan.words - n)
        return Word(algebra.circuit, product.bits + junk.bits).pieces(LANES)
