"""Which of a target's inputs and actions stand for which of a source's."""
