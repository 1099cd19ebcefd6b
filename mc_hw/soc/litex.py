"""A core on the main bus of a LiteX SoC."""

import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..bus.mmio.ports import SidePorts
from ..bus.mmio.register_map import ADDRESS_BITS, WORD_BITS
from ..extras import import_extra
from ..flow.export.companions import companion_files
from ..flow.export.ports import pins_of
from ..flow.export.verilog import behind, check_ours, to_verilog
from ..kem import KEM

_BUS = {"dat_i": "dat_w", "dat_o": "dat_r"}


def _litex(module: str) -> Any:
    return import_extra(f"litex.{module}", "litex")


def _connect(peripheral: Any, pins: dict[str, tuple[bool, int]]) -> dict[str, Any]:
    """Give the peripheral its streams and its ``alarm``. Returns the instance's ports."""
    migen, stream = import_extra("migen", "litex"), _litex("soc.interconnect.stream")
    ports = {"i_clk": migen.ClockSignal(), "i_rst": migen.ResetSignal()}
    for pin, (is_input, width) in pins.items():
        owner, _, field = pin.rpartition("_t")
        if pin.startswith("wb_"):
            name = pin.removeprefix("wb_")
            signal = getattr(peripheral.bus, _BUS.get(name, name[:-2]))[:width]
        elif not owner:
            setattr(peripheral, pin, signal := migen.Signal(name=pin))
        else:
            if not hasattr(peripheral, owner):
                fields = (f for f in ("data", "keep") if f"{owner}_t{f}" in pins)
                layout = [(f, pins[f"{owner}_t{f}"][1]) for f in fields]
                setattr(peripheral, owner, stream.Endpoint(layout, name=owner))
            signal = getattr(getattr(peripheral, owner), field)
        ports[f"{'i' if is_input else 'o'}_{pin}"] = signal
    return ports


def add_to_litex(
    soc: Any,
    core: KEM,
    folder: str | os.PathLike[str],
    *,
    name: str = "kem",
    origin: int | None = None,
    **ports: Any,
) -> Any:
    """Add ``core`` to a LiteX ``soc`` as the module ``name``, and return that.

    It gets an uncached region of the main bus, at ``origin`` or wherever there is room, and an
    interrupt if the processor has any. Its Verilog and its C driver are written to ``folder``.

    ``ports`` are the arguments of :class:`Wishbone`. Each stream that they keep as a port is a
    LiteX ``Endpoint`` of that name, with ``data``, ``keep`` and ``last``. It needs the extra
    ``litex``.
    """
    wishbone, regions = _litex("soc.interconnect.wishbone"), _litex("soc.integration.soc")
    settings = {"name": name, "bus": "wishbone", **ports}
    files = companion_files(core, f"{name}.v", **settings)
    if hasattr(soc, name):
        raise ValueError(f"the SoC has something called {name!r} already")
    for file in (*files, f"{name}.v"):
        check_ours(Path(folder, file))
    files[f"{name}.v"] = to_verilog(core, **settings)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        Path(folder, file).write_text(text, encoding="utf-8")
    soc.platform.add_source(str(Path(folder, f"{name}.v").absolute()))

    peripheral = _litex("gen").LiteXModule()
    peripheral.bus = wishbone.Interface(data_width=WORD_BITS, address_width=32, addressing="word")
    wires = _connect(peripheral, pins_of(behind("wishbone", core, SidePorts(**ports))))
    peripheral.specials += import_extra("migen", "litex").Instance(name, **wires)
    # LiteX takes the line from there. The events are in the core's own STATUS, not in a CSR.
    peripheral.ev = SimpleNamespace(irq=peripheral.irq)
    soc.add_module(name, peripheral)
    region = regions.SoCRegion(origin=origin, size=1 << ADDRESS_BITS, cached=False)
    soc.bus.add_slave(name, peripheral.bus, region)
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return peripheral
