import os

import pytest
import services

KEY = "sk-test-Zq81xW7vLm42Tn90Rb"
# For each provider: its stand-in, a model, and the variables of its SDK for the address and the key.
PROVIDERS = {
    "anthropic": (services.Anthropic, "claude-sonnet-5-6", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai": (services.OpenAI, "gpt-6.2-sol", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "gemini": (services.Gemini, "gemini-3.8-flash", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "ollama": (services.Ollama, "qwen3:8b", "OLLAMA_HOST", "OLLAMA_API_KEY"),
}


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OLLAMA_", "AWS_", "CLOUD_ML_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(params=PROVIDERS)
def service(request, monkeypatch):
    """A provider's stand-in, at the address in its SDK's own variable. `service.model` names its model."""
    kind, model, address, key = PROVIDERS[request.param]
    with kind() as running:
        running.provider, running.model, running.key = request.param, f"{request.param}:{model}", KEY
        monkeypatch.setenv(address, running.url if request.param == "openai" else running.root)
        monkeypatch.setenv(key, KEY)
        yield running
