"""Whatever a node sends, there is a report in every format, and its text stays text."""

import json
import random
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.render import FORMATS
from coordinator.workloads import TOOLS
from probes.codec import encode
from tests.coordinator.render.command import HOSTILE, command
from tests.synthetic import build, nodes

ABSENT = object()
ODD = {
    str: ["", HOSTILE, "timeout", "::", "9" * 5000],
    int: [0, -1, 2**62],
    float: [0, -1.0, 1e18],
    bool: [True, False],
    list: [[]],
    dict: [{}],
    type(None): [{}, 0],
}
MALFORMED = [ABSENT, None, True, "1", 10**400, [[]], {"": None}]
TO_A_SHELL = "\ntouch made; $(touch made) `touch made` '\"\n"
NAME = "</script><img onerror=alert(1)>\x1b[2J" + TO_A_SHELL  # short enough to be shown whole


def places_in(data):
    """Every value in some JSON, as its container and its key there."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places_in(data[key])


def spoil(result, chance):
    """Mostly with odd values of the right type, as those get past the codec and reach the rules."""
    for container, key in chance.sample(list(places_in(result["observations"])), 12):
        malformed = chance.random() < 0.15
        value = chance.choice(MALFORMED if malformed else ODD[type(container[key])])
        if value is not ABSENT:
            container[key] = value
        elif isinstance(container, dict):
            del container[key]
    result.update(encode(result))  # as an agent sends it


@settings(max_examples=6)
@given(st.integers())
def test_spoiled_results_give_a_report_in_every_format(tmp_path_factory, seed):
    chance = random.Random(seed)
    kinds = nodes(healthy=6, ib_only=2, cut_off=2)
    run = build(tmp_path_factory.mktemp("run"), kinds, edit=lambda _, result: spoil(result, chance))

    reports = [command("report", run, "--format", name) for name in FORMATS]
    reports += [
        command("report", run, "--redact"),
        command("report", run, "--for", chance.choice(list(TOOLS))),
    ]

    assert all(report.text and report.exit in (0, 1, 3) for report in reports)


def test_a_malformed_observation_is_untested(tmp_path):
    def edit(name, result):
        if name == "n2":
            result["observations"]["mounts"]["listed"] = 1

    done = command("report", build(tmp_path, nodes(healthy=2), edit=edit), "--format", "json")

    report = json.loads(done.text)
    assert (done.exit, [node["state"] for node in report["nodes"].values()]) == (3, ["ok", "untested"])
    assert report["findings"][0]["evidence"][0]["text"] == "Observation.listed: expected bool, got int"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A run in which n1 is hostile in its values and log, and a pilot in its name too."""

    def edit(name, result):
        text, seen = HOSTILE + TO_A_SHELL, result["observations"]
        if name != "n3":
            result["log"].append(text)
            seen["folders"]["folders"][0].update(path=text, write_error=text)
            seen["proxy"]["proxies"] = {text: text}
            for dial in seen["addresses"]["dials"]:
                dial["interface"] = text
        if name == "n2":
            result.update(job="", node=NAME, hostname=NAME)
        result.update(encode(result))  # as an agent sends it

    return build(tmp_path_factory.mktemp("run"), nodes(healthy=3), edit=edit)


def assert_inert(text):
    assert all(
        line.isprintable() and not line.startswith(("OK: \\x00", "touch")) for line in text.split("\n")
    )


@pytest.mark.parametrize("options", [[], ["--full"], ["--format", "json"], ["--format", "junit"]])
def test_hostile_text_is_shown_and_does_nothing(hostile, options):
    text = command("report", hostile, *options).text

    assert "onerror" in text
    assert_inert(text)
    if "json" in options:
        assert NAME in json.loads(text)["nodes"]
    if "junit" in options:
        assert ElementTree.fromstring(text).find(".//img") is None


def test_hostile_text_adds_no_element_to_the_page(hostile):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    page = command("report", hostile, "--format", "html").text
    parser.feed(page)

    assert "onerror" in page
    assert "img" not in tags
    assert tags.count("script") == page.count("</script>")


@pytest.mark.parametrize("tool", TOOLS)
def test_hostile_text_stays_in_the_remarks_of_settings(hostile, tool, tmp_path):
    text = command("report", hostile, "--for", tool).text

    assert_inert(text)
    assert "onerror" in text
    assert all(line.startswith("#") for line in text.splitlines() if "onerror" in line or "touch" in line)
    if tool == "env":
        subprocess.run(["sh", "-c", text], cwd=tmp_path, check=True)
        assert not list(tmp_path.iterdir())


def test_hostile_text_is_inert_in_a_diff(hostile, tmp_path):
    before = build(tmp_path, nodes(healthy=3))
    text, document = (command("diff", before, hostile, "--format", name).text for name in ("text", "json"))

    assert "onerror" in text
    assert_inert(text + document)
    assert any(NAME in change["nodes"] for change in json.loads(document)["changes"])
    assert "onerror" not in command("diff", before, hostile, "--redact").text


def test_hostile_text_reaches_neither_status_nor_a_redacted_report(hostile):
    for words in (["status"], *(["report", "--redact", "--format", name] for name in FORMATS)):
        text = command(*words, hostile).text

        assert text
        assert "onerror=alert" not in text
        assert_inert(text)
