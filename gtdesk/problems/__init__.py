"""What is wrong with an installation, why, and what repairs it.

Each kind of problem is declared once, with `problem_kind`, in a module of `kinds`. Every verdict,
badge and notice derives from the `HealthReport` that `inspection` makes of them.
"""
