"""The text of a web page, as a reader sees it."""

from html.parser import HTMLParser

_UNSEEN = {"script", "style", "template", "noscript"}
# Every other tag parts words, as table cells and paragraphs do.
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "u"}


def collapsed(text: str) -> str:
    return " ".join(text.split())


def text_of_html(html: str) -> str:
    reader = _TextExtractor()
    reader.feed(f"{html} ")  # the parser holds back a last word that might be an entity
    return collapsed("".join(reader.parts))


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen_until: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN and self._unseen_until is None:
            self._unseen_until = tag
        self._part_words(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen_until:
            self._unseen_until = None
        self._part_words(tag)

    def handle_data(self, data: str) -> None:
        if self._unseen_until is None:
            self.parts.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers take `<![…>` for a comment, where Python's parser may raise."""
        return self.parse_bogus_comment(i)

    def _part_words(self, tag: str) -> None:
        if tag not in _INLINE:
            self.parts.append(" ")
