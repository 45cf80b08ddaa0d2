"""Everything that is assumed about other libraries, in one module for each.

`base.Library` lists the questions about an estimator, with default answers for an unknown one.
`registry` finds an estimator's library. No module imports its library before it is needed.
"""
