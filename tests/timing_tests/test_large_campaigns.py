"""Campaigns that are killed and resumed, and that run on a cluster."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import psutil
import pytest
from mc_hw.timing_tests.campaign import Campaign

from mc_hw.kem.choice import CoreChoice
from mc_hw.tools import cluster as cluster_module
from mc_hw.tools.cluster import Cluster
from mc_hw.tools.errors import ToolError

from support import ROOT, TOY, TOY_CONFIG

CAMPAIGN = Campaign(
    core=CoreChoice(params=TOY, config=TOY_CONFIG), samples=210, pattern="decap/validity", stall=0.3
)
KILLED = """
import sys, time
from pathlib import Path
from mc_hw.kem.choice import CoreChoice
from mc_hw.timing_tests.campaign import Campaign
from support import TOY, TOY_CONFIG

def progress(name, done):
    print(flush=True)
    time.sleep(1000)

core = CoreChoice(params=TOY, config=TOY_CONFIG)
campaign = Campaign(core=core, samples=210, pattern="decap/validity", stall=0.3)
campaign.run(progress, jobs=1, state=Path(sys.argv[1]))
"""


def every_bit(results):
    (result,) = results
    return result.summary(), result.t_by_point.tolist(), result.t_by_samples, result.histograms


def in_threads(campaign, progress=lambda *_: None, **options):
    with ThreadPoolExecutor(2) as threads:
        return every_bit(campaign.run(progress, executor=threads, **options))


@cache
def expected():
    return in_threads(CAMPAIGN)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_campaign_goes_on_to_the_same_result(tmp_path):
    expected()
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-c", KILLED, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        process.kill()
    wait_for(lambda: all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers))
    done = []
    assert in_threads(CAMPAIGN, lambda name, n: done.append(n), state=tmp_path) == expected()
    assert done[0] == 40


def test_a_state_may_be_extended_but_not_mixed(tmp_path):
    in_threads(replace(CAMPAIGN, samples=50), state=tmp_path)
    assert in_threads(CAMPAIGN, state=tmp_path) == expected()
    for change, message in [
        ({"seed": 1}, "another seed"),
        ({"stall": 0.0, "power": True}, "another measure and stall"),
        ({"core": replace(CAMPAIGN.core, width=32)}, "another core"),
        ({"samples": 100}, "has 200 samples of decap/validity"),
    ]:
        with pytest.raises(ValueError, match=message):
            in_threads(replace(CAMPAIGN, **change), state=tmp_path)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:-9], whole[:middle] + bytes(range(200)) + whole[middle + 200 :]):
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged; delete it"):
            in_threads(CAMPAIGN, state=tmp_path)


@pytest.fixture
def scheduler(tmp_path):
    """The address of a local `dask scheduler`, and its two workers."""

    def start(*arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", file]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], workers


def test_a_cluster_that_loses_a_worker_gives_the_same_results(scheduler, run, monkeypatch):
    address, workers = scheduler
    with Cluster(address) as cluster:
        wait_for(lambda: cluster.count == 4)
        results = CAMPAIGN.run(
            lambda name, done: done == 40 and workers[0].kill(), executor=cluster
        )
        assert cluster.count == 2
    assert every_bit(results) == expected()

    line = "leakage hqc-1 --width 128 --tests load_key/fixed --samples 4 --stall 0.2 --json"
    assert run(f"{line} --scheduler {address}").stdout == run(line).stdout
    # The worker's two threads share a process, and so would share a planted mutant.
    assert (
        "2 of 2 proofs caught"
        in run(f"prove 'field/whole-*' --mutants --scheduler {address}").stdout
    )

    monkeypatch.setattr(cluster_module, "own_digest", lambda: "an older one")
    with pytest.raises(ToolError, match="another version of mc-hw"), Cluster(address) as cluster:
        cluster.submit(int).result()
