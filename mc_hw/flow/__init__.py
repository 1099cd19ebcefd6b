"""From a core to Verilog, to area figures, to a routed clock rate, and to a bitstream."""

from ..tools.errors import ToolError
from .export.companions import companion_files
from .export.verilog import to_verilog
from .xc7.build import Bitstream, build_bitstream
from .xc7.errors import BuildError, FlowWarning
from .xc7.implement import Timing
from .xc7.route import route
from .xc7.synthesis import Area, synthesize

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
