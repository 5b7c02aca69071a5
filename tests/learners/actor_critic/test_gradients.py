"""The compiled update against PyTorch's automatic gradients and its AdamW."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from headstart.core.streams import stream
from headstart.learners.actor_critic.agent import GRADIENT, SLOW, WEIGHTS, Agent
from headstart.learners.actor_critic.kernel.critic import LOUDNESS
from headstart.learners.actor_critic.kernel.layers import BATCH, adam
from headstart.learners.actor_critic.kernel.update import REWARD, STATUS, Rules
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.replay import Replay
from headstart.reservoir.network import Network
from headstart.reservoir.practice import ACTED, TERMINAL
from headstart.rollout.random_play import observed_scaler, warm_up
from headstart.tasks.resolve import resolve

torch = pytest.importorskip("torch")

RULES = Rules(
    discount=0.9, steps=3, pessimism=0.6, discrete_entropy=0.3, continuous_entropy=-1.0, critic_rate=0.0,
    actor_rate=0.0, actor_decay=0.0, effort=0.2, curiosity=0.01, gap=0.4, temperature_rate=0.0, actor_every=1,
    critic_follow=0.0, actor_follow=0.0,  # so that the weights stay as they were
)  # fmt: skip
CENTRE, SCALE = 2.0, 1.4
GROUPS = slice(0, 3), slice(3, 5)
TEMPERATURES = 0.5, 0.2


class Noise(gymnasium.Env):
    """Two choices and two continuous actions, with masks, endings of both kinds, and nothing to learn."""

    observation_space = spaces.Box(-9, 9, (19,))
    action_space = spaces.Tuple((spaces.MultiDiscrete([3, 2]), spaces.Box(-2, 2, (2,))))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action):
        random = self.np_random
        mask = np.r_[random.permutation([0, 1, 1]), 1, 1, 1, 1]
        ends = random.random(2) < 0.1
        return random.normal(size=19).astype(np.float32), random.normal(), *ends.tolist(), {"action_mask": mask}


def tensors(arrays):
    return [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]


def rectified(z):
    h = torch.relu(z / (z.square().mean(-1, keepdim=True) + 1e-6).sqrt())
    return torch.cat([torch.ones_like(h[..., :1]), h[..., 1:]], -1)


def outputs(critics, x, levels):
    first, second, head = critics
    x = torch.cat([x, LOUDNESS * levels], 1)
    out = rectified(rectified(x @ first[..., : x.shape[1]].mT) @ second.mT) @ head.mT
    return out - RULES.effort * levels.square().sum(1, keepdim=True) * torch.eye(1, out.shape[-1])


def q(out, chances):
    return out[..., 0] + (out[..., 1:] * chances).sum(-1)


def cautious(twins):
    return twins.mean(0) - RULES.pessimism * (twins[0] - twins[1]).abs() / 2


def log_softmax(logits, allowed):
    return torch.cat([logits.masked_fill(allowed == 0, -1e9)[:, group].log_softmax(1) for group in GROUPS], 1)


def policy(actor, x, allowed, noise):
    """The discrete actions' log chances, and the continuous levels with their entropy."""
    hidden, readout, direct = actor
    out = torch.tanh(x @ hidden[:, : x.shape[1]].T) @ readout[:, : len(hidden)].T + x @ direct[:, : x.shape[1]].T
    normal = torch.distributions.Normal(out[:, 5:7], out[:, 7:].exp())
    levels = torch.tanh(normal.loc + normal.scale * noise)
    return log_softmax(out[:, :5], allowed), levels, (normal.entropy() + (1 - levels**2).log()).sum(1)


def test_gradients_match_pytorch():
    task, rng = resolve(Noise), stream(0, "test")
    played = warm_up(task, 0, 200)
    scaler = observed_scaler(task, played)
    replay = Replay(task.interface, scaler, Memory.of(Network.blank(7, scaler)))
    replay.extend(played)
    agent = Agent(replay, 22, 32, rng)
    for copy in WEIGHTS, SLOW:
        for weights in (*agent.actors[copy], *agent.critics[copy]):
            weights[:] = rng.normal(0, 0.05, weights.shape)
    agent.temperatures[:], agent.unit[:] = TEMPERATURES, (CENTRE, SCALE)
    picks = replay.sample(rng, (1, BATCH))
    agent.learn(RULES, picks)

    rows, ends, gained, weights = replay.rows.astype(float), [], [], []
    for first in picks[0]:
        count = min(RULES.steps, np.argmax(rows[first:, STATUS] != ACTED))
        ends.append(first + count)
        gained.append(rows[first : first + count, REWARD] @ RULES.discount ** np.arange(count))
        weights.append(RULES.discount**count * (rows[first + count, STATUS] != TERMINAL))
    assert 0 in weights and RULES.discount in weights
    rows[:, :20] = (rows[:, :20] - agent.scaling[0]) * agent.scaling[1]
    x, chosen, levels, allowed, _ = torch.tensor(rows[picks[0]]).split([20, 5, 2, 5, 2], 1)
    later, _, _, then, _ = torch.tensor(rows[ends]).split([20, 5, 2, 5, 2], 1)
    noise = torch.tensor(agent.normals[4:8].T)
    actor, critics, slow = tensors(agent.actors[WEIGHTS]), tensors(agent.critics[WEIGHTS]), tensors(agent.critics[SLOW])

    out = outputs(critics, x, levels)
    with torch.no_grad():
        logs, drawn, entropy = policy(actor, later, then, noise[:, :2])
        value = cautious(q(outputs(slow, later, drawn), logs.exp())) + TEMPERATURES[1] * (
            entropy - RULES.continuous_entropy
        )
        advantages = out.mean(0)[:, 1:]
        best = sum(advantages.masked_fill(allowed == 0, -1e9)[:, group].amax(1) for group in GROUPS)
        target = (torch.tensor(gained) + torch.tensor(weights) * (CENTRE + SCALE * value) - CENTRE) / SCALE
        target += RULES.gap * ((advantages * chosen).sum(1) - best) + RULES.curiosity * later[:, 1:].square().sum(1)
    critic_loss = (q(out, chosen) - target).square().sum() / 2
    logs, drawn, entropy = policy(actor, x, allowed, noise[:, 2:])
    wanted = log_softmax(advantages / TEMPERATURES[0], allowed).exp()
    soft = q(outputs(critics, x, drawn), logs.exp().detach())[1] + TEMPERATURES[1] * entropy
    actor_loss = -TEMPERATURES[0] * (wanted * logs).sum() - soft.sum()

    expected = *torch.autograd.grad(critic_loss, critics), *torch.autograd.grad(actor_loss, actor)
    found = *agent.critics[GRADIENT], *agent.actors[GRADIENT]
    for ours, theirs, used in zip(found, expected, (22, 32, 32, 20, 22, 20), strict=True):
        np.testing.assert_allclose(ours[..., :used], theirs[..., :used], atol=2e-4 * theirs.abs().max())


def test_adam_matches_pytorch():
    rng, state = stream(0, "test"), np.zeros((5, 32), np.float32)
    state[WEIGHTS] = state[SLOW] = slow = rng.normal(size=32)
    (weights,) = tensors([state[WEIGHTS]])
    optimiser = torch.optim.AdamW([weights], lr=0.01, weight_decay=0.3)
    for step in range(1, 20):
        state[GRADIENT] = rng.normal(size=32)
        weights.grad = torch.tensor(state[GRADIENT], dtype=torch.float64)
        adam(state, step, 0.01, 0.3, 0.1)
        optimiser.step()
        slow = 0.9 * slow + 0.1 * weights.detach().numpy()
    np.testing.assert_allclose(state[[WEIGHTS, SLOW]], [weights.detach().numpy(), slow], atol=1e-5)
