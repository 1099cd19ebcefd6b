import itertools
import math
import operator
import random

import pytest
from mc_hw.formal.logic.cells import evaluate
from mc_hw.formal.logic.gates import FALSE, TRUE, UNKNOWN, Circuit, Polynomials, Ternary
from mc_hw.formal.logic.solver import Solver
from mc_hw.formal.logic.ternary import Simulator
from mc_hw.formal.logic.word import Word, choose, join, least, merged, select

from mc_hw.tools.netlist import Cell

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
SIGNED = [operator.add, operator.sub, operator.and_, operator.or_, operator.xor, *COMPARISONS]
BY_UNSIGNED = [operator.mul, operator.lshift, operator.rshift]


def value_at(word, variables, values):
    """A word of a circuit, with numbers for the words ``variables``."""
    logic = Ternary()
    leaves = {
        bit: value >> place & 1
        for variable, value in zip(variables, values, strict=True)
        for place, bit in enumerate(variable.bits)
    }
    *bits, sign = word.logic.copy([*word.bits, word.sign], logic, {}, leaves.__getitem__)
    return Word(logic, bits, sign).value


def two_words(width=3):
    circuit = Circuit()
    return Word.unknown(circuit, width), Word.unknown(circuit, width)


@pytest.mark.parametrize("operation", SIGNED + BY_UNSIGNED)
def test_words_compute_as_integers(operation):
    a, b = two_words()
    signed = operation in SIGNED
    result = operation(a.signed(3), b.signed(3) if signed else b)
    for x, y in itertools.product(range(-4, 4), range(-4, 4) if signed else range(8)):
        assert value_at(result, (a, b), (x, y)) == operation(x, y)


@pytest.mark.parametrize("operation", SIGNED)
def test_words_mix_with_integers(operation):
    a, _ = two_words()
    for x, y in itertools.product(range(8), (-9, -4, -1, 0, 1, 5, 16)):
        assert value_at(operation(a, y), [a], [x]) == operation(x, y)
        assert value_at(operation(y, a), [a], [x]) == operation(y, x)


def test_division():
    a, b = two_words(4)
    for x, y in itertools.product(range(16), range(1, 16)):
        for divisor in (b, y):
            results = tuple(value_at(part, (a, b), (x, y)) for part in divmod(a, divisor))
            assert results == divmod(x, y)


def test_choices_and_slices():
    a, b = two_words()
    options = [5, -2, 0, 9, 7]
    words = [least(a, b), choose(a, b, -3), select(a, options), join([a, b], 3)[2:5], -a, -a[0]]
    for x, y in itertools.product(range(8), repeat=2):
        picked = options[x] if x < len(options) else 0
        expected = [min(x, y), y if x else -3, picked, (x | y << 3) >> 2 & 7, -x, -(x & 1)]
        assert [value_at(word, (a, b), (x, y)) for word in words] == expected


def test_a_branch_on_a_symbol_forks_or_raises():
    def distance(x, y):
        return [x - y if x > y else y - x if y > x else 9]

    a, b = two_words()
    with pytest.raises(TypeError, match="branch"):
        distance(a, b)
    (result,) = merged(lambda: distance(a, b))
    for values in itertools.product(range(8), repeat=2):
        assert [value_at(result, (a, b), values)] == distance(*values)


def cell_of(kind, inputs, output, **numbers):
    parameters = {name: f"{number:b}" for name, number in numbers.items()}
    return Cell(kind, kind, parameters, inputs, output, {})


# What Yosys's manual says of each cell, for an A of 3 bits, a B of 2 and a Y of 5.
CELLS = {
    "$not": lambda a: ~a,
    "$neg": lambda a: -a,
    "$pos": lambda a: a,
    "$logic_not": lambda a: a == 0,
    "$reduce_and": lambda a: a & 7 == 7,
    "$reduce_or": lambda a: a != 0,
    "$reduce_bool": lambda a: a != 0,
    "$reduce_xor": lambda a: (a & 7).bit_count() & 1,
    "$xnor": lambda a, b: ~(a ^ b),
    "$logic_and": lambda a, b: bool(a and b),
    "$logic_or": lambda a, b: bool(a or b),
    "$shl": lambda a, b: a << b,
    "$sshr": lambda a, b: a >> b,
    "$shr": lambda a, b: (a & 31) >> b,
    "$shift": lambda a, b: (a & 31) >> b,
    "$mul": lambda a, b: a * b,
    **{f"${op.__name__.strip('_')}": lambda a, b, op=op: op(a, b) for op in SIGNED},
}


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("kind", CELLS)
def test_cells(kind, signed):
    function, logic = CELLS[kind], Ternary()
    widths = {"A": 3, "B": 2} if function.__code__.co_argcount > 1 else {"A": 3}
    signs = {"A": signed, "B": signed and "sh" not in kind}
    cell = cell_of(
        kind,
        {port: [0] * width for port, width in widths.items()},
        {"Y": [0] * 5},
        **{f"{port}_SIGNED": signs[port] for port in widths},
    )
    ranges = [range(-signs[p] << w - 1, 1 << w - signs[p]) for p, w in widths.items()]
    for values in itertools.product(*ranges):
        inputs = {
            port: Word.of(logic, value)[:width]
            for (port, width), value in zip(widths.items(), values, strict=True)
        }
        assert Word(logic, evaluate(cell, inputs)).value == function(*values) & 31


def test_multiplexers():
    logic = Ternary()
    cell = cell_of("$pmux", {"A": [0] * 2, "B": [0] * 4, "S": [0] * 2}, {"Y": [0] * 2})
    inputs = {"A": Word(logic, [1, 1]), "B": Word(logic, [1, 0, 0, 1])}
    outputs = [evaluate(cell, {**inputs, "S": Word(logic, s)}) for s in ([0, 0], [1, 0], [0, 1])]
    assert outputs == [[1, 1], [1, 0], [0, 1]]
    assert evaluate(cell, {**inputs, "S": Word(logic, [UNKNOWN, 0])}) == [1, UNKNOWN]


def test_an_unknown_kind_of_cell_is_refused():
    with pytest.raises(ValueError, match="cannot see into"):
        evaluate(cell_of("$pow", {"A": [0]}, {"Y": [0]}), {"A": Word(Ternary(), [1])})


@pytest.mark.parametrize("operation", SIGNED + BY_UNSIGNED)
def test_a_known_bit_holds_whatever_the_unknown_ones_are(operation):
    logic, known = Ternary(), 0
    for bits in itertools.product((FALSE, TRUE, UNKNOWN), repeat=4):
        result = operation(Word(logic, bits[:2]), Word(logic, bits[2:])).low(6)
        known += sum(bit <= TRUE for bit in result) * (UNKNOWN in bits)
        for p, q, r, s in itertools.product(*((0, 1) if b == UNKNOWN else (b,) for b in bits)):
            exact = operation(p + 2 * q, r + 2 * s)
            assert all(bit > TRUE or bit == exact >> n & 1 for n, bit in enumerate(result))
    assert known


def random_gates(logic, seed):
    """Bits built at random from four variables, and the truth table of each."""
    rng = random.Random(seed)
    bits = [FALSE, *(logic.variable() for _ in range(4))]
    tables = [0, 0xAAAA, 0xCCCC, 0xF0F0, 0xFF00]
    for _ in range(60):
        picks = [(rng.randrange(len(bits)), rng.randrange(2)) for _ in range(3)]
        a, b, c = (bits[index] ^ negated for index, negated in picks)
        x, y, z = (tables[index] ^ 0xFFFF * negated for index, negated in picks)
        kind = rng.randrange(3)
        bits.append([logic.and_(a, b), logic.xor(a, b), logic.mux(a, b, c)][kind])
        tables.append([x & y, x ^ y, x & y | ~x & z][kind])
    return bits, tables


@pytest.mark.parametrize("seed", range(5))
def test_the_solver_agrees_with_truth_tables(seed):
    circuit = Circuit()
    bits, tables = random_gates(circuit, seed)
    solver = Solver(circuit, math.inf)
    for row in range(16):
        case = [bit ^ 1 ^ row >> place & 1 for place, bit in enumerate(bits[1:5])]
        for bit, table in zip(bits, tables, strict=True):
            assert solver.can_hold(bit, *case) == table >> row & 1


@pytest.mark.parametrize("seed", range(5))
def test_polynomials_are_equal_just_if_their_functions_are(seed):
    bits, tables = random_gates(Polynomials(), seed)
    assert len(set(bits)) == len(set(tables)) == len(set(zip(bits, tables, strict=True)))


def test_the_solver_keeps_assumptions_and_gives_its_case():
    a, b = two_words(4)
    solver = Solver(a.logic, math.inf)
    solver.assume([(a * b == 143).nonzero])
    assert not solver.can_hold((a == b).nonzero)
    assert solver.can_hold((a < b).nonzero)
    true = solver.true_variables()
    assert [sum((bit in true) << n for n, bit in enumerate(w.bits)) for w in (a, b)] == [11, 13]


def test_the_solver_stops_at_its_deadline():
    a, b = two_words()
    with pytest.raises(TimeoutError):
        Solver(a.logic, -math.inf).can_hold((a < b).nonzero)


def test_the_simulator_moves_values_one_register_a_cycle():
    gate, word, first, second, masked = range(2, 7)
    simulator = Simulator(
        [
            cell_of("$dff", {"D": [first]}, {"Q": [second]}),
            cell_of("$dff", {"D": [masked]}, {"Q": [first]}),
            cell_of("$and", {"A": [gate], "B": [word]}, {"Y": [masked]}),
            Cell("read", "$memrd_v2", {"MEMID": "\\ram"}, {"ADDR": ["x"]}, {"DATA": [word]}, {}),
        ]
    )

    def after_a_tick():
        simulator.tick()
        return simulator.read([first, second])

    simulator.drive({gate: FALSE})
    assert [after_a_tick(), after_a_tick()] == [[FALSE, UNKNOWN], [FALSE, FALSE]]
    simulator.assume({first: TRUE})
    assert after_a_tick() == [FALSE, TRUE]
    simulator.drive({gate: TRUE})
    assert after_a_tick() == [UNKNOWN, FALSE]
    simulator.set_blank("ram", blank=True)
    assert after_a_tick() == [FALSE, UNKNOWN]
