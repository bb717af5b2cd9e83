# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: tap.py [-t CASE]

Runs the *_cases.py files beside it, and prints TAP.
"""

import sys
import unittest
from pathlib import Path


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run(number, test):
    result = unittest.TestResult()
    ignored = []
    sys.unraisablehook = lambda event: ignored.append((test, repr(event.exc_value)))
    test.run(result)
    problems = result.errors + result.failures + ignored
    for line in "".join(text for _, text in problems).splitlines():
        print("#", line)
    name = test.id().split(".", 1)[1].replace(".test_", ".")
    skip = "".join(f" # SKIP {reason}" for _, reason in result.skipped)
    print(f"{'not ok' if problems else 'ok'} {number} {name}{skip}", flush=True)
    return not problems


def main():
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name.split('.')[-1]}" for name in sys.argv[2:]] or None
    tests = list(flatten(loader.discover(str(Path(__file__).parent), "*_cases.py")))
    print(f"TAP version 13\n1..{len(tests)}", flush=True)
    return all([run(number, test) for number, test in enumerate(tests, 1)])


if __name__ == "__main__":
    sys.exit(not main())
