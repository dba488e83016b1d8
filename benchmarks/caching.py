"""What prompt caching saves on a run with a 2,000-token prompt and one-word replies.

python benchmarks/caching.py

The providers are stand-ins on loopback, which bill by the documented caching rules. The optimizer's calls
are included.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import services
import world

import burnish

MODELS = {services.Anthropic: "anthropic:claude-sonnet-5-6", services.OpenAI: "openai:gpt-6.2-sol"}


def main():
    print("provider   method    calls  uncached  cached  share")
    for (kind, name), method in itertools.product(MODELS.items(), ("auto", "promise")):
        with kind() as service:
            model = {"model": f"{name}@{service.url}", "api": "native", "price": services.PRICE}
            settings = {"model": model, "method": method, "budget_calls": 2000, "cache": False}
            result = burnish.optimize(data=world.rows(300), prompt=services.RULES + world.SEED, **settings)
        print(
            f"{kind.__name__:<10} {method:<9} {result.usage.calls:>5}  ${service.uncached:>7.2f}"
            f"  ${service.billed:>5.2f}  {service.billed / service.uncached:>5.0%}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"XDG_STATE_HOME": scratch, "XDG_CONFIG_HOME": scratch}
        main()
