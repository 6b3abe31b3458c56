"""Read evalkit's HTML as a browser would."""

from html.parser import HTMLParser
from itertools import pairwise

OWN_TAGS = {"div", "span", "pre", "b", "i", "details", "summary"}
HOSTILE = '</pre><script>alert(1)</script><img src=x onerror="alert(1)"> &amp; {{ 7 * 7 }} $x$'


class Page(HTMLParser):
    """`lines` is all the text, and `shown` leaves out what is folded away."""

    def __init__(self, html):
        super().__init__()
        html.encode()
        self._open, self._all, self._shown = [], "", ""
        self.feed(html)
        assert not self._open
        self.lines, self.shown = (
            [" ".join(line.split()) for line in text.split("\n") if line.strip()] for text in (self._all, self._shown)
        )
        self.text = "\n".join(self.lines)

    def handle_starttag(self, tag, attributes):
        assert tag in OWN_TAGS
        assert dict(attributes).keys() <= {"style", "class", "open"}
        assert self._open or "mathjax_ignore" in dict(attributes)["class"]
        self._open.append((tag, tag == "details" and "open" not in dict(attributes)))

    def handle_endtag(self, tag):
        if tag in ("div", "summary"):
            self.handle_data("\n")
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        self._all += data
        if not any(folded and inner != "summary" for (_, folded), (inner, _) in pairwise([*self._open, ("", False)])):
            self._shown += data

    def after(self, line):
        return self.lines[self.lines.index(line) + 1]
