"""`spvfuzz fuzz`: runs a campaign."""

import json
import math
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.cli.findings import print_findings
from spvfuzz.errors import InputError

if TYPE_CHECKING:
    from spvfuzz.campaign.coordinator import Campaign
    from spvfuzz.campaign.store import Stored


def _corpus(folders: list[Path]) -> list[Path]:
    from spvfuzz.cases.files import SUFFIXES

    found = []
    for folder in folders:
        paths = [path for path in (folder, *sorted(folder.rglob("*"))) if path.suffix.lower() in SUFFIXES]
        if not (cases := [path.absolute() for path in paths if path.is_file()]):
            raise InputError(f"--corpus {folder} holds no case files")
        found += cases
    return found


def _print_summary(campaign: "Campaign", findings: "list[Stored]", gaps: list[dict], out: Path, as_json: bool) -> None:
    totals = campaign.totals
    if as_json:
        summary = {
            "cases": totals.cases,
            "seconds": round(totals.seconds, 3),
            "cpu": {"tools": round(totals.tools, 3), "own": round(totals.own, 3)},
            "triage_cpu": round(totals.triage, 3),
            "routes": totals.routes,
            "findings": [finding.record() for finding in findings],
            "gaps": gaps,
            "weak": totals.weak,
            "seed": campaign.seed,
            "errors": totals.errors,
            "mutants": totals.mutants,
            "skipped": campaign.corpus.skipped,
            "unconfirmed": campaign.unconfirmed,
        }
        print(json.dumps(summary))
        return
    routes = ", ".join(f"{count:,} on {route}" for route, count in totals.routes.items())
    typer.echo(f"\n{totals.cases:,} cases in {totals.seconds:.0f} s" + (f": {routes}" if routes else ""))
    if totals.mutants:
        typer.echo(f"{totals.mutants:,} of them were mutants")
    if skipped := ", ".join(f"{count:,} {kind}" for kind, count in campaign.corpus.skipped.items()):
        typer.echo(f"Corpus files that were skipped: {skipped}; {out / 'campaign.log'} names them")
    for driver, weak in totals.weak.items():
        typer.echo(f"{driver} showed {weak['seen']:,} of the {weak['allowed']:,} weak outcomes that its tests allowed")
    if gaps:
        typer.echo(
            f"{len(gaps)} broken rules that no validator checks are no findings; {out / 'gaps'} has a case of each"
        )
    if totals.errors:
        typer.echo(f"{totals.errors} could not be checked; {out / 'campaign.log'} says why")
    if campaign.unconfirmed:
        typer.echo(f"Possible findings that wait for the next run in this folder: {campaign.unconfirmed}")
    typer.echo()
    print_findings(findings)
    if findings:
        typer.echo(f"\nFor the case and its commands: spvfuzz show {shlex.quote(str(out))} {findings[0].filed.id}")


def command(
    campaign: Annotated[str, typer.Argument(metavar="[CAMPAIGN]", help="A preset's name or a TOML file.")] = "quick",
    time: Annotated[str | None, typer.Option(metavar="TIME", help="How long to fuzz, such as 2m or 8h.")] = None,
    cases: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many test bodies to check.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the cases.", show_default="random")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where findings go; the same one resumes.")] = Path(
        "spvfuzz-out"
    ),
    corpus: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Check these files, then mutate them.")
    ] = None,
    no_reduce: Annotated[bool, typer.Option("--no-reduce", help="Keep findings as they were found.")] = False,
    route: options.Routes = None,
    tool: options.Tools = None,
    flags: options.Flags = None,
    target_env: options.TargetEnv = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Generate cases, check them on real tools, and reduce what fails.

    Exits 1 if the folder holds a finding, and otherwise 0, or 3 if no case could be checked.

    Example: spvfuzz fuzz --tool spirv-opt=build/tools/spirv-opt --time 8h
    """
    import psutil

    from spvfuzz.campaign import gaps, store
    from spvfuzz.campaign.coordinator import Campaign, Orders
    from spvfuzz.campaign.progress import Progress
    from spvfuzz.campaign.settings import load_settings
    from spvfuzz.campaign.streams import plan
    from spvfuzz.judge.check import Judge
    from spvfuzz.judge.routes import parse_flags
    from spvfuzz.tools.toolbox import Toolbox, parse_overrides

    settings = load_settings(campaign)
    time = settings.time if time is None and cases is None else time
    limits = options.limits(timeout or settings.timeout, memory or settings.memory)
    with Toolbox(parse_overrides(tool or [])) as toolbox:
        for name in settings.tools:
            toolbox.define(name, Path(settings.file))
        orders = Orders(
            seconds=math.inf if time is None else options.seconds(time, "--time"),
            cases=cases or math.inf,
            seed=seed,
            jobs=jobs or (len(psutil.Process().cpu_affinity()) if psutil.LINUX else os.cpu_count() or 1),
            reduce=not no_reduce,
            corpus=_corpus(corpus or []),
            mutants=settings.mutants,
            seeds=settings.seeds,
            flags=parse_flags(flags or [], toolbox),
            target_env=target_env and target_env.lower(),
        )
        streams = plan(toolbox, settings, route or [], orders.target_env)
        with store.writing(out) as folder:
            running = Campaign(Judge(toolbox, limits), streams, folder, orders, Progress(len(folder.findings())))
            tools = (
                ", ".join(dict.fromkeys(tool.label for stream in streams for tool in stream.tools)) or "the reference"
            )
            typer.echo(f"Fuzzing {tools} with seed {running.seed}, {orders.jobs} at a time, into {out}", err=True)
            running.run()
            findings = folder.findings()
            _print_summary(running, findings, gaps.listed(folder), out, as_json)
    raise typer.Exit(1 if findings else 0 if running.totals.cases else 3)
