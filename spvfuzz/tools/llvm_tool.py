"""What the tools that read or write LLVM bitcode share."""

from functools import cached_property
from pathlib import Path

from spvfuzz.errors import SetupError, UnsupportedError
from spvfuzz.toolchain import find
from spvfuzz.toolchain.catalog import version_key
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.tool import Program


class LlvmTool(Program):
    slow_to_load = True

    @property
    def major(self) -> int | None:
        """Its LLVM's major version. Bitcode can be read by the same or a later one."""
        return next(iter(version_key(self.version)), None)

    def companion(self, name: str) -> Path:
        """`llvm-as` or `llvm-dis` of the same LLVM: from beside the tool, or else from the store."""
        folder = self.release.path.resolve().parent
        for path in (folder / f"{name}-{self.major}", folder / name):
            if path.is_file() and (path.name != name or folder != Path("/usr/bin")):
                return path
        try:
            return find.find(name, str(self.major or "")).path
        except SetupError as error:
            raise SetupError(f"{self.label} needs {name}, but {error}") from None

    @cached_property
    def disassembler(self) -> Path:
        return self.companion("llvm-dis")

    def verifier_complaint(self, text: str, limits: Limits) -> str | None:
        """Why its LLVM takes this IR to be broken, if it can parse it and does."""
        with scratch.folder() as folder:
            (folder / "input.ll").write_bytes(text.encode(errors="surrogateescape"))
            ended = process.run([str(self.companion("llvm-as")), "input.ll", "-o", "input.bc"], folder, limits)
        self.cpu += ended.cpu
        _, broken, why = ended.log.partition("does not verify as correct!")
        return " ".join(why.split())[:200] if broken else None

    def disassemble(self, bitcode: bytes, limits: Limits) -> str:
        with scratch.folder() as folder:
            (folder / "input.bc").write_bytes(bitcode)
            words = [str(self.disassembler), "input.bc", "-o", "output.ll"]
            ended = process.run(words, folder, limits, copied=not limits.fresh)
            self.cpu += ended.cpu
            if ended.status is not Status.OK:
                said = " ".join(ended.log.split())[:200]
                raise UnsupportedError(f"llvm-dis cannot read what {self.label} wrote: {ended.ending}: {said}")
            return (folder / "output.ll").read_text(errors="replace")
