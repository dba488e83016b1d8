"""Separates a model's answer from the thinking that it wrote first."""


def strip_reasoning(text: str, tag: str = "think") -> str:
    """The text without the thinking that it opens with; empty where that never ended.

    Tags further on are kept, since an answer may speak of them.
    """
    opener, closer = f"<{tag}>", f"</{tag}>"
    thought, closed, answer = text.partition(closer)
    if closed and opener not in thought:  # the chat template supplied the opener
        text = answer.lstrip()
    while text.lstrip().startswith(opener):
        text = text.partition(closer)[2].lstrip()
    return text


def without_thinking(output: str) -> str:
    """What a metric reads. A prompt may ask for thinking too, and a model may say a few words before it."""
    for tag in ("think", "thinking"):
        last_block = max(output.rfind(f"<{tag}>"), 0)
        output = strip_reasoning(output[last_block:], tag)
    return output.strip()
