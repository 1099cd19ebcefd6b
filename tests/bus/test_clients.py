"""The exported Verilog under cocotbext-axi, -wishbone and -apb, in a four-state simulator."""

import pickle
import re
from pathlib import Path
from random import Random

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from mc_hw.bus.mmio.ports import SidePorts
from mc_hw.bus.mmio.register_map import identity_words
from mc_hw.flow import to_verilog
from mc_hw.kem import McEliece, McElieceConfig
from mc_hw.spec import model

from support import MCELIECE_TOY, ROUND_4_TOY, need_program, toy_core

BENCH = Path(__file__).with_name("cocotb_bench.py")


def mceliece_toy(**options):
    return McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), **options)


def known_answer(params):
    """An exchange, in which McEliece's ENCAP needs more than one round."""
    for seed in range(100):
        rng, drawn = Random(seed), []

        def draw(size, rng=rng, drawn=drawn):
            request = rng.randbytes(size)
            drawn.append(request + bytes(-size % 8))
            return request

        pk, sk = model.keygen(params, draw)
        ct, ss = model.encap(params, pk, draw)
        split = len(params.keygen_requests)
        if len(drawn[split:]) > 1:
            keygen, encap = b"".join(drawn[:split]), b"".join(drawn[split:])
            answer = {"pk": pk, "sk": sk, "ct": ct, "ss": ss}
            return answer | {"keygen_random": keygen, "encap_random": encap}
    raise AssertionError("no seed needs a second round")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


@pytest.mark.parametrize(
    ("bus", "dma", "make", "options"),
    [
        ("axi-lite", True, toy_core, {"width": 128, "export_key": False}),
        slow("wishbone", False, mceliece_toy, {"width": 32}),
        slow("apb", False, toy_core, {"width": 32}),
        slow("axi-lite", False, toy_core, {"params": ROUND_4_TOY, "width": 256}),
        slow("wishbone", True, mceliece_toy, {}),
    ],
)
def test_other_peoples_clients(bus, dma, make, options, tmp_path, monkeypatch):
    need_program("iverilog")
    core = make(**options)
    verilog = to_verilog(core, name="kem", bus=bus, dma=dma, resetn=bus == "axi-lite")
    top = re.search(r"^module kem\(.*?^endmodule", verilog, re.S | re.M)[0]
    case = known_answer(core.params) | {
        "bus": bus,
        "ports": SidePorts(dma=dma).streams(core),
        "identity": list(identity_words(core, SidePorts(dma=dma))),
        "outputs": re.findall(r"^  output wire (?:\S+ )?(\w+),?$", top, re.M),
    }
    assert "irq" in case["outputs"]
    (tmp_path / "kem.v").write_text(verilog)
    (tmp_path / "case").write_bytes(pickle.dumps(case))
    monkeypatch.syspath_prepend(BENCH.parent)
    runner = get_runner("icarus")
    runner.build(sources=[tmp_path / "kem.v"], hdl_toplevel="kem", build_dir=tmp_path)
    environment = {"BUS_CASE": str(tmp_path / "case"), "COCOTB_LOG_LEVEL": "WARNING"}
    results = runner.test(BENCH.stem, "kem", extra_env=environment)
    assert get_results(results) == (BENCH.read_text().count("\n@test\n"), 0)
