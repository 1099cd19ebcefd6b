"""keygen, encap and decap."""

import base64
import os
import stat
import tracemalloc
from pathlib import Path

import pytest

from mc_hw.cli.files import Output, read_limited
from mc_hw.spec import hqc

from public_interface import checked_json
from support import exchange, flip

CORE = "hqc-1 --width 128"
_, _, PK, SK, CT, SS = exchange(hqc.HQC_1, 0)


def test_round_trip(run):
    checked_json("keygen", run(f"keygen {CORE} --pk pk --sk sk --json").stdout)
    report = checked_json("encap", run(f"encap {CORE} --pk pk --ct ct --ss ss --json").stdout)
    assert report["cycles"] > 0
    checked_json("decap", run(f"decap {CORE} --sk sk --ct ct --ss ss2 --device sim --json").stdout)
    files = {path.name: path.read_bytes() for path in Path().iterdir()}
    assert sorted(files) == ["ct", "pk", "sk", "ss", "ss2"]
    assert files["ss"] == files["ss2"] == hqc.decap(hqc.HQC_1, files["sk"], files["ct"])
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in ("sk", "ss", "ss2")} == {0o600}


@pytest.mark.parametrize(
    "spelling",
    [
        lambda data: data.hex().encode(),
        lambda data: f"\ufeff{data.hex().upper()}\r\n".encode(),
        lambda data: f"0x{data.hex()}\n".encode("utf-16"),
        lambda data: data.hex("\n", -30).encode(),
        lambda data: data.hex(":").encode(),
    ],
)
def test_hex_text_is_read(run, spelling):
    Path("sk").write_bytes(spelling(SK))
    Path("ct").write_bytes(spelling(CT))
    run(f"decap {CORE} --sk sk --ct ct --ss ss")
    assert Path("ss").read_bytes() == SS


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (PK[:-1], "truncated at 2240 bytes"),
        (PK + b"\n", "too long at 2242 bytes"),
        (bytes(9 << 20), "over 8 MiB"),
        (bytes(4514), "public key of hqc-3 (v5.1)"),
        (bytes(2249), "hqc-128 (2023-04-30)"),
        (CT, "a ciphertext of hqc-1"),
        (PK[:99].hex().encode(), "as hex text, is truncated at 99 bytes"),
        (PK.hex()[:-1].encode(), "odd digit count"),
        (b"the key is in the drawer\n", "is text, but not plain hex"),
        (flip(PK, 8 * len(PK) - 1), "padding bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_key_gets_one_line_and_no_output(run, contents, cause):
    if contents is not None:
        Path("pk").write_bytes(contents)
    (line,) = run(f"encap {CORE} --pk pk --ct ct --ss ss", 2).output.splitlines()
    assert cause in line
    assert "has 2241 bytes" in line
    assert {path.name for path in Path().iterdir()} <= {"pk"}


def test_a_dash_is_not_taken_for_a_file_name(run):
    assert "--sk takes no '-'" in run(f"keygen {CORE} --pk pk --sk -", 2).output
    assert not list(Path().iterdir())


def test_half_a_hex_key_is_not_taken_for_a_raw_one(run):
    Path("sk").write_text(SK.hex()[:32])
    assert "as hex text, is truncated" in run(f"decap {CORE} --sk sk --ct ct --ss ss", 2).output


def test_nothing_is_overwritten_without_force(run):
    Path("sk").write_bytes(b"precious")
    Path("sk").chmod(0o644)
    assert "sk exists; use --force" in run(f"keygen {CORE} --pk pk --sk sk", 2).output
    assert [path.read_bytes() for path in Path().iterdir()] == [b"precious"]
    run(f"keygen {CORE} --pk pk --sk sk --force")
    assert hqc.keygen(hqc.HQC_1, Path("sk").read_bytes())[0] == Path("pk").read_bytes()
    assert stat.S_IMODE(Path("sk").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("keygen hqc-1 --pk key --sk ./key", "named twice"),
        ("keygen hqc-1 --pk nowhere/pk --sk new", "there is no folder"),
        ("keygen hqc-1 --pk . --sk new --force", "is a folder"),
        ("keygen hqc-1 --pk pk --sk new --no-export-key", "would be lost"),
        ("keygen hqc-1 --pk pk --sk new --ops encap", "needs keygen among --ops"),
        ("decap hqc-1 --sk sk --ct ct --ss sk --force", "named twice"),
    ],
)
def test_impossible_outputs(run, line, cause):
    Path("sk").write_bytes(SK)
    Path("ct").write_bytes(CT)
    assert cause in run(line, 2).output
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"sk": SK, "ct": CT}


def test_a_failed_write_leaves_no_file(run, monkeypatch):
    synced = []

    def fill_disk(descriptor):
        if synced:
            raise OSError(28, "No space left on device")
        synced.append(descriptor)

    monkeypatch.setattr(os, "fsync", fill_disk)
    assert "cannot write pk: No space" in run(f"keygen {CORE} --pk pk --sk sk", 2).output
    assert list(Path().iterdir()) == []


def test_a_wrapped_key_is_named(run):
    def tagged(tag, body):
        return bytes([tag, 0x82]) + len(body).to_bytes(2) + body

    der = tagged(0x30, bytes.fromhex("300706052a03040506") + tagged(0x03, b"\0" + PK))
    pem = b"-----BEGIN PUBLIC KEY-----\n" + base64.encodebytes(der) + b"-----END PUBLIC KEY-----\n"
    for word, contents in [("DER", der), ("DER", der.hex().encode()), ("PEM", pem)]:
        Path("pk").write_bytes(contents)
        assert f"wrapped in {word}" in run(f"encap {CORE} --pk pk --ct ct --ss ss", 2).stderr


def test_a_redirected_output_is_written_where_the_shell_left_it(run):
    Path("sk").write_bytes(SK)
    Path("ct").write_bytes(CT)
    Path("log").write_bytes(b"earlier")
    with Path("log").open("ab") as log, Path("sk").open("ab") as key:
        for force in ("", "--force"):
            run(f"decap {CORE} --sk sk --ct ct --ss /dev/fd/{log.fileno()} {force}")
        for line in (
            f"decap {CORE} --sk sk --ct ct --ss /dev/fd/{key.fileno()}",
            f"keygen {CORE} --sk log --pk /dev/fd/{log.fileno()} --force",
        ):
            assert "named twice" in run(line, 2).stderr
    assert (Path("log").read_bytes(), Path("sk").read_bytes()) == (b"earlier" + SS + SS, SK)
    assert Output(Path("/dev/stdout")).descriptor == 1


def test_a_small_file_takes_little_memory_under_a_large_limit(tmp_path):
    (tmp_path / "small").write_bytes(b"small")
    tracemalloc.start()
    assert read_limited(tmp_path / "small", 512 << 20, "") == b"small"
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 << 20
