"""Times steps, whole jobs and start-up beside their peers, and prints one table, worst gap first.

    python benchmarks/sweep.py [--list] [TEXT ...]

With TEXT, only the rows whose names hold one of them are run. The exit status is 1 if a row failed,
as that of a new operator does until it has a case.
"""

import argparse
import sys
import time
import traceback


def main():
    # Each job's process imports this file again, and should not pay for these.
    import sweep_jobs
    import sweep_kernels
    import sweep_programs
    import sweep_steps
    from common import print_table
    from sweep_rows import HEADER

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    call = parser.parse_args()
    tasks = {
        name: task
        for module in (sweep_programs, sweep_jobs, sweep_steps, sweep_kernels)
        for name, task in module.tasks().items()
        if any(text.replace("`", "") in name.replace("`", "") for text in call.texts or [""])
    }
    if not tasks:
        parser.error("no row has that in its name; see --list")
    if call.list:
        print(*tasks, sep="\n")
        return 0

    rows, failed = [], []
    for name, task in tasks.items():
        began = time.perf_counter()
        try:
            rows += task()
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"{time.perf_counter() - began:5.1f} s  {name}", file=sys.stderr)
    print_table(HEADER, [row.cells() for row in sorted(rows, key=lambda row: -row.gap)])
    for name in failed:
        print(f"Failed: {name}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
