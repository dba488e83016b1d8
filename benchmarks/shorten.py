"""Shorten a padded prompt on a real model: python benchmarks/shorten.py --out RUN_DIR

The rows are those of the support example. A run that was stopped goes on from its folder.
"""

import argparse
from pathlib import Path

import burnish
from burnish.report.phrases import describe_evidence, describe_usage

PROMPT = Path(__file__).with_name("padded_prompt.txt")
ROWS = Path(burnish.__file__).parent / "api/examples/support/tickets.csv"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="local:ibm-granite/granite-3.3-2b-instruct")
    parser.add_argument("--margin", type=float, default=10)
    parser.add_argument("--test-size", type=int, default=80)
    parser.add_argument("--budget-calls", type=int, default=380)
    parser.add_argument("--cut-only", action="store_true", help="have no model condense the prompt")
    settings = vars(parser.parse_args())
    settings["optimizer"] = (lambda prompt: "") if settings.pop("cut_only") else None
    if settings["out"].exists():
        result = burnish.resume(settings["out"], optimizer=settings["optimizer"])
    else:
        result = burnish.optimize(
            "{message}", ROWS, system_file=PROMPT, target="team", max_tokens=8, goal="cheaper", **settings
        )
    for each in result.details.candidates:
        print(f"{each.id}. {each.origin}, {len(each.prompt.split())} words, {each.rows} rows: {each.fate}")
    print(result.verdict, *describe_evidence(result), describe_usage(result.usage), sep="\n")
    print(f"\n{result.candidate}")
