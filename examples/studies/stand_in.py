"""The scripted model of the key-free studies. Unlike a baseline it is given turns, so that repair runs too."""

from evalkit import Task


def hand_back(messages: list[dict[str, str]], task: Task) -> str:
    """Answer every turn with the task as it was posed."""
    return task.text
