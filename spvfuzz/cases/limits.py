"""How large a case may be, and reading files within that."""

from pathlib import Path

from spvfuzz.errors import InputError

MAX_FILE_BYTES = 64 << 20  # a case file
MAX_DATA_BYTES = 1 << 30  # all the buffers of a case together
MAX_WORK_ITEMS = 1 << 32
MAX_NESTING = 100  # of braces in a Dartagnan input


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
            too_large = len(data) > limit or path.stat().st_size > limit
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if too_large:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB")
    return data


def check_data(size: int) -> None:
    if size > MAX_DATA_BYTES:
        raise InputError(f"the buffers are larger than the limit of {MAX_DATA_BYTES >> 20} MiB")
