"""Bytes in, bytes out: one driver for simulated cores and boards, and known-answer files."""

from ..sim.bench import Bench, SimulationError, Transfer
from .driver import CommandError, Device, Driver, Response
from .frames import pack_frame, pack_words, unpack_frame
from .kat import KnownAnswer, check_answer, format_rsp, known_answers, parse_rsp
from .line import LinkError
from .port import Port
from .serial import SerialDevice
from .simulator import Simulator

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
