"""Front ends that connect a core to a processor or a serial port."""

from ._axi import AXI4Lite
from ._wishbone import Wishbone

__all__ = ["AXI4Lite", "Wishbone"]
