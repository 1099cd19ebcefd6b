"""The XOR of the ALU's shares is ``model.evaluate``, for all operations, operands and masks.

Each stage is checked alone, with all else unknown: the other fields of the operation, the other
steps in the pipeline, and the state before. Its inputs are the registers that the last has filled.
"""

import time
from functools import cache
from itertools import product
from math import inf
from typing import Any

from mc_hw.garbage import uncollected
from mc_hw.gates.masked.operation import (
    LANES,
    OPERATION,
    Operation,
    Product,
    Spread,
    Terms,
    fields_of,
)
from mc_hw.kem.masked.pipeline import OPERANDS, RESULT
from mc_hw.spec import Field
from mc_hw.tools.netlist import Bit

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.word import Word, join
from .anf import Anf
from .model import moved, multiplied, total
from .part import Part
from .symbolic import Simulation, require_same, secret
from .unknowns import Unknowns

_OPERANDS = ("x", "y", "z")
_WITHOUT_PRODUCT = (Product.NONE, Product.PUSH)
# Cycles after the operands, when each stage's results are in their registers.
_UNZIPPED, _SHIFTED, _LOADED, _DONE = 2, 3, 4, RESULT - OPERANDS


@cache
def encoded(operation: Operation) -> int:
    return OPERATION.const(fields_of(operation)).as_bits()


def check_operation(operation: Operation, shift: int) -> None:
    """That the proof is about this one."""
    if not 0 <= shift < (1 if operation.unzip else LANES):
        raise Refuted(f"the ALU cannot shift by {shift} in {operation}")
    has_q = any(operation.q) or operation.spread != Spread.NONE
    if has_q and operation.product in _WITHOUT_PRODUCT:
        raise Refuted(f"the ALU would add a product in {operation}")


class _Step:
    """A step of which only some ``fields`` are known."""

    def __init__(self, part: Part, **fields: Any) -> None:
        self._logic = Unknowns(Anf())
        self.run = Simulation(part, self._logic, {"rst": 0, "wipe": 0})
        whole = encoded(Operation()._replace(**fields))
        for name in fields:
            self.run[f"operation.{name}"] = whole >> OPERATION[name].offset

    def until(self, cycle: int) -> None:
        self.run.tick(cycle - self.run.cycle)

    def _shares(self, name: str) -> list[Bit]:
        return self.run.part.nets(*([name] if name in _OPERANDS else [f"{name}0", f"{name}1"]))

    def __getitem__(self, name: str) -> Word:
        return secret(self.run[self._shares(name)])

    def give(self, name: str, *, zero: bool = False) -> Word:
        """Any shares for an input or a register. Returns their secret."""
        nets = self._shares(name)
        first, value = (self._logic.symbols(len(nets) // 2) for _ in range(2))
        self.run[nets] = join([first, first if zero else value], len(first.bits))
        return self[name]

    def mask(self) -> None:
        self.run["fresh"] = self._logic.symbols(2 * LANES)


def _check_move(part: Part, unzip: bool, shift: int) -> None:
    step = _Step(part, unzip=unzip)
    step.run["shift"] = shift
    x, y, z = map(step.give, _OPERANDS)
    x, y = moved(unzip, shift, x, y)
    failure = "the ALU unzips wrongly" if unzip else f"the ALU shifts by {shift} wrongly"
    step.until(_UNZIPPED)
    require_same(join([step["moved_y"], step["late_z"]], LANES), join([y, z], LANES), failure)
    step.until(_SHIFTED)
    require_same(step["moved_x"], x, failure)


def _check_total(part: Part, name: str, terms: Terms) -> None:
    step = _Step(part, **{name: terms})
    step.until(_UNZIPPED)
    expected = total(terms, step.give("moved_y"), step.give("late_z"))
    step.until(_SHIFTED)
    require_same(step[name], expected, f"the ALU's {name} is wrong for {terms}")


def _check_product(part: Part, field: Field, kind: Product, spread: Spread, plus_x: bool) -> None:
    step = _Step(part, product=kind, spread=spread, plus_x=plus_x)
    step.until(_SHIFTED)
    x, p, plus, rows = map(step.give, ("moved_x", "p", "plus", "rows"))
    q = step.give("q", zero=kind in _WITHOUT_PRODUCT)
    expected, after = multiplied(field, kind, spread, (x, p, q), rows.pieces(LANES))
    step.until(_LOADED)
    failure = f"the ALU's {{}} wrong for {kind} and {spread}"
    require_same(step["rows"], join(after, LANES), failure.format("rows are"))
    step.mask()
    step.until(_DONE)
    expected ^= plus ^ x if plus_x else plus
    require_same(secret(step.run["result"]), expected, failure.format("result is"))


def check_alu(core: Core, field: Field, scope: str = "", deadline: float = inf) -> None:
    """Raises ``Refuted`` unless the ``MaskedALU`` at ``scope`` is the model, outside a wipe.

    That is for each operation that passes ``check_operation``, and from any state.
    """
    part = Part(core, scope, watch=["result"])
    for unzip, shift in ((True, 0), *product([False], range(LANES))):
        _check_move(part, unzip, shift)
    for name, used in product(("p", "q", "plus"), product((False, True), repeat=3)):
        _check_total(part, name, Terms(*used))
    for kind, spread, plus_x in product(Product, Spread, (False, True)):
        if time.monotonic() > deadline:
            raise TimeoutError
        if spread == Spread.NONE or kind not in _WITHOUT_PRODUCT:
            with uncollected():
                _check_product(part, field, kind, spread, plus_x)
