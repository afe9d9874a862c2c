"""Books transaction files, and writes them.

`reading` turns a text into lines, `destination` finds their accounts and securities, `drafting`
makes drafts of them, and `booking` puts it all together.
"""
