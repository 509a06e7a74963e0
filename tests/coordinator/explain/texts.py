"""`explain` on strings in place of files."""

import io
from functools import partial

from coordinator.explain import explain_sources
from coordinator.explain.sources import Source


def explain_texts(texts):
    files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
    return explain_sources(Source(name, partial(io.BytesIO, data)) for name, data in files.items())


def explain_text(text, name):
    return list(explain_texts({name: text}).findings)
