import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest
from amaranth.back import rtlil
from amaranth.hdl import Fragment, Shape
from mc_hw.boards import BoardTop

from mc_hw.flow import companion_files, synthesize, to_verilog
from mc_hw.host import Bench, Driver, Simulator
from mc_hw.kem import (
    HQC,
    FrameSizes,
    HQCConfig,
    KEMSignature,
    Op,
    Status,
    frame_layout,
    frame_sizes,
)

from support import TOY, toy_core


@pytest.mark.parametrize(
    ("take", "expected"),
    [
        (to_verilog, "core must be an HQC or a McEliece"),
        (partial(companion_files, verilog="kem.v"), "core must be"),
        (partial(BoardTop, clock_hz=100e6), "core must be"),
        (Simulator, "core must be"),
        (Driver, "device must be a Simulator"),
        (Bench, "component must be an Amaranth component"),
        (synthesize, "component must be"),
    ],
)
def test_a_wrong_kind_of_argument_is_named_but_never_shown_if_bytes(take, expected):
    with pytest.raises(TypeError, match=f"{expected}.*, not 'hqc-1'$"):
        take("hqc-1")
    with pytest.raises(TypeError, match=r"not of type bytes$"):
        take(b"a key")


def test_codes():
    assert [op.name for op in map(Op, range(6))] == [
        *("NONE", "KEYGEN", "ENCAP", "LOAD_KEY", "DECAP", "ZEROIZE")
    ]
    assert [status.name for status in map(Status, range(5))] == [
        *("OK", "BAD_LENGTH", "BAD_PADDING", "NO_KEY", "UNSUPPORTED")
    ]
    assert Shape.cast(Op).width == Shape.cast(Status).width == 8


def test_signature_and_sizes():
    core = toy_core(ops={Op.ENCAP}, width=32)
    Fragment.get(core, None)
    assert core.signature == KEMSignature(32) != KEMSignature(64)
    assert list(core.signature.members) == [
        *("cmd", "random", "public_in", "secret_in"),
        *("public_out", "secret_out", "shared_out", "status"),
    ]
    assert [(name, f.width) for name, f in frame_layout(32)] == [
        ("data", 32),
        ("keep", 4),
        ("last", 1),
    ]
    assert frame_sizes("hqc-5") == FrameSizes(
        public_key=7237, secret_key=32, ciphertext=14421, shared_secret=32
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params": "hqc-2"}, "one of hqc-1, hqc-3, hqc-5.*not 'hqc-2'"),
        ({"params": 1}, "one of hqc-1.*not 1"),
        ({"params": replace(TOY, wr=7)}, "wr must be even"),
        ({"profile": "huge"}, "'fast'.*not 'huge'"),
        ({"width": 48}, "32, 64, 128, 256, 512, not 48"),
        ({"width": 64.0}, "not 64.0"),
        ({"ops": set()}, "non-empty subset"),
        ({"ops": {Op.ZEROIZE}}, "Op.DECAP, not.*ZEROIZE"),
        ({"ops": "encap"}, "not 'encap'"),
        ({"ops": Op.ENCAP}, "a set of"),
        ({"export_key": "no"}, "True, False, not 'no'"),
    ],
)
def test_wrong_arguments_name_the_value_and_the_rule(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        HQC(**{"params": "hqc-1", **arguments})


def test_wrong_knobs():
    with pytest.raises(ValueError, match="lanes must be from 1 to 64, not 0"):
        HQCConfig(lanes=0)


def test_a_core_elaborates_the_same_twice():
    core = toy_core(ops={Op.KEYGEN})
    assert rtlil.convert(core) == rtlil.convert(core)


def test_importing_a_core_pulls_in_only_amaranth():
    script = (
        "import sys, amaranth.lib.wiring, amaranth.lib.memory; before = set(sys.modules)\n"
        "import mc_hw.kem\n"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(imported) <= {"amaranth", "mc_hw"}
