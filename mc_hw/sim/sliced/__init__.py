"""The bit-sliced simulator: hundreds of runs of one component at once, each in a lane."""

from .bench import SlicedBench
from .circuit import Circuit, Group
from .compiler import compile_circuit, compile_netlist
from .lanes import LANES
from .streams import Transfers

__all__ = [
    "LANES",
    "Circuit",
    "Group",
    "SlicedBench",
    "Transfers",
    "compile_circuit",
    "compile_netlist",
]
