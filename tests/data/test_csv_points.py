import numpy as np
import pytest

from diagrams import block
from loopwright.data.point_table import read_points
from loopwright.errors import LoopwrightError

POINTS = [[1.5, -2.25], [0.125, 3], [-1234.5, 0.001]]
CLEAN = "x,y\n1.5,-2.25\n0.125,3\n-1234.5,0.001\n"
BARE = CLEAN.removeprefix("x,y\n")


@pytest.fixture
def read(tmp_path):
    def points(text, x="", y="", header="auto", decimal="auto"):
        (tmp_path / "points.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_points(tmp_path / "points.csv", (x, y), header, decimal).values.tolist()

    return points


SAME = {
    "clean": CLEAN,
    "no header": BARE,
    "BOM, CRLF, no header": "\ufeff" + BARE.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    **{f"separator {separator!r}": CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", ", ", " ; ")},
    **{f"commas, {separator!r}": BARE.replace(",", separator).replace(".", ",") for separator in ";\t "},
    "quoted commas": '"x","y"\n"1,5","-2,25"\n"0,125",3\n"-1234,5","0,001"',
    "thousands": CLEAN.replace("-1234.5", '"-1,234.5"'),
    "thousands, commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands, gaps": CLEAN.replace("1234", "1\u00a0234"),
    "other spellings": "+1.5,−2.25\n.125,3.\n-1.2345E3,1e-3",
    "title": "Survey of 2024, second day\n\n" + CLEAN,
    "title with numbers": "Run 3 of 12\nExported,2024,5\n" + CLEAN,
    "padded title": "Survey,\n,\n" + BARE,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "comments": "# made by a script\n" + CLEAN + "# 3, 4\n",
    "NumPy's header": "# t y x\n0 -2.25 1.5\n1 3 0.125\n2 0.001 -1234.5",
    "joined files": CLEAN.replace("0.125", "x,y\n0.125"),
    "pandas' index": ",a,b\n0,1.5,-2.25\n1,0.125,3\n2,-1234.5,0.001",
    "text column": 'name,a,b\n"Rome, Italy",1.5,-2.25\n"two\nlines",0.125,3\n,-1234.5,0.001',
    "named among others": "id,Y,X\n1,-2.25,1.5\n2,3,0.125\n3,0.001,-1234.5",
    "Windows names": CLEAN.replace("x,y", "Länge,Höhe").encode("cp1252"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_gives_the_same_points(read, form):
    assert read(SAME[form]) == POINTS


def test_columns_are_chosen_by_name_or_number(read):
    text = "a,b,c\n1,2,3\n4,5,6"
    assert read(text, x="C", y="1") == [[3, 1], [6, 4]]
    with pytest.raises(LoopwrightError, match=r"1 \(a\), 2 \(b\), 3 \(c\)\. Set both 'x' and 'y'"):
        read(text)
    for wrong in ("d", "4", "0"):
        with pytest.raises(LoopwrightError, match=f"no column '{wrong}'"):
            read(text, x="a", y=wrong)


def test_an_ambiguous_mark_is_asked_about(read):
    text = "x;y\n5;7\n1.234;2.500"
    with pytest.raises(LoopwrightError, match=r"line 3, '1\.234' may be 1\.234 or 1234\. Set 'decimal'"):
        read(text)
    assert read(text, decimal="comma")[1] == [1234, 2500]
    assert read(text, decimal="point")[1] == read(text.replace(";", ","))[1] == [1.234, 2.5]


def test_a_header_of_numbers_is_asked_about(read):
    with pytest.raises(LoopwrightError, match=r"line 1 holds 0, 1.*Set 'header'"):
        read("0,1\n" + BARE)
    assert read("0,1\n" + BARE, header="yes") == read(",0,1\n0,1.5,-2.25\n1,.125,3\n2,-1234.5,.001", header="yes")
    assert read("0,1\n" + BARE, header="yes") == POINTS
    assert read("0,1\n" + BARE, header="no") == [[0, 1], *POINTS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line holds two numbers"),
        ("x\n1\n2", "no line holds two numbers"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "4,", "line 5, a value is missing"),
        (CLEAN + "#N/A,4", "line 5, '#N/A' is not a usable number"),
        (CLEAN + "4,nan", "line 5, 'nan' is not"),
        (CLEAN + "4,1e99", "line 5, '1e99' is not"),
        ("4,oops\n" + BARE, "line 1, 'oops' is not"),
        ("4,\n" + BARE, "line 1, a value is missing"),
        ("x,y\nnan,nan\n" + BARE, "line 2, 'nan' is not"),
        (CLEAN + "1,5,2,5", "line 5 has 4 values, but the table has 2 columns"),
        (BARE + "1,5,2,5", "line 4 has 4 values"),
        ("1.5;2\n3,5;4", "'3,5' on line 2 has no decimal point, and '1.5' on line 1 has no decimal comma"),
        ("name,x,y\na,1,2\nb,3,4\nTotal,4,6", "line 4 says 'Total'"),
        ('x,y,note\n1,2,"open\n3,4,b\n5,6,c', "line 2 .* quotation mark"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(LoopwrightError, match=rf"points\.csv: .*{message}"):
        read(text)


def test_the_block_splits_and_scales(tmp_path):
    points = np.random.default_rng(0).normal([4e6, -50], [100, 9], (100, 2))
    np.savetxt(tmp_path / "far.csv", points, delimiter=",")
    table = block("csv-points", file=str(tmp_path / "far.csv"))
    kept, scaled = table.load(), table.changed(scale="standardise").load()
    assert (kept.train.shape, kept.held_out.shape, kept.train.dtype) == ((90, 2), (10, 2), np.float32)
    assert sorted([*kept.train[:, 1], *kept.held_out[:, 1]]) == sorted(points[:, 1].astype(np.float32))
    assert kept.description.startswith("Points from far.csv, columns 1 and 2: 90 to train on")
    both = np.concatenate([scaled.train, scaled.held_out])
    assert np.allclose([both.mean(axis=0), both.std(axis=0)], [[0, 0], [1, 1]], atol=1e-4)
    np.savetxt(tmp_path / "far.csv", points / 1e4 + 4e6, delimiter=",")
    with pytest.raises(LoopwrightError, match="float32 would blur them"):
        table.load()


@pytest.mark.parametrize(
    ("name", "message"), [("", "Choose a table"), ("few.csv", "too few points: 3"), ("absent.csv", "Cannot read")]
)
def test_the_block_names_what_is_missing(tmp_path, name, message):
    (tmp_path / "few.csv").write_text(CLEAN)
    with pytest.raises(LoopwrightError, match=message):
        block("csv-points", file=name and str(tmp_path / name)).load()
