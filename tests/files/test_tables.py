import csv
import re

import numpy as np
import pytest

from restorer.files import read
from restorer.model.errors import InputError
from restorer.model.scan import Scan

NAN = np.nan
ROWS = [("1003.5", "-0.25", "7"), ("1002", "1234.5", "8.5"), ("999.25", "3e-2", "6")]


@pytest.fixture
def table(tmp_path):
    def run(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read(tmp_path / name)

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("trailing", [False, True])
@pytest.mark.parametrize(
    ("separator", "decimal"),
    [
        (",", "."),
        (", ", "."),
        (";", "."),
        (";", ","),
        ("\t", ","),
        ("   ", "."),
        (" ", ","),
        ("|", "."),
    ],
)
def test_dialects(table, written, separator, decimal, trailing, line_end):
    rows = [[cell.replace(".", decimal) for cell in row] for row in [("nm", "A", "B"), *ROWS]]
    body = [separator.join(row) + separator * trailing for row in rows]
    scan = table(line_end.join(["Run 12, by day", "3", "", *body, "", "End of 3 points", ""]))
    assert (scan.axes, scan.channel_names) == ("XC", ("A", "B"))
    assert scan.coordinates.tolist() == [1003.5, 1002, 999.25]
    assert scan.data.tolist() == [[-0.25, 7], [1234.5, 8.5], [0.03, 6]]
    result = written(scan, scan.data * 2)
    np.testing.assert_array_equal(read(result).data, scan.data * 2)
    lines = result.read_bytes().decode().split(line_end)
    assert (lines[0], lines[3], lines[8]) == ("Run 12, by day", body[0], "End of 3 points")
    assert all(line.startswith(row[0]) for line, row in zip(lines[4:7], rows[1:], strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(table, written, encoding):
    scan = table("µm;Intensité °\n1;2\n2;5\n", encoding=encoding)
    assert scan.channel_names == ("Intensité °",)
    assert written(scan).read_bytes().decode(encoding).startswith("µm;Intensité °\n1;2")


@pytest.mark.parametrize(
    ("text", "x", "data"),
    [
        ("1,,4\n2,5,\n3,n/a,6\n", [1, 2, 3], [[NAN, 4], [5, NAN], [NAN, 6]]),
        ("x,y\n1,\n2,5\n3,\n", [1, 2, 3], [NAN, 5, NAN]),
        ("1,\n2,5\n3,6\n4,\n", [1, 2, 3, 4], [NAN, 5, 6, NAN]),
        ("1\t2\t\n2\t\t5\n3\t4\t\n", [1, 2, 3], [[2, NAN], [NAN, 5], [4, NAN]]),
        ("1\t\t2\n20\t5\n300\t4\n", [1, 20, 300], [2, 5, 4]),
        ("y\nNaN\n2\n\n4\n5\n", None, [NAN, 2, NAN, 4, 5]),
        ("y\n-\n1\n2\n", None, [1, 2]),
        ("1\n\n2\n\n3\n", None, [1, 2, 3]),
        ("0,5\n-0,25\n1,05\n", None, [0.5, -0.25, 1.05]),
        ("400,12\n401,15\n402,9\n", [400, 401, 402], [12, 15, 9]),
        ('"1,5","2,25"\n"2,5","3"\n', [1.5, 2.5], [2.25, 3]),
        ("1;1.234,5\n2;987,25\n", [1, 2], [1234.5, 987.25]),
        ("1\t1 234,5\n2\t2 987,25\n", [1, 2], [1234.5, 2987.25]),
        ('1,"1,234.5"\n2,987.25\n', [1, 2], [1234.5, 987.25]),
        ("1 −2.5D+01\n2 3.\n", [1, 2], [-25, 3]),
        (",x,y\n0,5.5,1\n1,6.5,3\n2,7.5,2\n", [5.5, 6.5, 7.5], [1, 3, 2]),
        ("0,1\n5.5,1\n5.6,3\n5.7,2\n", [5.5, 5.6, 5.7], [1, 3, 2]),
        ("0,1\n0.1,3\n0.2,2\n0.3,5\n", [0, 0.1, 0.2, 0.3], [1, 3, 2, 5]),
        ("nm,25,30\n1,2,3\n2,4,5\nTotal,6,8\n", [1, 2], [[2, 3], [4, 5]]),
        (",25,30\n1,2,3\n2,4,5\n", [1, 2], [[2, 3], [4, 5]]),
        ("y,x\n5.5,1\n2.5,2\n7.5,3\n", [1, 2, 3], [5.5, 2.5, 7.5]),
        ("1,5,1,6\n2,4,2,7\n", [1, 2], [[5, 6], [4, 7]]),
        ('x,note,y\n1,"a\nb",5\n2,c,6\n3,d,4\n', [1, 2, 3], [5, 6, 4]),
        ("t,y\n2024-01-01 23:59:30,5\n2024-01-02 00:00:30,6\n", [0, 60], [5, 6]),
        ("30.01.2024;5,5\n02.02.2024;6\n", [0, 3 * 86400], [5.5, 6]),
        ("23:59:30 5\n00:00:30 6\n", [0, 60], [5, 6]),
        (",0\n0,5.5\n1,7.5\n2,6.5\n", [0, 1, 2], [5.5, 7.5, 6.5]),
        ("gain 2 4\n1\t5.5\n2\t7.5\n3\t6.5\n", [1, 2, 3], [5.5, 7.5, 6.5]),
        ("1.5,2,7,4\n", None, [1.5, 2, 7, 4]),
        ("1,2,3,4,5,6,7,8\n5,4,6,5,7,4,3,9\n", range(1, 9), [5, 4, 6, 5, 7, 4, 3, 9]),
    ],
)
def test_layouts(table, again, text, x, data):
    scan = table(text)
    for found in (scan, again(scan), again(scan, format="tsv")):
        np.testing.assert_array_equal(found.data, data)
        np.testing.assert_array_equal(found.coordinates, x)


def test_noisy_first_column_is_a_signal(tmp_path, rng):
    signals = rng.normal(size=(50, 3))
    np.savetxt(tmp_path / "a.txt", signals)
    np.testing.assert_array_equal(read(tmp_path / "a.txt").data, signals)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n", "no rows of numbers"),
        ("x,y\n1,\n2,\n", '"y" has no values'),
        ("1.5\t\n2.5\t\n3.5\t\n4.5\t\n5.5\t\n", "only an x column"),
        ("\t5.49\n2.5\t7.1\n3.5\t6.2\n4.5\t8.3\n", "line 1 has no x"),
        ("about 1.5\t5.49\n2.5\t7.1\n3.5\t6.2\n4.5\t8.3\n", 'line 1 has "about 1.5"'),
        ("1,2\n2,oops\n3,4\n4,5\n", 'line 2 has "oops"'),
        ("1,2.5\n2,3.5\n3,4.5e", 'line 3 has "4.5e"'),
        ("1,2.5,1\n2,3.5,1\n3,4", "truncated: line 3"),
        ("x,y\n1,2.5\n,3.5\n3,4.5\n", "line 3 has no x"),
        ("x,y\n1,2.5 mV\n2,3.5 mV\n", 'line 2 has "2.5 mV"'),
        ("x,y\n3.5,1\n1.5,4\n4.5,2\n0.5,6\n2.5,3\n", "not in order"),
        ("1 2 3\n2 4\n3 4 5\n", "line 2 has fewer"),
        ("x,y\n1,2\n2,3\n3,4\nx,y\n1,2\n2,3\n3,4\n", "line 5"),
        ("12,5\n11,7\n12,1\n", "part columns or mark decimals"),
        ("x,y\n1,5,2,25\n2,5,3,75\n", "part columns or mark decimals"),
        ("1\t1,234\n2\t987\n", "decimals or thousands"),
        ("1;2.5\n2;3,5\n", "one decimal mark"),
        ("01/02/2024,1\n02/02/2024,2\n05/02/2024,3\n", "day or the month"),
    ],
)
def test_doubt_gets_a_message(table, text, cause):
    with pytest.raises(InputError, match=rf"a\.csv.*{re.escape(cause)}"):
        table(text)


@pytest.mark.parametrize("upsampled", [False, True])
def test_nothing_written_is_a_formula(table, written, upsampled):
    names = ("=SUM(A1)", "+B", "-C", "@D", "e;=F")
    scan = table(f"=title\nx,{','.join(names)}\n-1,1,2,3,4,5\n-2,2,3,4,5,6\n")
    assert scan.channel_names == names
    result = written(scan, scan.data.repeat(1 + upsampled, axis=0))
    for separator in ",;\t":
        for row in csv.reader(result.read_text("utf-8").splitlines(), delimiter=separator):
            assert not any(re.match(r"\s*[-=+@](?![\d.])", cell) for cell in row), row
    assert read(result).channel_names[:4] == names[:4]


def test_finer_signal_gets_finer_x(table, again):
    back = again(table("10,1.5\n12,2\n14,3\n"), np.arange(6.0))
    assert back.coordinates.tolist() == [9.5, 10.5, 11.5, 12.5, 13.5, 14.5]


@pytest.mark.parametrize(("axes", "shape"), [("X", (6,)), ("XC", (3, 2)), ("YX", (2, 3))])
def test_arrays_as_csv(written, axes, shape):
    data = np.array([1, 2, 3, NAN, 5, 1 / 3]).reshape(shape)
    result = written(Scan(data, axes), format="csv")
    np.testing.assert_array_equal(np.loadtxt(result, delimiter=",", encoding="utf-8"), data)
    assert read(result).axes == axes
    np.testing.assert_array_equal(read(result).data, data)
