"""Mappings that follow from names and from the user's pairs."""

import pytest
from gymnasium import spaces
from reservoir.toys import policy_of, random_network

import headstart as hs
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.mappings.search import Matches
from headstart.methods import METHODS, names
from headstart.methods.context import TransferContext
from headstart.reservoir.network import Scaler
from headstart.tasks.resolve import resolve
from headstart.tasks.spaces import interface_of


def interface(inputs, actions, action_names=None):
    return interface_of(spaces.Box(-1, 1, (inputs,)), spaces.Discrete(actions), None, action_names)


def test_what_has_no_names_and_no_pairs_links_in_order():
    (copy,) = names.given(interface(2, 2), interface(3, 3), {"obs[2]": "obs[0]"}, {}).copies
    assert copy.inputs == (Link("obs[2]", "obs[0]"),)
    assert copy.actions == (Link("action[0]", "action[0]"), Link("action[1]", "action[1]"))


def test_pairs_that_leave_every_named_action_unlinked_are_refused():
    source, target = interface(1, 2, ["left", "right"]), interface(1, 2, ["west", "east"])
    with pytest.raises(hs.HeadstartError, match="give --action"):
        names.given(source, target, {"obs[0]": "obs[0]"}, {})


def test_composed_trusts_real_names_over_one_learned_group(monkeypatch):
    task = resolve("MountainCar2D")
    source = policy_of(task.interface, random_network(task.interface, 2))
    mirrored = Mapping((Copy((Link("x", "x", -1), Link("vx", "vx", -1)), (Link("left", "right"),)),))
    monkeypatch.setattr(TransferContext, "matches", Matches([mirrored]))
    (start,) = METHODS["composed"](TransferContext(source, task, 0, None, Scaler.declared(task), source.transitions))
    assert start.mapping.copies[0].inputs == (Link("x", "x"), Link("vx", "vx"))
