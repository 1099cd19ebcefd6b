import numpy as np
import pytest
from mc_hw.timing_tests import read_measurements, read_traces
from mc_hw.timing_tests.files.text import CSV_LIMIT

EXPECTED = {"fixed": [[1.5, 3019], [2, 4]], "random": [[-0.25, 7]]}
SAVED = {
    "clean": b"fixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4\n",
    "header": b"class,a,b\nfixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4",
    "numbered header": b"class,0,1\nfixed,1.5,3019\nrandom,-0.25,7\nfixed,2,4",
    "excel": b'\xef\xbb\xbfRuns,,\r\n,,\r\n"Fixed",1.5,"3,019",\r\n'
    b"random,-2.5E-01,7,\r\nfixed ,2,4\r\n,,",
    "german": b"sep=;\nKlasse;a;b\nfixed;1,5;3019\nrandom;-0,25;7\n\nfixed;2;4\n",
    "aligned": b"class      a    b\n fixed   1.5 3019\nrandom -0.25    7\n fixed     2    4\n",
    "tab stops": b"fixed\t\t1.5\t3019\nrandom\t-0.25\t7\nfixed\t\t2\t4\n",
    "class last": b"1.5,3019,fixed\n-0.25,7,random\n2,4,fixed\n",
    "pandas": b",a,kind,b\n0,1.5,fixed,3019\n7,-0.25,random,7\n2,2,fixed,4\n",
    "pandas unnamed": b",0,1,2\n0,fixed,1.5,3019\n1,random,-0.25,7\n2,fixed,2,4\n",
    "run numbers": b"class,run,a,b\nfixed,1,1.5,3019\nrandom,2,-0.25,7\nfixed,3,2,4\n",
    "french": "fixed;1,5;3\u202f019\nrandom;\u22120,25;7\nfixed;2;4\n".encode(),
    "comments": b'# 5" probe\nfixed | 1.5 | 3019\n  # moved\nrandom|-0.25|7\nfixed|2|4\n\x1a',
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
        ("0,1,2\n0,5,6\n1,7,8\n", "row 1: this may be a header that numbers"),
        ('a,1\nb,"2\na,3\n', "row 2: a quote is not closed"),
        ("a,1\nb,1e999\n", "row 2, column 2: '1e999' is not a number"),
        ("a,1\nb,2\0005\n", "row 2, column 2: .* is not a number"),
        ("a\t3,019\nb\t2\n", "row 1, column 2: '3,019' may be thousands or a fraction"),
    ],
)
def test_bad_csv_names_the_row_and_the_cause(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_measurements(tmp_path / "m.csv")


def test_an_oversized_csv_is_refused(tmp_path):
    with (tmp_path / "m.csv").open("wb") as file:
        file.truncate(CSV_LIMIT + 1)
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zeit\r\n99,31\r\n100,5\r\n98,125\r\n", [[99.31], [100.5], [98.125]]),
        ("99,31\n98,07\n", [[99.31], [98.07]]),
        ("99,31\n100\n", [[99.31], [100]]),
        ("a,b\n99,31\n100,5\n", [[99, 31], [100, 5]]),
        ("3019,3021\n3020,3017\n", [[3019, 3021], [3020, 3017]]),
        ("99,3 100,5\n98,1 101,25\n", [[99.3, 100.5], [98.1, 101.25]]),
        ("400 512 433 590\n401 500 600 455\n", [[400, 512, 433, 590], [401, 500, 600, 455]]),
        ("  4.5   12\n 14.5  -12\n", [[4.5, 12], [14.5, -12]]),
        ("cycles\n3 119\n3 250\n", [[3119], [3250]]),
        ("1 993,14 617\n23 320,17 558\n", [[1993, 14617], [23320, 17558]]),
        ("Zeit\n1 993,5\n2 320,25\n", [[1993.5], [2320.25]]),
        ("time,error\n7,8\n9,6\n", [[7, 8], [9, 6]]),
        ("3 019\n3 250\n", [[3019], [3250]]),
        (",time\n0,99.5\n1,98.25\n", [[99.5], [98.25]]),
        (",0,1\n0,7,8\n1,9,6\n", [[7, 8], [9, 6]]),
        ('"","x"\n"1",7\n"2",9\n', [[7], [9]]),
        ("".join(f"{n},{n % 3 * 2}.5\n" for n in range(9)), [[0.5], [2.5], [4.5]] * 3),
        ("0 ns,1 ns\n7,8\n9,6\n", [[7, 8], [9, 6]]),
        ("class,time\n1,7.5\n1,9\n", [[7.5], [9]]),
    ],
)
def test_one_class_however_it_was_saved(text, expected, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    assert read_traces(tmp_path / "m.csv").tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("99,31\n100,5\n", "'100,5' may be one number or several"),
        ("400 512\n433 590\n", "may be one number or several"),
        ("time\n99,312\n100,512\n", "may be thousands or a fraction"),
        ("1,2,3\n100,101,102\n", "row 1: this may be a header"),
        ("0,7.5\n1,9.5\n2,4.5\n", "column 1: it only rises, as an index"),
        ("".join(f"{n}e-9,{n % 3}\n" for n in range(20)), "column 1: it only rises"),
        ("time\n#DIV/0!\n99.4\n", "row 2, column 1: '#DIV/0!' is not a number"),
        ("time\n99.3 us\n99.4\n", "row 2, column 1: '99.3 us' is not a number"),
        ("time\nabout 99.3\n99.4\n", "row 2: 'about 99.3' is not a number"),
        ("class,time\n0,7.5\n1,9\n", "more than one class"),
    ],
)
def test_a_doubt_about_one_class_is_named(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_traces(tmp_path / "m.csv")


def test_what_numpy_saves_as_text_comes_back(tmp_path):
    rng = np.random.default_rng(0)
    traces, classes = rng.normal(size=(40, 3)), np.arange(40) % 2
    for delimiter in " ,\t;":
        np.savetxt(tmp_path / "m.txt", traces, delimiter=delimiter, header="a b c")
        assert read_traces(tmp_path / "m.txt") == pytest.approx(traces, rel=1e-15)
        for place in range(4):
            table = np.insert(traces, place, classes, axis=1)
            np.savetxt(tmp_path / "m.txt", table, "%.17g", delimiter)
            assert read_measurements(tmp_path / "m.txt")["1"] == pytest.approx(
                traces[1::2], rel=1e-14
            )


@pytest.mark.parametrize("header", ["", "class,0\n", "Title\nclass,1\n"])
@pytest.mark.parametrize("labels", [("00", "ff"), ("true", "false"), ("na", "key 1")])
def test_classes_keep_their_spelling(header, labels, tmp_path):
    (tmp_path / "m.csv").write_text(header + "{0},1\n{1},7\n{0},9\n".format(*labels))
    classes = read_measurements(tmp_path / "m.csv")
    assert {k: v.tolist() for k, v in classes.items()} == {labels[0]: [[1], [9]], labels[1]: [[7]]}
