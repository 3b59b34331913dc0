"""The worker's jobs for language models. The model stays loaded from one request to the next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from loopwright.language.documents import documents_in, read_documents
from loopwright.language.generation import generate
from loopwright.language.network import LanguageModel
from loopwright.language.passage import Token
from loopwright.language.scores import Row
from loopwright.language.scoring import score_documents
from loopwright.progress import Progress
from loopwright.project.language_run import model_settings
from loopwright.project.project import Project
from loopwright.project.run_folder import RunFolder
from loopwright.training.language import Source, find_alpha, latest_checkpoint, open_language

Request = dict[str, Any]
Reply = Callable[..., None]

SHOWN_TOKENS = 5000  # of a scored text; its CSV file has them all

_loaded: dict[object, LanguageModel] = {}


def run_generate(request: Request, reply: Reply, progress: Progress) -> None:
    model, count = _model(request, progress), request.get("count", 64)
    done = 0
    for token in generate(model, request.get("prompt", ""), request.get("alpha", 0), count, request.get("seed", 0)):
        done += not token.in_prompt
        progress("Writing", done / max(count, 1))
        reply("token", token=token.as_dict())


def run_score(request: Request, reply: Reply, progress: Progress) -> None:
    model, split = _model(request, progress), request.get("split", "file")
    if "text" in request:
        documents = documents_in(request["text"], split)
    else:
        documents = read_documents(map(Path, request["files"]), split, request.get("field", "text"))
    to_show = request.get("shown_tokens", SHOWN_TOKENS)

    def on_token(document: str, token: Token) -> None:
        nonlocal to_show
        if (to_show := to_show - 1) >= 0:
            reply("token", document=document, token=token.as_dict())

    def on_document(row: Row) -> None:
        reply("document", score=row)

    files = {name: Path(request[name]) for name in ("documents_csv", "tokens_csv") if request.get(name)}
    total = score_documents(
        model, documents, request.get("alpha", 0), progress, on_token=on_token, on_document=on_document, **files
    )
    reply("scored", score=total)


def run_sweep(request: Request, reply: Reply, progress: Progress) -> None:
    options = {name: request[name] for name in ("method", "alphas", "seeds", "device") if name in request}
    reply("swept", sweep=find_alpha(_source(request), progress=progress, **options).as_dict())


def _source(request: Request) -> Source:
    return RunFolder(Path(request["path"])) if "path" in request else Project.checked(request["project"])


def _model(request: Request, progress: Progress) -> LanguageModel:
    source, device = _source(request), request.get("device", "auto")
    if isinstance(source, RunFolder):
        files, settings = [str(latest_checkpoint(source))], None
    else:
        files = [path for path in source.values(paths=True).values() if path and Path(path).exists()]
        settings = model_settings(source)
    key = (device, settings, *((file, Path(file).stat().st_mtime_ns) for file in files))
    if key not in _loaded:
        progress("Loading the model", 0)
        _loaded.clear()
        _loaded[key] = open_language(source, device)
    return _loaded[key]
