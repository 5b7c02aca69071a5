"""The reservoir paper's open questions: transfer across domains, with noisy sensors, and in Keepaway."""

import pairs
from reach import arguments

import headstart as hs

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

KEEPAWAY = [(pairs.TASKS["Keepaway3v2"], pairs.TASKS["Keepaway4v3"], 500_000)]
# The third teammate and taker stand for the second, as in Taylor's mapping for this game.
FARTHEST = {
    "input": {name: name.replace("3", "2") for name in KEEPAWAY[0][1].inputs if "3" in name},
    "action": {"pass_to_mate3": "pass_to_mate2"},
}
TABLES = [
    (["reservoir", "random-reservoir", "auto"], ACROSS + NOISY, {}),
    (["reservoir", "mapping", "doubling"], KEEPAWAY, FARTHEST),
]
SOURCES = {"source_steps": 1_000_000, "source_units": 6}  # a fixed size gives every source a reservoir to hand over

if __name__ == "__main__":
    options = arguments(__doc__)
    common = {"seed": options.seeds.start, "seeds": len(options.seeds), "test_episodes": 50, "workers": 1} | SOURCES
    for methods, rows, mapping in TABLES:
        print(f"\n| Source | Target | {' | '.join(methods)} |\n" + "|---" * (2 + len(methods)) + "|")
        for source, target, steps in rows:
            if options.wanted(target.name):
                found = hs.compare(source, target, methods=methods, steps=steps, **mapping, **common).summary()
                cells = [
                    "{verdict}, {effect:+.0f} ({interval[0]:.0f} to {interval[1]:.0f})".format(**found["methods"][name])
                    for name in methods
                ]
                print(f"| {source.name} | {target.name} | {' | '.join(cells)} |", flush=True)
