"""The reservoir family: echo state network policies, their learners, and their transfer."""
