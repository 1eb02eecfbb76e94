"""Runs the trials of a sweep, and writes their report.

    python -m seg_jax.sweep --sweep=launch/smoke.py [--workdir=DIR] [--backend=local|slurm]

--config.FIELD=VALUE overrides a field in every trial that has it.
--slurm.OPTION=VALUE passes an option to sbatch, as in --slurm.partition=gpu --slurm.gpus=1.
The same command again skips the finished trials, and resumes the others.
"""

import argparse
import functools
import logging
import shlex
import signal
from pathlib import Path

from seg_jax import cli, storage
from seg_jax.errors import InputError, located

logger = logging.getLogger("seg_jax.sweep")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = cli.Parser(__doc__)
    parser.add_argument("--sweep", type=cli.path, required=True, help="a sweep's file")
    parser.add_argument("--workdir", type=cli.path, help="its folder (default: one under runs/)")
    parser.add_argument("--data", type=cli.path, help="a corpus folder, in place of any download")
    parser.add_argument("--backend", choices=("local", "slurm"), default="local")
    parser.add_argument("--workers", type=int, help="how many trials run at once")
    parser.add_argument("--dry_run", action="store_true", help="print the trials, and run none")
    parser.add_family("config", argv)
    parser.add_family("slurm", argv)
    arguments = parser.parse_args(argv)
    arguments.overrides = parser.overrides(arguments)
    arguments.sbatch = {name: values[-1] for name, values in cli.family("slurm", arguments).items()}
    if arguments.data:
        if "data.path" in arguments.overrides:
            parser.error("--data and --config.data.path mean the same: give one")
        arguments.overrides["data.path"] = str(arguments.data)
    if arguments.workers is not None and arguments.workers < 1:
        parser.error("--workers must be at least 1")
    if arguments.sbatch and arguments.backend != "slurm":
        parser.error("--slurm.OPTION needs --backend=slurm")
    return arguments


def sweep(arguments: argparse.Namespace) -> None:
    storage.cache_folder()  # Refuses a URL before the imports.
    import jax

    jax.config.update("jax_platforms", "cpu")  # The accelerators are for the trials.

    from seg_jax.metrics.protocols import get_protocol
    from seg_jax.sweeps.folder import SweepFolder
    from seg_jax.sweeps.trials import expand, read_sweep

    data = storage.local_path(arguments.overrides.get("data.path", ""), "data.path")
    if not data.is_dir():
        raise InputError(f"There is no folder {data}. Set --data to a folder of corpus files.")
    suffix = f"-{data.resolve().name}" if "data.path" in arguments.overrides else ""
    folder = SweepFolder(arguments.workdir or Path("runs", arguments.sweep.stem + suffix))
    definition = read_sweep(arguments.sweep)
    with located(arguments.sweep):
        get_protocol(definition.protocol)
        trials = expand(definition, arguments.overrides, folder.workdirs)
    if len(trials) < (listed := len(list(definition.trials))):
        logger.info("Of the sweep's %d trials, %d differ here.", listed, len(trials))
    if arguments.dry_run:
        with cli.until_pipe_closes():
            for trial in trials:
                print(f"{trial.name}\t{shlex.join(trial.source)}")
        return

    from seg_jax.sweeps import local, slurm
    from seg_jax.sweeps.run import run_sweep

    backend = functools.partial(local.run, workers=arguments.workers)
    if arguments.backend == "slurm":
        settings = slurm.parameters(arguments.sbatch, arguments.workers)
        backend = functools.partial(slurm.run, settings=settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = run_sweep(definition, trials, folder, backend)

    if len(failed) < len(trials):
        from seg_jax.report import show

        show(folder.path)
    if failed:
        raise InputError(
            f"{len(failed)} of {len(trials)} trials failed. Mend what their logs say, and run the "
            "same command again."
        )


def main() -> None:
    cli.run(sweep, parse)


if __name__ == "__main__":
    main()
