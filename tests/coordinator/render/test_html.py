"""The HTML report in headless Chromium, which runs in a network namespace that has no link."""

import shutil

import pytest

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.finding import Finding
from agent.findings.report import AddressOutcome, NodeReport, Remedy, Report
from coordinator import nodesets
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

    assert "n258: has no usable Python" in page.inner_text("h1")
    assert page.inner_text("#tally") == "258 nodes, 3 failed, 5 with a warning, 250 ok"
    assert page.locator(".finding > h3 .code").all_inner_texts() == [
        *("node.no-python", "net.no-working-address", "net.dropped")
    ]
    row = page.locator("#groups tr", has_text="n[251-255]").locator("td")
    assert row.all_inner_texts() == ["warning", "dropped", "ok", "no-route", "dropped", "network"]
    assert "export" in page.text_content(".measured")
    assert page.locator(NAMES).all_inner_texts()[:4] == ["n256", "n257", "n258", "n251"]
    page.fill("#filter", "n250")
    assert "agent on n250," in log_of(page, "n250")
    assert "skipped on n[256-257]: no address works" in page.text_content("#checked")
    assert {"dropped", "no-route", "reported by"} <= set(page.locator("#terms dt").all_text_contents())


def test_the_filter_takes_nodes_states_and_codes(opened, mixed):
    page = opened(mixed)

    def found(words):
        page.fill("#filter", words)
        return page.locator(NAMES).all_inner_texts(), page.locator(
            ".finding:visible > h3 .code"
        ).all_inner_texts()

    assert found("N257") == (["n257"], ["net.no-working-address"])
    assert found("n1") == (["n1"], [])
    assert found("n[9-10, 251],n2") == (["n251", "n2", "n9", "n10"], ["net.dropped"])
    assert page.is_visible("#remedy")
    assert found("n[01-09]") == ([], [])
    assert found("failed python") == (["n258"], ["node.no-python"])
    assert len(found("failed warning")[0]) == 8
    assert found("10.2.0.1") == (["n256", "n257"], ["net.no-working-address"])
    assert found("10.1.1.1") == (["n1"], [])
    assert found("dns.mismatch") == ([f"n{n}" for n in range(251, 256)], ["net.dropped"])
    assert found("(no such.*") == ([], [])
    assert len(found("")[0]) == 100
    page.click("#more")
    assert page.locator(NAMES).count() == 200


def test_a_finding_links_to_its_nodes_and_back_keeps_the_filter_and_open_nodes(opened, mixed):
    page = opened(mixed)
    page.fill("#filter", "failed")
    log_of(page, "n256")
    page.click(".finding a:text-is('n[256-257]')")

    assert page.locator(NAMES).all_inner_texts() == ["n256", "n257"]
    assert "agent on n256," in page.inner_text(".detail pre")
    page.go_back()
    assert (page.input_value("#filter"), page.locator(NAMES).count()) == ("failed", 3)
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#filter"), page.locator(NAMES).count()) == ("failed", 3)
    assert "agent on n256," in page.inner_text(".detail pre")


def test_only_a_filtered_print_says_that_it_is_filtered(opened, mixed):
    page = opened(mixed)
    page.emulate_media(media="print")
    assert "filtered by" not in page.inner_text("body")
    page.emulate_media(media="screen")
    page.fill("#filter", "n7")
    page.emulate_media(media="print")

    assert 'filtered by "n7": 1 of 258 nodes' in page.inner_text("body")


def test_the_keyboard_copies_whole_node_sets_the_address_and_commands_without_prose(opened):
    names = [f"n{number}" for number in range(10_000)]
    states = {name: NodeReport("failed" if number % 2 else "ok") for number, name in enumerate(names)}
    fix = "Run `ip route` there, and then:\nexport A=1\nexport B=2\nOr set X=1 for good."
    finding = Finding(NET_DROPPED, "error", "it fails", fix=fix, nodes=tuple(names[1::2]))
    report = Report("failed", [finding], states, remedy=Remedy("10.2.0.1"))
    page = opened(html.render(View(report)), permissions=["clipboard-read", "clipboard-write"])

    copied = []
    for button in page.locator(".copy").all():
        button.press("Enter")
        page.wait_for_selector(".copy:focus:text-is('Copied')")
        copied.append(page.evaluate("navigator.clipboard.readText()"))

    assert set(nodesets.expand(copied[0])) == set(names[1::2])
    assert copied[1:] == ["ip route", "export A=1\nexport B=2", "10.2.0.1"]
    page.click(".finding a")
    assert page.inner_text("#matches") == "5,000 of 10,000 nodes, 1 of 1 findings"


def test_on_a_phone_nothing_is_off_the_side_or_behind_the_filter(opened, mixed):
    page = opened(mixed, viewport={"width": 390, "height": 700})
    page.fill("#filter", "n[240-257]")
    log_of(page, "n251")
    overflowing = """[...document.querySelectorAll("html, #nodes, #nodes *, .wrapped, code")].filter(
        (e) => e.getBoundingClientRect().right > 390 || (e.clientWidth && e.scrollWidth > e.clientWidth + 1)
    ).map((e) => e.outerHTML.slice(0, 80))"""
    is_clear = """document.activeElement.getBoundingClientRect().top
        >= document.getElementById("controls").getBoundingClientRect().bottom"""

    assert not page.evaluate(overflowing)
    page.locator("#nodes button").last.focus()
    for _ in range(24):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_clear), page.evaluate("document.activeElement.outerHTML")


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
    # An agent escapes a lone surrogate before it sends its result.
    run = build(tmp_path / "run", nodes(healthy=1), edit=lambda _, result: result["log"].append(HOSTILE[:-1]))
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
