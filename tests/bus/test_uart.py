"""The UART, against waveforms that are made and read here."""

from random import Random

import pytest
from amaranth.sim import Simulator

from mc_hw.bus.serial.uart import UartReceiver, UartTransmitter, divisor_for
from mc_hw.bus.serial.wire import DEFAULT_BAUD

DATA = bytes([0x00, 0xFF, 0x55, 0x80, 0x01]) + Random(0).randbytes(5)


def bits_of(data):
    return [bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]


def simulate(component, testbench):
    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()


def received(divisor, levels):
    uart, got = UartReceiver(divisor), []

    async def testbench(ctx):
        for level in [1] * 5 + levels + [1] * divisor:
            ctx.set(uart.rx, level)
            *_, valid, byte = await ctx.tick().sample(uart.o.valid, uart.o.payload)
            got.extend([byte] * valid)

    simulate(uart, testbench)
    return bytes(got)


def waveform(bits, period):
    return [bits[int(cycle / period)] for cycle in range(int(len(bits) * period))]


@pytest.mark.parametrize(("divisor", "period"), [(4, 4), (5, 5), (25, 24), (25, 25), (25, 26)])
def test_the_receiver_follows_a_sender_that_is_off(divisor, period):
    assert received(divisor, waveform(bits_of(DATA), period)) == DATA


def test_a_glitch_and_a_break_give_no_byte():
    glitch, pause, line_break = [0] * 3, [1] * 30, [0] * 700
    levels = glitch + pause + line_break + pause + waveform(bits_of(b"ok"), 25)
    assert received(25, levels) == b"ok"


@pytest.mark.parametrize("divisor", [4, 25])
def test_the_transmitter_holds_each_bit(divisor):
    uart, levels = UartTransmitter(divisor), []

    async def testbench(ctx):
        for byte in DATA:
            ctx.set(uart.i.valid, 1)
            ctx.set(uart.i.payload, byte)
            await ctx.tick().until(uart.i.ready)
            for _ in range(10 * divisor):
                levels.append((await ctx.tick().sample(uart.tx))[-1])

    simulate(uart, testbench)
    assert levels == waveform(bits_of(DATA), divisor)


def test_the_rate_must_suit_the_clock():
    assert divisor_for(100e6, DEFAULT_BAUD) * DEFAULT_BAUD == 100e6
    assert divisor_for(100e6, 115_200) == 868
    with pytest.raises(ValueError, match="the nearest to 12,000,000 is 12,500,000"):
        divisor_for(100e6, 12_000_000)
    with pytest.raises(ValueError, match="baud must be at least 1"):
        divisor_for(100e6, 0)
