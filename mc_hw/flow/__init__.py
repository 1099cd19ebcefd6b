"""From a core to Verilog, to area figures, to a routed clock rate, and to a bitstream."""

from ._build import Bitstream, build_bitstream
from ._companions import companion_files
from ._nextpnr import Timing
from ._route import route
from ._synthesis import Area, synthesize
from ._tools import BuildError, ToolError
from ._verilog import to_verilog

__all__ = [
    "Area",
    "Bitstream",
    "BuildError",
    "Timing",
    "ToolError",
    "build_bitstream",
    "companion_files",
    "route",
    "synthesize",
    "to_verilog",
]
