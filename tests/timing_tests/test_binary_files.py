"""Binary files of measurements, and `leakage --measurements`."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import trsfile
from mc_hw.timing_tests import measure_files, read_measurements, read_traces, welch_test
from mc_hw.timing_tests.files.writing import TraceWriter
from scalib.metrics import Ttest
from scipy import stats
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter

from public_interface import checked_json

CLASSES = np.r_[0, np.random.default_rng(0).integers(0, 2, 299)]
TRACES = np.random.default_rng(1).integers(20, 60, (300, 6), np.int16)
TRACES[:, 4] += (20 * CLASSES).astype(np.int16)
A, B = TRACES[CLASSES == 0], TRACES[CLASSES == 1]
T = stats.ttest_ind(A, B, equal_var=False).statistic
WORDS = np.array(["fixed", "random"])[CLASSES]


def npy(array, name="m.npy"):
    np.save(name, array)
    return [name]


def npz(save=np.savez, **arrays):
    save("m.npz", **arrays)
    return ["m.npz"]


def hdf5(arrays, **options):
    with h5py.File("m.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)
    return ["m.h5"]


def trs(traces, classes, name="m.trs", coding=trsfile.SampleCoding.FLOAT):
    with trsfile.open(name, "w") as file:
        for n, (trace, side) in enumerate(zip(traces, classes, strict=False)):
            values = {
                "INPUT": ByteArrayParameter([n % 256] * 16),
                "FIXED": ByteArrayParameter([int(side)]),
            }
            file.append(trsfile.Trace(coding, trace, TraceParameterMap(values), f"trace {n}"))
    return [name]


def records():
    table = np.zeros(300, [("plaintext", "u1", 16), ("label", "u1"), ("trace", ">f4", 6)])
    table["label"], table["trace"] = CLASSES, TRACES
    return table


def text(rows, name):
    np.savetxt(name, rows, "%d", ",")
    return [name]


SAVED = {
    "class first": lambda: npy(np.c_[CLASSES, TRACES]),
    "class last, by columns": lambda: npy(np.asfortranarray(np.c_[TRACES, CLASSES], float)),
    "records": lambda: npy(records()),
    "a file each": lambda: npy(A, "a.npy") + text(B, "b.csv"),
    "classes apart": lambda: npy(TRACES) + npy(CLASSES.astype(bool), "c.npy"),
    "words apart": lambda: npy(TRACES) + npy(WORDS, "c.npy"),
    "npz": lambda: npz(traces=TRACES, labels=WORDS, key=np.arange(16), rate=5e8),
    "npz unnamed": lambda: npz(arr_0=CLASSES, arr_1=TRACES),
    "npz, an array each": lambda: npz(np.savez_compressed, fixed=A, random=B),
    "hdf5": lambda: hdf5({"run/traces": TRACES, "run/fixed": CLASSES[:, None]}, compression="gzip"),
    "hdf5 words": lambda: hdf5({"traces": TRACES, "classes": WORDS.tolist()}),
    "hdf5, a group each": lambda: hdf5({"fixed/traces": A, "random/traces": B}),
    "trs": lambda: trs(TRACES, CLASSES),
    "trs, a file each": lambda: (
        trs(A, CLASSES, "a.trs", trsfile.SampleCoding.BYTE) + trs(B, CLASSES)
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_t(form):
    paths = SAVED[form]()
    result = measure_files(*paths)
    assert (result.result, result.point, result.samples) == ("leak", 4, (len(A), len(B)))
    assert result.t_by_point == pytest.approx(T)
    if len(paths) == 1:
        assert [rows.tolist() for rows in read_measurements(*paths).values()] == [
            A.tolist(),
            B.tolist(),
        ]


def test_one_class_from_each_format():
    for paths in (npz(waves=A, key=[1]), hdf5({"a": A}), trs(A, CLASSES)):
        assert read_traces(*paths).tolist() == A.tolist()


def cut(paths):
    os.truncate(paths[0], Path(paths[0]).stat().st_size - 30)
    return paths


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda: cut(SAVED["npz"]()), "m.npz is cut short"),
        (lambda: cut(SAVED["hdf5"]()), "m.h5 is cut short"),
        (lambda: cut(SAVED["trs"]()), "m.trs is cut short"),
        (
            lambda: npz(traces=TRACES, key=np.arange(16)),
            "holds 'traces' (300, 6), 'key' (16,); name",
        ),
        (lambda: npz(traces=TRACES, p=CLASSES, q=1 - CLASSES), "and their two classes 'classes'"),
        (lambda: npz(traces=TRACES.T, classes=CLASSES), "6 rows of measurements, but classes"),
        (lambda: npz(traces=TRACES, classes=np.arange(300) % 3), "row 3: a third class, '2'"),
        (lambda: npy(np.c_[[0, 1, np.nan], [5, 6, 7]]), "row 3: a value is not a finite number"),
        (lambda: npy(np.c_[[0, 1, 1], [5, 6, 7]]), "class '0' has only one sample"),
        (lambda: npy(A[:, 0]), "a row needs its class"),
        (lambda: npy(A, "a.npy") + npy(B[:, 1:]), "have 6 points, but those of 'm' 5"),
        (lambda: npy(A) * 2, "named twice"),
        (lambda: npy(A) + SAVED["npz"](), "m.npz has more than one class"),
        (lambda: npy(A) + text([range(6), *B], "b.csv"), "pass --numbered-header or --no-"),
        (lambda: ["missing.npy"], "cannot read missing.npy: No such file"),
        (lambda: [*npy(np.c_[CLASSES, TRACES][:20]), "--order 2"], "too few for order 2"),
        (lambda: [*npy(A), "--power"], "--power needs SET"),
        (lambda: [*npy(A), "--width 32"], "--width needs SET"),
        (lambda: [*npy(A), "b", "hqc-1"], "either SET"),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # trsfile leaves a damaged file open
def test_a_bad_file_is_named(run, save, message):
    assert message in run(f"leakage --measurements {' '.join(save())}", 2).stderr
    if "trs" in message:
        gc.collect()


def test_a_missing_extra_is_named(run, monkeypatch):
    (path,) = SAVED["hdf5"]()
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install 'mc-hw[traces]'" in run(f"leakage --measurements {path}", 2).stderr


def test_the_command_gives_a_verdict_json_and_a_plot(run):
    npy(A, "$a_$.npy"), npy(B, "b.npy")
    line = "leakage --measurements '$a_$.npy' b.npy"
    report = checked_json("leakage --measurements", run(f"{line} --json --plot p.svg", 1).stdout)
    assert (report["verdict"], report["tests"][0]["t"]) == ("leak", round(abs(T[4]), 3))
    assert "$a_$" in Path("p.svg").read_text()
    assert "Verdict on the measurements: none-found" in run(f"{line} --order 2").stdout


def test_a_pipe_is_read_whole():
    text(np.c_[CLASSES, TRACES], "m.csv")
    with subprocess.Popen(["cat", "m.csv"], stdout=subprocess.PIPE) as cat:
        assert measure_files(f"/dev/fd/{cat.stdout.fileno()}").t_by_point == pytest.approx(T)


def in_other_tools(path):
    """The traces and classes, read without our own code."""
    if path.suffix == ".trs":
        with trsfile.open(path) as file:
            pairs = [(t.samples, t.parameters["TVLA_SET_INDEX"].value[0]) for t in file]
        return np.array([samples for samples, _ in pairs]), np.array(
            [c for _, c in pairs], np.uint16
        )
    if path.suffix == ".npy":
        return np.load(path)[:, 1:].copy(), np.load(path)[:, 0].astype(np.uint16)
    with (h5py.File if path.suffix == ".h5" else np.load)(path) as file:
        return file["traces"][:], file["classes"][:]


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".h5", ".trs", ".csv"])
@pytest.mark.parametrize("offset", [0, 100_000])
def test_written_traces_open_here_and_in_scalib(suffix, offset):
    with TraceWriter(path := Path(f"t{suffix}")) as writer:
        for side, trace in zip(CLASSES, TRACES.astype(int) + offset, strict=True):
            writer.add(side, trace)
        writer.finish(["fixed", "position 0, or n-1"])
    assert list(Path().iterdir()) == [path]
    assert measure_files(path).t_by_point == pytest.approx(T)
    assert read_measurements(path).popitem()[1].tolist() == (B.astype(int) + offset).tolist()
    if suffix != ".csv" and not offset:
        (oracle := Ttest(d=1)).fit_u(*in_other_tools(path))
        assert oracle.get_ttest()[0] == pytest.approx(T, rel=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("order", "CF")
def test_the_pages_of_a_mapped_file_are_given_back(order):
    def mapped_kib():
        status = Path("/proc/self/smaps").read_text().split("big.npy")[1]
        return int(status.partition("Rss:")[2].split()[0])

    np.save("big.npy", np.ones((4000, 10_000), np.int16, order))
    traces = read_traces("big.npy")
    assert welch_test({"a": traces[::2], "b": traces[1::2]}).result == "identical"
    assert mapped_kib() < 30_000
    assert traces.sum() and mapped_kib() > 70_000
