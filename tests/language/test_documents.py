import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from language.cases import TEXT
from loopwright.errors import LoopwrightError
from loopwright.language.blocks import TextFiles
from loopwright.language.corpus import hold_out_ending
from loopwright.language.documents import PIECE, in_pieces, read_documents

RECORDS = '{"text": "one", "body": "é"}\n\n{"text": "", "body": "b"}\n"three"\n'


def read(path, *options):
    return [(document.name, "".join(document.pieces)) for document in read_documents([path], *options)]


@pytest.mark.parametrize("split", ["file", "paragraph", "line"])
@pytest.mark.parametrize(("name", "text"), [("a.txt", TEXT), ("a.jsonl", RECORDS)])
def test_a_windows_file_reads_like_a_clean_one(tmp_path, name, text, split):
    path = tmp_path / name
    path.write_bytes(text.encode())
    clean = read(path, split)
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert read(path, split) == clean


def test_documents_are_named_by_their_first_line(tmp_path):
    (tmp_path / "a.txt").write_text("\none\ntwo\n \n\nthree")
    (tmp_path / "b.jsonl").write_text(RECORDS, "utf-8")
    (tmp_path / "c.png").write_bytes(b"\x89PNG")
    records = [("b.jsonl:1", "one"), ("b.jsonl:4", "three")]
    assert read(tmp_path, "paragraph") == [("a.txt:2", "one\ntwo"), ("a.txt:6", "three"), *records]
    assert read(tmp_path, "line") == [("a.txt:2", "one"), ("a.txt:3", "two"), ("a.txt:6", "three"), *records]
    assert read(tmp_path / "b.jsonl", "file", "body")[0] == ("b.jsonl:1", "é")


@pytest.mark.parametrize("text", ["word " * 9000, "字" * 30_000, "a\n" * 20_000], ids=["words", "unspaced", "lines"])
def test_a_long_text_comes_whole_in_bounded_pieces(text):
    pieces = list(in_pieces([text]))
    assert "".join(pieces) == text.strip()
    assert max(map(len, pieces)) <= 2 * PIECE
    assert " " not in text or all(piece.endswith("word") for piece in pieces)


@given(st.lists(st.text("ab", min_size=1, max_size=30), min_size=20, max_size=30))
def test_the_last_tenth_is_held_out(documents):
    corpus, whole = hold_out_ending("text", documents), "".join(documents)
    assert "".join([*corpus.train, *corpus.held_out]) == whole
    assert len("".join(corpus.held_out)) == len(whole) // 10


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *[("a.txt", TEXT.encode(encoding), "not UTF-8") for encoding in ("cp1252", "utf-16")],
        ("a.txt", "plain words".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", b" \r\n", "is empty"),
        ("a.txt", b"Hi.", "all but empty"),
        ("a.jsonl", b'"fine"\n{"text": ', "line 2: not one whole JSON value"),
        ("a.jsonl", b'{"Text": "x"}', "line 1: there is no field 'text'. Did you mean 'Text'"),
        ("a.jsonl", b'{"text": null}', "line 1: expected an object with text"),
        ("a.jsonl", b'{"text": "\\ud83d"}', "surrogate"),
        ("a.txt", None, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(LoopwrightError, match=cause):
        TextFiles(file=str(tmp_path / name)).load()
