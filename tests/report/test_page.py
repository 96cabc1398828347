"""The HTML report, in headless Chromium."""

import shutil
import sys
from pathlib import Path

import pytest
from folders import CASE, filed, folder, wrong
from support import script

from spvfuzz.campaign.statistics import Counts, Tally
from spvfuzz.report import overview, page

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = '"><img src=x onerror="window.ran=1"></script><script>window.ran=1</script><!-- {{ 7 * 7 }}'
FINDINGS = [
    filed(kind="false-reject", tool="llc", symptom="cannot select", route="clang,llc", flags={"clang": ("-O2",)}),
    filed(),
    wrong("OpIAdd", culprit="--ccp"),
    wrong("fmod", tool="pocl", route="pocl"),
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a folder's report. The test fails if the page logs anything or asks for anything but itself."""
    contexts, complaints = [], []

    def open_report(path, baselines=None, fragment="", **options):
        report = tmp_path / "report.html"
        report.write_bytes(page.as_html(overview.read(path, baselines)))
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], offline=True, **options))
        tab = contexts[-1].new_page()
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.on("request", lambda request: request.url.startswith(report.as_uri()) or complaints.append(request.url))
        tab.goto(report.as_uri() + fragment)
        return tab

    yield open_report
    for context in contexts:
        context.close()
    assert not complaints


def signatures(tab):
    return tab.locator("#list .signature").all_inner_texts()


def copied(tab, what):
    tab.get_by_role("button", name=f"Copy {what}", exact=True).click()
    tab.get_by_text("Copied").first.wait_for()
    return tab.evaluate("navigator.clipboard.readText()")


def test_findings_come_by_severity_and_the_filters_combine(visit, tmp_path):
    tab = visit(folder(tmp_path / "night", FINDINGS))
    assert tab.locator(".kind").all_inner_texts() == ["wrong-result", "wrong-result", "crash", "false-reject"]
    tab.locator("label", has_text="wrong-result").click()
    tab.locator("label", has_text="crash").click()
    assert len(signatures(tab)) == 3
    tab.get_by_label("Tool").select_option("spirv-opt")
    assert signatures(tab) == ["wrong result in --ccp: OpIAdd", "SIGSEGV at fold"]
    tab.get_by_label("Search findings").fill("FOLD segv")
    assert (signatures(tab), tab.locator("#tally").inner_text()) == (["SIGSEGV at fold"], "1 of 4")
    tab.get_by_label("Search findings").fill("nothing like it")
    assert tab.get_by_text("No finding matches.").is_visible()
    tab.get_by_role("button", name="Clear").click()
    tab.get_by_text("4 of 4").wait_for()


def test_a_finding_shows_its_values_its_stage_and_its_case_and_copies_them(visit, tmp_path):
    tab = visit(folder(tmp_path / "it's night", FINDINGS), fragment=f"#f-{FINDINGS[2].id}")
    body = tab.locator(".finding[open]")
    assert body.locator(".contrast td").all_inner_texts() == ["arg 0[3]", "-7", "7"]
    assert body.locator(".guilty").inner_text().split("\n") == ["spirv-opt@2025.1", "at fault, in --ccp"]
    assert body.locator("mark").inner_text().strip() == "%sum = OpIAdd %uint %a %b"
    assert body.locator("mark .k").inner_text() == "OpIAdd"
    assert copied(tab, "the case") == CASE
    first, *rest = copied(tab, "the commands").splitlines()
    assert first.startswith("cd '") and FINDINGS[2].id in first and tuple(rest) == FINDINGS[2].commands


def test_the_keyboard_is_enough(visit, tmp_path):
    tab = visit(folder(tmp_path / "night", FINDINGS))
    tab.keyboard.type("/llc")
    for _ in range(6):  # the tool, three kinds, Clear, the finding
        tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert tab.locator("[open] .stages li").all_inner_texts() == ["clang\n-O2", "llc\nat fault"]
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    tab.get_by_text("Copied").first.wait_for()
    assert tab.evaluate("navigator.clipboard.readText()") == FINDINGS[0].evidence


def test_a_tools_words_stay_text(visit, tmp_path):
    words = dict.fromkeys(("version", "culprit", "evidence", "origin", "route", "tool"), MARKUP)
    findings = [filed(symptom=f"{MARKUP}\x00\x1b {n}", commands=(MARKUP,), **words) for n in range(page.PAGE + 3)]
    links = [(findings[0].id, "javascript:window.ran=1"), (findings[1].id, 'https://example.org/1?a="b"&c')]
    tab = visit(folder(tmp_path / "<b>", findings, MARKUP, ignored=links, tools={MARKUP: [MARKUP, ""]}))
    tab.get_by_role("button", name="Show more").click()
    last = tab.locator("#list .finding").last
    last.locator("summary").click()
    assert last.locator(".signature").inner_text().startswith(MARKUP + "??")
    assert last.locator(".code").text_content() == MARKUP + "\n"
    assert (tab.locator("img").count(), tab.locator("script").count(), tab.evaluate("window.ran")) == (0, 1, None)
    assert tab.locator("#ignored .finding").count() == 2 and tab.locator("#list .finding").count() == page.PAGE + 1
    assert [link.get_attribute("href") for link in tab.locator("main a").all()] == [links[1][1]]


def test_late_findings_are_searched_and_linked_to(visit, tmp_path):
    findings = [filed(symptom=f"SIGSEGV at f{n}_") for n in range(page.IN_FULL + 50)]
    findings.append(last := filed(kind="false-reject", symptom="the very last"))
    path = folder(tmp_path / "night", findings, merged=[("0ddba11", last.id)])
    tab = visit(path, fragment="#f-0ddba11")
    assert signatures(tab) == ["the very last"] and "OpIAdd" in tab.locator("[open] .code").inner_text()
    tab.get_by_label("Search findings").fill("segv")
    assert (len(signatures(tab)), tab.locator("#tally").inner_text()) == (page.PAGE, "550 of 551")
    assert len(signatures(visit(path, java_script_enabled=False))) == page.PAGE


def test_new_findings_come_first(visit, tmp_path):
    tab = visit(folder(tmp_path / "night", FINDINGS), [folder(tmp_path / "before", FINDINGS[1:])])
    assert tab.locator(".status").all_inner_texts() == ["new", "known", "known", "known"]
    tab.get_by_label("Against the baseline").select_option("new")
    assert signatures(tab) == ["new cannot select"]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_plots_and_features_fit_the_window_in_both_themes(visit, tmp_path, width, scheme):
    ends = {"passed": Tally(60, {"arrays": 30}), "failing": Tally(20, {"arrays": 10, "fp16": 20})}
    state = {
        "statistics": Counts({"spirv-opt": 90}, {"spirv-opt": {"spirv-kernel": ends}}),
        "gaps": {"select": {"rule": "OpSelect types", "section": "3.3", "summary": "They match.", "count": 3}},
        "curves": [[0, 2e8, 1e4, 0], [60, 3e8, 2e6, 1e3]],
        **{f"seen {one.id}": 15.0 * at for at, one in enumerate(FINDINGS)},
    }
    path = folder(tmp_path / "night", FINDINGS, "x" * 500, **state)
    tab = visit(path, fragment=f"#f-{FINDINGS[2].id}", viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert tab.get_by_role("img", name="Findings over time").locator("path").get_attribute("d").endswith("L100.0 20.0")
    assert "300 MB" in tab.locator("figure", has_text="Resident memory").inner_text()
    assert tab.locator(".routes td").all_inner_texts() == ["spirv-opt", "100", "1 min 30 s"]
    assert tab.locator(".features td").all_text_contents() == ["20/20 failing", "40 tested"]
    assert tab.locator(".gaps td").all_inner_texts()[:3] == ["OpSelect types", "3.3", "They match."]

    def is_dark():
        return int(tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    assert is_dark() == (scheme == "dark")
    tab.get_by_role("button", name="Light / dark").click()
    assert is_dark() != (scheme == "dark")


def test_a_real_campaign_has_its_statistics_and_a_witness(visit, cli, tmp_path):
    weakener = Path(__file__).parents[1] / "model" / "weakener.py"
    tool = script(tmp_path, "opt", f'exec "{sys.executable}" -S "{weakener}" narrow-scope "$@"')
    options = "--route", "spirv-opt", "--tool", f"spirv-opt={tool}", "--seed", 1, "-j1", "--no-reduce"
    assert cli("fuzz", "memory-model", "--cases", 16, *options).returncode == 1
    cli("fuzz", "--cases", 8, *options)
    tab = visit(tmp_path / "spvfuzz-out")
    tab.locator("summary", has_text="loses scope").click()
    witness = tab.locator("[open] .witness svg")
    assert witness.bounding_box()["width"] > 400 and witness.locator("rect").count() >= 3
    assert "race" in witness.locator("text").all_text_contents()
    assert witness.locator(witness.locator("[marker-end]").first.get_attribute("marker-end")[4:-1]).count() == 1
    assert "first seen" in tab.locator("[open] dl").first.inner_text()
    assert tab.get_by_role("heading", name="CPU by route").is_visible() and tab.locator(".features td").count() > 20
