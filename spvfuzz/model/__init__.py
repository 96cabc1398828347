"""The memory-model checker: which outcomes a concurrent program may have, and whether it races."""
