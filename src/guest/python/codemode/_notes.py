"""Remarks for the reply, which any part of a run may add."""

_notes: dict[str, None] = {}

# The text of the script that is running, so that a note is left out where the script has taken its advice.
script = ""


def add(note: str) -> None:
    _notes[note] = None


def take() -> list[str]:
    notes = list(_notes)
    _notes.clear()
    return notes
