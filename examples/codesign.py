"""Classic McEliece in software, with three accelerators: systemization, encoding and the syndrome.

That is the split of Kostalabros et al. (2021). Here Python plays the processor, and the
components run in the simulator. The software side is for illustration, and is not constant-time.
"""

import os
import struct
from hashlib import shake_256

from mc_hw.gates import DoubleSyndrome, SyndromeEncoder, Systemizer
from mc_hw.host import Bench, pack_words
from mc_hw.spec import mceliece, parameter_set

params = parameter_set("mceliece348864")
field, m, n, t, rows = params.field, params.m, params.n, params.t, params.rows
WIDTH = 64

systemizer = Bench(Systemizer(rows=rows, columns=n, width=WIDTH, schedule="dpea"))
encoder = Bench(SyndromeEncoder(rows=rows, columns=n - rows, width=WIDTH))
syndromes = Bench(DoubleSyndrome(field, t=t))


def words_of(vector, bits):
    return [(vector % 2**bits >> start) % 2**WIDTH for start in range(0, bits, WIDTH)]


def join(transfers, bits):
    return sum(word.payload % 2**bits << bits * index for index, word in enumerate(transfers))


def systemize(matrix):
    """T of (I | T), or None. Only a matrix that passes the check is sent whole."""
    systemizer.send("i", [word for row in matrix for word in words_of(row, rows)])
    if systemizer.wait("verdict")[0].payload:
        return None
    systemizer.send("i", [word for row in matrix for word in words_of(row >> rows, n - rows)])
    return [join(systemizer.wait("o", len(words_of(0, n - rows))), WIDTH) for _ in matrix]


def encode(public_key, e):
    encoder.send("e", words_of(e, n))
    encoder.send("key", pack_words(public_key, WIDTH))
    return join(encoder.wait("o", params.syndrome_bytes), 8)


def syndrome(support, weights, vector, length):
    """A position whose bit is clear goes in with the weight zero, so the time never varies."""
    words = [support[i] | weights[i] * (vector >> i & 1) << m for i in range(length)]
    words[-1] |= 1 << 2 * m  # last
    syndromes.send("i", words)
    return [word.payload % 2**m for word in syndromes.wait("o", 2 * t)]


def parity_checks(support, weights):
    matrix, terms = [], weights
    for _ in range(t):
        matrix += [sum((term >> bit & 1) << i for i, term in enumerate(terms)) for bit in range(m)]
        terms = list(map(field.multiply, terms, support))
    return matrix


def keygen(seed):
    layout = f"{n // 8}s{4 * params.q}s{2 * t}s32s"
    while True:
        expanded = shake_256(bytes([64]) + seed).digest(struct.calcsize(layout))
        s, ordering, beta, seed = struct.unpack(layout, expanded)
        pi, distinct = mceliece.field_ordering(ordering)
        g = mceliece.minimal_polynomial(params, [b % 2**m for b in struct.unpack(f"<{t}H", beta)])
        if not distinct or g is None:
            continue
        support = [int(f"{index:0{m}b}"[::-1], 2) for index in pi[:n]]
        weights = [field.inverse(value) for value in mceliece.evaluate(field, g, support)]
        if key := systemize(parity_checks(support, weights)):
            public_key = b"".join(row.to_bytes(params.row_bytes, "little") for row in key)
            return public_key, (support, weights, s)


def encap(public_key):
    while not (positions := mceliece.fixed_weight(params, os.urandom(2 * params.tau))):
        pass
    e = sum(1 << position for position in positions)
    ciphertext = encode(public_key, e).to_bytes(params.syndrome_bytes, "little")
    return ciphertext, shake_256(b"\1" + e.to_bytes(n // 8, "little") + ciphertext).digest(32)


def decap(secret_key, ciphertext):
    support, weights, s = secret_key
    received = syndrome(support, weights, int.from_bytes(ciphertext, "little"), rows)
    locator, _ = mceliece.berlekamp_massey(field, received)
    values = mceliece.evaluate(field, locator, support)
    e = sum(1 << position for position, value in enumerate(values) if value == 0)
    good = syndrome(support, weights, e, n) == received and e.bit_count() == t
    message = b"\1" + e.to_bytes(n // 8, "little") if good else b"\0" + s
    return shake_256(message + ciphertext).digest(32)


seed = os.urandom(32)
public_key, secret_key = keygen(seed)
ciphertext, shared_secret = encap(public_key)
assert decap(secret_key, ciphertext) == shared_secret

standard_keys = mceliece.keygen(params, seed)
assert public_key == standard_keys[0]
assert shared_secret == mceliece.decap(params, standard_keys[1], ciphertext)

print(f"{params.name}: the key and the shared secret equal the reference model's")
print(f"systemization, all attempts {systemizer.cycle:10,} cycles")
print(f"encoding                    {encoder.cycle:10,} cycles")
print(f"the two syndromes           {syndromes.cycle:10,} cycles")
