"""A campaign's list of gaps: broken rules that no release of the validator checks. They are no findings."""

import re
from dataclasses import dataclass
from typing import Any

from spvfuzz.campaign.store import Store


@dataclass(frozen=True)
class Gap:
    record: dict[str, str]  # the rule, its section and its summary
    text: str  # a case that shows it


def note(store: Store, gap: Gap) -> None:
    """Count it, and keep its case if that is the shortest so far."""
    gaps = store.get("gaps", {})
    name = "-".join(re.findall(r"\w+", gap.record["rule"]))
    gaps[name] = {**gap.record, "count": gaps.get(name, {}).get("count", 0) + 1}
    path = store.folder / "gaps" / f"{name}.spvasm"
    if not path.exists() or len(gap.text) < path.stat().st_size:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gap.text.encode(errors="replace"))
    store.put("gaps", gaps)


def listed(store: Store) -> list[dict[str, Any]]:
    """As `--json` writes them."""
    gaps = sorted(store.get("gaps", {}).items())
    return [{**record, "case": str(store.folder / "gaps" / f"{name}.spvasm")} for name, record in gaps]
