"""neat-python on Gymnasium's mountain car, with inputs standardised by hand."""

import functools
import random
from pathlib import Path

import gymnasium
import neat
from level import NAME

EPISODES = 2  # for each genome; with 25 feed-forward genomes, the fastest of five settings


def policy(genome, config):
    network = neat.nn.FeedForwardNetwork.create(genome, config)

    def act(observation):
        position, velocity = observation.tolist()
        values = network.activate(((position + 0.5) / 0.3, velocity / 0.02))
        return values.index(max(values))

    return act


def rounds(seed):
    """After each generation, its best genome. A generation's genomes all play the same episodes."""
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(*parts, str(Path(__file__).with_name("neat.ini")))
    random.seed(seed)  # neat-python draws from the global generator
    env, evolution, best = gymnasium.make(NAME, disable_env_checker=True), neat.Population(config), []

    def score(genomes, config):
        starts = [random.randrange(10**6) for _ in range(EPISODES)]
        for _, genome in genomes:
            genome.fitness = 0.0
            for start in starts:
                act, observation, over = policy(genome, config), env.reset(seed=start)[0], False
                while not over:
                    observation, reward, terminated, truncated, _ = env.step(act(observation))
                    genome.fitness, over = genome.fitness + reward / EPISODES, terminated or truncated
        best[:] = [max((genome for _, genome in genomes), key=lambda genome: genome.fitness)]

    while True:
        evolution.run(score, 1)
        yield [functools.partial(policy, best[0], config)]
