"""Front ends that connect a core to a processor or a serial port."""

from .mmio.axi import AXI4Lite
from .mmio.wishbone import Wishbone

__all__ = ["AXI4Lite", "Wishbone"]
