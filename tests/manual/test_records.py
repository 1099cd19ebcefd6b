"""The benchmarks measure just what their records have, so `make results` can make those again."""

from benchmarks import exports, runs


def test_each_record_has_a_run_and_each_run_a_record():
    assert set(runs.RECORDS.iterdir()) == set(map(runs.path_of, runs.RUNS))


def test_the_exported_cores_are_those_of_the_record():
    recorded = runs.record(runs.EXPORTS)["cores"]
    assert [(c["set"], tuple(c["levels"]), c["profile"]) for c in recorded] == exports.CORES
