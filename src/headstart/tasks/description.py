from headstart.rollout.description import describe as survey  # noqa: F401 (until verbs.py switches)
