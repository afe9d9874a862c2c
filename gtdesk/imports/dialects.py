"""The two ways in which text is quoted."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Dialect:
    string: str  # the pattern of a quoted text
    escape: re.Pattern[str]
    meanings: dict[str, str]  # any other escape stands for its last character

    def unquoted(self, literal: str) -> str:
        inner = literal[literal.index("'") + 1 : -1]
        return self.escape.sub(lambda found: self.meanings.get(found[0], found[0][-1]), inner)


# GT does not escape a backslash, so `\'` is either a quote or the end of a text that ends in a
# backslash. This pattern allows both, and the row's number of values decides.
EXPORT = Dialect(
    string=r"'[^'\n]*+(?:(?<=\\)'[^'\n]*+)*'",
    escape=re.compile(r"\\['nr]"),
    meanings={r"\n": "\n", r"\r": "\r"},
)

DUMP = Dialect(
    string=r"(?:_binary )?'[^'\\]*+(?>(?:\\.|'')[^'\\]*+)*+'",
    escape=re.compile(r"\\.|''"),
    meanings={r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\0": "\0", r"\b": "\b", r"\Z": "\x1a"},
)
