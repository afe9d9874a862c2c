"""A GT server of which only the web address and a login are known.

`session` stays logged in. `copier` decides when to call, and `tasks`, `instruments`, `people` and
`gtnet` write GT's replies into the tables of the mirror, so that the usual queries serve.
"""
