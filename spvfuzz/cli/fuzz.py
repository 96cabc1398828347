"""`spvfuzz fuzz`: runs a campaign."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spvfuzz.cli import completion, options
from spvfuzz.cli.findings import Baselines, print_findings

if TYPE_CHECKING:
    from spvfuzz.campaign.launch import Summary


def _cluster(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Many machines")


def _print_summary(summary: "Summary", out: Path) -> None:
    totals, findings, gaps = summary.totals, summary.listed, summary.gaps
    routes = ", ".join(f"{count:,} on {route}" for route, count in totals.routes.items())
    typer.echo(f"\n{totals.cases:,} cases in {totals.seconds:.0f} s" + (f": {routes}" if routes else ""))
    if totals.mutants:
        typer.echo(f"{totals.mutants:,} of them were mutants")
    if skipped := ", ".join(f"{count:,} {kind}" for kind, count in summary.skipped.items()):
        typer.echo(f"Corpus files that were skipped: {skipped}; {out / 'campaign.log'} names them")
    for driver, weak in totals.weak.items():
        typer.echo(f"{driver} showed {weak['seen']:,} of the {weak['allowed']:,} weak outcomes that its tests allowed")
    if gaps:
        typer.echo(
            f"{len(gaps)} broken rules that no validator checks are no findings; {out / 'gaps'} has a case of each"
        )
    if totals.errors:
        typer.echo(f"{totals.errors} could not be checked; {out / 'campaign.log'} says why")
    if summary.unconfirmed:
        typer.echo(f"Possible findings that wait for the next run in this folder: {summary.unconfirmed}")
    typer.echo()
    print_findings(findings, summary.ignored)
    if findings:
        folder = shlex.quote(str(out))
        typer.echo(f"\nFor the case and its commands: spvfuzz show {folder} {findings[0].stored.filed.id}")
        typer.echo(f"For all of them on one page:   spvfuzz report {folder}")


@options.spread
def command(
    campaign: Annotated[
        str,
        typer.Argument(
            metavar="[CAMPAIGN]",
            help="A preset's name or a TOML file.",
            autocompletion=completion.shipped_names("campaigns"),
        ),
    ] = "quick",
    # Some releases of typer would spell the option as its metavar.
    time: Annotated[
        str | None, typer.Option("--time", metavar="TIME", help="How long to fuzz, such as 2m or 8h.")
    ] = None,
    cases: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many test bodies to check.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the cases.", show_default="random")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where findings go; the same one resumes.")] = Path(
        "spvfuzz-out"
    ),
    corpus: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Check these files, then mutate them.")
    ] = None,
    no_reduce: Annotated[bool, typer.Option("--no-reduce", help="Keep findings as they were found.")] = False,
    baseline: Baselines = None,
    *,
    tooling: options.Tooling,
    jobs: options.Jobs = None,
    scheduler: Annotated[str | None, _cluster("ADDRESS", "Run on the workers of this Dask scheduler.")] = None,
    tls_ca_file: Annotated[Path | None, _cluster("FILE", "The certificates that Dask's TLS trusts.")] = None,
    tls_cert: Annotated[Path | None, _cluster("FILE", "This client's certificate.")] = None,
    tls_key: Annotated[Path | None, _cluster("FILE", "Its private key, unless that is in the same file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Generate cases, check them on real tools, and reduce what fails.

    Exits 1 if the folder holds a finding (with --baseline, a new one), else 0, or 3 if no case could be checked.

    Example: spvfuzz fuzz --tool spirv-opt=build/tools/spirv-opt --time 8h
    """
    from spvfuzz.campaign.launch import Request, fuzz
    from spvfuzz.campaign.listing import any_fails

    request = Request(
        campaign=campaign,
        out=out,
        time=time,
        cases=cases,
        seed=seed,
        jobs=jobs,
        reduce=not no_reduce,
        corpus=corpus or (),
        baseline=baseline or (),
        routes=tooling.route or (),
        tools=tooling.tool or (),
        flags=tooling.flags or (),
        target_env=tooling.target_env,
        timeout=tooling.timeout,
        memory=tooling.memory,
        scheduler=scheduler,
        tls_ca_file=tls_ca_file,
        tls_cert=tls_cert,
        tls_key=tls_key,
    )
    summary = fuzz(request, lambda line: typer.echo(line, err=True))
    if as_json:
        print(json.dumps(summary.record()))
    else:
        _print_summary(summary, out)
    raise typer.Exit(1 if any_fails(summary.listed) else 0 if summary.totals.cases else 3)
