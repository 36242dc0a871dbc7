from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from program import Program

TABLE = [[1.5, -2, 1234.25], [4, 0.5, 6]]
PLAIN = "1.5,-2,1234.25\n4,0.5,6\n"


def write(text: str, encoding: str = "utf-8") -> None:
    Path("a.csv").write_bytes(text.encode(encoding))


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "|", ", ", " ; ", ",\t", "   "])
def test_what_numpy_writes_is_read_to_the_bit(tegula: Program, rng: np.random.Generator, separator: str) -> None:
    a = rng.standard_normal((1200, 4)) * 10.0 ** rng.integers(-300, 300, (1200, 4))
    np.savetxt("a.csv", a, delimiter=separator, header="made by NumPy")
    assert_array_equal(tegula.read("a.csv", 4)[0], a)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_any_encoding_and_line_end_is_read(tegula: Program, encoding: str, line_end: str) -> None:
    write(("Größe,b,c\n" + PLAIN).replace("\n", line_end), encoding)
    assert_array_equal(tegula.read("a.csv", 3)[0], TABLE)


@pytest.mark.parametrize(
    "text",
    [
        "1,5;-2;1234,25\n4;0,5;6",
        "1,5\t-2\t1.234,25\n4\t0,5\t6\n",
        "1,5 -2 1234,25\n4 0,5 6\n",
        "1,5;\u22122;1\u202f234,25\n4;5,0E-1;6\n",
        '"1,5",-2,"1234,25"\n4,"0,5",6\n',
        '"1.5","-2","1,234.25"\n+4,.5,6.\n',
        "1.5,-2,1234.25,\n4,0.5,6,,\n",
        "\n\n1.5,-2,1234.25\n \n4,0.5,6\n\n",
        "# a\n% b\n1.5,-2,1234.25 # c\n// d\n4,0.5,0.6D1\n",
        "sep=;\n1.5;-2;1234.25\n4;0.5;6\n",
    ],
)
def test_other_spellings_give_the_same_table(tegula: Program, text: str) -> None:
    write(text)
    values, notes = tegula.read("a.csv", 3)
    assert_array_equal(values, TABLE)
    assert not notes


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x1,x2,x3\n" + PLAIN, "a.csv:1: skipped the heading 'x1,x2,x3'"),
        ("Run 3 of 2024\n\nx,y,z\n" + PLAIN, "a.csv:1: skipped the heading 'Run 3 of 2024'"),
        ("Results,,\n,,\nx,y,z\n" + PLAIN, "a.csv:3: skipped the heading"),
        ('"two\nlines","a ""b"", c",z\n' + PLAIN, "a.csv:1: skipped the heading"),
        (",0,1,2\n0,1.5,-2,1234.25\n1,4,0.5,6\n", "a.csv:2: skipped column 1, an index"),
        ('"","V1","V2","V3"\n"7",1.5,-2,1234.25\n"9",4,0.5,6\n', "a.csv:2: skipped column 1, an index"),
        ("gene,x,y,z\nTP53,1.5,-2,1234.25\nEGFR,4,0.5,6\n", "a.csv:2: skipped column 1, labels from 'TP53'"),
        (",2020,2021,2022\nnorth,1.5,-2,1234.25\nsouth,4,0.5,6\n", "a.csv:1: skipped the heading"),
        ("day,x,y,z\n2024-01-30,1.5,-2,1234.25\n2024-01-31,4,0.5,6\n", "a.csv:2: skipped column 1, labels"),
        ('"V1" "V2" "V3"\n"1" 1.5 -2 1234.25\n"2" 4 0.5 6\n', "a.csv:2: skipped column 1, an index"),
        ('"V1"\t"V2"\t"V3"\n"1"\t1.5\t-2\t1234.25\n"2"\t4\t0.5\t6\n', "a.csv:2: skipped column 1, an index"),
        ("     x    y        z\n0  1.5 -2.0  1234.25\n1  4.0  0.5     6.00\n", "a.csv:2: skipped column 1, an index"),
        ("red,1.5,-2,1234.25\n#00ff00,7,8,9\nblue,4,0.5,6\n", "a.csv:2: skipped 1 comment with a row's numbers"),
        (",,1.5,-2,1234.25\n,,4,0.5,6\n", "skipped 2 empty columns"),
        ("1.5,-2,1234.25\n,,\n4,0.5,6\n", "a.csv:2: skipped 1 row of empty cells"),
    ],
)
def test_what_is_skipped_is_noted(tegula: Program, text: str, note: str) -> None:
    write(text)
    values, notes = tegula.read("a.csv", 3)
    assert_array_equal(values, TABLE)
    assert note in notes


def test_a_blank_line_in_one_column_is_noted_as_a_possible_gap(tegula: Program) -> None:
    write("1.5\n\n2.5\n")
    assert "a.csv:2: skipped blank lines" in tegula.read("a.csv", 1)[1]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("sep=;\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("sep=,\n1,5\n2,05\n", [[1, 5], [2, 5]]),
        ("1,5;\n2,25;\n", [[1.5], [2.25]]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("1990,2000\n1995,2010\n", [[1990, 2000], [1995, 2010]]),
        ("1920,2160\n640,480\n", [[1920, 2160], [640, 480]]),
        ("1850,1900,2100\n5,6,7\n1500.5,8,9\n", [[1850, 1900, 2100], [5, 6, 7], [1500.5, 8, 9]]),
        ("  Matrix A\n  0 2 3\n  1 5 6\n", [[0, 2, 3], [1, 5, 6]]),
        (" Results:\n10 0.5\n20 0.7\n", [[10, 0.5], [20, 0.7]]),
        ('"Rainfall in mm"\n1 30\n2 7\n', [[1, 30], [2, 7]]),
        ('"Prices"\n"1";"30"\n"2";"7"\n', [[1, 30], [2, 7]]),
        ("Sensor 1\n1.234\n", [[1.234]]),
        ("1,234;0,5\n", [[1.234, 0.5]]),
        ("nan\n-inf\n1e-999\n", [[np.nan], [-np.inf], [0]]),
    ],
)
def test_narrow_tables_keep_their_shape(tegula: Program, text: str, table: list[list[float]]) -> None:
    write(text)
    assert_array_equal(tegula.read("a.csv", len(table[0]))[0], np.array(table, float), strict=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5\n6,7,8\n", ":2: '4,5' has 2 cells"),
        ("1,2\n3,4,5\n6,7,8\n", ":1: '1,2' has 2 cells"),
        ("1,,3\n4,5,6\n", ":1: column 2 is empty"),
        (",5,3\n4,5,6\n", ":1: column 1 is empty"),
        ("1,2x,3\n4,5,6\n", ":1: '2x' in column 2"),
        ("l.5,2,3\n4,5,6\n", ":1: 'l.5' in column 1"),
        ("NA,NA\n4,5\n", ":1: 'NA' in column 1"),
        ("1,2\n#N/A,5\n", ":2: '#N/A' in column 1"),
        ("1,2\n3,1e999\n", ":2: '1e999' in column 2"),
        ("5%,6%\n7%,8%\n", ":1: '5%' in column 1"),
        ("1,2\n3,4\nTotal,6\n", ":3: 'Total' in column 1"),
        ('"a\nb",c\n1,2\n3,\x1b[2J\n', r":4: '\x1b[2J' in column 2"),
        ("1,234;2\n3;4\n", ":1: the ',' in '1,234' may mark decimals or thousands"),
        ("1;2\n3;4.000\n", ":2: the '.' in '4.000' may mark decimals or thousands"),
        ("1,5;2\n3.5;4\n", ":2: '3.5' in column 1 has another decimal mark than '1,5' on line 1"),
        ("1,5\n3,05\n", ":2: '3,05' may be one number or two"),
        ("Wert\n1,5\n3,25\n", ":2: '1,5' may be one number or two"),
        ("v\nabout 1.5\n2.5\n", ":2: 'about 1.5' may be a header or a value"),
        ("v\n\uff11\n2.5\n", ":2: '\uff11' in column 1"),
        ("a,1.5\nb,2\nTotal,3.5\n", ":3: the row 'Total' may sum up the others"),
        ("0,1\n0.5,1.5\n", ":1: '0,1' may be a header or data"),
        ("area,2020,2021\nnorth,0.5,1.5\n", ":1: 'area,2020,2021' may be a header or data"),
        ("area,2010,2015\nnorth,10,1.5\n", ":1: 'area,2010,2015' may be a header or data"),
        ("x,y\n1,5,2,5\n", ":1: 'x,y' names 2 columns, but the rows have 4"),
        (",y\n1.5,2\n", ":2: column 1 has no name"),
        ("x,y\n", ": the file holds no rows of numbers"),
        ("\n", ": the file holds no numbers"),
        ("", ": the file is empty"),
        ("PK\x03\x04\x00", ": this is a workbook"),
    ],
)
def test_a_fault_or_a_doubt_is_named_with_its_line(tegula: Program, text: str, cause: str) -> None:
    write(text)
    assert f"a.csv{cause}" in tegula.read_error("a.csv")
