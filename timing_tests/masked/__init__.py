"""The t-test of masking: toggle counts of small groups of bits, from the bit-sliced simulator."""
