"""The link's wire format, for the hardware and the host alike. ``docs/link.md`` explains it."""

from amaranth.lib import data
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from ..cycles import CYCLE_BITS

VERSION = 1
# A host must know this one to give a masked core its masks. Other cores keep to the first.
MASKED_VERSION = 2
# The boards' FT2232H divides it from 12 MHz, and the link from 100 MHz, both without error.
DEFAULT_BAUD = 4_000_000
# The rates at which a host looks for a board, likeliest first. The others go from fast to
# slow, since a slow try takes long. Those above the default suit simulation.
BAUD_RATES = (
    *(DEFAULT_BAUD, 3_000_000, 2_000_000, 1_000_000, 921_600, 115_200),
    *(25_000_000, 20_000_000, 12_500_000, 10_000_000, 6_250_000, 5_000_000),
    *(2_500_000, 1_500_000, 500_000, 460_800, 250_000, 230_400, 57_600, 38_400, 19_200, 9_600),
)

# Packets lie between flags, and are escaped, as in HDLC.
FLAG, ESCAPE, ESCAPE_MASK = 0x7E, 0x7D, 0x20
CRC = CRC32_ISO_HDLC
CRC_BYTES = 4
WORD_BYTES = 8
WORD_BITS = 8 * WORD_BYTES

# The streams that a request's words can go to.
TARGETS = ("random", "public_in", "secret_in")
NO_STATUS = 0xFF

# With the CRC, this makes the final word of a request.
REQUEST = data.StructLayout(
    {
        "tag": 8,
        "op": 8,
        "keep": 8,
        "last": 1,
        "target": len(TARGETS),
        "start": 1,
        "restart": 1,
        "masks": 1,
        "unused": 1,
    }
)
# The end of a reply. The flags come last, so that the core has had time to ask for randomness.
REPORT = data.StructLayout(
    {
        "tag": 8,
        "status": 8,
        "cycles": CYCLE_BITS,
        "address_bits": 8,
        "finished": 1,
        "wants_random": 1,
        "refused": 1,
        "greeting": 1,
        "unused": 4,
    }
)
