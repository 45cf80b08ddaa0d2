"""Lets pickles from release 0.1.0 find `Accumulator` in its old module. No code imports this."""

import evaluable

Accumulator = evaluable.Accumulator
