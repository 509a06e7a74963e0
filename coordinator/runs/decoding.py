"""JSON text straight to records, several times quicker than `json` and then the codec.

msgspec checks the text against a twin of the record, which allows no more than the codec does. Whatever it
turns down goes to the codec, which alone decides what is malformed, and says why.
"""

import functools
import json
from collections.abc import Callable
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec
from msgspec.structs import astuple

from probes import codec
from probes.codec import CodecError

T = TypeVar("T")

Text = bytes | msgspec.Raw

_LARGEST = 2**63 - 1  # the widest bound that msgspec takes, and within the codec's
_INTEGER = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
_FLOAT = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
_PLAIN: dict[Any, Any] = {str: str, bool: bool, int: _INTEGER, float: _INTEGER | _FLOAT}


class _Twin(NamedTuple):
    kind: Any  # for msgspec, which would read a NamedTuple only from a list
    convert: Callable[[Any], Any] | None = None  # None where its value needs no change


def decode(record: type[T], data: Any, *, shallow: bool = False) -> T:
    """From JSON text, or from a JSON value. With `shallow`, fields of type Any may be left as text."""
    if isinstance(data, Text):
        try:
            parse, convert = _reader(record, shallow)  # type: ignore[arg-type]
            decoded: T = convert(parse(data))
            return decoded
        except (ValueError, RecursionError):
            data = value_of(data)
    return codec.decode(record, data)


def value_of(data: Any) -> Any:
    try:
        return json.loads(bytes(data)) if isinstance(data, Text) else data
    except (ValueError, RecursionError) as error:
        raise CodecError(f"it is not JSON ({error})") from error


@functools.cache
def _reader(record: Any, shallow: bool) -> tuple[Any, Any]:
    kind, convert = _twin(record, shallow)
    return msgspec.json.Decoder(kind).decode, convert


@functools.cache
def _twin(kind: Any, shallow: bool) -> _Twin:
    if kind is Any:
        return _Twin(msgspec.Raw if shallow else Any)
    if kind in _PLAIN:
        return _Twin(_PLAIN[kind])
    if hasattr(kind, "_fields"):
        return _record_twin(kind, shallow)
    arguments = get_args(kind)
    optional = type(None) in arguments
    inner, each = _twin(arguments[0 if optional else -1], shallow)
    if optional:
        return _Twin(inner | None, each)
    if len(arguments) == 2:
        return _Twin(
            GenericAlias(dict, (str, inner)), each and (lambda by: {key: each(by[key]) for key in by})
        )
    return _Twin(
        GenericAlias(tuple, (inner, ...)), each and (lambda items: tuple([each(it) for it in items]))
    )


def _record_twin(record: Any, shallow: bool) -> _Twin:
    twins = {name: _twin(hint, shallow) for name, hint in get_type_hints(record).items()}
    nested = [(name, twin.convert) for name, twin in twins.items() if twin.convert]
    new = tuple.__new__

    def default(name: str) -> Any:
        """One that holds records must not be converted again, so text that needs it is left to the codec."""
        value = record._field_defaults.get(name, msgspec.NODEFAULT)
        return msgspec.NODEFAULT if value and twins[name].convert else value

    def convert(struct: Any) -> Any:
        for name, inner in nested:
            if value := getattr(struct, name):
                setattr(struct, name, inner(value))
        return new(record, astuple(struct))

    fields = [(name, twin.kind, default(name)) for name, twin in twins.items()]
    return _Twin(msgspec.defstruct(record.__name__, fields, kw_only=True, gc=False), convert)
