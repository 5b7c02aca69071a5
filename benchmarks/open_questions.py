"""Two of the reservoir paper's open questions: transfer across domains, and transfer with noisy sensors."""

import pairs
from reach import arguments

import headstart as hs

METHODS = ["reservoir", "random-reservoir", "auto"]
CAR_2D, CAR_3D = pairs.TASKS["MountainCar2D"], pairs.TASKS["MountainCar3D"]
QUEUE_2, QUEUE_4 = pairs.TASKS["JobScheduling2"], pairs.TASKS["JobScheduling4"]

# The source, the target, and the target's steps.
ACROSS = [
    (CAR_2D, QUEUE_4, 300_000),
    (QUEUE_2, CAR_3D, 1_000_000),
    (pairs.MOUNTAIN_CAR, pairs.renamed(pairs.ACROBOT), 100_000),
    (pairs.ACROBOT, pairs.renamed(pairs.MOUNTAIN_CAR), 200_000),
]
NOISY = [
    (pairs.noisy(source, share), pairs.noisy(target, share), steps)
    for source, target, steps in [(CAR_2D, CAR_3D, 1_000_000), (pairs.CART_POLE, pairs.positions_only(), 50_000)]
    for share in (0, 0.05, 0.2)
]

if __name__ == "__main__":
    options = arguments(__doc__, seeds=20)
    print(f"| Source | Target | {' | '.join(METHODS)} |\n" + "|---" * (2 + len(METHODS)) + "|")
    for source, target, steps in ACROSS + NOISY:
        if options.wanted(target.name):
            # A fixed size gives every source a reservoir to hand over.
            sources = {"source_steps": 1_000_000, "source_units": 6}
            seeds = {"seed": options.seeds.start, "seeds": len(options.seeds)}
            found = hs.compare(source, target, methods=METHODS, steps=steps, **sources, **seeds).summary()["methods"]
            cells = [
                "{verdict}, {effect:+.0f} ({interval[0]:.0f} to {interval[1]:.0f})".format(**found[m]) for m in METHODS
            ]
            print(f"| {source.name} | {target.name} | {' | '.join(cells)} |", flush=True)
