"""JSON text to records: the coordinator's one decoder.

Agents have only the standard library and use `probes.codec`, which is too slow for a report on 10,000 nodes
(docs/performance.md). msgspec reads a NamedTuple only from a list, so each record gets a matching Struct.
"""

import functools
from collections.abc import Callable
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec
from msgspec.structs import astuple

from probes.codec import CodecError

T = TypeVar("T")

Text = bytes | msgspec.Raw

_LARGEST = 2**63 - 1  # the widest bound that msgspec takes, and within the codec's
_INTEGER = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
_FLOAT = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
_PLAIN: dict[Any, Any] = {object: Any, str: str, bool: bool, int: _INTEGER, float: _INTEGER | _FLOAT}


class _Schema(NamedTuple):
    kind: Any  # as msgspec reads it
    convert: Callable[[Any], Any] | None = None  # None where its value needs no change


def decode(record: type[T], text: Text, *, shallow: bool = False) -> T:
    """With `shallow`, fields of type Any are left as text."""
    parse, convert = _reader(record, shallow)  # type: ignore[arg-type]
    try:
        decoded: T = convert(parse(text)) if convert else parse(text)
    except msgspec.ValidationError as error:
        raise CodecError(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise CodecError(f"it is not JSON ({error})") from error
    return decoded


@functools.cache
def _reader(record: Any, shallow: bool) -> tuple[Any, Any]:
    kind, convert = _schema(record, shallow)
    return msgspec.json.Decoder(kind).decode, convert


@functools.cache
def _schema(kind: Any, shallow: bool) -> _Schema:
    if kind is Any:
        return _Schema(msgspec.Raw if shallow else Any)
    if kind in _PLAIN:
        return _Schema(_PLAIN[kind])
    if hasattr(kind, "_fields"):
        return _record_schema(kind, shallow)
    arguments = get_args(kind)
    optional = type(None) in arguments
    inner, each = _schema(arguments[0 if optional else -1], shallow)
    if optional:
        return _Schema(inner | None, each)
    if len(arguments) == 2:
        return _Schema(
            GenericAlias(dict, (str, inner)), each and (lambda by: {key: each(by[key]) for key in by})
        )
    return _Schema(GenericAlias(tuple, (inner, ...)), each and (lambda items: tuple(map(each, items))))


def _record_schema(record: Any, shallow: bool) -> _Schema:
    schemas = {name: _schema(hint, shallow) for name, hint in get_type_hints(record).items()}
    defaults = record._field_defaults
    nested = [
        (name, schema.convert, defaults.get(name)) for name, schema in schemas.items() if schema.convert
    ]
    new = tuple.__new__

    def default(name: str) -> Any:
        return (
            msgspec.field(default_factory=lambda: defaults[name]) if name in defaults else msgspec.NODEFAULT
        )

    def convert(struct: Any) -> Any:
        for name, inner, default_value in nested:
            if (value := getattr(struct, name)) and value is not default_value:  # which is a record already
                setattr(struct, name, inner(value))
        return new(record, astuple(struct))

    fields = [(name, schema.kind, default(name)) for name, schema in schemas.items()]
    return _Schema(msgspec.defstruct(record.__name__, fields, kw_only=True, gc=False), convert)
