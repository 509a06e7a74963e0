"""Evaluates an expression of one ad against another. Without the htcondor extra, only plain numbers."""

import os
import re
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.expressions import references

IS_COMPLETE = find_spec("classad2") is not None  # it is slow to load, and seldom needed
NEEDS_EXTRA = "it needs the htcondor extra (`pip install 'dialback[htcondor]'`)"
_MOST_ATTRIBUTES = 300
_NUMBER = re.compile(r"\d{1,18}(\.\d{1,18})?")
# One reads a daemon's own map file; the other reads attributes whose names it computes.
_OUT_OF_REACH = re.compile(r"\b(?:userMap|eval)\(", re.IGNORECASE)

Reached = tuple[tuple[int, str, str], ...]  # side (0 is mine), name, expression


class Unparsable(Exception):
    """The message is the expression."""


def value(expression: str, mine: Ad, theirs: Ad) -> Any:
    """None if it is undefined, or an error."""
    return _evaluated(expression, reached(expression, mine, theirs)) if IS_COMPLETE else None


def holds(clause: str, mine: Ad, theirs: Ad) -> bool:
    """True also where it cannot be judged here."""
    texts = [clause, *(text for _, _, text in reached(clause, mine, theirs))]
    if any(map(_OUT_OF_REACH.search, texts)):
        return True
    found = value(clause, mine, theirs)
    return isinstance(found, int | float) and bool(found)


def amount(name: str, mine: Ad, theirs: Ad) -> float | None:
    """The value of one of my attributes, if it is a number."""
    text = mine.attributes.get(name.lower(), "undefined")
    found = float(text) if _NUMBER.fullmatch(text) else value(text, mine, theirs)
    return found if type(found) in (int, float) else None


def reached(expression: str, mine: Ad, theirs: Ad) -> Reached:
    """The attributes that it leads to. Slots mostly agree in those, and so share one evaluation."""
    ads, pending = (mine.attributes, theirs.attributes), [(0, expression)]
    found: dict[tuple[int, str], str] = {}
    while pending and len(found) < _MOST_ATTRIBUTES:
        side, expression = pending.pop()
        for scope, name in references(expression):
            owner, name = 1 - side if scope == "target" else side, name.lower()
            text = ads[owner].get(name)
            if text is None and not scope and name in ads[1 - side]:
                text = f"TARGET.{name}"  # the negotiator looks in the other ad next; `eval` does not
            if text is not None and (owner, name) not in found:
                found[owner, name] = text
                pending.append((owner, text))
    return tuple((*key, text) for key, text in found.items())


@cache
def _classad() -> Any:
    """Only htcondor2 defines stringListMember and its like. It is kept from the site's files and from DNS."""
    before = os.environ.copy()
    os.environ.update(CONDOR_CONFIG="ONLY_ENV", _CONDOR_NETWORK_HOSTNAME="localhost")
    os.environ.update(_CONDOR_NETWORK_INTERFACE="127.0.0.1", _CONDOR_NO_DNS="true")
    try:
        import_module("htcondor2")
    finally:
        os.environ.clear()
        os.environ.update(before)
    return import_module("classad2")


@lru_cache(maxsize=4096)
def _evaluated(expression: str, attributes: Reached) -> Any:
    classad2 = _classad()
    ads = (classad2.ClassAd(), classad2.ClassAd())
    for side, name, text in attributes:
        ads[side][name] = _parsed(text)
    try:
        found = _parsed(expression).eval(*ads)
    except (classad2.ClassAdException, ValueError, RuntimeError):
        return None
    return None if isinstance(found, classad2.Value) else found  # Undefined is an int, and true


def _parsed(expression: str) -> Any:
    classad2 = _classad()
    try:
        return classad2.ExprTree(expression)
    except (classad2.ClassAdException, ValueError):
        raise Unparsable(expression) from None
