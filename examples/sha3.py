"""Use one component alone, here the sponge, in Amaranth's own simulator."""

import hashlib

from amaranth.sim import Simulator

from mc_hw.gates import HashFunction, Sponge

sponge = Sponge(functions=[HashFunction.SHA3_256])


async def send(ctx, port, payload):
    ctx.set(port.payload, payload)
    ctx.set(port.valid, 1)
    await ctx.tick().until(port.ready)
    ctx.set(port.valid, 0)


async def testbench(ctx):
    await send(ctx, sponge.cmd, {"function": HashFunction.SHA3_256, "words": 4})
    await send(ctx, sponge.i, {"data": int.from_bytes(b"abc", "little"), "keep": 0b111, "last": 1})
    ctx.set(sponge.o.ready, 1)
    digest = b""
    for _ in range(4):
        (word,) = await ctx.tick().sample(sponge.o.payload).until(sponge.o.valid)
        digest += word.to_bytes(8, "little")
    assert digest == hashlib.sha3_256(b"abc").digest()
    print(digest.hex())


simulator = Simulator(sponge)
simulator.add_clock(1e-8)
simulator.add_testbench(testbench)
simulator.run()
