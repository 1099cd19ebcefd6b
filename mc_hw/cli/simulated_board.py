"""``--device FILE.bit``: a board that runs a bitstream, in simulation."""

from pathlib import Path

from ..flow.xc7.bitstream import MAX_BYTES, part_in, read_frames
from ..flow.xc7.build import part_of
from ..flow.xc7.decode import decode
from ..flow.xc7.simulation import SimulatedPort, Simulation
from .build import board_catalog
from .common import BadInput
from .files import read_limited


def simulated_port(path: Path) -> SimulatedPort:
    """The serial port of that board whose FPGA and pins the bitstream is for."""
    data = read_limited(path, MAX_BYTES, "expected a bitstream from `mc-hw build`")
    try:
        part = part_in(data)
        chip = decode(part, read_frames(part, data))
        if chip.faults:
            raise ValueError(f"it is damaged, or has cells without a model: {chip.faults[0].text}")
        catalog = board_catalog()
        for platform in (kind() for kind in catalog.BOARDS.values()):
            pins = catalog.pins_of(platform)
            if part_of(platform).folder() == part.folder() and pins.tx in chip.circuit.cells:
                simulation = Simulation(chip.circuit, pins.resting)
                listens = {pins.clock, pins.rx} <= simulation.inputs.keys()
                if listens and pins.tx in simulation.outputs:
                    clock = {"clock": pins.clock, "clock_hz": platform.default_clk_frequency}
                    return SimulatedPort(str(path), simulation, rx=pins.rx, tx=pins.tx, **clock)
        raise ValueError(
            f"it uses the clock and serial pins of none of {', '.join(catalog.BOARDS)}"
        )
    except ValueError as error:
        raise BadInput(f"cannot simulate {path}: {error}") from error
