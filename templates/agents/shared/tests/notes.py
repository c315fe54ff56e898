"""A feature for the tests, so that they hold whichever features the app has."""

from typing_extensions import TypedDict

from shared.features import Feature, SharedState
from shared.turn import current_turn

NOTE = {"id": "1", "title": "Buy milk 🥛"}


class Note(TypedDict):
    id: str
    title: str


def count_letters(word: str) -> str:
    """Count a word's letters.

    Args:
        word: Any word.
    """
    return str(len(word))


async def replace_notes(notes: list[Note]) -> str:
    """Replace the notes.

    Args:
        notes: All of them.
    """
    current_turn.get().state_changes["notes"] = notes
    return "Replaced."


NOTES = Feature(
    instructions="Keep the notes tidy.",
    tools=[count_letters, replace_notes],
    state=[SharedState("notes", empty=[], tool="replace_notes")],
)
