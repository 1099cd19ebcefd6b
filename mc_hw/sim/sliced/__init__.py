"""The bit-sliced simulator: hundreds of runs of one component at once, each in a lane."""

from .bench import SlicedBench
from .circuit import Circuit, Group, Sums
from .compiler import compile_circuit, compile_netlist
from .lanes import HALF, LANES
from .streams import Transfers

__all__ = [
    "HALF",
    "LANES",
    "Circuit",
    "Group",
    "SlicedBench",
    "Sums",
    "Transfers",
    "compile_circuit",
    "compile_netlist",
]
