"""What must hold for any text at all."""

import io
import json
import re
import shlex
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.findings.finding import walk
from agent.findings.report import to_json
from coordinator.explain import explain_sources
from coordinator.explain.sources import Source
from coordinator.schedulers.condor.expressions import clauses
from tests.coordinator.explain.texts import explain_text, explain_texts

HERE = Path(__file__).parent
SAMPLES = [
    path.read_text()
    for folder in ("pastes", "mails", "captures/fanout")
    for path in sorted((HERE / folder).iterdir())
]
HOSTILE = st.lists(
    st.sampled_from([*"'\"`;$(){}[]<>|&#\\ \t\n\x1b\x07\u202e²é", "\udc80", "$(id)", "{it}", "9" * 30]),
    max_size=6,
).map("".join)


@st.composite
def damaged(draw):
    """Runs of real lines, with hostile text spliced in."""
    sample = draw(st.sampled_from(SAMPLES))
    start = draw(st.integers(0, len(sample) - 1))
    text = sample[start : start + 1500]
    for _ in range(draw(st.integers(0, 8))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(HOSTILE) + text[at + draw(st.integers(0, 3)) :]
    return text


@settings(max_examples=150)
@given(damaged(), damaged())
def test_any_text_gives_a_printable_report(one, other):
    report = explain_texts({"one": one, "other": other})
    json.dumps(to_json(report), ensure_ascii=False).encode()
    for finding in walk(report.findings):
        shown = [finding.summary, finding.subject, finding.advice, *(item.text for item in finding.evidence)]
        assert all(text.isprintable() for text in shown)


@given(
    st.binary(max_size=200),
    st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", b"\xfd7zXZ\0", b"BZh91AY", b"a\0"]),
)
def test_any_bytes_are_read_or_skipped(data, start):
    assert explain_sources([Source("file", lambda: io.BytesIO(start + data))]).verdict == "incomplete"


@given(HOSTILE)
def test_a_suggested_command_holds_no_shell_syntax_from_the_log(hostile):
    for finding in explain_text(
        f"OSError: Timed out trying to connect to tcp://a{hostile}:80 after 9 s", "log"
    ):
        command = finding.advice.split("`")[-2]
        assert re.fullmatch(r"[\w .:-]+", " ".join(shlex.split(command)))


@given(
    st.lists(
        st.sampled_from(["A", "B > 1", 'C == ") && \\""', "f(D && E)", "!(F || G)"]), min_size=1, max_size=6
    )
)
def test_clauses_undoes_joining(parts):
    assert clauses(" && ".join(f"({part})" for part in parts)) == parts
