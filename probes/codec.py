"""Records to JSON values and back. Decoding checks types and ignores keys that it does not know.

A record is a NamedTuple whose fields are str, int, float, bool, Any, a record, or an Optional, Sequence or
str-keyed Mapping of those. A field added later needs a default, so that older JSON still decodes.
"""

import functools
from typing import Any, Callable, Dict, Type, TypeVar, get_type_hints

T = TypeVar("T")
Decoder = Callable[[Any], Any]

_LARGEST = 1e19  # above every size and time; keeps NaN, infinity and absurd integers out of arithmetic
_SMALLEST = -_LARGEST


class CodecError(ValueError):
    """The JSON does not have the record's shape."""


def encode(value: Any) -> Any:
    if isinstance(value, str):
        return _valid_unicode(value)
    if hasattr(value, "_fields"):
        return {name: encode(item) for name, item in zip(value._fields, value)}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {encode(key): encode(item) for key, item in value.items()}
    return value


def decode(record: Type[T], data: Any) -> T:
    decoded: T = _decoder(record)(data)  # type: ignore[arg-type]
    return decoded


def _valid_unicode(text: str) -> str:
    try:
        raw = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raw = text.encode("utf-8", "backslashreplace")
    return raw.decode("utf-8", "backslashreplace")


@functools.lru_cache(maxsize=None)
def _decoder(kind: Any) -> Decoder:
    if kind is Any:
        return lambda data: data
    if kind in (str, bool):
        return lambda data: data if type(data) is kind else _refuse(kind.__name__, data)
    if kind in (int, float):
        return _number((int,) if kind is int else (int, float))
    if hasattr(kind, "_fields"):
        return _record(kind)
    if type(None) in kind.__args__:
        present = _decoder(kind.__args__[0])
        return lambda data: None if data is None else present(data)
    item = _decoder(kind.__args__[-1])
    if len(kind.__args__) == 2:
        return lambda data: (
            {key: item(value) for key, value in data.items()}
            if type(data) is dict
            else _refuse("an object", data)
        )
    return _sequence(item)


def _sequence(item: Decoder) -> Decoder:
    def build(data: Any) -> Any:
        if type(data) is not list:
            _refuse("a list", data)
        items = []
        for each in data:  # quicker than `map`, which enters the interpreter anew for each item
            items.append(item(each))
        return tuple(items)

    return build


def _number(types: Any) -> Decoder:
    def check(data: Any) -> Any:
        return data if type(data) in types and _SMALLEST < data < _LARGEST else _refuse("a number", data)

    return check


def _record(kind: Any) -> Decoder:
    hints = get_type_hints(kind)
    fields = [
        (name, _plain(hints[name]), hints[name] in (int, float), _decoder(hints[name]))
        for name in kind._fields
    ]
    defaults: Dict[str, Any] = getattr(kind, "_field_defaults", {})
    new = tuple.__new__

    def build(data: Any) -> Any:
        if type(data) is not dict:
            _refuse("an object", data)
        values = []
        for name, plain, is_number, field in fields:
            try:
                value = data[name]
                # A large run has millions of fields, and most are valid as they are: they cost no call.
                if type(value) is not plain or (is_number and not _SMALLEST < value < _LARGEST):
                    value = field(value)
            except KeyError:
                if name not in defaults:
                    raise CodecError(f"{kind.__name__}.{name} is missing") from None
                value = defaults[name]
            except CodecError as error:
                raise CodecError(f"{kind.__name__}.{name}: {error}") from None
            values.append(value)
        return new(kind, values)

    return build


def _plain(kind: Any) -> Any:
    """The type of the JSON values that stand for themselves in such a field, if any do."""
    if kind in (str, bool, int, float):
        return kind
    return type(None) if type(None) in getattr(kind, "__args__", ()) else None


def _refuse(expected: str, data: Any) -> Any:
    raise CodecError(f"expected {expected}, got {type(data).__name__}")
