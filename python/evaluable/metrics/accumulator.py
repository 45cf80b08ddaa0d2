"""Where the pickles that release 0.1.0 wrote look for `Accumulator`. Nothing else imports this."""

import evaluable

Accumulator = evaluable.Accumulator
