"""From a core to Verilog, to area figures, and to a routed clock rate."""

from ._route import Timing, route
from ._synthesis import Area, synthesize
from ._tools import ToolError
from ._verilog import to_verilog

__all__ = ["Area", "Timing", "ToolError", "route", "synthesize", "to_verilog"]
