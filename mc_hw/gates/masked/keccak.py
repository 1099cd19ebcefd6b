"""Keccak-f[1600] on two shares, a byte of each lane at a time."""

# In cycles after the one with ``start``.
BLOCK_FREE = 8  # the first in which ``write.en`` may come
DIGEST_KEPT = 219  # the last in which ``read.addr`` still gets the digest before
NEXT_START = 225
DIGEST_READY = 227  # the first in which ``read.addr`` gets the new digest
