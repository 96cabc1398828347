"""Mutators: those that preserve what a case computes, those that change it, and those that break a rule."""
