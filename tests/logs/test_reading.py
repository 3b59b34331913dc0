import importlib.util

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary import Writer

from loopwright.data.numerals import NOTATIONS
from loopwright.errors import LoopwrightError
from loopwright.export.tables import save_metrics
from loopwright.logs.events import save_events
from loopwright.logs.findings import examine
from loopwright.logs.log import Log, Reading, player_of
from loopwright.logs.opening import open_log, save_as_run
from loopwright.logs.steps import untangle
from loopwright.project.comparison import Setting, differing
from loopwright.project.run import Run
from made_runs import made_run

PLAIN = {"loss": ([1000, 2000, 3500], [2.5, 1.25, 0.5])}


def listed(log):
    return {name: (curve.steps.tolist(), curve.values.tolist()) for name, curve in log.curves.items()}


@pytest.fixture
def read(tmp_path):
    def call(text, **reading):
        (tmp_path / "mine.csv").write_bytes(text.encode())
        return open_log(tmp_path / "mine.csv", Reading(**reading))

    return call


@pytest.mark.parametrize(
    "text",
    [
        "step,loss\n1000,2.5\n2000,1.25\n3500,0.5",
        "\ufeffMy run;;\r\n;;\r\nStep;loss;\r\n1.000;2,5;\r\n;;\r\n2.000;1,25;\r\n3.500;5,00E-01;\r\n;;\r\n",
        '"global_step","loss"\n"1,000","2.5"\n"2,000","1.25"\n"3,500","0.5"\n',
        "step,loss\n-,nats\n1000,2.5\n2000,1.25\n3500,0.5",
        "loss\titer\n0.5\t3500\n1.25\t2000\n2.5\t1000\n",
        ",epoch,step,loss,loss_fn\n0,0,1000,2.5,l2\n1,0,1500,,l2\n2,1,2000,1.25,l2\n3,1,3500,0.5,l2\n",
        "tag,step,value\nloss,1000,2.5\nloss,2000,1.25\nloss,3500,0.5\n",
        "step,loss\n1000,2.5\n2000,9\n3000,9\nstep,loss\n2000,1.25\n3500,0.25\n3500,0.75\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert listed(read(text)) == PLAIN


@pytest.mark.parametrize("text", ["loss\n2.5\n1.25\n", "My run\n\nloss\n2,5\n1,25\n", "batch,loss\n64,2.5\n64,1.25\n"])
def test_without_a_counter_each_row_is_a_step(read, text):
    log = read(text)
    assert (listed(log), "each row" in log.notes[0]) == ({"loss": ([1, 2], [2.5, 1.25])}, True)


def test_rows_are_split_by_phase_and_nan_is_a_value(read):
    log = read("epoch,phase,loss,lr\n1,train,3,0.1\n1,val,4,\n2,train,nan,0.1\n2,val,2,\n")
    assert (log.losses(), listed(log)["val/loss"]) == (["train/loss", "val/loss"], ([1, 2], [4, 2]))
    assert np.isnan(log.curves["train/loss"].values[1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line holds two numbers"),
        ("step;loss\n1;1,234\n2;1,111\n", "line 2, '1,234' may be 1234 or 1.234"),
        ("step,loss\n1,2,5\n2,1,25\n", "decimal commas"),
        ("step,loss,lr\n1,tensor(0.5),1\n2,tensor(0.4),1\n", "line 2, 'tensor"),
        ("step,loss,lr\n1,0.5,1\n,0.4,1\n3,0.3,1\n", "line 3 has no step"),
        ("step,loss\n1,0.5\n2,0.4\nMean,0.45\n", "line 4 says 'Mean'"),
        ("step,loss\n-1,0.5\n2,0.4\n", "there is -1"),
        ("step,time\n1,0.5\n2,0.7\n", "no column of numbers"),
        ("s\0t\0", "UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, text, cause):
    with pytest.raises(LoopwrightError, match=cause):
        read(text)


def test_choices_settle_what_is_ambiguous(read):
    assert listed(read("step;loss\n1;1,234\n2;1,111\n", decimal="comma"))["loss"][1] == [1.234, 1.111]
    text = "step,loss\n0,4.5\n10,3.5\n0,2.5\n10,1.5\n"
    assert listed(read(text))["loss"] == ([0, 10, 20, 30], [4.5, 3.5, 2.5, 1.5])
    assert listed(read(text, restarts="replace"))["loss"] == ([0, 10], [2.5, 1.5])


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(5, 30)), min_size=1, max_size=5))
def test_resumed_stretches_replace_what_they_log_again(stretches):
    steps, standing = [], []
    for start, length in stretches:
        if steps[-1:] != [start]:
            standing = [place for place in standing if steps[place] < start]
        standing += range(len(steps), len(steps) + length)
        steps += range(start, start + length)
    assert untangle(np.array(steps, float), "replace", Log(None))[0].tolist() == standing


def test_players_are_told_by_their_names():
    names = ["d_loss", "errG", "Loss/Generator", "lossD", "gloss", "train_loss", "grad_loss", "d_g_loss"]
    assert [(player_of(name) or "-")[0] for name in names] == list("dggdg---")


def write_board(folder, steps):
    writer = Writer(str(folder))  # scalars as tensors, as TensorFlow 2 writes them
    for step in steps:
        writer.add_scalar("loss", 1 / 2**step, step, wall_time=100.0 + step)
    writer.close()
    return max(folder.iterdir())


def test_a_folder_of_event_files_is_read_across_a_resume(tmp_path):
    write_board(tmp_path / "train", range(6)).rename(tmp_path / "train" / "events.out.tfevents.1")
    write_board(tmp_path / "train", range(4, 8)), write_board(tmp_path / "val", [3, 7])
    log = open_log(tmp_path)
    assert listed(log) == {
        "train/loss": (list(range(8)), [1 / 2**step for step in range(8)]),
        "val/loss": ([3, 7], [1 / 8, 1 / 128]),
    }
    assert log.clock.values.tolist() == list(range(8))


def test_a_damaged_event_file_is_read_up_to_the_damage_and_says_so(tmp_path):
    file = write_board(tmp_path, range(20))
    whole = file.read_bytes()
    for place in range(len(whole) // 2, len(whole) // 2 + 90, 7):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 64]) + whole[place + 1 :])
        log = open_log(file)
        assert "damaged" in log.notes[0]
        assert 5 < len(values := log.curves["loss"].values) < 15
        assert values.tolist() == [1 / 2**step for step in range(len(values))]
    file.write_bytes(whole[:-3])
    assert (len(open_log(file).curves["loss"].steps), "middle of a record" in open_log(file).notes[0]) == (19, True)


def test_no_scalars_and_a_missing_extra_are_told(tmp_path, monkeypatch):
    with pytest.raises(LoopwrightError, match="no TensorBoard event file"):
        open_log(tmp_path)
    with pytest.raises(LoopwrightError, match="holds no scalars"):
        open_log(write_board(tmp_path, []))
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(LoopwrightError, match=r'pip install ".\[logs\]"'):
        open_log(tmp_path)


def test_tensorboard_reads_a_written_run_and_so_does_loopwright(tmp_path):
    run = made_run(tmp_path / "run", [3, 2.5, 1], sampled=[2])
    save_events(run, tmp_path / "a.tfevents")
    theirs = EventAccumulator(str(tmp_path / "a.tfevents")).Reload().Scalars("loss/discriminator")
    assert [(one.step, one.value, one.wall_time) for one in theirs] == [(1, 6, 0.5), (2, 5, 1), (3, 2, 1.5)]
    save_metrics([run], tmp_path / "a.csv")
    for file in ("a.tfevents", "a.csv"):
        assert listed(open_log(tmp_path / file)) == listed(open_log(run.folder.path))


def test_a_log_becomes_a_run_under_the_names_that_runs_use(read, tmp_path):
    save_as_run(read("step,d_loss,g_loss,event,Wall time\n5,1.5,2,7,100\n9,0.5,nan,8,130\n"), tmp_path / "run")
    run = Run(tmp_path / "run")
    first = {"loss/discriminator": 1.5, "loss/generator": 2, "logged/event": 7, "seconds": 0}
    assert {name: run.latest(name, 5) for name in run.names()} == first
    assert (run.info.name, run.info.status, run.latest("seconds")) == ("mine", "diverged", 30)
    own = [made_run(tmp_path / f"{seed}", [1], training__seed=seed) for seed in (1, 2)]
    assert differing([run, *own]) == {"training.seed": [None, Setting(1), Setting(2)]}


def test_the_public_logs_read_as_other_readers_read_them(public_data):
    logs = public_data / "logs"
    ddpm, theirs = open_log(logs / "ddpm"), EventAccumulator(str(logs / "ddpm")).Reload().Scalars("MSE")
    assert listed(ddpm) == {"MSE": ([one.step for one in theirs], [one.value for one in theirs])}
    found = [examine("MSE", ddpm.curves["MSE"])]
    for name in ("tensorboard-generator", "tensorboard-discriminator"):
        log, table = open_log(file := logs / "csv" / f"{name}.csv"), np.loadtxt(file, delimiter=",", skiprows=1)
        assert listed(log) == {name: (table[:, 1].tolist(), table[:, 2].tolist())}
        found.append(examine(name, log.curves[name]))
    assert [one.diagnoses[0].name for one in found] == ["Settled", "Still falling", "The discriminator has won"]
    table = np.loadtxt(logs / "csv" / "cgan.csv", delimiter=",", skiprows=1)
    assert [values for _, values in listed(open_log(logs / "csv" / "cgan.csv")).values()] == table.T.tolist()
    with pytest.raises(LoopwrightError, match="holds no scalars"):
        open_log(logs / "no-scalars")


@given(st.lists(st.text("012.,eE+- _n", max_size=5), max_size=3), st.sampled_from(list(NOTATIONS.values())))
@example(["1.5", "-2e-3", "7."], NOTATIONS["point"])
@example(["1,5", "7,"], NOTATIONS["comma"])
@settings(max_examples=300)
def test_reading_numbers_at_once_gives_what_reading_each_does(texts, notation):
    found = notation.read_all(texts)
    assert found is None or found.tolist() == [notation.read(text) for text in texts]
    assert notation.read_all(["12", "-3e2"]).tolist() == [12, -300]
