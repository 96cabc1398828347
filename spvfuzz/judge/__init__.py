"""Running a case along routes, and deciding who is at fault."""
