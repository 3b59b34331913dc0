"""A study as one HTML file, which runs no script and loads nothing."""

import base64
import contextlib
import html
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from loopwright.errors import LoopwrightError
from loopwright.export.drawing import make_figure, write_figure
from loopwright.export.results import Cell as Entry
from loopwright.progress import Progress, silent
from loopwright.project.run_folder import Status
from loopwright.project.study_settings import Fairness
from loopwright.study.agreement import SCORE_METHODS, agreements
from loopwright.study.agreement_charts import agreement_figure
from loopwright.study.charts import (
    CURVES_METHOD,
    Figure,
    by_model,
    curve_names,
    curves_figure,
    frontier_figure,
    paper_size,
)
from loopwright.study.contact_sheet import Tile, sheet_groups, tiles_across
from loopwright.study.results import Row, StudyResults
from loopwright.study.table import TABLE_METHOD, Table, describe_ending, figure_column, study_table

MOST_NAMED = 12
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b212b; background: #fff; max-width: 72rem; margin: 2rem auto;
  padding: 0 1.5rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.2; margin-bottom: .4rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .7rem; padding-bottom: .2rem; border-bottom: 1px solid #cbd2dc; }
h3 { font-size: 1rem; margin: 1.2rem 0 .4rem; }
h2, h2 + p, h3 { break-after: avoid; }
p, dd { max-width: 50rem; white-space: pre-wrap; }
dl { display: grid; grid-template-columns: fit-content(18rem) minmax(0, 1fr); gap: .25rem 1.5rem; }
dt, th, .method, small { color: #566172; }
dd { margin: 0; }
.method { font-size: .85rem; }
.problem { color: #c43c00; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: .8rem; font-variant-numeric: tabular-nums;
  border-block: 2px solid #1b212b; }
th { font-weight: 600; vertical-align: bottom; border-bottom: 1px solid #1b212b; }
th, td { padding: .25rem .5rem; text-align: left; }
.number { text-align: right; }
td.number, td.short { white-space: nowrap; }
tbody tr:nth-child(even) { background: #f3f4f6; }
tr, figure { break-inside: avoid; }
figure { margin: 0; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 32rem), 1fr)); gap: 1.2rem 2rem; }
.plot img { width: 100%; max-width: 54rem; }
.sheet { display: grid; gap: .7rem; font-size: .8rem; line-height: 1.3; }
small { display: block; font-size: .9em; }
.tile { box-sizing: border-box; display: block; width: 100%; aspect-ratio: 1; object-fit: contain;
  margin-bottom: .2rem; background: #f3f4f6; overflow: hidden; }
div.tile { display: grid; align-content: safe center; padding: .5rem; white-space: pre-wrap; text-align: center; }
@page { margin: 14mm; }
@media print {
  html { font-size: 11px; }
  body { font-size: 1rem; margin: 0; padding: 0; print-color-adjust: exact; }
  .table { overflow: visible; }
  table { font-size: .7rem; }
  th, td { padding: .2rem .3rem; }
  td.short { white-space: normal; }
  .plot img { max-width: 150mm; }
}
"""


def html_report(results: StudyResults, progress: Progress = silent) -> str:
    table = study_table(results)
    models = by_model(table.rows)
    title = f"Study of {', '.join(models)}"
    parts = [
        f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{_tag("title", title)}',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{_STYLE}</style>\n</head>\n<body>",
        _tag("h1", title),
        _tag("p", results.manifest.notes),
        _terms(_facts(results, table.rows)),
        _tag("h2", "Results"),
        _results(table),
        _tag("p", TABLE_METHOD, "method"),
        *_failures(table.rows),
    ]
    for number, (model, rows) in enumerate(models.items()):
        progress(f"Drawing {model}", number / len(models))
        for part in _of_model(results, rows, f": {model}" * (len(models) > 1)):
            parts.append(part)
            progress(f"Drawing {model}", number / len(models))
    parts += [_tag("h2", "Methods"), _terms(_methods(results, table)), "</body>\n</html>\n"]
    return "\n".join(filter(None, parts))


def _tag(name: str, text: str, style: str = "") -> str:
    """All text comes through here. Without any, there is no element."""
    shown = html.escape("".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text))
    return f"<{name}{f' class={style!r}' * bool(style)}>{shown}</{name}>" if text or name in ("td", "th") else ""


def _terms(pairs: Iterable[tuple[str, str]]) -> str:
    return "<dl>" + "\n".join(_tag("dt", term) + _tag("dd", text) for term, text in pairs if term and text) + "</dl>"


def _image(kind: str, content: bytes, alt: str, style: str = "") -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img class="{style}" alt="{html.escape(alt)}" src="{source}">'


def _some(texts: Iterable[str], between: str = ", ") -> str:
    found = [text for text in dict.fromkeys(texts) if text]
    return between.join(found[:MOST_NAMED] + [f"and {len(found) - MOST_NAMED:,} more"] * (len(found) > MOST_NAMED))


def _facts(results: StudyResults, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    cells, outcomes = results.manifest.cells, [outcome for row in rows for outcome in row.ended]
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(map(results.status_of, cells)).items())
    yield "Cells", f"{len(cells):,} in {len(rows):,} rows: {counts}"
    yield "Data", _some((line for outcome in outcomes for line in outcome.data), "\n")
    yield "Steps", _some(f"{outcome.steps:,}" for outcome in outcomes if outcome.status is Status.DONE)
    yield "Seeds", _some(str(cell.seed) for cell in cells)
    yield "Optimizers", _some(row.combination.optimizer for row in rows)
    yield "Compared at", _some(row.combination.compare.label for row in rows)
    yield "Device", _some(outcome.device for outcome in outcomes)
    yield "Training time", f"{sum(outcome.seconds for outcome in results.outcomes.values()):,.0f} s over all runs"
    yield "Real data's hallucination", _some(f"{one.floor:.3g}" for one in outcomes if one.floor is not None)
    for key in [key for key, outcome in results.outcomes.items() if outcome.status is Status.DONE][:1]:
        with contextlib.suppress(LoopwrightError):
            versions = results.folder.run(key).read_info().versions
            yield "Versions", _some(f"{name} {version}" for name, version in versions.items())


def _results(table: Table) -> str:
    styles = ["number" * column.is_number for column in table.columns]
    head = "".join(_tag("th", column.title, style) for column, style in zip(table.columns, styles, strict=True))
    lines = ("".join(map(_entry, entries, styles)) for entries in table.entries)
    body = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>'


def _entry(entry: Entry, style: str) -> str:
    """A spread stands under its mean, so that all the figures fit across a page."""
    if entry.spread is None:
        return _tag("td", entry.text or "–", style or "short" * (len(entry.text) < 20))
    mean, _, spread = entry.text.partition(" ")
    return f'<td class="number">{_tag("span", mean)} {_tag("small", spread)}</td>'


def _failures(rows: Sequence[Row]) -> list[str]:
    """One line for the seeds of a row that ended in the same way."""
    seeds: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row.prediction and row.prediction.problem:
            seeds[row.label, f"No prediction. {row.prediction.problem}"] = []
        for cell, outcome in zip(row.cells, row.outcomes, strict=True):
            if outcome and outcome.status is not Status.DONE:
                seeds.setdefault((row.label, describe_ending(outcome)), []).append(str(cell.seed))
    pairs = [
        (label + f", seed{'s' * (len(each) > 1)} {_some(each)}" * bool(each), message)
        for (label, message), each in seeds.items()
    ]
    return [_tag("h2", "Runs that diverged or failed"), _terms(pairs)] if pairs else []


def _of_model(results: StudyResults, rows: Sequence[Row], which: str) -> Iterator[str]:
    if (figure := agreement_figure(rows)).charts:
        yield _tag("h2", f"Predicted against measured{which}")
        yield _tag("p", "\n".join(f"{one.summary}." for one in agreements(rows) if one.points))
        yield _plot(figure, "Predicted against measured", figure.caption)
    groups, caption = sheet_groups(results, rows)
    yield _tag("h2", f"Samples{which}")
    for title, tiles in groups.items():
        columns = f"grid-template-columns: repeat({tiles_across(len(tiles))}, minmax(0, 12rem))"
        yield f'{_tag("h3", title)}<div class="sheet" style="{columns}">{"".join(_tile(*one) for one in tiles)}</div>'
    yield _tag("p", caption, "method")
    if (figure := frontier_figure(results, rows)).charts:
        yield _tag("h2", f"Hallucination against creativity{which}")
        yield _plot(figure, "The frontier of each row", figure.caption)
    if names := curve_names(rows):
        yield _tag("h2", f"Curves{which}") + _tag("p", CURVES_METHOD, "method") + '<div class="plots">'
        for name in names:
            if (figure := curves_figure(results, rows, name)).charts:
                yield _plot(figure, figure_column(name, rows).title, figure.caption.removeprefix(CURVES_METHOD).strip())
        yield "</div>"


def _plot(figure: Figure, name: str, caption: str) -> str:
    content = io.BytesIO()
    write_figure(make_figure(figure.charts, *paper_size(figure)), content, "svg")
    picture = _image("svg+xml", content.getvalue(), name)
    return f'<figure class="plot">{picture}{_tag("p", caption, "method")}</figure>'


def _tile(name: str, tile: Tile) -> str:
    face = _tag("div", tile.text or " ", "tile problem" if tile.is_problem else "tile")
    if tile.picture:
        tile.picture.save(content := io.BytesIO(), "PNG")
        face = _image("png", content.getvalue(), f"Samples of {name}", "tile")
    return f"<figure>{face}<figcaption>{_tag('span', name)}{_tag('small', tile.caption)}</figcaption></figure>"


def _methods(results: StudyResults, table: Table) -> Iterator[tuple[str, str]]:
    compared = {row.combination.compare for row in table.rows}
    if Fairness.LR in compared:
        yield "Equal learning rate", "Every optimizer takes the project's learning rates, times the row's factor."
    if Fairness.MARGIN in compared:
        below = f"{results.manifest.margin:g} times below the limit that a probe finds at the first weights"
        yield "Equal margin", f"Each loop's rates are scaled to lie {below}, and then by the row's factor."
    yield from ((column.title, column.meaning) for column in table.columns)
    yield from SCORE_METHODS.items()
