"""Reruns the paper's experiments on synthetic districts. It resumes where it stopped: see docs/paper.md."""

import argparse
from pathlib import Path

import harness
from replication import plots, profiles, report, results, timing, variants

STEPS = ("variants", "profiles", "timing", "report")
DOCS = Path(__file__).parents[1] / "docs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"Of {', '.join(STEPS)}. By default, all.")
    parser.add_argument("--profiles", nargs="*", choices=profiles.PROFILES, default=profiles.PROFILES)
    parser.add_argument("--busy", action="store_true", help="Time by processor time, not by the clock.")
    parser.add_argument("--photos", type=int, default=timing.PHOTOS, help="How many time each variant.")
    parser.add_argument("--docs", action="store_true", help="Put the tables and plots into docs/.")
    arguments = parser.parse_args()
    steps = arguments.steps or STEPS
    if unknown := set(steps) - set(STEPS):
        parser.error(f"there is no step called {unknown.pop()}")

    if "variants" in steps:
        variants.measure_accuracy()
    if "profiles" in steps:
        for measure in profiles.measure_on_real_sets, profiles.measure_at_full_size:
            for profile in arguments.profiles:
                measure(profile)
    if "timing" in steps:
        for profile in arguments.profiles:
            timing.time_profile(profile, arguments.busy)
        timing.time_variants(arguments.busy, arguments.photos)
    if "report" in steps:
        harness.print_machine()
        tables = report.tables()
        for name, table in tables.items():
            print(f"\n{name}\n\n{table}", end="")
        plots.draw_all(folder := DOCS / "paper" if arguments.docs else results.FOLDER)
        print(f"\nThe plots are in {folder}")
        if arguments.docs:
            report.put_into(DOCS / "paper.md", tables)


if __name__ == "__main__":
    main()
