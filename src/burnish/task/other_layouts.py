"""Task files written for MetaGPT's SPO, or in the entropy paper's layout, as burnish's settings."""

from collections.abc import Mapping
from typing import Any

from burnish.core.errors import InputError
from burnish.task.template import slots

# Their keys, by path, and ours. None: it has no counterpart, since the behaviour is fixed or automatic here.
_KEYS = {
    "count": "max_length",
    "max_rounds": "rounds",
    "success_threshold": None,
    "entropy": None,
    "optimize_sampling": None,
    "opro.n_candidates": "candidates",
    "opro.keep_top_k": None,
    "spo.accept_on_tie": None,
    "sampling.answers_per_question": "samples",
    "sampling.temperature": "temperature",
    "sampling.max_tokens": "max_tokens",
    "sampling.use_n": None,
    "sampling.top_p": None,
    "opro_entropy.metric": None,
    "opro_entropy.prefer": "prefer",
    "opro_entropy.alpha": "shaping.alpha",
    "opro_entropy.high_entropy_threshold": "shaping.high",
    "opro_entropy.low_entropy_threshold": "shaping.low",
}
_SECTIONS = ("opro", "spo", "sampling", "opro_entropy")
_PREFER = {
    "open": "creative",
    "high": "creative",
    "closed": "conservative",
    "close": "conservative",
    "low": "conservative",
}


def translate(file: Mapping[str, Any], where: str) -> tuple[dict[str, Any], list[str]]:
    """The file's settings under our names, and the keys that have no effect here."""
    rest = dict(file)
    if (questions := rest.pop("qa" if "qa" in rest else "faq", None)) is None:
        return rest, []
    for section in _SECTIONS:
        if isinstance(rest.get(section), Mapping):
            rest |= {f"{section}.{key}": value for key, value in rest.pop(section).items()}
    ignored = []
    if isinstance(prompts := rest.pop("prompts", None), list) and prompts:
        rest["prompt"] = prompts[0].get("prompt") if isinstance(prompts[0], Mapping) else prompts[0]
        if len(prompts) > 1:
            ignored.append("all prompts but the first")
    if str(rest.pop("opro_entropy.enabled", "")).lower() == "false":
        rest["opro_entropy.prefer"] = "none"
    if not str(rest.get("count", "")).isdigit():  # their examples write None
        rest.pop("count", None)
    values: dict[str, Any] = {"metric": "judge", "template": "plain", **_rows(questions, where)}
    # These layouts have no placeholders, so a name in braces is text.
    values["literal"] = [slot.name for slot in slots(str(rest.get("prompt"))) if slot.key != values["input"]]
    for key, value in rest.items():
        name = _KEYS.get(key, key)
        if value is None or name is None:
            continue
        if key in _KEYS and "." in name:
            section, inner = name.split(".")
            values[section] = {**values.get(section, {}), inner: value}
        else:
            values[name] = value
    if isinstance(values.get("prefer"), str):
        values["prefer"] = _PREFER.get(values["prefer"], values["prefer"])
    return values, ignored + [key for key in rest if _KEYS.get(key, key) is None]


def _rows(questions: object, where: str) -> dict[str, Any]:
    items: list[Any] = questions if isinstance(questions, list) and questions else [None]
    for number, item in enumerate(items, 1):
        if not (isinstance(item, Mapping) and (item.get("question") or item.get("turns"))):
            raise InputError(
                f"{where}: qa must be a list, and its item {number} needs a `question` or `turns`."
            )
    column = "turns" if any("turns" in item for item in items) else "question"
    rows = []
    for item in items:
        asked = item.get("question")
        if column == "turns":
            asked = item.get("turns") or [asked]
        has_answer = item.get("answer") not in (None, "None", "None\n")
        rows.append({column: asked, "answer": item["answer"] if has_answer else ""})
    return {"data": rows, "input": column, "target": "answer"}
