"""From a core to Verilog, to area figures, to a routed clock rate, and to a bitstream."""

from ._build import Bitstream, build_bitstream
from ._companions import companion_files
from ._route import route
from ._synthesis import Area, synthesize
from ._tools import BuildError, FlowWarning, ToolError
from ._verilog import to_verilog
from .xc7.implement import Timing

__all__ = [
    "Area",
    "Bitstream",
    "BuildError",
    "FlowWarning",
    "Timing",
    "ToolError",
    "build_bitstream",
    "companion_files",
    "route",
    "synthesize",
    "to_verilog",
]
