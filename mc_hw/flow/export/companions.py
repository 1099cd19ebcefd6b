"""What goes with exported Verilog: a FuseSoC core file, a testbench, and the files of a bus."""

import json
import os
import re
from importlib import metadata

from ...bus.mmio.ports import SidePorts
from ...kem import KEM
from ...kem.shell.commands import check_core, check_plain_ports
from ...spec.randomness import DEFAULT_MIN_ENTROPY
from . import testbench as bench
from .c_driver import c_files
from .descriptions import cmsis_svd, system_rdl
from .verilog import DEFAULT_NAME, check_bus, check_module_name, heading

ENDINGS = (".core", ".h", ".c", ".rdl", ".svd", "_tb.v")
_VERILOG = "verilogSource-2005"


def _core_file(core: KEM, name: str, filesets: dict[str, dict[str, str]]) -> str:
    """Only ``rtl`` and ``tb`` are in a target: a simulator would take C for part of the bench."""
    description = f"{core.params.name} key encapsulation, revision {core.params.revision}"
    if core.levels:
        description += f", levels {','.join(map(str, core.levels))}"
    lines = [
        f"name: {json.dumps('::' + name + ':' + metadata.version('mc-hw'))}",
        f"description: {json.dumps(description)}",
        "filesets:",
    ]
    for fileset, files in filesets.items():
        lines += [f"  {fileset}:", "    files:"]
        lines += [
            f"      - {json.dumps(file)}: {{file_type: {kind}}}" for file, kind in files.items()
        ]
    lines += ["targets:", "  default:", "    filesets: [rtl]", f"    toplevel: {json.dumps(name)}"]
    if "tb" in filesets:
        lines += ["  sim:", "    filesets: [rtl, tb]", f"    toplevel: {json.dumps(name + '_tb')}"]
        lines += ["    default_tool: icarus", "    tools:", "      verilator: {mode: binary}"]
    return "".join(f"{line}\n" for line in lines)


def stem_of(verilog: str) -> str:
    return verilog.rpartition(".")[0] or verilog


def companion_files(
    core: KEM,
    verilog: str | os.PathLike[str],
    *,
    name: str = DEFAULT_NAME,
    bus: str = "stream",
    dma: bool = False,
    secret_ports: bool = False,
    random_port: bool = False,
    entropy_port: bool = False,
    min_entropy: float = DEFAULT_MIN_ENTROPY,
    resetn: bool = False,
    testbench: bool = False,
) -> dict[str, str]:
    """The files that belong beside the file called ``verilog``, by their names.

    ``kem.v`` gets ``kem.core`` for FuseSoC, and with ``testbench`` ``kem_tb.v``. For a bus it also
    gets the registers as ``kem.rdl`` and ``kem.svd``, and ``kem.h`` and ``kem.c``, in which all
    names start with ``name``. Give the same other arguments as to :func:`to_verilog`.
    """
    check_core(core)
    check_module_name(name)
    ports = SidePorts(
        dma=dma,
        secret_ports=secret_ports,
        random_port=random_port,
        entropy_port=entropy_port,
        min_entropy=min_entropy,
    )
    check_bus(bus, ports)
    if bus != "stream":
        check_plain_ports(core, "a bus")
    verilog = os.fspath(verilog)
    if not re.fullmatch(r"\w[\w .+-]*", verilog, re.ASCII):
        raise ValueError(
            "the file's name must have only ASCII letters, digits, spaces and _.+-, "
            f"unlike {verilog!r}"
        )
    stem, top = stem_of(verilog), heading(core, bus, ports)
    files, filesets = dict[str, str](), {"rtl": {verilog: _VERILOG}}
    if bus != "stream":
        files |= {file: top + text for file, text in c_files(core, name, stem, ports).items()}
        files[f"{stem}.rdl"] = top + system_rdl(core, name, ports)
        files[f"{stem}.svd"] = cmsis_svd(core, name, ports, heading(core, bus, ports, comment=" "))
        filesets["driver"] = {f"{stem}.c": "cSource", f"{stem}.h": "cSource, is_include_file: true"}
        filesets["registers"] = {f"{stem}.rdl": "systemRDL", f"{stem}.svd": "user"}
    if testbench:
        text = bench.testbench(core, name=name, resetn=resetn, bus=bus, ports=ports)
        files[f"{stem}_tb.v"], filesets["tb"] = top + text, {f"{stem}_tb.v": _VERILOG}
    described = heading(core, bus, ports, comment="#") + _core_file(core, name, filesets)
    files = {f"{stem}.core": f"CAPI=2:\n{described}", **files}
    if verilog in files:
        raise ValueError(f"{verilog!r} is the name of a file beside the Verilog; take one in .v")
    return files
