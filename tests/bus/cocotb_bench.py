"""Runs inside Icarus: other people's bus clients against an exported core.

The clients raise at any unknown bit that they read, and `watch` at one on any other output.
"""

import os
import pickle
from itertools import count
from pathlib import Path
from random import Random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, gather
from cocotbext import apb, axi
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from mc_hw.bus.mmio import register_map
from mc_hw.bus.mmio.register_map import (
    COMMAND,
    CONTROL,
    COUNTS,
    IRQ_ENABLE,
    RESULTS,
    STATUS,
    WINDOWS,
)
from mc_hw.kem import Op

CASE = pickle.loads(Path(os.environ["BUS_CASE"]).read_bytes())
BUSY, DONE, ERROR = (STATUS[name].mask for name in ("BUSY", "DONE", "ERROR"))
ABORT, WIPE = (CONTROL[name].mask for name in ("ABORT", "WIPE"))
test = cocotb.test(timeout_time=400_000, timeout_unit="step")


def pauses(seed):
    rng = Random(seed)
    return (rng.random() < 0.3 for _ in count())


class AXIClient:
    def __init__(self, dut, clock, reset):
        self.master = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axi"), clock, *reset)
        write, read = self.master.write_if, self.master.read_if
        channels = [write.aw_channel, write.w_channel, write.b_channel]
        for seed, channel in enumerate([*channels, read.ar_channel, read.r_channel]):
            channel.set_pause_generator(pauses(seed))

    async def read(self, offset, words=1):
        answer = await self.master.read(offset, 4 * words)
        return answer.data, answer.resp == axi.AxiResp.OKAY

    async def write(self, offset, data):
        return (await self.master.write(offset, data)).resp == axi.AxiResp.OKAY


class WishboneClient:
    def __init__(self, dut, clock, _reset):
        names = {name: f"{name}_i" for name in ("cyc", "stb", "we", "adr", "sel")}
        names |= {"datwr": "dat_i", "datrd": "dat_o", "ack": "ack_o", "err": "err_o"}
        self.master = WishboneMaster(dut, "wb", clock, timeout=20, signals_dict=names)
        self.rng = Random(0)

    async def cycle(self, offset, words, sel=0xF):
        operations = [
            WBOp(offset // 4 + i, word, idle=self.rng.choice([0, 0, 1, 3]), sel=sel, acktimeout=4)
            for i, word in enumerate(words)
        ]
        replies = await self.master.send_cycle(operations)
        assert len(replies) == len(words)
        data = b"".join(int(reply.datrd).to_bytes(4, "little") for reply in replies)
        return data, all(reply.ack == 1 for reply in replies)

    async def read(self, offset, words=1):
        return await self.cycle(offset, [None] * words)

    async def write(self, offset, data):
        words = [int.from_bytes(data[i : i + 4], "little") for i in range(0, len(data), 4)]
        return (await self.cycle(offset, words, (1 << min(len(data), 4)) - 1))[1]


class APBClient:
    """Its master wants to be told beforehand that an error is due, so the line is watched here."""

    def __init__(self, dut, clock, _reset):
        bus = apb.Apb4Bus.from_prefix(dut, "s_apb", optional_signals=["penable", "pstrb", "pprot"])
        self.master, self.dut, self.errors = apb.ApbMaster(bus, clock), dut, 0
        cocotb.start_soon(self.watch())

    async def watch(self):
        while True:
            await RisingEdge(self.dut.s_apb_pslverr)
            self.errors += 1

    async def read(self, offset, words=1):
        before = self.errors
        data = [await self.master.read(offset + 4 * word) for word in range(words)]
        return b"".join(data), self.errors == before

    async def write(self, offset, data):
        before = self.errors
        for start in range(0, len(data), 4):
            word = data[start : start + 4]
            await self.master.write(offset + start, word.ljust(4, b"\0"), (1 << len(word)) - 1)
        return self.errors == before


CLIENTS = {"axi-lite": AXIClient, "wishbone": WishboneClient, "apb": APBClient}


class Host:
    async def open(self, dut):
        self.dut, resetn = dut, CASE["bus"] == "axi-lite"
        self.clock, reset = (dut.aclk, dut.aresetn) if resetn else (dut.clk, dut.rst)
        reset.value = not resetn
        Clock(self.clock, 2).start(start_high=False)
        await FallingEdge(self.clock)
        self.bus = CLIENTS[CASE["bus"]](dut, self.clock, (reset, not resetn))
        self.ports = {}
        for seed, name in enumerate(CASE["ports"]):
            kind = axi.AxiStreamSink if name == "public_out" else axi.AxiStreamSource
            bus = axi.AxiStreamBus.from_prefix(dut, name)
            self.ports[name] = kind(bus, self.clock, reset, not resetn)
            self.ports[name].set_pause_generator(pauses(seed))
        await RisingEdge(self.clock)
        reset.value = resetn
        cocotb.start_soon(self.watch())
        assert await self.settle() == "WIPED"
        assert not await self.get(STATUS) & (DONE | ERROR)
        return self

    async def watch(self):
        outputs = [getattr(self.dut, name) for name in CASE["outputs"]]
        while True:
            await ClockCycles(self.clock, 7)
            assert all(port.value.is_resolvable for port in outputs)

    async def get(self, register):
        data, accepted = await self.bus.read(register.offset)
        assert accepted
        return int.from_bytes(data, "little")

    async def put(self, register, value):
        assert await self.bus.write(register.offset, value.to_bytes(4, "little"))

    async def failed(self):
        """Whether ERROR is set. It must stay so until it is cleared, as it is here."""
        flags = {await self.get(STATUS) & ERROR for _ in range(2)}
        await self.put(STATUS, ERROR)
        assert len(flags) == 1 and not await self.get(STATUS) & ERROR
        return flags == {ERROR}

    async def settle(self):
        while (status := await self.get(STATUS)) & BUSY:
            await ClockCycles(self.clock, 20)
        return {code: name for name, code in RESULTS.items()}[status >> STATUS["RESULT"].low]

    async def run(self, op, *, until=None, **inputs):
        """The result and the outputs; or only these, as soon as the window `until` opens."""
        for name in set(inputs) & set(self.ports):
            await self.ports[name].send(inputs.pop(name))
        inputs = {name: data + b"\xa5" * (-len(data) % 4) for name, data in inputs.items()}
        outputs = {}
        await self.put(COMMAND, op.value)
        while (status := await self.get(STATUS)) & BUSY:
            opened = [name for name in WINDOWS if status & STATUS[name.upper()].mask]
            if until in opened:
                return outputs
            if not opened:
                await ClockCycles(self.clock, 20)
            for name in opened:
                words, offset = await self.get(COUNTS[name]), WINDOWS[name].offset
                if name in inputs:
                    assert 0 < 4 * words <= len(inputs[name])
                    assert await self.bus.write(offset, inputs[name][: 4 * words])
                    inputs[name] = inputs[name][4 * words :]
                else:
                    outputs[name] = outputs.get(name, b"") + (await self.bus.read(offset, words))[0]
        assert status & (DONE | ERROR) == DONE and not any(inputs.values())
        if "public_out" in self.ports and not self.ports["public_out"].empty():
            outputs["public_out"] = padded(bytes(self.ports["public_out"].recv_nowait()))
        return await self.settle(), outputs

    async def load_key(self):
        assert await self.run(Op.LOAD_KEY, secret_in=CASE["sk"]) == ("OK", {})

    async def check_decap(self):
        assert await self.run(Op.DECAP, public_in=CASE["ct"]) == ("OK", {"shared_out": CASE["ss"]})


def padded(data):
    return data + bytes(-len(data) % 4)


@test
async def known_answers(dut):
    host = await Host().open(dut)
    keys = {"public_out": padded(CASE["pk"]), "secret_out": padded(CASE["sk"])}
    if "random" in host.ports:
        del keys["secret_out"]
    assert await host.run(Op.KEYGEN, random=CASE["keygen_random"]) == ("OK", keys)
    sent = {"public_out": padded(CASE["ct"]), "shared_out": CASE["ss"]}
    assert await host.run(Op.ENCAP, random=CASE["encap_random"], public_in=CASE["pk"]) == (
        "OK",
        sent,
    )
    await host.check_decap()


@test
async def wrong_accesses(dut):
    host = await Host().open(dut)
    identity = b"".join(word.to_bytes(4, "little") for word in CASE["identity"])
    assert await host.bus.read(0, len(identity) // 4) == (identity, True)
    assert not await host.failed()
    absent = [WINDOWS[name].offset for name in CASE["ports"]]
    for offset in (
        0x050,
        0x118,
        0x218,
        0xFFC,
        COMMAND.offset,
        WINDOWS["secret_in"].offset,
        *absent,
    ):
        assert await host.bus.read(offset) == (bytes(4), False)
    assert await host.failed()
    for offset in (0x000, 0x118, register_map.CYCLES.offset, WINDOWS["shared_out"].offset, *absent):
        assert not await host.bus.write(offset, b"\1\0\0\0")
    assert not await host.bus.write(COMMAND.offset, b"\1")
    assert await host.failed() and not await host.get(STATUS) & BUSY

    assert await host.bus.read(WINDOWS["shared_out"].offset) == (bytes(4), True)
    assert await host.failed()
    await host.put(WINDOWS["secret_in"], 1)
    assert await host.failed()
    assert await host.run(Op.NONE) == ("UNSUPPORTED", {})


@test
async def interrupt_and_wipe(dut):
    host = await Host().open(dut)
    await host.load_key()
    await host.put(IRQ_ENABLE, STATUS["SHARED_OUT"].mask | ERROR)
    assert not dut.irq.value
    await host.run(Op.DECAP, until="shared_out", public_in=CASE["ct"])
    assert dut.irq.value
    await host.put(COMMAND, Op.ZEROIZE.value)
    assert await host.failed()
    assert await host.bus.read(WINDOWS["shared_out"].offset) == (CASE["ss"][:4], True)

    await host.put(IRQ_ENABLE, DONE)
    await host.put(CONTROL, WIPE)
    assert await host.bus.read(WINDOWS["shared_out"].offset) == (bytes(4), True)
    assert await host.failed() and not dut.irq.value
    await RisingEdge(dut.irq)
    assert await host.settle() == "WIPED"
    await host.put(STATUS, DONE)
    assert await host.get(IRQ_ENABLE) == DONE and not dut.irq.value
    assert await host.run(Op.DECAP, public_in=CASE["ct"]) == ("NO_KEY", {})


@test
async def abort_keeps_the_key(dut):
    host = await Host().open(dut)
    await host.load_key()
    if "random" in host.ports:
        await host.ports["random"].send(CASE["encap_random"])
    await host.put(COMMAND, Op.ENCAP.value)
    await host.put(CONTROL, ABORT)
    assert await host.settle() == "ABORTED"
    await host.check_decap()


@test
async def awkward_masters(dut):
    host = await Host().open(dut)
    if CASE["bus"] == "axi-lite":
        # Reads and writes at once: neither may starve or get the other's answer.
        reads = [host.get(IRQ_ENABLE) for _ in range(20)]
        writes = [host.put(IRQ_ENABLE, count << 8) for count in range(1, 21)]
        seen = list(await gather(*reads, *writes))[:20]
        assert seen == sorted(seen) and len(set(seen)) > 5
        return
    # A cycle that is given up gets no answer, then or later.
    for patience in (1, 2) if CASE["bus"] == "wishbone" else ():
        dut.wb_adr_i.value, dut.wb_cyc_i.value, dut.wb_stb_i.value = 0, 1, 1
        await ClockCycles(host.clock, patience)
        dut.wb_cyc_i.value = dut.wb_stb_i.value = 0
        await RisingEdge(host.clock)
        assert not dut.wb_ack_o.value
        assert await host.get(IRQ_ENABLE) == 0
