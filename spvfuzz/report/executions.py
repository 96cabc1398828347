"""What the memory model says of one file, as text and as a JSON record."""

from typing import Any

from spvfuzz.model.check import Answer, Execution, spelled
from spvfuzz.model.witness import Witness

_SHOWN = 32
_REMARKS = {
    "circular": "some executions justify themselves: a value or a branch comes out of thin air",
    "stuck": "in some executions a thread waits for ever at a barrier",
    "strayed": "some accesses lie outside their objects; each is taken as a location of its own",
}


def unanswered(file: str, reason: str) -> dict[str, Any]:
    return {"file": file, "holds": None, "racy": None, "complete": False, "outcomes": [], "reason": reason}


def record(file: str, answer: Answer) -> dict[str, Any]:
    return unanswered(file, answer.reason) | {
        "holds": answer.holds,
        "racy": answer.racy,
        "complete": answer.complete,
        "outcomes": [answer.named(outcome) for outcome in answer.outcomes],
        "all_outcomes": answer.exhaustive,
        "bound": answer.bound,
        "notes": [text for name, text in _REMARKS.items() if name in answer.oddities],
    }


def telling(answer: Answer) -> Execution | None:
    """The one execution to draw."""
    return answer.witness or answer.race or next(iter(answer.outcomes.values()), None)


def lines(file: str, answer: Answer) -> list[str]:
    condition = answer.program.condition
    verdicts = [{True: "the condition holds", False: "the condition fails", None: "inconclusive"}[answer.holds]]
    race = {True: "racy", False: "no race", None: "inconclusive as to races"}[answer.racy]
    cut = [f"the loop bound of {answer.bound} cut executions short"] * ("cut" in answer.oddities)
    found = [f"{file}: {', '.join([*verdicts * bool(condition), race, *cut])}", *[f"  {condition}"] * bool(condition)]
    outcomes = sorted(spelled(answer.named(outcome)) for outcome in answer.outcomes)
    more = "" if answer.exhaustive else f", and perhaps more ({answer.reason})"
    found += ["", f"{len(outcomes)} outcome{'s' * (len(outcomes) != 1)}{more}:"]
    found += [f"  {outcome}" for outcome in outcomes[:_SHOWN]] + ["  ..."] * (len(outcomes) > _SHOWN)
    found += [f"note: {text}" for name, text in _REMARKS.items() if name in answer.oddities]
    for title, execution in (
        ("A witness" if answer.holds else "A counterexample", answer.witness),
        ("A racy execution", answer.race),
        ("One execution", None if answer.witness or answer.race else telling(answer)),
    ):
        if execution:
            found += ["", f"{title}:", Witness(answer, execution).text()]
    return [*found, ""]
