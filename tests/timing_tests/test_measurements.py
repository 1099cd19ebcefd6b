import numpy as np
import pytest
from mc_hw.timing_tests import measurements, read_measurements, read_traces

EXPECTED = {"fixed": [[1.5, 3019], [2, 4]], "random": [[-0.25, 7]]}
SAVED = {
    "clean": b"fixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4\n",
    "header": b"class,a,b\nfixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4",
    "numbered header": b"class,0,1\nfixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4",
    "excel": b'\xef\xbb\xbfRuns,,\r\n,,\r\n"Fixed",1.5,"3,019",\r\n'
    b"random,-2.5E-01,7,\r\nfixed ,2,4\r\n,,",
    "german": b"sep=;\nKlasse;a;b\nfixed;1,5;3019\nrandom;-0,25;7\n\nfixed;2;4\n",
    "unicode text": "fixed\t1.5\t3019\r\nrandom\t-0.25\t7\r\nfixed\t2\t4\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "m.csv").write_bytes(SAVED[form])
    assert {k: v.tolist() for k, v in read_measurements(tmp_path / "m.csv").items()} == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of a class and then numbers"),
        ("class,t\na,1\na,2\n", "the second class is empty; rows 2 to 3"),
        ("a,1\nb,2\na,oops\n", "row 3, column 2: 'oops' is not a number"),
        ("a,N/A\nb,2\na,1\n", "row 1, column 2: 'N/A' is not a number"),
        ("a,lost\nb,2\na,1\n", "row 1, column 2: 'lost' is not a number"),
        ("a,nan,1\nb,2,2\n", "row 1, column 2: 'nan' is not a number"),
        ("a,1,2\nb,,2\n", "row 2, column 2: the cell is empty"),
        ("a,1,2\n\nb,2\n", "row 3: 1 values, but row 1 has 2"),
        ("a,1\n,2\n", "row 2, column 1: the class is missing"),
        ("*a*,7\na,1\nb,2\n", "row 3: a third class, 'b'"),
        ("a,1\na,1\nb,2\nc,3\n", "row 4: a third class, 'c'"),
        ("a\t3,019\nb\t2\n", "row 1, column 2: '3,019' may be thousands or a fraction"),
    ],
)
def test_bad_csv_names_the_row_and_the_cause(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_measurements(tmp_path / "m.csv")


def test_an_oversized_csv_is_refused(tmp_path):
    with (tmp_path / "m.csv").open("wb") as file:
        file.truncate(measurements.CSV_LIMIT + 1)
    with pytest.raises(ValueError, match="over 256 MiB"):
        read_measurements(tmp_path / "m.csv")


def test_npy(tmp_path):
    path, table = tmp_path / "m.npy", np.array([[0, 5, 6], [1, 7, 8], [0, 9, 10]], np.int16)
    np.save(path, table)
    assert read_traces(path).tolist() == table.tolist()
    classes = {label: rows.tolist() for label, rows in read_measurements(path).items()}
    assert classes == {"0": [[5, 6], [9, 10]], "1": [[7, 8]]}


def test_one_class_from_csv(tmp_path):
    (tmp_path / "m.csv").write_text("cycles\n5\n6\n")
    assert read_traces(tmp_path / "m.csv").tolist() == [[5], [6]]


def test_a_header_of_column_numbers_is_never_taken_for_data(tmp_path):
    (tmp_path / "m.csv").write_text("0\n3019\n3019\n")
    with pytest.raises(ValueError, match="row 1: this may be a header"):
        read_traces(tmp_path / "m.csv")
    assert len(read_traces(tmp_path / "m.csv", numbered_header=True)) == 2
    assert len(read_traces(tmp_path / "m.csv", numbered_header=False)) == 3


def test_bad_npy(tmp_path):
    np.save(tmp_path / "ragged.npy", np.array([[1], [2, 3]], object))
    np.save(tmp_path / "short.npy", np.zeros((9, 9)))
    (tmp_path / "short.npy").write_bytes((tmp_path / "short.npy").read_bytes()[:-8])
    for name in ("ragged.npy", "short.npy"):
        with pytest.raises(ValueError, match="cut short, ragged or not numbers"):
            read_traces(tmp_path / name)
