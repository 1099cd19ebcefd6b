"""Put the HQC core in a design of your own.

The design makes a key pair after reset, sends the public key, and from then on turns each
ciphertext into a session key. The secret key never leaves the core.
"""

import os

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.host import Bench, pack_frame, pack_words, unpack_frame
from mc_hw.kem import HQC, Op, Status, frame_layout, frame_sizes
from mc_hw.spec import hqc


class KeyServer(wiring.Component):
    entropy: In(stream.Signature(64))
    public_key: Out(stream.Signature(frame_layout(32)))
    ciphertext: In(stream.Signature(frame_layout(32)))
    session_key: Out(stream.Signature(frame_layout(64)))
    malformed: Out(8)

    def elaborate(self, platform):
        m = Module()
        m.submodules.kem = kem = HQC("hqc-1", ops={Op.KEYGEN, Op.DECAP}, width=32, export_key=False)
        wiring.connect(m, wiring.flipped(self.entropy), kem.random)
        wiring.connect(m, wiring.flipped(self.ciphertext), kem.public_in)
        wiring.connect(m, kem.public_out, wiring.flipped(self.public_key))
        wiring.connect(m, kem.shared_out, wiring.flipped(self.session_key))

        # DECAP waits for its ciphertext, so the next command can always be on offer.
        op = Signal(Op, init=Op.KEYGEN)
        m.d.comb += [kem.cmd.valid.eq(1), kem.cmd.payload.eq(op), kem.status.ready.eq(1)]
        with m.If(kem.cmd.ready):
            m.d.sync += op.eq(Op.DECAP)
        with m.If(kem.status.valid & (kem.status.payload != Status.OK)):
            m.d.sync += self.malformed.eq(self.malformed + 1)
        return m


def receive(bench, name, size, width):
    words = bench.wait(name, -(-8 * size // width))
    return unpack_frame([word.payload for word in words], width)


if __name__ == "__main__":
    sizes = frame_sizes("hqc-1")
    with Bench(KeyServer()) as bench:
        bench.send("entropy", pack_words(os.urandom(32), 64))
        public_key = receive(bench, "public_key", sizes.public_key, 32)

        # The client is software.
        ciphertext, secret = hqc.encap(hqc.HQC_1, public_key, os.urandom(32))
        bench.send("ciphertext", pack_frame(ciphertext, 32))
        assert receive(bench, "session_key", sizes.shared_secret, 64) == secret
        print(f"Both sides hold the same key after {bench.cycle:,} cycles.")
