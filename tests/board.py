"""A simulated board on the far end of a pseudo-terminal, or of a port in simulated time."""

import os
import select
import threading
import tty
from collections import deque
from contextlib import contextmanager
from random import Random

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.boards.top import BoardTop

from mc_hw.bus.serial.link import Link
from mc_hw.bus.serial.uart import MIN_DIVISOR, UartReceiver, UartTransmitter
from mc_hw.bus.serial.wire import DEFAULT_BAUD
from mc_hw.host import Bench

BYTE_CYCLES = 10 * MIN_DIVISOR + 1


class Bridge(wiring.Component):
    """The USB bridge's UART, wired to a board top or a bare link."""

    def __init__(self, top):
        self.top = top
        bytes_ = stream.Signature(8)
        super().__init__({"i": In(bytes_), "o": Out(bytes_), "busy": Out(1), "fault": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.top = top = self.top
        m.submodules.transmitter = transmitter = UartTransmitter(MIN_DIVISOR)
        m.submodules.receiver = receiver = UartReceiver(MIN_DIVISOR)
        wiring.connect(m, wiring.flipped(self.i), transmitter.i)
        # The LED for traffic glows on, which would keep the simulation running.
        link, fault = (top, top.fault) if isinstance(top, Link) else (top._link, top.leds[3])
        m.d.comb += [
            top.rx.eq(transmitter.tx),
            receiver.rx.eq(top.tx),
            self.o.valid.eq(receiver.o.valid),
            self.o.payload.eq(receiver.o.payload),
            self.busy.eq(link.talking),
            self.fault.eq(fault),
        ]
        return m


def board_bench(core, depth=None):
    """The board top, or with ``depth`` a link whose buffer is so small that toy frames fill it."""
    if depth is None:
        return Bench(Bridge(BoardTop(core, clock_hz=MIN_DIVISOR * DEFAULT_BAUD)))
    return Bench(Bridge(Link(core, divisor=MIN_DIVISOR, depth=depth)))


class Wire:
    """One direction of the line. ``count`` is the bytes that have been sent."""

    def __init__(self):
        self.count, self.cut, self._changes = 0, False, {}

    def damage(self, ahead, change):
        """Replace the byte so far ahead with the bytes ``change(byte)``."""
        self._changes[self.count + ahead] = change

    def carry(self, data):
        start, self.count = self.count, self.count + len(data)
        changes = (self._changes.pop(start + n, lambda byte: [byte]) for n in range(len(data)))
        arrived = [new for change, byte in zip(changes, data, strict=True) for new in change(byte)]
        return b"" if self.cut else bytes(arrived)


class Board:
    """Runs ``bench`` in a thread behind ``port``. Requests wait up to ``latency`` cycles."""

    def __init__(self, bench, latency=0):
        self.bench, self.latency = bench, latency
        self.to_board, self.to_host = Wire(), Wire()
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)
        self._rng, self._stop = Random(0), threading.Event()
        self._turn = threading.Condition()
        self._rested = 0
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self.bench.reset()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)

    @contextmanager
    def at_rest(self):
        """The bench, once it has dealt with all that was sent."""
        with self._turn:
            enough = self._rested + 2
            assert self._turn.wait_for(lambda: self._rested >= enough, timeout=120)
            yield self.bench

    def _run(self):
        bench, unsent, queued, active = self.bench, b"", 0, True
        while not self._stop.is_set():
            readable = select.select([self._master], [], [], 0 if active else 0.005)[0]
            with self._turn:
                if readable:
                    data = self.to_board.carry(os.read(self._master, 1 << 16))
                    bench.run(self._rng.randrange(self.latency + 1))
                    bench.send("i", data)
                    queued += len(data)
                bench.run(50 * BYTE_CYCLES)
                taken, given = bench.collect("i"), bench.collect("o")
                queued -= len(taken)
                unsent += self.to_host.carry(bytes(word.payload for word in given))
                if unsent and select.select([], [self._master], [], 0)[1]:
                    unsent = unsent[os.write(self._master, unsent) :]
                active = bool(queued or taken or given or bench.peek("busy"))
                if not active and not readable:
                    self._rested += 1
                    self._turn.notify_all()


class SimulatedPort:
    """A ``Port`` to ``bench`` in simulated time. Its line garbles all that is not at ``baud``.

    With ``baud=None`` any rate will do. ``writes`` has the rate of each write.
    """

    name = "the simulated port"

    def __init__(self, bench, baud=DEFAULT_BAUD, *, latency=0.0, refuses=lambda baud: False):
        self.latency, self.clock_hz = latency, MIN_DIVISOR * (baud or DEFAULT_BAUD)
        self.delay = 0.0  # of each byte from the bridge to the host
        self.reset_until, self.reset_after_byte = 0.0, None
        self.writes, self.resets, self.closed = [], 0, False
        self._bench, self._board_baud, self._refuses = bench, baud, refuses
        self._baud, self._time, self._rng = None, 0.0, Random(0)
        self._queued, self._given, self._quiet, self._coming = 0, 0, 0, deque()
        bench.reset()

    def set_baud(self, baud):
        self._baud = None
        if self._refuses(baud):
            raise ValueError("no such rate")
        self._baud = baud

    def write(self, data):
        self.writes.append(self._baud)
        self._bench.send("i", self._carry(data))
        self._queued, self._quiet = self._queued + len(data), 0

    def read(self, seconds):
        end = self._time + seconds
        while (due := min(end, self._coming[0][0] if self._coming else end)) > self._time:
            if self._quiet < 3:
                self._step()
            else:
                self._time = due
        data = bytearray()
        while self._coming and self._coming[0][0] <= self._time:
            data += self._coming.popleft()[1]
        return bytes(data)

    def now(self):
        return self._time

    def close(self):
        self.closed = True

    def _carry(self, data):
        intact = self._board_baud in (None, self._baud)
        return data if intact else self._rng.randbytes(len(data))

    def _step(self):
        bench = self._bench
        if self._time < self.reset_until or self._given == self.reset_after_byte:
            bench.reset()
            self.resets, self.reset_after_byte, self._queued = self.resets + 1, None, 0
        bench.run(BYTE_CYCLES - 1)  # at most one byte
        self._time += (BYTE_CYCLES - 1) / self.clock_hz
        self._queued -= len(bench.collect("i"))
        given = bytes(word.payload for word in bench.collect("o"))
        self._given += len(given)
        if given:
            self._coming.append((self._time + self.delay, self._carry(given)))
        active = self._queued or given or (bench.peek("busy") and self._time >= self.reset_until)
        self._quiet = 0 if active else self._quiet + 1
