"""Names the cause of a reduced finding, which may fail in any number of ways.

Findings of one tool and pass with the same cause are one fault. So a cause has to be as narrow as one mistake: not
"a vector", say, which any number of faults need.
"""

import logging

from spvfuzz.judge.causes.experiments import EXPERIMENTS
from spvfuzz.judge.causes.signs import SIGNS
from spvfuzz.judge.scene import Scene
from spvfuzz.judge.standing import VALIDATOR

_log = logging.getLogger(__name__)


def cause(scene: Scene) -> str:
    """Empty for most findings. A validator's faults go by the rule."""
    if scene.finding.tool == VALIDATOR or not scene.stages:
        return ""
    for look in (*EXPERIMENTS, *SIGNS):
        try:
            if found := look(scene):
                return found
        except Exception:  # which may cost a duplicate, but must not cost the finding
            _log.warning("could not look for the cause of %r", scene.finding, exc_info=True)
    return ""
