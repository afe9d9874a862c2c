"""GTNet, the network in which GT instances exchange prices and announcements.

`reception` answers peers and `calls` calls them, both in the envelopes of `wire`. What the window
shows is read in `views`, from GT's tables alone. No transaction is open during a call to a peer.
"""
