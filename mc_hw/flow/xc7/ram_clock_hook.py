"""Runs inside nextpnr, which provides ``ctx``: makes it time the RAMB36's addresses and data.

nextpnr 0.11.1 relates their delays to clock pins that the packed cell lacks, and so ignores those
paths. Its clock router would fail on such pins, so they get a twin of the clock, without a driver.
"""

from typing import Any

context: Any = globals()["ctx"]
twins = set()
for name, cell in context.cells:
    for pin in ("CLKARDCLK", "CLKBWRCLK") if cell.type.startswith("RAMB36") else ():
        lacking = pin not in cell.ports and f"{pin}L" in cell.ports
        if lacking and (clock := cell.ports[f"{pin}L"].net):
            twin = f"{clock.name}$RAMB36"
            if twin not in twins:
                twins.add(twin)
                context.createNet(twin)
            cell.addInput(pin)
            context.connectPort(twin, name, pin)
