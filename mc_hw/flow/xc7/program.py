"""Loading a bitstream into a board's FPGA."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from amaranth.build.run import LocalBuildProducts
from amaranth.vendor import XilinxPlatform

from ...tools.errors import ToolError
from ...tools.programs import Tool, from_path


def loader() -> Tool:
    remedy = "install openFPGALoader (the package openfpgaloader) or xc3sprog"
    return from_path("openFPGALoader", "--program", remedy, "openFPGALoader")


def check_programmer() -> None:
    # The platforms of all our boards call xc3sprog.
    if not shutil.which(os.environ.get("XC3SPROG", "xc3sprog")):
        loader().require()


def program(platform: XilinxPlatform, bitstream: bytes) -> None:
    """Load a Digilent board until its power is cut, with openFPGALoader if there is one."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "top.bit").write_bytes(bitstream)
        if (tool := loader()).command:
            tool.run(["--cable", "digilent", "top.bit"], Path(scratch))
            return
        try:
            platform.toolchain_program(LocalBuildProducts(scratch), "top")
        except (OSError, subprocess.CalledProcessError) as error:
            raise ToolError(f"the platform's programmer failed: {error}") from error
