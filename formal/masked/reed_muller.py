"""A call of a Reed-Muller routine does what the specification says, for all inputs.

Each ``check`` raises ``Refuted``, or ``TimeoutError`` once ``time.monotonic()`` is past its
deadline. The function before it says what the call's output then is, given its inputs' words.
"""

from collections.abc import Callable, Sequence
from math import inf

from mc_hw.gates.masked.operation import LANES
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.kem.masked.expressions import Words
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.codes import rm_block

from ..kem.verdicts import Refuted
from ..logic.gates import TRUE, Logic
from ..logic.word import Word, join
from .calls import Symbolic, cells_of, check_frame, check_same, packed, runs_of, unpacked
from .reed_muller_search import check_search, nearest
from .xors import Xors


class _Sources:
    """A logic in which a bit that is not constant is the set of what it may depend on.

    The variables are all one source. Each block is another.
    """

    @staticmethod
    def block(number: int) -> int:
        return 4 << number

    def variable(self) -> int:
        return 2

    def and_(self, a: int, b: int) -> int:
        return a * b if a <= TRUE or b <= TRUE else a | b

    def xor(self, a: int, b: int) -> int:
        return a ^ b if a <= TRUE or b <= TRUE else a | b

    def mux(self, choice: int, high: int, low: int) -> int:
        return self.xor(low, self.and_(choice, self.xor(high, low)))


def decoded(
    rm_decode: Callable[[Word], Word], params: HQCParameters, received: Sequence[Word]
) -> list[Word]:
    blocks = join(received, LANES).pieces(params.rm.copies * LANES)
    return packed([rm_decode(block) for block in blocks])


def _run(
    logic: Logic, m: Assembler, call: Call, params: HQCParameters, word: Callable[[int, int], Word]
) -> Symbolic:
    """With ``word(term, index)`` in each term of the received sum."""
    machine, (received,) = Symbolic(logic, m, call, params.rs.field), call.inputs
    for term, run in enumerate(runs_of(received)):
        machine[Words((run,))] = (word(term, index) for index in range(len(received)))
    machine.run()
    return machine


def check_decode(m: Assembler, call: Call, params: HQCParameters, deadline: float = inf) -> None:
    """Each symbol depends on its own block alone, so all blocks may be the same unknown one."""
    check_frame(m, call)
    (received,), (symbols,), code = call.inputs, call.outputs, params.rm
    if len(set(cells_of(received))) < len(cells_of(received)):
        raise Refuted("the received words overlap")
    sources = _Sources()

    def tagged(_: int, index: int) -> Word:
        return Word(sources, [sources.block(index // code.copies)] * LANES)

    found = unpacked(_run(sources, m, call, params, tagged)[symbols], params.rs.length)
    for number, symbol in enumerate(found):
        if any(bit & ~(sources.block(number) | TRUE) for bit in symbol.bits):
            raise Refuted(f"symbol {number} may depend on more than its block")

    check_search(code, deadline)
    logic = Xors()
    block = [[Word.unknown(logic, LANES) for _ in range(code.copies)] for _ in received.terms]
    machine = _run(logic, m, call, params, lambda term, index: block[term][index % code.copies])
    words = machine[received]
    symbol = nearest(code, join(words[: code.copies], LANES))
    expected = decoded(lambda _: symbol, params, words)
    check_same("each symbol is the nearest to its block", machine[symbols], expected)


def with_codeword(
    params: HQCParameters, symbols: Sequence[Word], words: Sequence[Word]
) -> list[Word]:
    blocks = [rm_block(params.rm, symbol) for symbol in unpacked(symbols, params.rs.length)]
    codeword = join(blocks, params.rm.copies * LANES).pieces(LANES)
    return [word ^ added for word, added in zip(words, codeword, strict=True)]


def check_add_codeword(
    m: Assembler, call: Call, params: HQCParameters, deadline: float = inf
) -> None:
    check_frame(m, call)
    machine, (words,) = Symbolic(Xors(), m, call, params.rs.field), call.outputs
    expected = with_codeword(params, *(machine[each] for each in call.inputs))
    machine.run()
    check_same("each symbol's block is added to its words", machine[words], expected)
