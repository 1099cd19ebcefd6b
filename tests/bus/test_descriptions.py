"""The SystemRDL and the CMSIS-SVD file, read by their standard parsers, against a running core."""

import pytest
from cmsis_svd.parser import SVDParser
from mc_hw.formal.claims.buses import StandIn
from systemrdl import RDLCompiler, warnings

from mc_hw.bus import AXI4Lite
from mc_hw.flow import companion_files
from mc_hw.host import Bench


def written(folder, ending, core, name, **ports):
    files = companion_files(core, "kem.v", name=name, bus="apb", **ports)
    (path := folder / f"kem{ending}").write_text(files[path.name])
    return str(path)


def from_rdl(folder, core, name="kem", **ports):
    """For each address: that software may read it and write it, and its fields."""
    compiler = RDLCompiler(error_flags=warnings.ALL & ~warnings.MISSING_RESET)
    compiler.compile_file(written(folder, ".rdl", core, name, **ports))
    return {
        r.absolute_address: (
            r.has_sw_readable,
            r.has_sw_writable,
            {f.inst_name: (f.low, f.width, f.get_property("reset") or 0) for f in r.fields()},
        )
        for r in compiler.elaborate(name).top.registers(unroll=True)
    }


def from_svd(folder, core, name="kem", **ports):
    path = written(folder, ".svd", core, name, **ports)
    (peripheral,) = SVDParser.for_xml_file(path).get_device(xml_validation=True).get_peripherals()

    def fields(register):
        places = {f.name: (f.bit_offset, f.bit_width) for f in register.get_fields()}
        return {n: (*p, register.reset_value >> p[0] & (1 << p[1]) - 1) for n, p in places.items()}

    return {
        r.address_offset: ("read" in r.access.value, "write" in r.access.value, fields(r))
        for r in peripheral.get_registers()
    }


@pytest.mark.parametrize("ports", [{}, {"dma": True, "secret_ports": True, "random_port": True}])
def test_both_say_what_the_hardware_does(ports, tmp_path):
    core = StandIn(width=32, levels=(1,))
    described, bench = from_rdl(tmp_path, core, **ports), Bench(AXI4Lite(core, **ports))
    assert from_svd(tmp_path, core, **ports) == described
    for address in range(0, 4096, 4):
        readable, writable, fields = described.get(address, (False, False, {}))
        bench.reset()
        bench.send("bus.ar", [address])
        error, value = divmod(bench.wait("bus.r")[0].payload, 1 << 32)
        assert (not error) == readable, hex(address)
        if address != 0x114:  # TOTAL_CYCLES counts the wipe
            assert value == sum(reset << low for low, _, reset in fields.values()), hex(address)
        bench.send("bus.aw", [address])
        bench.send("bus.w", [0xF << 32])
        assert (not bench.wait("bus.b")[0].payload) == writable, hex(address)


def test_a_name_may_be_a_keyword(tmp_path):
    core = StandIn(width=32)
    core._MustUse__silence = True
    assert from_rdl(tmp_path, core, "field") == from_svd(tmp_path, core, "field")
