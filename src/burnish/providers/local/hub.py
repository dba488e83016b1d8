"""Settings for the Hugging Face client, which every download needs."""

import os

_DAY = 86_400  # seconds


def prepare_hub_client() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    # Some set-ups say "never" with a huge timeout, which the hub's HTTP client overflows on.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
