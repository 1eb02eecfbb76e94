"""Scores a saved model on a corpus, or any system's predictions.

python -m seg_jax.evaluate [--model=runs/NAME/model] --data=PATH [--protocol=NAME] [--json]
python -m seg_jax.evaluate --predictions=FILE [--protocol=NAME] [--json]
"""

import argparse
import json

from seg_jax import cli
from seg_jax.errors import located


def parse(argv: list[str]) -> argparse.Namespace:
    parser = cli.Parser(__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=cli.path, help="a run's model folder (default: shipped)")
    source.add_argument(
        "--predictions", type=cli.path, help="JSON Lines with reference and predicted"
    )
    parser.add_argument("--data", type=cli.path, help="a corpus file, or a folder to score whole")
    parser.add_argument(
        "--protocol",
        default="standard",
        help="standard (the default), k2, k10, lee2023, lo2021, sector, koshorek or paragraph",
    )
    parser.add_trust_code()
    parser.add_argument(
        "--vectors", type=cli.path, help="of --data, for a model trained on your own"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object, in fractions")
    parser.add_argument("--drop_preface", action="store_true", help="of Wiki-727K files")
    parser.add_argument(
        "--max_level", type=int, default=0, help="the deepest Wiki-727K heading that is a boundary"
    )
    arguments = parser.parse_args(argv)
    if not arguments.predictions and not arguments.data:
        parser.error("give --data, the corpus to score a model on, or else --predictions")
    if arguments.predictions and (
        arguments.data or arguments.drop_preface or arguments.max_level or arguments.vectors
    ):
        parser.error("--predictions holds its own references, and takes no flag about a corpus")
    if arguments.max_level < 0:
        parser.error("--max_level must be a heading level, or 0 for all")
    return arguments


def evaluate(arguments: argparse.Namespace) -> None:
    from seg_jax.metrics.predictions import read_predictions
    from seg_jax.metrics.protocols import get_protocol
    from seg_jax.metrics.scores import score, score_no_boundaries
    from seg_jax.metrics.table import format_table

    protocol = get_protocol(arguments.protocol)
    if arguments.predictions:
        name, predictions = "predictions", read_predictions(arguments.predictions)
    else:
        from seg_jax.data.corpus import read_corpus
        from seg_jax.data.formats.lines import Wiki727KOptions
        from seg_jax.data.sentences import get_splitter
        from seg_jax.inference.saved_model import SHIPPED, Model

        model = Model.load(
            arguments.model or SHIPPED, trust_code=arguments.trust_code, vectors=arguments.vectors
        )
        options = Wiki727KOptions(not arguments.drop_preface, arguments.max_level)
        documents = read_corpus(arguments.data, get_splitter(model.splitter), options)
        with located(arguments.data):
            for document in documents:
                protocol.check(document)
        name, predictions = model.method.name, model.predict(documents)
    with located(arguments.predictions or arguments.data):
        scores = score(predictions, arguments.protocol)
    with cli.until_pipe_closes():
        if arguments.json:
            print(json.dumps(scores))
        else:
            baseline = score_no_boundaries(predictions, arguments.protocol)
            print(format_table([(name, scores), ("no boundaries", baseline)]))


def main() -> None:
    cli.run(evaluate, parse)


if __name__ == "__main__":
    main()
