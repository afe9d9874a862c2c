"""Transactions, and the holdings and daily totals that are derived from them.

Pure rules: `expected`, `conversion`, `comparison`, `gt_rules`, `valuation` and `gaps`, on the
values of `book`. SQL: `reading`, `invalidation` and `findings`. `rebuilding`, `checking` and
`totals` put the two together, and `repairs` rebuilds parts. `incidents` says why holdings deviate.

Transactions are written by `bookkeeper` alone: `drafting` checks a draft by itself and calculates
its amount, and `validation` and `entitlement` check it against the other bookings.
"""
