"""The lines of a live stream, as they arrive."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain

from edgeproof.data.files.text import LONGEST_LINE, encoding_of

LABEL = "The feed"

_BYTES_AT_ONCE = 2**20
_LINES_COMPARED = 20
_ENOUGH_DECIMALS = 6


def whole_lines(stream: BufferedIOBase, complain: Callable[[str], None]) -> Iterator[list[str]]:
    """Yield the whole lines of a stream, as they arrive.

    A last line with no ending is used only if its last number is as long as those before.
    """
    rest = ""
    recent = list[str]()
    after_cr = False
    for text in _texts(stream):
        # A CR ends its line at once, so an LF that comes after it ends no other.
        lines_ended = re.sub(r"\r\n?", "\n", text.removeprefix("\n") if after_cr else text)
        after_cr = text.endswith("\r")
        whole, ending, rest = (rest + lines_ended).rpartition("\n")
        rest = rest[:LONGEST_LINE]
        if ending:
            lines = whole.split("\n")
            recent = [*recent, *lines[-_LINES_COMPARED:]][-_LINES_COMPARED:]
            yield lines
    if not rest.strip():
        return
    usual = [_decimals(line) for line in recent if re.search(r"\d[.,:/-]\d", line)]
    if not recent or _decimals(rest) >= min(max(usual, default=_ENOUGH_DECIMALS), _ENOUGH_DECIMALS):
        yield [rest]
    else:
        complain("Skipped the last line: it has no line ending, and may have been cut short.")


def _texts(stream: BufferedIOBase) -> Iterator[str]:
    """Yield the text as it arrives. Its first line shows its encoding."""
    start = b""
    while not (ending := re.search(rb"[\r\n]", start)) and len(start) < LONGEST_LINE:
        if not (chunk := stream.read1(_BYTES_AT_ONCE)):
            break
        start += chunk
    first_line = start[: ending.start() if ending else None]
    # In UTF-16, half of the line's ending may have come before the byte that was found.
    whole_characters = first_line[: len(first_line) // 2 * 2] if b"\0" in first_line else first_line
    decoder = codecs.getincrementaldecoder(encoding_of(LABEL, whole_characters))("replace")
    for chunk in chain([start], iter(partial(stream.read1, _BYTES_AT_ONCE), b"")):
        if text := decoder.decode(chunk):
            yield text


def _decimals(line: str) -> int:
    may_have_commas = re.search(r'[;\t|]|"\W*$', line)
    last_number = re.search(r"[.,](\d*)\W*$" if may_have_commas else r"\.(\d*)\W*$", line)
    return len(last_number[1]) if last_number else 0
