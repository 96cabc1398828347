"""The reference: a lane-parallel SPIR-V interpreter that detects undefined behaviour."""
