"""One parameter model per block feeds the file schema, the inspector, `--set` and the docs."""

import difflib
import functools
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, FailFast, Field, ValidationError, model_validator

from loopwright.errors import LoopwrightError

# Levels of the file that users leave out when they name a parameter, as in `adam.lr`.
_UNSPOKEN_KEYS = {"blocks", "params", "diagram"}


class Settings(BaseModel):
    """Checked, immutable values. A misspelt key is an error, never ignored."""

    # The limit on length also makes pydantic refuse text that UTF-8 cannot store.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_max_length=10**6, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.keys() <= cls.__pydantic_fields__.keys():
            known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
            for key in values:
                if key not in known:
                    raise ValueError(f"there is no {shorten(key)} here. {suggest(str(key), known)}")
        return values

    def changed(self, **values: Any) -> Self:
        """A copy with these values, checked like those of a file."""
        return self.checked({**dict(self), **values})

    @classmethod
    def checked(cls, values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise LoopwrightError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """The first fault, as one sentence that names its place."""
    fault = error.errors()[0]
    place = ".".join(str(key) for key in fault["loc"] if key not in _UNSPOKEN_KEYS)
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "this key is missing."
    else:
        problem = f"{fault['msg'].removeprefix('Input ')}; got {shorten(fault['input'])}."
    return f"{place}: {problem}" if place else problem


def shorten(value: object) -> str:
    short = reprlib.Repr()
    short.maxstring = 80
    return short.repr(value)


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"The choices are: {', '.join(names) or 'none'}."


def parameter(
    default: Any,
    meaning: str,
    *,
    slider: tuple[float, float] | None = None,
    log: bool = False,
    unit: str = "",
    label: str | None = None,
    path: Literal["file", "folder"] | None = None,
    **limits: Any,
) -> Any:
    """Declare a parameter. `limits` are pydantic's; `slider` is the usual range, which a typed value may leave."""
    extra: dict[str, Any] = {"slider": slider, "log": log, "unit": unit, "path": path}
    return Field(default, title=label, description=meaning, json_schema_extra=extra, **limits)


def _split_numbers(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return value.tolist() if hasattr(value, "tolist") else value


def _blank_is_none(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() in {"", "none", "null", "auto"} else value


Numbers = Annotated[tuple[float, ...], FailFast(), BeforeValidator(_split_numbers)]
OptionalNumber = Annotated[float | None, BeforeValidator(_blank_is_none)]


@dataclass(frozen=True)
class Parameter:
    """What an editor or a manual needs to know of one parameter."""

    name: str
    label: str
    meaning: str
    value_type: type
    default: Any
    choices: tuple[str, ...]
    optional: bool
    slider: tuple[float, float] | None
    log: bool
    unit: str
    path: str | None


@functools.cache
def describe(settings: type[Settings]) -> list[Parameter]:
    described = []
    for name, field in settings.model_fields.items():
        extra: Any = field.json_schema_extra
        if not extra:
            continue
        annotation: Any = field.annotation
        optional = get_origin(annotation) in (Union, UnionType)
        if optional:
            (annotation,) = set(get_args(annotation)) - {NoneType}
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        described.append(
            Parameter(
                name=name,
                label=field.title or name.replace("_", " ").capitalize(),
                meaning=field.description or "",
                value_type=str if choices else get_origin(annotation) or annotation,
                default=field.default,
                choices=choices,
                optional=optional,
                **extra,
            )
        )
    return described


def format_value(value: object) -> str:
    """A value as users type it, so that typing it back changes nothing."""
    if isinstance(value, tuple):
        return ", ".join(map(format_value, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def write_sum(terms: Iterable[tuple[float, str]], times: str = "") -> str:
    """Factors and their unknowns as people write them: s² − 1.4s + 1."""
    words = []
    for value, unknown in terms:
        if value:
            factor = "" if unknown and abs(value) == 1 else f"{abs(value):.4g}{times}"
            words.append(f"{'−' if value < 0 else '+'} {factor}{unknown}")
    text = " ".join(words)
    return text[0].strip("+") + text[2:] if text else "0"
