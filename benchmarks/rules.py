"""Lists the validity rules, and puts every example of each to one release of spirv-val.

Usage: python benchmarks/rules.py [spirv-val@VERSION] [RULE...]
"""

import sys
from collections import Counter
from random import Random

from spvfuzz.judge.signatures import first_error, generalise
from spvfuzz.judge.standing import complaint_of
from spvfuzz.rules import samples
from spvfuzz.rules.book import RULES, inspect
from spvfuzz.rules.breaking import attempt, examples
from spvfuzz.rules.environment import environment
from spvfuzz.spirv.binary import encode
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox

TARGETS = [
    *((False, (1, minor), env) for minor, env in ((0, "opencl1.2"), (2, "opencl2.2"), (6, "spv1.6"))),
    *((True, (1, minor), env) for minor, env in ((0, "vulkan1.0"), (4, "spv1.4"), (6, "vulkan1.3"))),
]
DRAWS = 40


def main(spec: str = "spirv-val", *names: str) -> None:
    validator = Toolbox().get(spec)
    total: Counter[str] = Counter()
    for rule in [RULES[name] for name in names] or RULES.values():
        counts: Counter[str] = Counter()
        disputes = set()
        for shader, version, env in TARGETS:
            bare = samples.empty(shader, version)
            host = samples.join(bare, "", environment(env))
            before, rng = inspect(host, env), Random(env)
            draws = range(DRAWS if rule.draws else 2 * bool(rule.edits))
            drawn = (attempt(rule, host, env, before, rng, broken=at % 2 == 0) for at in draws)
            for example in [*examples(rule, bare, env), *filter(None, drawn)]:
                said = complaint_of(validator, encode(example.module), env, Limits())
                answer = "crashed on" if said is None else "refused" if said else "accepted"
                counts[f"{'breaches' if example.violation else 'near misses'} {answer}"] += 1
                disputes |= {generalise(first_error(said))} if said and not example.violation else set()
        total += counts
        print(f"{rule.name} [{rule.holds}] ({rule.section}): {rule.summary}\n    {dict(sorted(counts.items()))}")
        for dispute in sorted(disputes):
            print(f"    refuses a near miss: {dispute}")
    print(f"{validator.label}: {dict(sorted(total.items()))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
