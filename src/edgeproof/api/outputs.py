"""Files that a job writes where the user says. Only one that edgeproof wrote is ever replaced."""

from pathlib import Path

from edgeproof.errors import InputError
from edgeproof.study.store.digests import digest_of
from edgeproof.study.store.trust import recall, remember


def check_replaceable(path: Path) -> None:
    """Refuse a file that is there already, unless it is just as edgeproof left it."""
    if not (path.is_file() and path.stat().st_size):
        return
    content = digest_of(path)
    if not (recall("written", content) or recall("simulated", content)):
        raise InputError(
            f"{path} is there already, and is not a file that edgeproof wrote here. Name a new "
            "file, or delete that one first."
        )


def note_written(path: Path) -> None:
    remember("written", digest_of(path))
