"""The report as one HTML file, which loads nothing and runs no script but its own."""

import base64
import hashlib
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from spvfuzz.campaign.listing import Listed
from spvfuzz.campaign.records import WITNESS, Filed
from spvfuzz.generate.features import FEATURES
from spvfuzz.printable import printable
from spvfuzz.report import details, drawing, features, plots
from spvfuzz.report.highlight import highlighted
from spvfuzz.report.overview import Overview

PAGE = 100  # findings that the browser lays out at a time
IN_FULL = 500  # findings; the cases of the rest are plain and short, which keeps the file quick to write and to open
_LINK = re.compile(r"https?://[^\s\x00-\x1f\x7f]+", re.IGNORECASE)
_SHOWN_ELSEWHERE = ("signature", "route", "count", "ignored")
_SEVERITIES = {
    **dict.fromkeys(("wrong-result", "forbidden-outcome"), "silent"),
    **dict.fromkeys(("invalid-output", "crash", "hang"), "loud"),
}


@dataclass(frozen=True)
class _Stage:
    name: str
    flags: str = ""
    blame: str = ""


def _stages(filed: Filed) -> list[_Stage]:
    """A finding's route ends where the fault shows, which is not always where it is."""
    specs = filed.route.split(",")
    names = [spec.partition("@")[0] for spec in specs]
    guilty = max((at for at, name in enumerate(names) if name == filed.tool), default=None)
    fault = ("likeliest" if len(filed.suspects) > 1 else "at fault") + f", in {filed.culprit}" * bool(filed.culprit)
    stages = [
        _Stage(spec, shlex.join(filed.flags.get(name, ())), fault if at == guilty else blame)
        for at, (spec, name) in enumerate(zip(specs, names, strict=True))
        for blame in ["suspect" * (name in filed.suspects and name != filed.tool)]
    ]
    return stages + [_Stage(filed.tool, "", fault)] * (guilty is None)


def _card(overview: Overview, listed: Listed, at: int) -> dict[str, Any]:
    stored, filed, in_full = listed.stored, listed.stored.filed, at < IN_FULL
    text = details.shortened(details.case_text(stored), *((400, 40_000) if in_full else (60, 2500)))
    svg = details.file_text(stored, WITNESS) if filed.kind in ("forbidden-outcome", "model-mismatch") else None
    facts = {name: fact for name, fact in details.facts(listed).items() if name not in _SHOWN_ELSEWHERE}
    if (seen := overview.seen(listed)) is not None:
        facts["first seen"] = f"after {plots.duration(seen)}"
    target = f"{shlex.quote(str(overview.folder))} {shlex.quote(filed.id)}"
    return {
        "filed": filed,
        "status": listed.status,
        "count": stored.count,
        "ids": " ".join((filed.id, *stored.merged)),
        "known": stored.known,
        "facts": facts,
        "stages": _stages(filed),
        "contrasts": details.contrasts(stored),
        "evidence": details.shortened(filed.evidence, *((80, 8000) if in_full else (10, 600))),
        "code": highlighted(text, filed.case_name, filed.operations or ()) if in_full else text,
        "witness": svg and drawing.inline(svg, f"w{at}-"),
        "commands": details.commands(stored),
        "next": f"spvfuzz bisect {target}\nspvfuzz export {target} --format issue -o issue.md",
    }


def _plots(overview: Overview) -> dict[str, plots.Plot]:
    found, end = {}, overview.totals.seconds
    moments = [seen for listed in overview.findings if (seen := overview.seen(listed)) is not None]
    if moments or not overview.findings:
        series = {"all": plots.staircase(moments, end, len(overview.findings) - len(moments))}
        if overview.has_baseline:
            new = [overview.seen(listed) or 0 for listed in overview.findings if listed.fails]
            series["new"] = plots.staircase(new, end)
        found["findings"] = plots.over_time(series, end, "{:,.0f}".format)
    if len(overview.curves) > 1:
        seconds, memory, folder, scratch, *_ = zip(*overview.curves, strict=True)
        for name, curves in (("memory", {"resident": memory}), ("disk", {"folder": folder, "scratch": scratch})):
            series = {label: list(zip(seconds, curve, strict=True)) for label, curve in curves.items()}
            found[name] = plots.over_time(series, end, plots.size)
    return found


def _routes(overview: Overview) -> list[tuple[str, int | None, float | None]]:
    """Each with its cases and its CPU seconds, the dearest first."""
    cases, cpu = overview.totals.routes, overview.counts.cpu
    names = sorted({*cases, *cpu}, key=lambda route: (-cpu.get(route, 0), -cases.get(route, 0), route))
    triage = [("confirming and reducing", None, overview.totals.triage)] * bool(cpu and overview.totals.triage)
    return [*((route, cases.get(route, 0), cpu.get(route)) for route in names), *triage]


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def as_html(overview: Overview) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spvfuzz.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": plots.duration, "count": "{:,}".format, "severity": _SEVERITIES.get}
    environment.tests["link"] = _LINK.fullmatch
    folder = files("spvfuzz.report") / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("page.css", "page.js"))
    filed = [listed.stored.filed for listed in overview.findings]
    table = features.by_tool(overview.counts)
    tried = {name for column in table.values() for name in column}
    marked = {name for column in table.values() for name, cell in column.items() if cell.status != "tested"}
    text = environment.get_template("page.html").render(
        overview=overview,
        totals=overview.totals,
        cards=(_card(overview, listed, at) for at, listed in enumerate(overview.findings)),
        ignored=(_card(overview, listed, at) for at, listed in enumerate(overview.ignored, len(filed))),
        kinds=Counter(one.kind for one in filed),
        tools=Counter(sorted(one.tool for one in filed)),
        new=sum(listed.fails for listed in overview.findings),
        plots=_plots(overview),
        routes=_routes(overview),
        table=table,
        marked=sorted(marked),
        unmarked=sorted(tried - marked),
        summaries={name: feature.summary.replace("`", "") for name, feature in FEATURES.items()},
        page=PAGE,
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=version("spvfuzz"),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return text.encode()
