import csv
import shutil

import numpy as np
import pandas as pd
import pytest

from headstart.core.errors import HeadstartError
from headstart.study import read

STARTS = {"scratch": 0, "tuned": 50}
STEPS = [100, 200, 300, 400]


def scores(method, seed):
    return [STARTS[method] + seed + steps / 10 for steps in STEPS]


def every_run():
    return [(method, seed) for method in STARTS for seed in range(3)]


def write(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, **options).writerows(rows)


def areas(study):
    return {method: sorted(study.values(method, "auc")) for method in study.trials}


EXPECTED = {"scratch": [25, 26, 27], "tuned": [75, 76, 77]}


def monitor(path, returns, start=0.0, length=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{value},{length},{at + 1}\r\n" for at, value in enumerate(returns))
    path.write_text(f'#{{"t_start": {start}, "env_id": "Robot-v0"}}\nr,l,t\r\n{rows}')


@pytest.fixture
def monitors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for method, seed in every_run():
        monitor(tmp_path / "logs" / method / f"seed{seed}" / "monitor.csv", scores(method, seed))
    return tmp_path / "logs"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Logs of every kind that Stable-Baselines3 writes, from runs with two environments each."""
    sb3 = pytest.importorskip("stable_baselines3")
    pytest.importorskip("tensorboard")
    from stable_baselines3.common import callbacks, env_util, logger

    root = tmp_path_factory.mktemp("logs")
    for seed, method in enumerate([*STARTS] * 2):
        folder = str(root / method / str(seed))
        env = env_util.make_vec_env("CartPole-v1", 2, seed, monitor_dir=folder, env_kwargs={"max_episode_steps": 15})
        tests = env_util.make_vec_env("CartPole-v1", 1, seed, monitor_dir=f"{folder}/eval")
        model = sb3.PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=seed, policy_kwargs={"net_arch": []})
        model.set_logger(logger.configure(folder, ["csv", "tensorboard"]))
        model.learn(256, callbacks.EvalCallback(tests, n_eval_episodes=2, eval_freq=32, log_path=folder, verbose=0))
        model.logger.close()
        env.close()
        tests.close()
    return root


def by_their_readers(kind, folder):
    from stable_baselines3.common import monitor, results_plotter
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    if kind == "*monitor.csv":
        return zip(*results_plotter.ts2xy(monitor.load_results(str(folder)), "timesteps"), strict=True)
    if kind == "progress.csv":
        return pd.read_csv(folder / kind)[["time/total_timesteps", "rollout/ep_rew_mean"]].dropna().to_numpy()
    if kind == "evaluations.npz":
        with np.load(folder / kind) as saved:
            return zip(saved["timesteps"], saved["results"].mean(1), strict=True)
    return [(event.step, event.value) for event in EventAccumulator(str(folder)).Reload().Scalars("eval/mean_reward")]


@pytest.mark.parametrize(
    ("kind", "score", "origin"),
    [
        ("*monitor.csv", None, "training"),
        ("progress.csv", "rollout/ep_rew_mean", "training"),
        ("evaluations.npz", None, "evaluation"),
        ("events.*", None, "evaluation"),
    ],
)
def test_real_logs_give_the_verdict_of_the_same_numbers_as_curves(real, tmp_path, kind, score, origin):
    folders = sorted(real.glob("*/*"))
    rows = [(run.parent.name, run.name, *point) for run in folders for point in by_their_readers(kind, run)]
    write(tmp_path / "curves.csv", [("method", "seed", "steps", "score"), *rows])
    expected = read(tmp_path / "curves.csv").summary()["methods"]["tuned"]
    study = read({method: f"{real}/{method}/*/{kind}" for method in STARTS}, score=score)
    found = study.summary()["methods"]["tuned"]
    assert (found["verdict"], found["seeds"]) == (expected["verdict"], 2)
    assert [found["auc"], *found["interval"]] == pytest.approx([expected["auc"], *expected["interval"]])
    assert f"The scores are from {origin}." in study.summary()["notes"][0]


def test_among_a_runs_logs_evaluations_come_first_and_a_score_picks_another(real):
    assert "evaluations.npz: 2 files for scratch, 2 files for tuned" in read(real).summary()["notes"][0]
    assert "monitor.csv: 4 files for scratch" in read(real, score="r").summary()["notes"][0]
    with pytest.raises(HeadstartError, match="choose from eval/mean_reward"):
        read(real, score="eval/mean_rewards")


def test_an_event_file_that_is_still_growing_is_read(real, tmp_path):
    for path in real.glob("*/*/events.*"):
        (copy := tmp_path / path.relative_to(real)).parent.mkdir(parents=True)
        copy.write_bytes(path.read_bytes() + path.read_bytes()[:20])
    assert areas(read(tmp_path)) == areas(read(real))


def test_event_files_of_a_resumed_run_are_one_run(tmp_path):
    tensorboard = pytest.importorskip("torch.utils.tensorboard")
    for method, seed in every_run():
        points = list(zip(STEPS, scores(method, seed), strict=True))
        for part, logged in enumerate([[*points[:3], (350, -1000)], points[2:]]):
            with tensorboard.SummaryWriter(tmp_path / method / str(seed), filename_suffix=f".{part}") as writer:
                for steps, value in logged:
                    writer.add_scalar("charts/episodic_return", value, steps, new_style=bool(part))
    assert areas(read(tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    "paths",
    [
        "logs",
        {"scratch": "logs/scratch", "tuned": "logs/tuned"},
        {"tuned": "logs/tuned/seed*", "scratch": "logs/scratch/**/*.csv"},
        ["scratch=logs/scratch/seed0", "logs/scratch/seed1", "logs/scratch/seed2", "tuned=logs/tuned"],
    ],
)
def test_files_folders_and_globs(monitors, paths):
    (monitors / "tuned/seed0/settings.csv").write_text("rate,batch\n0.1,64\n")
    (monitors / "tuned/seed0/progress.csv").touch()
    monitor(monitors / "scratch/seed0/eval/monitor.csv", [-1000])
    assert areas(read(paths)) == EXPECTED


def test_another_baseline_keeps_its_name(monitors):
    paths = {"tuned": "logs/tuned", "fresh": "logs/scratch"}
    with pytest.raises(HeadstartError, match="--baseline, from tuned, fresh"):
        read(paths)
    study = read(paths, baseline="fresh")
    assert study.verdicts == {"tuned": "helped"}
    assert study.summary()["methods"]["tuned"]["sentence"].endswith("It averaged 76 while learning, and fresh 26.")
    assert "scratch" not in study.text()


@pytest.mark.parametrize(("name", "apart", "runs"), [("{}", 0, 1), ("{}", 60, 3), ("seed{}", 0, 3)])
def test_monitors_side_by_side_are_one_run_only_if_numbered_and_simultaneous(tmp_path, name, apart, runs):
    for method, seed in every_run():
        monitor(tmp_path / method / f"{name.format(seed)}.monitor.csv", scores(method, seed), start=seed * apart)
    assert len(read(tmp_path).trials["tuned"]) == runs


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ({"scratch": "logs/scratch", "tuned": "logs/none*"}, "there is no logs/none"),
        ({"scratch": "logs/scratch", "tuned": "logs/scratch"}, "both scratch and tuned"),
        ({"scratch": "logs/scratch", "tuned": "logs"}, "both scratch and tuned"),
        ({"scratch": "logs/scratch"}, "needs a baseline and 1 to"),
        ({"scratch": "logs/scratch", "tuned": 3}, "not 3"),
        (["logs/scratch", "logs/tuned"], "which method"),
        ("logs/tuned/seed0/monitor.csv", "each method's logs"),
    ],
)
def test_faulty_paths_are_named(monitors, paths, cause):
    with pytest.raises(HeadstartError, match=cause):
        read(paths)


@pytest.mark.parametrize(("returns", "cause"), [([], "seed1 has no score"), ([5], "seed1 ends at 100")])
def test_a_run_that_died_is_not_dropped(monitors, returns, cause):
    monitor(monitors / "tuned/seed1/monitor.csv", returns)
    with pytest.raises(HeadstartError, match=cause):
        read(monitors)


def test_a_score_that_some_runs_lack_is_passed_over_or_refused(monitors):
    for method, seed in every_run()[:-1]:
        np.savez(monitors / method / f"seed{seed}/evaluations.npz", timesteps=STEPS, results=np.zeros((4, 2)))
    assert areas(read(monitors)) == EXPECTED
    with pytest.raises(HeadstartError, match="seed2 has no eval/mean_reward"):
        read(monitors, score="eval/mean_reward")


def test_training_is_not_compared_with_evaluation(monitors):
    shutil.rmtree(monitors / "tuned")
    (monitors / "tuned").mkdir()
    np.savez(monitors / "tuned/evaluations.npz", timesteps=STEPS, results=np.zeros((4, 2)))
    with pytest.raises(HeadstartError, match="training cannot be compared"):
        read(monitors)


@pytest.mark.parametrize(
    ("steps", "score"),
    [("timesteps_total", "episode_reward_mean"), ("num_env_steps_sampled_lifetime", "env_runners/episode_return_mean")],
)
def test_rllibs_progress(tmp_path, steps, score):
    for method, seed in every_run():
        history = str(np.arange(60.0)) + str([1.5] * 40_000)  # cells may span lines, and be very long
        points = [(50, "nan"), *zip(STEPS, scores(method, seed), strict=True)]
        rows = [(value, 999, at, history, 1, False) for at, value in points]
        header = (score, "episode_reward_max", steps, "hist_stats/episode_reward", "training_iteration", "done")
        write(tmp_path / method / "PPO_2026" / f"PPO_Robot_0000{seed}" / "progress.csv", [header, *rows])
    assert areas(read(tmp_path)) == EXPECTED


def test_two_runs_in_one_log_are_refused(tmp_path):
    for method in STARTS:
        rows = [(at, 1) for at in STEPS * 2]
        write(tmp_path / method / "progress.csv", [("time/total_timesteps", "rollout/ep_rew_mean"), *rows])
    with pytest.raises(HeadstartError, match="start again after 400"):
        read(tmp_path)


@pytest.mark.parametrize("names", [["PPO_{}"], ["run-PPO_{}-tag-rollout_ep_rew_mean", "run-PPO_{}-tag-train_loss"]])
def test_tensorboards_downloads(tmp_path, names):
    for method, seed in every_run():
        for factor, name in enumerate(names, 1):
            rows = [(1.7e9, at, value * factor) for at, value in zip(STEPS, scores(method, seed), strict=True)]
            write(tmp_path / method / f"{name.format(seed)}.csv", [("Wall time", "Step", "Value"), *rows])
    assert areas(read(tmp_path)) == EXPECTED


def export(path, runs, axis="global_step", spread=0):
    """As Weights & Biases does: all quoted, and a run's cells are empty where it logged nothing."""
    names = [f"{run} - {key}{end}" for run in runs for key in ("_step", "return") for end in ("", "__MIN", "__MAX")]
    rows = [[50] + [""] * len(names)]
    for row, at in enumerate(STEPS):
        cells = ([row] * 3 + [values[row], values[row] - spread, values[row]] for values in runs.values())
        rows.append([at, *np.ravel(list(cells))])
    write(path, [[axis, *names], *rows], quoting=csv.QUOTE_ALL)
    return path


def test_weights_and_biases_exports(tmp_path):
    paths = {
        method: export(
            tmp_path / f"{method}.csv", {f"{word}-sun-7": scores(method, seed) for seed, word in enumerate("abc")}
        )
        for method in STARTS
    }
    assert areas(read(paths)) == areas(read(tmp_path)) == EXPECTED
    both = export(tmp_path / "both.csv", {f"{method}_seed{seed}": scores(method, seed) for method, seed in every_run()})
    assert areas(read(both)) == areas(read(dict.fromkeys(STARTS, both))) == EXPECTED


@pytest.mark.parametrize(
    ("options", "cause"), [({"axis": "Relative Time (Process)"}, "against global_step"), ({"spread": 1}, "a group")]
)
def test_an_export_of_times_or_of_groups_is_refused(tmp_path, options, cause):
    with pytest.raises(HeadstartError, match=cause):
        read(export(tmp_path / "a.csv", {f"Group: {method}": scores(method, 0) for method in STARTS}, **options))
