"""The HTML report in headless Chromium, which runs in a network namespace that has no link."""

import shutil

import pytest

from agent.findings.report import AddressOutcome, NodeReport, Report
from coordinator.render import View, html
from tests.coordinator.render.command import HOSTILE, command
from tests.coordinator.render.samples import filled_with
from tests.lab import Unavailable, machine
from tests.synthetic import build, nodes

pytestmark = pytest.mark.lab

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NAMES = "#nodes > tbody > tr > th"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    try:
        from playwright.sync_api import sync_playwright

        machine.require_namespaces()
    except (ImportError, Unavailable) as reason:
        machine.skip_or_fail(reason)
    if not shutil.which("chromium"):
        machine.skip_or_fail("chromium is not on PATH")
    launcher = tmp_path_factory.mktemp("browser") / "chromium"
    launcher.write_text('#!/bin/sh\nexec unshare --net chromium "$@"\n')
    launcher.chmod(0o755)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=launcher, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page. Afterwards, none may have made a request, raised a dialog or logged an error."""
    events, pages = [], []

    def open_page(source, **options):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(source)
        page = browser.new_page(**options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Enough nodes for their logs to be compressed."""
    run = build(tmp_path_factory.mktemp("run"), nodes(healthy=250, ib_only=5, cut_off=2, no_python=1))
    return command("report", run, "--format", "html").text


def log_of(page, name):
    page.get_by_role("button", name=name, exact=False).last.click()
    return page.inner_text(".detail pre")


def test_the_page_has_findings_a_map_tables_and_each_nodes_log(opened, mixed):
    page = opened(mixed)

    assert "258 nodes, 3 failed, 5 with a warning, 250 ok" in page.inner_text("h1")
    assert page.locator(".finding > h3 .code").all_inner_texts() == [
        *("node.no-python", "net.no-working-address", "dns.mismatch")
    ]
    row = page.locator("#groups tr", has_text="n[251-255]").locator("td")
    assert row.all_inner_texts() == ["warning", "dropped", "ok", "no-route", "dropped", "network"]
    assert "export" in page.inner_text(".measured")
    assert page.locator(NAMES).all_inner_texts()[:4] == ["n256", "n257", "n258", "n251"]
    page.fill("#filter", "n250")
    assert "agent on n250," in log_of(page, "n250")


def test_the_filter_takes_nodes_states_and_codes(opened, mixed):
    page = opened(mixed)

    def found(words):
        page.fill("#filter", words)
        return page.locator(NAMES).all_inner_texts(), page.locator(
            ".finding:visible > h3 .code"
        ).all_inner_texts()

    assert found("N257") == (["n257"], ["net.no-working-address"])
    assert found("failed python") == (["n258"], [])
    assert found("dns.mismatch") == ([f"n{n}" for n in range(251, 256)], ["dns.mismatch"])
    assert found("(no such.*") == ([], [])
    assert len(found("")[0]) == 100
    page.click("#more")
    assert page.locator(NAMES).count() == 200


def test_light_and_dark_are_legible_and_no_cell_rests_on_colour(opened, mixed):
    def luminance(page, selector, name):
        colour = page.eval_on_selector(selector, "(e, name) => getComputedStyle(e)[name]", name)
        red, green, blue = (((int(n) / 255 + 0.055) / 1.055) ** 2.4 for n in colour[4:-1].split(","))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    backgrounds = []
    for scheme in ("light", "dark"):
        page = opened(mixed, color_scheme=scheme)
        backgrounds.append(back := luminance(page, "body", "backgroundColor"))
        for selector in ("body", ".evidence", ".state.ok", ".state.failed", ".state.warning"):
            front = luminance(page, selector, "color")
            assert max(front, back) / min(front, back) >= 4.5
        marks = {
            page.eval_on_selector(kind, "e => getComputedStyle(e, '::before').content")
            for kind in (".good", ".bad")
        }
        assert marks == {'"✓"', '"✗"'}
    assert backgrounds[0] > 0.9 > 0.1 > backgrounds[1]


def test_hostile_text_stays_text(opened, tmp_path):
    run = build(tmp_path / "run", nodes(healthy=1), edit=lambda _, result: result["log"].append(HOSTILE))
    everywhere = opened(html.render(View(filled_with(HOSTILE))))
    in_log = opened(command("report", run, "--format", "html").text)
    everywhere.click("#nodes button")
    everywhere.wait_for_selector(".detail table")

    assert "</script><img src=x onerror=alert(1)>" in log_of(in_log, "n1")
    assert "{{7*7}} \\x1b[2J" in everywhere.inner_text(".finding .claim")
    assert everywhere.locator("img").count() == in_log.locator("img").count() == 0


def test_the_policy_stops_a_script_that_got_in(browser, mixed):
    page = browser.new_page()
    page.set_content(mixed.replace("<main>", "<main><script>document.title = 'taken'</script>"))

    assert page.title().startswith("dialback")


def test_ten_thousand_nodes_draw_no_more_than_a_few_hundred(opened):
    node = NodeReport("ok", ("network",), (AddressOutcome("10.1.0.1", 1, "ok", 0.001),))
    small, large = (
        opened(html.render(View(Report("ok", [], {f"n{n}": node for n in range(size)}))))
        for size in (200, 10_000)
    )

    assert large.locator("body *:not(script)").count() == small.locator("body *:not(script)").count()
    large.fill("#filter", "n9999")
    large.click("#nodes button")
    assert "10.1.0.1" in large.inner_text(".detail table")


def test_it_serves_explain_and_reads_without_scripts(opened, tmp_path):
    (tmp_path / "job.err").write_text("OSError: AF_UNIX path too long\n")
    source = command("explain", tmp_path / "job.err", "--format", "html").text
    page = opened(source)
    page.fill("#filter", "elsewhere")

    assert page.inner_text("#matches") == "0 of 1 findings"
    assert "job.err:1: OSError" in opened(source, java_script_enabled=False).inner_text(".finding")
