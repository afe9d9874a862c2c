"""Holdings and daily totals, derived from transactions.

Pure rules: `expected`, `conversion`, `comparison`, `gt_rules`, `valuation` and `gaps`, on the
values of `book`. SQL: `reading`, `marks` and `findings`. `rebuilding`, `checking` and `totals`
put the two together, and `repairs` rebuilds parts.

Transactions are written by `bookkeeper` alone: `drafting` checks a draft by itself and calculates
its amount, and `cover` and `entitlement` check it against the other bookings.
"""
