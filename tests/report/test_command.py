"""`report`, `findings` and `show`, through the real command."""

import json
from xml.etree import ElementTree

import pytest
from folders import filed, folder, wrong

from spvfuzz.campaign.records import Totals

NOISE = "\x1b]0;title\x07 \x00 <a> & ]]> \ufffe [bold]"


def test_json_and_junit(cli, tmp_path):
    old, new, ignored = filed(), wrong("OpIAdd"), filed(symptom=f"SIGABRT at {NOISE}", evidence=NOISE)
    folder(tmp_path / "before", [old])
    state = {f"seen {new.id}": 9.5, "seen 0ddba11": 4.0, "merged": [("0ddba11", new.id)]}
    folder(tmp_path / "night", [old, new, ignored], ignored=[(ignored.id, "https://example.org/7")], **state)
    done = cli("report", "night", "-o", "out/R.JSON", "--junit", "junit", "--baseline", "before", "--json")
    document = json.loads((tmp_path / "out" / "R.JSON").read_text())
    assert done.returncode == 1 and list(map(json.loads, done.stdout.splitlines())) == document["findings"]
    assert [(one["id"], one["status"], one["baseline_id"], one["first_seen"]) for one in document["findings"]] == [
        (new.id, "new", None, 4.0),
        (old.id, "known", old.id, None),
    ]
    assert (document["cases"], document["ignored"][0]["known"]) == (100, "https://example.org/7")

    suite = ElementTree.parse(tmp_path / "junit").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["4", "1", "2", "0"]
    assert "arg 0[3] is 7" in suite.find("*/failure").text and "OpStore" in suite.find("*/failure").text
    assert "<a> & ]]> \\ufffe" in suite.findall("*/skipped")[1].text


def test_a_campaign_that_checked_nothing_does_not_pass(cli, tmp_path):
    folder(tmp_path / "night", [], totals=Totals())
    assert cli("report", "night", "--junit", "junit.xml").returncode == 0
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"
    assert "No case has been checked" in (tmp_path / "night" / "report.html").read_text()


def test_the_terminal_gets_no_controls_and_known_faults_stand_apart(cli, tmp_path):
    noisy, ignored = filed(symptom=NOISE, evidence=NOISE, version=NOISE), filed()
    folder(tmp_path / "night", [noisy, ignored], NOISE, ignored=[(ignored.id, "https://example.org/7")])
    listed, shown = cli("findings", "night").stdout, cli("show", "night", noisy.id).stdout
    assert "[bold]" in listed and "[bold]" in shown and not set("\x1b\x07\x00") & set(listed + shown)
    above, below = listed.split("Known faults")
    assert noisy.id in above and ignored.id not in above and "https://example.org/7" in below


def test_a_case_that_is_gone_or_lies_outside_the_folder_is_left_out(cli, tmp_path):
    gone, linked = filed(), wrong("OpIAdd")
    path = folder(tmp_path / "night", [gone, linked])
    (tmp_path / "private").write_text("for no report")
    for one in (gone, linked):
        (path / "findings" / one.id / one.case_name).unlink()
    (path / "findings" / linked.id / linked.case_name).symlink_to(tmp_path / "private")
    assert cli("report", "night").returncode == 0
    assert (path / "report.html").read_text().count("is missing") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report", "."], "not a campaign's folder"),
        (["report", "night", "-o", "report.pdf"], ".html, .json or .xml"),
        (["report", "night", "--junit", "night"], "directory"),
        (["findings", "night", "--baseline", "nowhere"], "not a campaign's folder"),
        (["fuzz", "--baseline", "nowhere"], "not a campaign's folder"),
    ],
)
def test_bad_usage_is_one_line(cli, tmp_path, words, message):
    folder(tmp_path / "night", [])
    done = cli(*words)
    assert done.returncode == 2 and message in done.stderr and len(done.stderr.splitlines()) == 1
