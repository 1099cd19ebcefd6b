"""The area that a user of the exported Verilog gets."""

from typing import Any

from .export.verilog import DEFAULT_NAME, to_verilog
from .xc7.synthesis import Area, verilog_area


def exported_area(core: Any) -> Area:
    """The area under Yosys of the file that ``to_verilog`` writes. The result is cached."""
    return verilog_area(to_verilog(core), DEFAULT_NAME)
