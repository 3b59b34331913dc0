"""The commands for language models: `score`, `find-alpha`, and what `sample` and `train` print for them."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from loopwright.errors import LoopwrightError
from loopwright.files import check_suffix, write_atomically
from loopwright.language.documents import Split, read_documents
from loopwright.language.facts import Verdict
from loopwright.language.frontier import Truth
from loopwright.language.passage import sentences, text_of
from loopwright.language.scores import Row, csv_rows, token_row
from loopwright.language.sweep import Method
from loopwright.metrics.tradeoff import check_alpha
from loopwright.project.language_run import stored_frontier, tilt_of
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder
from loopwright_app.cli.common import (
    DIVERGED,
    DeviceOption,
    JsonOption,
    SetOption,
    load,
    parse_values,
    print_json,
    print_rows,
    progress_display,
)

SourceArgument = Annotated[
    str, typer.Argument(metavar="RUN_OR_PROJECT", help="A run folder, .loop file or example:NAME.")
]
LISTED_DOCUMENTS = 1000


def score(
    source: SourceArgument,
    files: Annotated[list[Path], typer.Argument(help="UTF-8 text or JSON Lines files, or folders of them.")],
    split: Annotated[Split, typer.Option(help="What one document of plain text is.")] = "file",
    field: Annotated[str, typer.Option(help="The field of each JSON line that holds its text.")] = "text",
    alpha: Annotated[float, typer.Option(help="Tilt the model by this α first.")] = 0.0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv file with a row for each document.")] = None,
    tokens: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv file with a row for each token.")] = None,
    device: DeviceOption = "auto",
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score your text: creativity, and cross-entropy or KL. A project's model is used untrained, or as pretrained."""
    check_alpha(alpha)
    for table in (out, tokens):
        check_suffix(table, [".csv"])
    opened = _open(source, assignments)
    for file in files:
        next(read_documents([file], split, field))  # a bad file is reported before the model takes time to load

    from loopwright.language.scoring import score_documents
    from loopwright.training.language import open_language

    listed: list[Row] = []
    unlisted = 0

    def keep(row: Row) -> None:
        nonlocal unlisted
        if len(listed) < LISTED_DOCUMENTS:
            listed.append(row)
        else:
            unlisted += 1

    model, documents = open_language(opened, device), read_documents(files, split, field)
    with progress_display() as progress:
        total = score_documents(
            model, documents, alpha, progress, documents_csv=out, tokens_csv=tokens, on_document=keep
        )
    if unlisted:
        print(f"{unlisted:,} more documents are counted but not listed. --out FILE.csv takes all.", file=sys.stderr)
    if as_json:
        print_json({"alpha": alpha, "total": total, "documents": listed, "unlisted_documents": unlisted})
    else:
        print_rows((row["document"], _describe(row)) for row in ([*listed, total] if len(listed) > 1 else listed))


def find_alpha(
    source: SourceArgument,
    by: Annotated[Method, typer.Option(help="Tilt one model for each seed, or train one for each α too.")] = "tilting",
    alpha: Annotated[
        list[float] | None, typer.Option(help="An α to try, in place of the usual. May be repeated.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100)] = 3,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv file with a row for each α.")] = None,
    device: DeviceOption = "auto",
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find α*, at which a language model's KL to its task is least."""
    check_suffix(out, [".csv"])
    opened = _open(source, assignments)

    from loopwright.plant.divergence import Diverged
    from loopwright.training import language

    try:
        with progress_display() as progress:
            sweep = language.find_alpha(opened, by, alpha or (), seeds, device, progress)
    except Diverged as error:
        print(error, file=sys.stderr)
        if as_json:
            print_json({"status": "diverged", "message": str(error)})
        raise typer.Exit(DIVERGED) from None
    with csv_rows(out) as write:
        for row in sweep.rows():
            write(row)
    if as_json:
        print_json(sweep.as_dict())
        return
    rows = [("α", f"{sweep.truth.label} in nats, ± its standard deviation over {len(sweep.values)} seed(s)")]
    for index, row in enumerate(sweep.rows()):
        text = f"{row['mean']:.4f} ± {row['spread']:.4f}".replace("nan ± nan", "diverged")
        rows.append((f"{row['alpha']:g}", text + "  α*" * (index == sweep.best)))
    print_rows(rows)
    print(f"\n{sweep.verdict()}")


def sample_text(
    run: Run,
    truth: Truth,
    alpha: float | None,
    prompt: str,
    count: int,
    seed: int,
    out: Path | None,
    device: str,
    as_json: bool,
) -> None:
    alpha = tilt_of(run.project) if alpha is None else alpha
    frontier = stored_frontier(run)
    assert frontier
    figures = frontier.at(alpha)
    del figures["setting"]
    check_suffix(out, [".txt", ".csv"])

    from loopwright.language.generation import generate
    from loopwright.training.language import open_language

    tokens = list(generate(open_language(run.folder, device), prompt, alpha, count, seed))
    checked = [(text_of(sentence), verdict) for sentence, verdict in sentences(tokens) if verdict]
    if out and out.suffix.lower() == ".csv":
        with csv_rows(out) as write:
            for position, token in enumerate(tokens, 1):
                write(token_row("sample", position, token))
    elif out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, f"{text_of(tokens)}\n".encode())
    if as_json:
        result: dict[str, Any] = {"file": out and str(out), "alpha": alpha, "step": run.choices[-1].step}
        result |= {"measure": truth.label, **figures, "text": text_of(tokens)}
        result["sentences"] = [{"text": text, "verdict": verdict} for text, verdict in checked]
        print_json(result | {"tokens": [token.as_dict() for token in tokens]})
        return
    if checked:
        print_rows((text, "" if verdict is Verdict.SEEN else f"[{verdict}]") for text, verdict in checked)
    else:
        # A tilted model can write control characters, which a terminal would obey.
        print("".join(char if char.isprintable() or char in "\n\t" else "�" for char in text_of(tokens)))
    print()
    print_rows([("α", f"{alpha:g}"), *figure_rows(truth, figures), *([("Wrote", str(out))] if out else [])])


def figure_rows(truth: Truth, figures: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [(truth.label, f"{figures['hallucination']:.4f} nats"), ("Creativity", f"{figures['creativity']:.3f}")]
    shares = {"false_statements": "False statements", "new_statements": "True and new"}
    return rows + [(label, f"{figures[name]:.1%}") for name, label in shares.items() if name in figures]


def _open(source: str, assignments: list[str] | None) -> Project | RunFolder:
    if not Path(source).is_dir():
        return load(source, parse_values(assignments))
    if assignments:
        raise LoopwrightError("--set changes a project. A run keeps the parameters that it was trained with.")
    return RunFolder(Path(source))


def _describe(row: Row) -> str:
    parts = [
        f"{row['tokens']:,} tokens",
        f"creativity {row['creativity']:.3f}",
        f"cross-entropy {row['cross_entropy']:.3f} nats",
    ]
    if row["kl"] is not None:
        parts.append(f"KL {row['kl']:.3f} nats")
    counts = {"false_sentences": "false sentence(s)", "unknown_tokens": "unknown token(s)"}
    return ", ".join(parts + [f"{row[name]:,} {label}" for name, label in counts.items() if row[name]])
