"""python -m benchmarks.team WHAT. Each module here gives its method."""

import argparse
from collections.abc import Callable

from benchmarks.team import browser, claims, crowd, dashboard, label_studio, nonstop, pages
from benchmarks.team.installs import DATABASES

_BOTH = list(DATABASES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def add(name: str, run: Callable[..., None], **defaults: object) -> None:
        command = commands.add_parser(name)
        command.set_defaults(run=run)
        for flag, default in defaults.items():
            command.add_argument(
                f"--{flag}",
                default=default,
                nargs="+" if isinstance(default, list) else None,
                type=str if default is _BOTH else int,
                choices=_BOTH if default is _BOTH else None,
                help="default: %(default)s",
            )

    add("claims", claims.run, databases=_BOTH, sizes=[10_000, 100_000, 1_000_000], rounds=20)
    add("label-studio", label_studio.run, images=100_000, rounds=8)
    add("nonstop", nonstop.run, databases=_BOTH, annotators=16, seconds=10, rounds=4, images=40_000)
    add("crowd", crowd.run, databases=_BOTH, annotators=50, seconds=60, images=10_000)
    add("dashboard", dashboard.run, databases=_BOTH, sizes=[10_000, 1_000_000], loads=20)
    add("browser", browser.run, databases=_BOTH, sizes=[10_000, 1_000_000], loads=15)
    add("pages", pages.run, databases=_BOTH, images=1_000_000)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
