import hashlib
import struct

from mc_hw.spec import Field, keccak


def test_keccak_f_gives_shake():
    state = [0] * 25
    state[0], state[16] = 0x1F, 1 << 63
    assert struct.pack("<17Q", *keccak.keccak_f(state)[:17]) == hashlib.shake_256().digest(136)


def test_field_matches_fips_197():
    field = Field(0x11B)
    assert field.multiply(0x57, 0x83) == 0xC1
    assert all(field.multiply(a, field.inverse(a)) == 1 for a in range(1, 256))
    assert field.inverse(0) == 0
