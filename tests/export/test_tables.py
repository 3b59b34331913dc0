import csv
import io

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from exported import column, rows
from loopwright.export.chart import BLUE, Chart, Dots, Line, Picture, Scale, Stroke
from loopwright.export.results import save_results
from loopwright.export.tables import save_chart_data, save_metrics, save_table
from loopwright.progress import Cancelled
from made_runs import AWKWARD, append, awkward_runs, made_run


def is_formula(cell):
    try:
        float(cell)
    except ValueError:
        return cell.lstrip().startswith(tuple("=+-@"))
    return False


@given(st.text("=+-@;,\t\r\n\" 'a1.", max_size=8))
@example("=HYPERLINK(A1)")
@example("a;=1+1")
def test_no_cell_is_a_formula_whichever_way_it_is_split(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "formulas.csv"
    save_table([text, "b"], [[text, text]], path)
    content = path.read_bytes().decode()
    for delimiter in ",;\t":
        table = list(csv.reader(io.StringIO(content, newline=""), delimiter=delimiter))
        assert not [cell for row in table for cell in row if is_formula(cell)]
    header, row = csv.reader(io.StringIO(content, newline=""))
    assert {cell.replace("'", "") for cell in (header[0], *row)} == {text.replace("'", "")}


def test_every_float_comes_back_exactly(tmp_path):
    save_metrics(awkward_runs(tmp_path), tmp_path / "all.csv")
    table = rows(tmp_path / "all.csv")
    for name, values in AWKWARD.items():
        np.testing.assert_array_equal([float(row["loss/generator"]) for row in table if row["name"] == name], values)


def test_rare_measures_keep_to_their_steps(tmp_path):
    run, path = made_run(tmp_path / "run", range(12), sampled=(4, 10)), tmp_path / "out.csv"
    append(run, {"step": 12, "hallucination_rate": 7})
    run.refresh()
    save_metrics([run], path)
    assert [row["hallucination"] for row in rows(path)] == ["", "", "", "0.25", *[""] * 5, "0.1", "", ""]
    save_metrics([run], path, prefix="hallucination")
    assert [list(row.values())[2:] for row in rows(path)] == [["4", "2.0", "0.25"], ["10", "5.0", "0.1"]]


def test_a_cancelled_table_leaves_the_old_file(tmp_path):
    def cancel(*_):
        raise Cancelled

    run, path = made_run(tmp_path / "run", [1]), tmp_path / "old.csv"
    path.write_text("old")
    with pytest.raises(Cancelled):
        save_metrics([run], path, cancel)
    assert (path.read_text(), set(tmp_path.iterdir())) == ("old", {path, run.folder.path})


def test_results_over_seeds_agree_with_numpy(tmp_path):
    losses, path = np.random.default_rng(0).normal(size=(2, 3, 130)), tmp_path / "results.csv"
    runs = [
        made_run(tmp_path / f"{rate}-{seed}", losses[rate, seed], training__seed=seed, opt_g__lr=rate + 1)
        for rate, seed in np.ndindex(2, 3)
    ]
    save_results(runs, path, over_seeds=True)
    finals = losses[..., -100:].mean(axis=-1)
    assert list(rows(path)[0])[:4] == ["name", "run", "opt_g.lr", "loss/generator"]
    assert column(path, "loss/generator") == pytest.approx(finals.mean(axis=1))
    assert column(path, "loss/generator s.d.") == pytest.approx(finals.std(axis=1, ddof=1))


def test_a_chart_gives_its_curves_without_its_guides(tmp_path):
    x, path, stroke = np.arange(5.0), tmp_path / "chart.csv", Stroke(BLUE)
    guides = Line(x[:2], x[:2], stroke, is_guide=True), Dots(x[:1], x[:1], BLUE)
    chart = Chart(Scale("t"), Scale("v"), [*guides, Line(x, -x, stroke, "=a"), Line(x, x**2, stroke, "b")])
    save_chart_data([chart], path)
    assert rows(path)[3] == {"t": "3.0", "'=a": "-3.0", "b": "9.0"}
    chart.items.append(Dots(np.array([7.0]), np.array([8.0]), BLUE, name="pole"))
    save_chart_data([chart], path)
    assert (len(rows(path)), rows(path)[-1]) == (11, {"series": "pole", "t": "7.0", "v": "8.0"})


def test_a_map_gives_the_middle_of_each_cell(tmp_path):
    picture = Picture(np.zeros((2, 3, 3), np.uint8), (1, 1e6), (0, 4), {"n": np.arange(6).reshape(2, 3)})
    save_chart_data([Chart(Scale("a", log=True), Scale("b"), [picture])], tmp_path / "map.csv")
    assert column(tmp_path / "map.csv", "a") == pytest.approx([10, 1e3, 1e5] * 2)
    assert [(row["b"], row["n"]) for row in rows(tmp_path / "map.csv")][2:4] == [("1.0", "2"), ("3.0", "3")]
