"""The typed kernel tree, its operations and its printers."""
