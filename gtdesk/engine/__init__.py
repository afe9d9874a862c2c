"""Runs due tasks in worker processes. It knows no task type.

A run passes through three modules: `dispatcher` claims its task, `supervisor` hands it to a worker
process, `worker` calls its code there, and the outcome goes back the same way into the store.
"""
