"""GT's generic connectors: feeds that a definition describes, and for which there is no code.

| Module | Job |
|---|---|
| `documents` | the definitions in the store, as plain data that may be faulty |
| `definition` | what a sound definition looks like, and its YAML |
| `declaring` | the `Connector` of a definition |
| `client`, `tokens` | the requests |
| `extraction` | the figures in a reply |
"""
