"""Front ends that connect a core to a processor or a serial port."""

from .mmio.apb import APB
from .mmio.axi import AXI4Lite
from .mmio.wishbone import Wishbone

__all__ = ["APB", "AXI4Lite", "Wishbone"]
