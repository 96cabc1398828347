"""What a case in MLIR's SPIR-V dialect means. The reference cannot read it, so a serializer has to say."""

from collections.abc import Iterator

from spvfuzz.cases.case import Case
from spvfuzz.judge.signatures import first_error
from spvfuzz.toolchain import find
from spvfuzz.tools.base import Artifact, Form, Job, Limits
from spvfuzz.tools.toolbox import Toolbox


def serializations(toolbox: Toolbox, case: Case, limits: Limits) -> Iterator[bytes | str]:
    """What each MLIR that is installed makes of it, or says against it: the newest first, the user's own last."""
    specs = [f"mlir@{release.version}" for release in reversed(find.in_store("mlir"))]
    specs += ["mlir@system"] * bool(find.on_system("mlir"))
    specs += [spec for spec in toolbox.overrides if spec.partition("@")[0] == "mlir"]
    job = Job(Artifact(Form.MLIR, str(case.program).encode(errors="surrogateescape")), case, "", limits=limits)
    for tool in map(toolbox.get, specs):
        reply = tool.attempt(job)  # what kind of failure it is does not matter here, and takes another run to tell
        tool.cpu += reply.cpu
        yield reply.output.data if reply.output else f"{tool.label}: {first_error(reply.log) or reply.ending}"
