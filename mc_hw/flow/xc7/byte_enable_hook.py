"""Runs inside nextpnr, which provides ``ctx``: rewires the byte enables of a RAMB18's port B.

At 18 bits, the first two of its four pins belong to the low byte. nextpnr 0.11.1 alternates them.
"""

from typing import Any

context: Any = globals()["ctx"]
for name, cell in context.cells:
    widths = [value for key, value in cell.params if key == "WRITE_WIDTH_B"]
    if cell.type.startswith("RAMB18") and widths and int(widths[0], 2) == 18:
        for pin, twin in (("WEBWE1", "WEBWE0"), ("WEBWE2", "WEBWE3")):
            context.disconnectPort(name, pin)
            context.connectPort(cell.ports[twin].net.name, name, pin)
