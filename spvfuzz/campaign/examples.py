"""Keeps the cases that failed: the smallest few of each signature, and any that waits to be confirmed.

A seed gives its case back only while the generator and the corpus stay as they are. The saved case always does.
"""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from spvfuzz.campaign.store import Store, Stored, write_whole
from spvfuzz.campaign.tasks import Hit, Origin
from spvfuzz.cases import files
from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError
from spvfuzz.generate.cases import Generated
from spvfuzz.judge.finding import Finding, size
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.oracle import Oracle
from spvfuzz.spirv import binary
from spvfuzz.tools import scratch

_SMALLEST = 3
_SPELLED_OUT = 256  # bytes of a buffer; to write every one as numbers would cost more than to make the case
_TWIN = "twin.spv"


def _digest(case: Case) -> str:
    program = case.program
    digest = hashlib.sha256(program.encode(errors="replace") if isinstance(program, str) else binary.encode(program))
    for launch in case.launches:
        for _, arg in sorted(launch.args.items()):
            digest.update(arg.data)
    return digest.hexdigest()[:12]


def _zipped(contents: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def case_files(case: Case) -> dict[str, bytes]:
    """The case's file, and those of its large buffers."""
    return files.contents(case, case.language.case_name)


def packed(case: Case) -> bytes:
    contents = files.contents(case, case.language.case_name, _SPELLED_OUT)
    return _zipped(contents | ({_TWIN: binary.encode(case.twin)} if case.twin else {}))


def loaded(contents: Mapping[str, bytes]) -> Case:
    """The case as a user would get it from these files."""
    with scratch.folder() as folder:
        for name, data in contents.items():
            (folder / Path(name).name).write_bytes(data)
        (path,) = folder.glob("case.*")
        return replace(files.load(path), twin=binary.decode(contents[_TWIN]) if _TWIN in contents else None)


def unpacked(saved: bytes) -> Case:
    try:
        with zipfile.ZipFile(io.BytesIO(saved)) as archive:
            return loaded({name: archive.read(name) for name in archive.namelist()})
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"a saved case is damaged: {error}") from None


def hit_of(found: Finding, origin: Origin, made: Case, involved: tuple[str, ...] = ()) -> Hit:
    """In a worker. `made` is what `origin` gave."""
    case = found.case
    hit = Hit(found.id, found.tool, found.provisional, origin, str(case.route), case.flags, case.target_env, involved)
    return replace(hit, kind=found.kind.value, size=size(made), digest=_digest(made), saved=packed(found.saved))


def recover(hit: Hit, breeder: Breeder) -> tuple[Case, Generated | None, Oracle | None]:
    """The case, what it was generated as, and what it is a mutant of. The last two make reduction quicker."""
    try:
        case, generated = hit.origin.make(breeder, hit.target_env)
        if not hit.saved or _digest(case) == hit.digest:
            return case, generated, hit.origin.parent(breeder, hit.target_env) if hit.origin.mutate else None
    except Exception:  # an origin from another release or machine may fail in any way
        if not hit.saved:
            raise
    return unpacked(hit.saved), None, None


def _path(store: Store, hit: Hit) -> Path:
    return store.folder / "examples" / hit.signature_id / f"{hit.size:07}-{hit.digest}.zip"


def keep(store: Store, hit: Hit, saved: bytes) -> None:
    """After the ledger has entered the hit."""
    path = _path(store, hit)
    rows = store.query(
        """SELECT json_extract(hit, '$.digest') FROM (SELECT * FROM samples UNION ALL SELECT * FROM spares)
        WHERE bucket >= ?1 AND bucket < ?1 || char(127)""",
        hit.signature_id,
    )
    waiting = {digest for (digest,) in rows}
    present = set(path.parent.glob("*.zip"))
    spare = [one for one in sorted(present | {path})[_SMALLEST:] if one.stem.partition("-")[2] not in waiting]
    if saved and path not in present and path not in spare:
        write_whole(path, saved)
    for one in present.intersection(spare):
        one.unlink()


def of_finding(stored: Stored) -> bytes:
    """As a hit holds its case."""
    own = stored.files().items()
    return _zipped({name: data for name, data in own if name == stored.filed.case_name or name.endswith(".bin")})


def restored(store: Store, hit: Hit) -> Hit:
    """A waiting sample with its case. Format 1 kept one only as a finding that had not been reduced."""
    if (path := _path(store, hit)).exists():
        return replace(hit, saved=path.read_bytes())
    for (id,) in store.query("SELECT finding FROM buckets WHERE id = ? AND finding IS NOT NULL", hit.bucket):
        own = store.resolve(id)
        if own.filed.reduced_from is None or hit.resumed:
            return replace(hit, saved=of_finding(own))
    return hit
