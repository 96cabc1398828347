"""`python -m spvfuzz`."""

from spvfuzz.cli.main import main

main()
