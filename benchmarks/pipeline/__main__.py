import argparse
import os
import tempfile
from pathlib import Path

import benchmarks.pipeline
from benchmarks.pipeline import first_image, growth, two_workers
from benchmarks.pipeline.inputs import TINY, Inputs


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--model", default="cifar10_resnet20", help=f"a CIFAR-10 test model's name, or {TINY}"
    )
    repeated = argparse.ArgumentParser(add_help=False, parents=[common])
    repeated.add_argument("--images", type=int, default=10_000)
    repeated.add_argument("--repeats", type=int, default=3)
    parser = argparse.ArgumentParser(description=benchmarks.pipeline.__doc__)
    rows = parser.add_subparsers(required=True)
    for name, row in (("first-image", first_image), ("two-workers", two_workers)):
        rows.add_parser(name, parents=[repeated], help=row.__doc__).set_defaults(run=row.report)
    growing = rows.add_parser("growth", parents=[common], help=growth.__doc__)
    growing.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    growing.set_defaults(run=growth.report)
    options = vars(parser.parse_args())

    os.environ.pop("OMP_NUM_THREADS", None)  # The bare script and the server use every core.
    with tempfile.TemporaryDirectory(prefix="labelapp-pipeline-") as folder:
        print(options.pop("run")(Inputs(Path(folder), options.pop("model")), **options))


if __name__ == "__main__":
    main()
