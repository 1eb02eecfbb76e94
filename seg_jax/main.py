"""Trains a model and scores it.

    python -m seg_jax.main --config=configs/dot_bilstm.py [--config.FIELD=VALUE ...]

Any field of the config can be overridden, as in --config.data.path=my_corpus or --config.seed=1.
The same command again resumes the run, or reports it if it has finished.
"""

import argparse
import logging
import re

from seg_jax import cli

logger = logging.getLogger("seg_jax.main")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = cli.Parser(__doc__)
    parser.add_argument("--config", required=True, help="a config file, such as configs/bilstm.py")
    parser.add_argument("--workdir", help="the run's folder (default: one under runs/)")
    # Which fields exist is known only once the config has been loaded.
    fields = {match[1] for word in argv if (match := re.match(r"--config\.([^=]+)", word))}
    for field in fields:
        parser.add_argument(
            f"--config.{field}", dest=f"config.{field}", action="append", help=argparse.SUPPRESS
        )
    arguments = parser.parse_args(argv)
    arguments.overrides = {}
    for field in sorted(fields):
        values = getattr(arguments, f"config.{field}")
        if field == "data.path" and not values[-1]:
            parser.error("--config.data.path is empty: name a folder, or leave the flag out")
        arguments.overrides[field] = ",".join(values) if field == "data.extra_train" else values[-1]
    return arguments


def train(arguments: argparse.Namespace) -> None:
    from seg_jax.config.fields import resolve
    from seg_jax.config.loading import load_config
    from seg_jax.training.workdir import default_workdir

    config = resolve(load_config(arguments.config, arguments.overrides))
    workdir = arguments.workdir or default_workdir(arguments.config, config, arguments.overrides)

    from seg_jax.training.results import summarise
    from seg_jax.training.run import train_and_evaluate

    print(summarise(train_and_evaluate(config, workdir)))
    logger.info("The model, the predictions and results.json are in %s.", workdir)


def main() -> None:
    cli.run(train, parse)


if __name__ == "__main__":
    main()
