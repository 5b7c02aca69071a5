"""neat-python on Gymnasium's mountain car, with inputs standardised by hand."""

import functools
import random
from pathlib import Path

import gymnasium
import neat
from level import NAME


def policy(genome, config):
    kind = neat.nn.FeedForwardNetwork if config.genome_config.feed_forward else neat.nn.RecurrentNetwork
    network = kind.create(genome, config)

    def act(observation):
        position, velocity = observation.tolist()
        values = network.activate(((position + 0.5) / 0.3, velocity / 0.02))
        return values.index(max(values))

    return act


def rounds(seed, population, episodes, recurrent):
    """After each generation, its best genome. A generation's genomes all play the same episodes."""
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(*parts, str(Path(__file__).with_name("neat.ini")))
    config.pop_size, config.genome_config.feed_forward = population, not recurrent
    random.seed(seed)  # neat-python draws from the global generator
    env, evolution, best = gymnasium.make(NAME, disable_env_checker=True), neat.Population(config), []

    def score(genomes, config):
        starts = [random.randrange(10**6) for _ in range(episodes)]
        for _, genome in genomes:
            genome.fitness = 0.0
            for start in starts:
                act, observation, over = policy(genome, config), env.reset(seed=start)[0], False
                while not over:
                    observation, reward, terminated, truncated, _ = env.step(act(observation))
                    genome.fitness, over = genome.fitness + reward / episodes, terminated or truncated
        best[:] = [max((genome for _, genome in genomes), key=lambda genome: genome.fitness)]

    while True:
        evolution.run(score, 1)
        yield [functools.partial(policy, best[0], config)]
