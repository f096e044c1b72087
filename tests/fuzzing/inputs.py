"""Odd inputs, and damage to good ones."""

from functools import reduce

from hypothesis import strategies as st

WORDS = [
    *'\n\r\t ,;|"\'#%!{}[]()=.-+:/\\~*', "", "0", "1", "-1", "25", "1,5", "1.234", "1e999", "1e308",
    "-1e308", "1e-320", "inf", "nan", "9" * 30, "9" * 5000, "²", "٣", "−", "\u00a0", "\x7f", "\0",
    "\u2028", "e", "true", "total", "2014-09-01", "0001-01-01", "1/2/2014", "24:00", "[" * 2000,
]  # fmt: skip
words = st.sampled_from(WORDS)
texts = st.lists(words, max_size=6).map("".join) | st.text(max_size=8)
finite = st.floats(allow_nan=False, allow_infinity=False)
scalars = st.sampled_from(
    [0, 1, -1, 3, 10**15, 10**30, 10**400, 0.5, 1e-300, 1e15, 1e300, -1e300, float("inf"),
     float("nan"), True, False, "", "x", "1", "~nobody-here/a.toml", "a\0"]
)  # fmt: skip
values = scalars | st.lists(scalars | st.lists(scalars, max_size=3), max_size=4) | st.just({})


def damaged(text):
    """With a few stretches replaced by odd words."""
    edits = st.tuples(st.integers(0, len(text)), st.sampled_from([0, 1, 3, 8, 10**6]), words)

    def apply(text, edit):
        start, length, word = edit
        return text[:start] + word + text[start + length :]

    return st.lists(edits, min_size=1, max_size=3).map(lambda some: reduce(apply, some, text))


def places(content, path=()):
    """The keys that lead to each value of nested tables and lists."""
    parts = dict(enumerate(content[:2])) if isinstance(content, list) else content
    for key, part in parts.items() if isinstance(parts, dict) else ():
        yield (*path, key)
        yield from places(part, (*path, key))


def replaced(content, path, value):
    if not path:
        return value
    copy = content.copy()
    copy[path[0]] = replaced(content[path[0]], path[1:], value)
    return copy


def altered(content):
    """With one value replaced by an odd one."""
    return st.builds(replaced, st.just(content), st.sampled_from(list(places(content))), values)


def written(path, text):
    path.write_bytes(text.encode())
    return path
