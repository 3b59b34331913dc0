"""The measured plant against real runs: `python benchmarks/plant.py [PART...]`.

Eight networks, seven optimizers and three seeds. The first time takes about an hour on one core.
"""

import itertools
import math
import sys
import time

import numpy as np
import torch

import plant_peers as peers
from loopwright.diagram.compiler import compile_block
from loopwright.plant.blocks import Governor
from loopwright.plant.divergence import Diverged
from loopwright.plant.forecast import AHEAD, forecast
from loopwright.plant.governor import Governing
from loopwright.plant.kick import kick_test
from loopwright.plant.kick_result import r_squared
from loopwright.plant.probing import glance, linearise_rig
from loopwright.plant.ringing import RECENT, period_of
from loopwright.plant.trials import probe_rig
from loopwright.plant.tuner import tune_rig
from loopwright.simulation.analysis import judge
from plant_networks import DEVELOPMENT, HELD_OUT, OPTIMIZERS, open_rig, wire
from plant_truth import STEPS, best_place, lowest_diverging_place, outcome, rate, train

SEEDS = range(3)
KICK_SHARES = (0.03, 0.1, 0.3)  # of the limit, by seed


def is_game(network):
    return "GAN" in network


def cases(networks):
    """Those that diverge at some rate, each with that rate's place on the grid."""
    for case in itertools.product(networks, OPTIMIZERS, SEEDS):
        if (place := lowest_diverging_place(*case)) is not None:
            yield *case, place


def count(passed):
    passed = list(passed)
    return f"{sum(passed)} of {len(passed)} ({np.mean(passed):.0%})" if passed else "no cases"


def within(ratios, factor):
    return count(1 / factor <= ratio <= factor for ratio in ratios)


def by_group(groups, passed):
    pairs = list(zip(groups, passed, strict=True))
    for group in dict.fromkeys(groups):
        print(f"      {group}: {count(ok for name, ok in pairs if name == group)}")


def limit(networks):
    rows = []
    for network, optimizer, seed, place in cases(networks):
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, 1e-3)
            began = time.process_time()
            plant = probe_rig(rig)
            probed, passes = time.process_time(), rig.passes
            swept = peers.range_test(rig, optimizer, plant.cost)
            step_seconds = (time.process_time() - probed) / (rig.passes - passes)
            ours = 1e-3 * plant.judge(plant.loop(rig.programs)).limits.divergence
        rows.append((network, ours / rate(place), swept / rate(place), plant.cost, (probed - began) / step_seconds))
    names, ours, swept, passes, timed = zip(*rows, strict=True)
    for name, ratios in (("probe", ours), ("range test", swept)):
        print(f"  {name}: within 2× in {within(ratios, 2)}; over 3× too high in {count(r > 3 for r in ratios)}")
    by_group(names, [0.5 <= ratio <= 2 for ratio in ours])
    print(f"  the probe's worst: {max(ours):.1f}× too high")
    print(f"  cost: at most {max(passes)} gradients; in time, a median of {np.median(timed):.0f} steps")


def kick(networks):
    """From step 100 of a run at a share of the lower of the linear and the real limit."""
    rows = []
    for network, optimizer, seed, place in cases(networks):
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, 1.0)
            lr = KICK_SHARES[seed] * min(rate(place), linearise_rig(rig).plant.closed(rig.programs, 100).margin)
            wire(rig, optimizer, lr)
            try:
                while rig.step < 100:
                    rig.take_checked_step()
                found = kick_test(rig)
            except Diverged:
                rows.append((optimizer, KICK_SHARES[seed], False, False))
                continue
        if found.margin >= 1 / 0.3:  # otherwise the curvature has grown, and the run is past 30% of its limit
            theirs = np.resize(peers.textbook(rig.players, optimizer, lr).response.values, len(found.real))
            rows.append((optimizer, KICK_SHARES[seed], found.r_squared >= 0.95, r_squared(found.real, theirs) >= 0.95))
    optimizers, shares, ours, theirs = zip(*rows, strict=True)
    print(f"  R² ≥ 0.95: measured plant {count(ours)}; textbook plant {count(theirs)}")
    by_group(optimizers, ours)
    by_group(shares, ours)


def period(networks):
    """Probes every 100 steps, where the generator's loss then rings, with a spread under 30% of its mean."""
    rows = []
    for network, optimizer, seed, place in cases(filter(is_game, networks)):
        lr, losses, plants = rate(place - (8 if optimizer == "Adam" else 3)), [], {}
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, lr)
            try:
                while rig.step < 700:
                    if rig.step % 100 == 0 and 0 < rig.step <= 700 - RECENT:
                        plants[rig.step] = linearise_rig(rig).plant.closed(rig.programs, 20)
                    losses.append(rig.take_checked_step().losses["generator"])
            except Diverged:
                pass
        theirs = judge(peers.textbook(rig.players, optimizer, lr)).ringing_steps or 0
        for step, loop in plants.items():
            after = np.array(losses[step : step + RECENT])
            if len(after) == RECENT and after.std() < 0.3 * after.mean() and (real := period_of(after)):
                rows.append(((loop.ringing_steps or 0) / real, theirs / real))
    ours, theirs = zip(*rows, strict=True)
    print(f"  within 1.5×: measured plant {within(ours, 1.5)}; textbook plant {within(theirs, 1.5)}")


def forecasts(networks):
    """Every 50 steps of a run at its best rate or, in a game, at a quarter of its limit."""
    rows, withheld = {}, []
    for network, optimizer, seed, place in cases(networks):
        losses, made = [], []
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, rate(place - 4 if is_game(network) else best_place(network, optimizer, seed)))
            while rig.step < 250 + AHEAD:
                if rig.step and rig.step % 50 == 0:
                    withheld.append(not glance(rig).closed(rig.programs, 0).is_predictable)
                    made += [] if withheld[-1] else [rig.step]
                losses.append(list(rig.take_step().losses.values()))
        for step, curve in itertools.product(made, np.array(losses).T):
            found, real = forecast(curve[:step], step), curve[step + AHEAD - 1]
            trend = np.polyval(np.polyfit(np.arange(AHEAD), curve[step - AHEAD : step], 1), 2 * AHEAD - 1)
            errors = np.abs(np.array([found.middle[-1], curve[step - 1], trend]) - real)
            rows.setdefault(network, []).append([*errors, found.low[-1] <= real <= found.high[-1]])
    for network, table in rows.items():
        ours, last, trend = np.median(table, axis=0)[:3]
        print(
            f"  {network}: median error {ours / last:.2f}× last value's, {ours / trend:.2f}× the trend's; "
            f"the band covers {np.mean(table, axis=0)[3]:.0%} of {len(table)}"
        )
    print(f"  the band covers {count(bool(row[3]) for table in rows.values() for row in table)}")
    print(f"  withheld as unreliable: {count(withheld)}")


def best_drop(network, optimizer, seed):
    return outcome(network, optimizer, seed, best_place(network, optimizer, seed)).drop


def tune(networks):
    rows = []
    for network, seed in itertools.product(itertools.filterfalse(is_game, networks), SEEDS):
        best = max(best_drop(network, optimizer, seed) for optimizer in OPTIMIZERS)
        with open_rig(network, seed) as rig:
            rig.programs = {}
            tuning = tune_rig(rig, lambda choice: {"model": compile_block(choice["model"])}, STEPS)
            rig.programs = {"model": compile_block(tuning.pilots[0].blocks["model"])}
            share = train(rig).drop / best
        rows.append((share, tuning.runs, peers.optuna_runs(network, seed, 0.97 * best)))
        print(f"  {network}, seed {seed}: {tuning.pilots[0].label}, {share:.1%}; Optuna {rows[-1][2]:.1f} runs")
    shares, runs, theirs = zip(*rows, strict=True)
    print(f"  within 3% in {count(share >= 0.97 for share in shares)}, with at most {max(runs):.2f} runs")
    print(f"  Optuna needs a median of {np.median(theirs):.1f} runs, {np.median(theirs) / max(runs):.1f}× as many")


def governor(networks):
    """At 10× the limit. HPF-SGD hardly learns at any rate, so it has no tuned drop to compare with."""
    saved, close, passes = {"governor": [], "clipping": []}, {"governor": [], "clipping": []}, []
    for network, optimizer, seed, place in cases(networks):
        with open_rig(network, seed) as rig:
            wire(rig, optimizer, lr := 10 * rate(place))
            with rig.borrowed():
                if not train(rig).diverged:
                    continue
            with rig.borrowed():
                began = rig.passes
                ours = train(rig, Governing(rig, dict.fromkeys(rig.players, Governor())).take_step)
                passes.append((rig.passes - began) / len(ours.losses) - 1 if not ours.diverged else -math.inf)
            rig.programs = dict.fromkeys(rig.players, peers.clipped_with_warm_up(optimizer, lr))
            for name, run in (("governor", ours), ("clipping", train(rig))):
                saved[name].append(not run.diverged)
                if not is_game(network) and optimizer != "HPF-SGD":
                    close[name].append((network, run.drop >= 0.9 * best_drop(network, optimizer, seed)))
    for name, pairs in close.items():
        print(f"  {name}: saves {count(saved[name])}; within 10% of the tuned drop in {count(ok for _, ok in pairs)}")
    by_group(*zip(*close["governor"], strict=True))
    print(f"  extra gradients: a median of {np.median(passes):.1%}, and at most {max(passes):.1%}")


PARTS = {part.__name__: part for part in (limit, kick, period, forecasts, tune, governor)}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or PARTS:
        for half, networks in (("development", DEVELOPMENT), ("held out", HELD_OUT)):
            print(f"\n{name}, {half}")
            PARTS[name](networks)
            sys.stdout.flush()
