"""The decoder's tables: one entry of each, and what fills them."""

from typing import NamedTuple

from mc_hw.spec import McElieceParameters

from ...logic.word import Number, Word, choose, join, some
from ..contracts.shapes import ahead_of, counter, stored
from ..monitor import Monitor, Scope
from ..watch import Watch
from .exchange import Exchanges
from .lemmas import check_inverse
from .wiring import Tasks


class Entry(NamedTuple):
    """Any one ``address`` of a table, and the ``value`` written last, if one is ``known``.

    With two sets of tables, the address has its bank on top.
    """

    address: Word
    value: Word
    known: Word

    def gives(self, place: Word, value: Word, bank: Number = 0) -> Word:
        address = place | bank << len(self.value.bits)
        return ~self.known | (address != self.address) | (value == self.value)


def _entry(
    p: Monitor, name: str, bits: int, place: Word, value: Word, writes: Word, bank: Word
) -> Entry:
    tracked, address = p.constant(f"tracked_{name}", bits + len(bank.bits)), place | bank << bits
    latest, known = p.ghost(name, bits), p.ghost(f"{name}_known", 1)
    latest.set(value, writes & (address == tracked))
    known.set(1, writes & (address == tracked))
    return Entry(tracked, latest, known)


def _is_elsewhere(tasks: Tasks, address: Word) -> Word:
    """That it is in the other set of tables than the current one."""
    return (address >> len(address.bits) - 1 != tasks.bank) & bool(tasks.bank.bits)


def fill_order(
    p: Monitor, hw: Scope, order: Watch, tasks: Tasks, exchanges: Exchanges | None
) -> tuple[Entry, Entry]:
    """An entry of the support, and one of its inverse, which only DECAP reads."""
    m, read, bank = len(order.data.bits), hw["support.reads.0.data"], tasks.next_bank
    place, element, writes = order.word[:], join(list(order.data)[::-1]), order.moves
    if exchanges:
        place = choose(exchanges.writes, exchanges.target, place)
        element, writes = choose(exchanges.writes, read, element), writes | exchanges.writes
        bank = choose(exchanges.writes, tasks.bank, bank)[: len(bank.bits)]
    support = _entry(p, "support", m, place, element, writes, bank)
    positions = _entry(p, "positions", m, element, place, writes, bank)
    p.invariant(counter(p, hw, "index", 1 << m) == order.word, hw.placing == p.past(writes))
    if bank.bits:
        p.invariant(hw.bank == tasks.bank)
    if exchanges:
        p.invariant(hw.placing == p.past(order.moves), when=exchanges.phase == 0)
        exchanges.moves(p, support.address ^ tasks.bank << m, support.value, support.known, read)
    elif "busy" in hw:
        p.invariant(~hw.busy, ~hw.phase_final)
    tables = [("support", support, hw.place, hw.element)]
    if tasks.terms:
        tables.append(("positions", positions, hw.element | hw.place >> m << m, hw.place[:m]))
    for name, entry, address, value in tables:
        is_next = hw.placing & (address == entry.address)
        held = choose(is_next, value, stored(hw / name, entry.address))
        p.invariant(entry.gives(entry.address, held), ~hw[f"{name}.enable"] | p.past(hw.placing))
    alone = tasks.search
    if tasks.exchange:
        alone |= tasks.exchange.under_way & ~tasks.exchange.fed
    p.invariant(~hw.placing, ~p.past(hw.placing), when=alone)
    if bank.bits:
        is_plain = exchanges.phase == 0 if exchanges else 1
        p.invariant(_is_elsewhere(tasks, hw.place), when=hw.placing & is_plain)
    p.invariant(
        ~hw.placing | _is_elsewhere(tasks, hw.place),
        ~hw["support.enable"] | _is_elsewhere(tasks, hw["support.address"]),
        when=tasks.walking,
    )
    return support, positions


def fill_weights(
    p: Monitor, hw: Scope, params: McElieceParameters, tasks: Tasks, scanned: Word
) -> tuple[Entry, list[Word]]:
    """An entry of the inverses of the evaluator's values, and the rank of those on their way."""
    inverter, values = hw / "inverter", hw / "values"
    cycles = 1 + sum(f"valid_in{age}" in inverter for age in range(1, 4 * params.m))
    inverse, point = inverter["o.payload.value"], values["payload.point"]
    check_inverse(p, params.field, values["payload.value"], inverse, cycles)
    ages = range(1, cycles + 1)
    ends = [p.past(values.valid & values["payload.last"], age) for age in ages]
    for age, flag in zip(ages, ends, strict=True):
        valid = p.past(values.valid, age)
        p.invariant(
            ahead_of(inverter, "valid", cycles - age) == valid,
            ahead_of(hw, "written", cycles - age) == flag,
            valid | ~flag,
        )
        tag = ahead_of(inverter, "tag", cycles - age)
        p.invariant(
            tag == p.past(point, age), tasks.weighing, ~p.word(some(ends[age:])), when=valid
        )
    p.invariant(some(ends) == tasks.weighing & scanned)
    arrives = p.past(values.valid, cycles)
    entry = _entry(p, "weight", params.m, p.past(point, cycles), inverse, arrives, tasks.next_bank)
    p.invariant(entry.gives(entry.address, stored(hw / "weights", entry.address)))
    p.invariant(
        p.past(tasks.polynomial.on & ~tasks.polynomial.job["roots"]), when=hw["weights.enable"]
    )
    if tasks.bank.bits:
        p.invariant(_is_elsewhere(tasks, hw["weights.address"]), when=hw["weights.enable"])
    else:
        p.invariant(~tasks.weighing, ~hw["weights.enable"], when=tasks.walking)
    return entry, ends[::-1]
