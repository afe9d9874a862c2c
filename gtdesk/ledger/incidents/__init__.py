"""Why holdings deviate: each cause with the rows that it explains, and what it costs.

Stored less expected is a step function of the day in each series, and each step has a cause.
`steps` finds the steps, and `splits`, `transactions` and `conversions` name their causes.
`attribution` gives each row to one of them, and `effects` prices it. All these are pure rules on
the values of `model`. `explaining` reads what they need and runs them, `keeping` stores the result,
and `planning` chooses the repairs.
"""
