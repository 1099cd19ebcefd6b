"""Bytes in, bytes out: one driver for simulated cores and boards, and known-answer files."""

from ._bench import Bench, SimulationError, Transfer
from ._driver import CommandError, Device, Driver, Response
from ._frames import pack_frame, pack_words, unpack_frame
from ._kat import KnownAnswer, check_answer, format_rsp, known_answers, parse_rsp
from ._line import LinkError
from ._port import Port
from ._serial import SerialDevice
from ._simulator import Simulator

__all__ = [
    "Bench",
    "CommandError",
    "Device",
    "Driver",
    "KnownAnswer",
    "LinkError",
    "Port",
    "Response",
    "SerialDevice",
    "SimulationError",
    "Simulator",
    "Transfer",
    "check_answer",
    "format_rsp",
    "known_answers",
    "pack_frame",
    "pack_words",
    "parse_rsp",
    "unpack_frame",
]
