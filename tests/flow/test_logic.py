"""The normal form that the comparison of bitstreams rests on."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from mc_hw.flow.xc7.circuit import INVERTER, XOR, Gate
from mc_hw.flow.xc7.logic import Literals, Logic, loops_of

VARIABLES = 4


def value_of(logic, literal, variables):
    node = literal >> 1
    if (gate := logic.nodes[node]) is None:
        return (0, *variables)[node] ^ literal & 1
    row = sum(value_of(logic, 2 * each, variables) << n for n, each in enumerate(gate.inputs))
    return gate.table >> row & 1 ^ literal & 1


def with_variables():
    logic = Logic()
    return logic, [0, 1, *(logic.variable() for _ in range(VARIABLES))]


gates = st.tuples(st.integers(0, 2**64 - 1), st.lists(st.integers(0, 99), min_size=1, max_size=6))


@given(st.lists(gates, min_size=1, max_size=4))
def test_a_literal_has_the_value_of_its_gate(circuit):
    logic, literals = with_variables()
    for table, picks in circuit:
        inputs = [literals[pick // 2 % len(literals)] ^ pick % 2 for pick in picks]
        literals.append(logic.gate(table, inputs))
        for variables in product((0, 1), repeat=VARIABLES):
            row = sum(value_of(logic, each, variables) << n for n, each in enumerate(inputs))
            assert value_of(logic, literals[-1], variables) == table >> row & 1


@given(st.integers(0, 2**16 - 1), st.permutations(range(4)), st.integers(0, 15))
def test_order_and_inversions_make_no_difference_but_a_bit_does(table, order, row):
    logic, (_, _, *inputs) = with_variables()
    rows = (sum((n >> order.index(k) & 1) << k for k in range(4)) ^ row for n in range(16))
    other = sum((table >> source & 1) << n for n, source in enumerate(rows))
    moved = [inputs[k] ^ row >> k & 1 for k in order]
    assert logic.gate(other, moved) == logic.gate(table, inputs)
    assert logic.gate(other ^ 1 << row, moved) != logic.gate(table, inputs)


def test_a_loop_equals_nothing():
    logic, ring = Logic(), {2: Gate(INVERTER, (3,)), 3: Gate(XOR, (2, 4))}
    first, second = Literals(logic, ring), Literals(logic, ring)
    second[4] = first[4]
    assert first[2] != second[2]
    assert loops_of(ring) in ([2], [3])
