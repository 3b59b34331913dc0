"""Finds Hugging Face models on this machine, and downloads one when asked to. Nothing else here goes online."""

import importlib.util
import io
from pathlib import Path
from typing import Any

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError, extra_advice
from loopwright.progress import Progress, silent

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M"
INSTALL_ADVICE = extra_advice("Pretrained language models", "lm")
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
CONFIG = "config.json"


def has_extra() -> bool:
    return importlib.util.find_spec("transformers") is not None


def require_extra() -> None:
    if not has_extra():
        raise LoopwrightError(INSTALL_ADVICE)


def cached_folder(name: str) -> Path | None:
    """Where this model lies in Hugging Face's cache, which other programs share."""
    if not has_extra():
        return None
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, CONFIG)
    except (ValueError, OSError):  # not a name that a model can have
        return None
    return Path(found).parent if isinstance(found, str) and _has_weights(Path(found).parent) else None


def locate(name: str, folder: str = "") -> Path:
    """The folder of a model that is ready to load."""
    require_extra()
    if not folder:
        if cached := cached_folder(name):
            return cached
        if Path(name).is_dir():
            raise LoopwrightError(f"{shorten(name)} is not a model's name. A folder goes in the folder parameter.")
        raise LoopwrightError(
            f"The model {shorten(name)} is not on this machine. Press Download in the inspector, run "
            f"`loopwright download --model {name}`, or name a folder that holds it."
        )
    if not (Path(folder) / CONFIG).is_file():
        raise LoopwrightError(f"{folder} is not the folder of a Hugging Face model: it has no {CONFIG}.")
    if not _has_weights(Path(folder)):
        raise _no_safetensors(folder)
    return Path(folder)


def download_model(name: str, progress: Progress = silent) -> Path:
    """Fetch the weights, the settings and the tokenizer. Code and pickles are left on the hub."""
    require_extra()
    from huggingface_hub import constants, errors, hf_hub_download, model_info

    # The Xet transfer runs in threads of its own, where a progress bar cannot cancel it.
    without_xet, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        progress(f"Looking up {name}", 0)
        about = model_info(name)
        files = [file.rfilename for file in about.siblings or () if _is_wanted(file.rfilename)]
        if CONFIG not in files or not set(files) & set(WEIGHTS):
            raise _no_safetensors(name)
        # The settings come last, so that a model is found only once it is whole.
        for number, file in enumerate(sorted(files, key=lambda file: file == CONFIG), 1):
            task = f"Downloading {file} ({number} of {len(files)})"
            progress(task, 0)
            path = hf_hub_download(name, file, tqdm_class=_bar(task, progress))
    except LoopwrightError:
        raise
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise LoopwrightError(
            f"Hugging Face has no model {shorten(name)} that is open to you. Check the name, or sign in with "
            "`hf auth login` if the model is gated."
        ) from None
    except (OSError, ValueError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        reason = str(error).strip().partition("\n")[0]
        raise LoopwrightError(f"Could not download {name} ({reason}). Check the name and the connection.") from None
    finally:
        constants.HF_HUB_DISABLE_XET = without_xet
    return Path(path).parent


def _bar(task: str, progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(task, self.n / self.total if self.total else 0)

    return Bar


def _is_wanted(file: str) -> bool:
    is_weights = file.startswith("model") and file.endswith(".safetensors")
    return "/" not in file and (is_weights or file.endswith((".json", ".txt", ".model")))


def _has_weights(folder: Path) -> bool:
    return any((folder / file).is_file() for file in WEIGHTS)


def _no_safetensors(source: str) -> LoopwrightError:
    return LoopwrightError(
        f"{source} has no {WEIGHTS[0]} with a {CONFIG}. Other formats are not loaded, since they can run code."
    )
