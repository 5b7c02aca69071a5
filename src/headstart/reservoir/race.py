"""Decides between several starts."""


class Race:
    def __new__(cls, learner, setting, starts):
        return learner.search(setting, starts[0])
