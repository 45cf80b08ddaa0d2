"""All that is assumed of other libraries, in one module for each.

`base.Library` lists what is asked about an estimator, with the answers for an unknown one.
`registry` finds the library of an estimator. No module here imports its library until it is needed.
"""
