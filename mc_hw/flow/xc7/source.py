"""Reading the ports and parameters of a cell of Yosys's netlist."""

from collections.abc import Mapping

from ...tools import netlist as yosys
from .circuit import HIGH, LOW, Bits, Circuit, Net


class Source:
    """One of Yosys's cells. An input that is undefined or missing reads as ``None``."""

    def __init__(self, cell: yosys.Cell, circuit: Circuit) -> None:
        self.cell, self.name, self.type, self.circuit = cell, cell.name, cell.type, circuit

    def nets(self, port: str) -> list[Net | None]:
        bits = self.cell.inputs.get(port) or self.cell.outputs.get(port, [])
        return [{"0": LOW, "1": HIGH}.get(bit) if isinstance(bit, str) else bit for bit in bits]

    def vector(self, port: str, width: int) -> list[Net | None]:
        return (self.nets(port) + [None] * width)[:width]

    def net(self, port: str) -> Net | None:
        net = self.vector(port, 1)[0]
        inverted = self.cell.number(f"IS_{port}_INVERTED")
        return net if net is None else self.circuit.invert(net, inverted)

    def levels(self, port: str, width: int) -> list[Net]:
        """Where an undefined input goes into logic, it counts as low."""
        return [net or LOW for net in self.vector(port, width)]

    def digits(self, parameter: str, width: int, default: str = "0") -> str:
        """A parameter's bits, the lowest first. Some may be ``x``."""
        return self.cell.parameters.get(parameter, default)[::-1].ljust(width, "0")[:width]

    @staticmethod
    def bits(digits: str) -> Bits:
        known = digits[::-1].replace("0", "1").replace("x", "0")
        return Bits(int(digits[::-1].replace("x", "0"), 2), int(known, 2))


def defined(pins: Mapping[str, Net | None]) -> dict[str, Net]:
    return {name: net for name, net in pins.items() if net is not None}
