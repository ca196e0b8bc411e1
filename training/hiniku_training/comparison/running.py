"""Run what a comparison's folder still lacks."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from transformers import logging

from hiniku.cli.terminal import printable
from hiniku.errors import HinikuError
from hiniku_training.comparison.design import Design, Method, Values, read_task
from hiniku_training.comparison.trials import (
    TRIALS_FOLDER,
    Trial,
    load_trial,
    run_trial,
    trial_path,
)
from hiniku_training.learning import Learner
from hiniku_training.measures import Flags, Floats
from hiniku_training.mix import Mix


class Outcome(NamedTuple):
    """A finished task. `trials` has each method's, in the order of the seeds."""

    name: str
    mix: Mix
    methods: list[Method]
    trials: dict[str, list[Trial]]

    @property
    def labels(self) -> Flags:
        return np.array([(example.label or 0) > 0.5 for example in self.mix.test])

    def scores(self, method: str) -> Floats:
        """[seeds, test rows]."""
        return np.array([trial.scores for trial in self.trials[method]])


def run_design(design: Design, overrides: Values, out: Path) -> list[Outcome]:
    """Every task is read and every method checked before the first one trains."""
    logging.set_verbosity_error()
    if out.exists() and any(out.iterdir()) and not (out / TRIALS_FOLDER).is_dir():
        raise HinikuError(f"{out} already holds other files: choose another --out")
    learner, outcomes, paths = Learner(), [], {}
    for number, task in enumerate(design.tasks):
        methods = design.methods_of(task, overrides)
        mix = read_task(task, methods[0].settings(0))
        outcomes.append(Outcome(task.name, mix, methods, {method.name: [] for method in methods}))
        # Seed by seed, so that each seed's plain classifier is at hand for the attention methods.
        for seed, method in product(design.seeds, methods):
            learner.check(method.settings(seed))
            paths[number, seed, method.name] = method, trial_path(out, method, seed, mix, learner)
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    for done, ((number, seed, name), (method, path)) in enumerate(paths.items(), 1):
        outcome = outcomes[number]
        if not path.is_file():
            console.print(
                printable(f"run {done} of {len(paths)}: {outcome.name}, {name}, seed {seed}")
            )
            run_trial(path, method, seed, outcome.mix, learner)
        outcome.trials[name].append(load_trial(path))
    return outcomes
