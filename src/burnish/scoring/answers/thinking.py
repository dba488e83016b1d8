"""Drops the thinking that a server left in a reply, in whichever marks the model has for it."""

import re

from burnish.providers.reasoning import without_thinking

_MARKS = (
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<thought>", "</thought>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("Here is my thought process:", "Here is my response:"),
    ("Thinking...\n", "...done thinking."),
)
# OpenAI's open models write channels. Some servers drop the special tokens and leave the names run together.
_THINKING_CHANNEL = re.compile(r"<\|channel\|>(?:analysis|commentary)|\Aanalysis(?=[A-Z])")
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal")
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>")


def final_text(output: str) -> str:
    """What the model said once it had finished thinking. It is empty if it never finished."""
    *earlier, text = _FINAL_CHANNEL.split(output)
    if not earlier and _THINKING_CHANNEL.search(text):
        return ""
    for opener, closer in _MARKS:
        text = text.rpartition(closer)[2].partition(opener)[0]
    return without_thinking(_SPECIAL_TOKEN.sub("", text))
