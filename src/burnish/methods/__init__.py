"""The search methods. Each is an async function of a `Search`, with its meta-prompts beside it."""

from typing import TYPE_CHECKING

from burnish.core.registry import Registry

if TYPE_CHECKING:
    from burnish.methods.method import Method

METHODS: Registry[Method] = Registry(
    "method",
    {
        "auto": "burnish.methods.auto:AUTO",
        "shorten": "burnish.methods.shorten:SHORTEN",
        "promise": "burnish.methods.papers.promise:PROMISE",
        "ape": "burnish.methods.papers.ape:APE",
        "opro": "burnish.methods.papers.opro:OPRO",
        "spo": "burnish.methods.papers.spo:SPO",
        "opro-entropy": "burnish.methods.papers.opro:OPRO_ENTROPY",
        "spo-entropy": "burnish.methods.papers.spo:SPO_ENTROPY",
    },
)
