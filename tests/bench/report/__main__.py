# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the benchmark and reports on it. `make bench` and its relatives call this."""

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from . import plan
from .catalog import MODES, PEERS, WORKLOADS
from .machine import MACHINE, describe_machine
from .publish import publish
from .results import CSV
from .runner import Runner
from .tables import all_tables


def words(text: str) -> list[str]:
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if words(text) == ["all"]:
            return list(known)
        for name in words(text):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of: {', '.join(known)}")
        return words(text)

    return parse


def sizes(text: str) -> list[int]:
    """Such as "1000 1e5". A comma would be ambiguous."""
    numbers = [float(word) for word in text.split()]
    if not all(number.is_integer() and number >= 1 for number in numbers):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of positive whole numbers")
    return [int(number) for number in numbers]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run_parser = commands.add_parser("run", help="measure, print tables and write a CSV file",
                                     usage="make bench [WORKLOAD=] [PEER=] [SIZES=] [MODE=]")
    run_parser.add_argument("--program", type=Path, required=True)
    run_parser.add_argument("--output", type=Path, required=True)
    run_parser.add_argument("--workloads", type=names_among(WORKLOADS), default=[])
    run_parser.add_argument("--peers", type=names_among(PEERS), default=[])
    run_parser.add_argument("--sizes", type=sizes, default=[])
    run_parser.add_argument("--modes", type=names_among(MODES), default=[])
    run_parser.add_argument("--kernel", default="")
    run_parser.add_argument("--smoke", action="store_true")
    publish_parser = commands.add_parser("publish", help="refresh pages from a run's CSV")
    publish_parser.add_argument("--output", type=Path, required=True)
    publish_parser.add_argument("pages", type=Path, nargs="+")
    return parser.parse_args()


def choose_jobs(options: argparse.Namespace) -> list[plan.Job]:
    modes = options.modes or plan.default_modes()
    if options.smoke:
        jobs = plan.smoke_jobs(modes)
    else:
        jobs = plan.benchmark_jobs(modes, options.workloads, options.peers, options.sizes)
    for reason in dict.fromkeys(filter(None, map(plan.obstacle, jobs))):
        print(f"left out: {reason}", file=sys.stderr)
    return [job for job in jobs if not plan.obstacle(job)]


def run(options: argparse.Namespace) -> None:
    jobs = choose_jobs(options)
    if not jobs:
        raise ValueError("that leaves nothing to measure")
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / MACHINE).write_text(describe_machine(options.kernel), encoding="utf-8")
    runner = Runner(options.program, options.output, options.kernel)
    runner.run(jobs)
    runner.results.save(options.output / CSV)
    for table in all_tables(runner.results).values():
        print(f"\n{table}")
    print(f"\nEvery figure is in {options.output / CSV}.")
    if runner.failures:
        raise ValueError("\n".join(["some measurements failed:", *runner.failures]))


def main() -> None:
    options = parse_arguments()
    try:
        if options.command == "run":
            run(options)
        else:
            publish(options.output, options.pages)
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")


main()
