"""The operation table: one row for each thing that an `Op` can do."""

from spvfuzz.kernel.operations import conversions, floats, integers, memory, parallel
from spvfuzz.kernel.operations.row import Operation

OPERATIONS: dict[str, Operation] = {
    row.name: row for group in (integers, floats, conversions, memory, parallel) for row in group.ROWS
}
