"""The program's run from its launch to its end. Importing this package loads no Qt."""
