"""A live GT server.

`server` is the only way to its database, and `queueing` holds the two writes. `mirror` keeps its
tasks in a local store, on which the monitor's queries run as on any other.
"""
