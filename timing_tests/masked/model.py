"""A masked netlist, prepared so that its two classes differ in nothing that is public."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mc_hw.gates.masked.gadgets import GADGET, REVEALING
from mc_hw.sim.sliced import Circuit, compile_netlist
from mc_hw.sim.sliced.compiler import PartOf, register_name
from mc_hw.text import matches
from mc_hw.tools.netlist import Bit, Netlist


@dataclass(frozen=True)
class Model:
    """``digest`` stands for the netlist and for the groups."""

    circuit: Circuit
    left_out: tuple[str, ...]
    unmasked: tuple[str, ...]
    digest: str


def plain_name(name: str) -> str:
    """Without the numbers by which Amaranth tells apart things of one name."""
    return re.sub(r"\$\d+", "", name)


def _revealing(netlist: Netlist) -> Iterator[tuple[list[Bit], str]]:
    """The registers of each ``unmask``, with its reason."""
    for bits, mark in netlist.attribute(GADGET):
        _, role, _, *reason = mark.split()
        if role == REVEALING:
            yield bits, " ".join(reason)


def _left_out(netlist: Netlist, patterns: Sequence[str]) -> list[str]:
    names = {register_name(netlist, cell) for cell in netlist.cells if cell.type == "$dff"}
    names = set(map(plain_name, names | {name.removeprefix("dut.") for name in netlist.memories}))
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise ValueError(f"no register or memory matches {pattern!r}")
    return sorted(name for name in names if any(matches(name, each) for each in patterns))


def prepare(
    netlist: Netlist,
    part_of: PartOf,
    *,
    order: int,
    leave_out: Sequence[str] = (),
) -> Model:
    """Each ``unmask`` gives all lanes the first lane's result, so a lane may have any secrets.

    Its two registers still hold the lane's own shares. Together they tell what it reveals, as
    they should, so they are not counted at the orders that would see that.
    """
    revealing = list(_revealing(netlist))
    common = {bit for bits, _ in revealing for bit in bits}
    left_out = _left_out(netlist, leave_out)

    def counted_in(name: str, bit: Bit | None) -> str | None:
        name = plain_name(name)
        return None if name in left_out or (order > 1 and bit in common) else part_of(name, bit)

    circuit = compile_netlist(netlist, part_of=counted_in, common=common)
    if not circuit.groups:
        raise ValueError("there is no register or memory to test")
    cells = [(cell.type, cell.parameters, cell.inputs, cell.outputs) for cell in netlist.cells]
    whole = repr([cells, sorted(map(str, netlist.initially_high)), circuit.groups])
    reasons = tuple(sorted({reason for _, reason in revealing}))
    return Model(circuit, tuple(left_out), reasons, hashlib.sha256(whole.encode()).hexdigest())
