"""The kinds of problem, one module for each subject. A new module is found by itself."""
