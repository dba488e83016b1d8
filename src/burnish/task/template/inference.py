"""Which syntax a prompt is written in, where its text makes that plain."""

import re
from collections.abc import Callable, Sequence

from burnish.core.errors import InputError
from burnish.task.template.syntaxes import FORMAT, JINJA, MUSTACHE, PLAIN
from burnish.task.template.syntaxes.syntax import Syntax

IsKnown = Callable[[str], bool]  # whether a name is a column or a --var

_JINJA = re.compile(
    r"\{%[-+]?\s*+[a-z]+\b|\{#[-\s][^{}]{0,200}#\}|\{\{[-+]\s"
    r"|\{\{\s*+[\w.]++\s*+(?:\|\s*+\w|[\[(~]|(?:if|or|and)\s|[-+*/]\s)"
)
_MUSTACHE = re.compile(r"\{\{\s*+[#^/&>!]\s*+\w|\{\{=")
_TRIPLE_BRACED = re.compile(r"\{\{\{\s*+([\w.]++)\s*+\}\}\}")
_DOUBLED_JSON = re.compile(r"""\{\{\s*+["'][^"'\n]*+["']\s*+:""")
_CONVERSION = re.compile(r"\{[^\W\d][\w.]*(?:![rsa]|\[[^\]]+\]|:[<>^=+#\d,._]*[a-z%]?\})")
# Languages that burnish does not render, each with a mark that only it makes.
_FOREIGN = {
    "Handlebars": re.compile(
        r"\{\{~?\s*+(?:#(?:if|each|unless|with)\s[^{}]{0,200}|else|role\s+[\"'][^{}]{0,200})~?\}\}"
    ),
    "Go template": re.compile(
        r"\{\{-?\s*+(?:(?:if|range|with)\s[^{}]{0,60})?(?<![\w.])\.[A-Za-z][^{}]{0,200}\}\}"
    ),
    "Semantic Kernel": re.compile(r"\{\{\s*+\$\w+\s*+\}\}"),
    "Liquid": re.compile(r"\{%-?\s*+(?:assign|capture|unless|elsif|case)\b[^{}]{0,200}%\}"),
    "ERB or EJS": re.compile(r"<%=[^<>]{0,200}%>"),
}
# Placeholders of other kinds. These marks occur in ordinary text too, so they count only around a known name.
_OTHER_PLACEHOLDERS = {
    "a shell's, JavaScript's or string.Template's": re.compile(
        r"\$\{\s*+([\w.]++)[^{}]{0,200}\}|(?<!\{)\$([^\W\d]\w*)"
    ),
    "Python's % operator's": re.compile(r"%\((\w++)\)[a-z]"),
    "Ruby's": re.compile(r"[#%]\{(\w++)\}"),
    "another tool's": re.compile(r"\[\[\s*+(\w++)\s*+\]\]|<<\s*+(\w++)\s*+>>|%(\w++)%"),
}
IF_TEXT = "If it is text, pass --template plain."


def infer_syntax(texts: Sequence[str], is_known: IsKnown) -> Syntax:
    """The syntax of a task's prompts. One that is unclear, or that burnish does not render, is refused.

    Args:
        texts: The prompts.
        is_known: Whether a name is a column or a --var.
    """
    text = "\n".join(texts)
    single_braced = _single_braced(text, is_known)
    _refuse_other_placeholders(text, is_known)
    marked = [
        syntax for syntax, mark in ((JINJA, _JINJA), (MUSTACHE, _MUSTACHE)) if mark.search(text) is not None
    ]
    if single_braced:
        return _beside_single_braces(texts, single_braced[0], marked, is_known)

    for language, mark in _FOREIGN.items():
        if found := mark.search(text):
            raise InputError(
                f"The prompt's {found[0]:.60} is {language} syntax, which burnish does not render. "
                f"Write it in Jinja or Mustache. {IF_TEXT}"
            )
    if marked:
        return next((syntax for syntax in marked if not any(map(syntax.fault, texts))), marked[0])
    if any(is_known(name) for name in _TRIPLE_BRACED.findall(text)):
        return MUSTACHE
    has_placeholders = any(is_known(slot.name) for slot in PLAIN.slots(text))
    if not has_placeholders and _made_for_format(texts, is_known):
        return FORMAT
    return PLAIN


def logic_marks(text: str) -> list[str]:
    """The marks in a text that Jinja or Mustache would act on."""
    return [*_JINJA.findall(text), *_MUSTACHE.findall(text), *re.findall(r"\{[%#]|\{\{\s*+[\"']", text)]


def _beside_single_braces(
    texts: Sequence[str], placeholder: str, marked: Sequence[Syntax], is_known: IsKnown
) -> Syntax:
    """A prompt with `{text}` in it is no Jinja or Mustache template, though it may be about one."""
    text = "\n".join(texts)
    for syntax in marked:
        for slot in syntax.slots(text):
            is_logic = not slot.prints or (syntax is JINJA and not slot.verbatim)
            if is_logic and any(is_known(variable.path[0]) for variable in slot.variables):
                raise InputError(
                    f"The prompt has both {placeholder} and {syntax.title}'s {slot.spelling:.60}, so its "
                    f"syntax is unclear. Pass --template {syntax.name}, format or plain."
                )
    if _made_for_format(texts, is_known):
        return FORMAT
    double_braced = [slot for slot in PLAIN.slots(text) if slot.spelling.startswith("{{")]
    if any(is_known(slot.name) for slot in double_braced):
        return FORMAT if _TRIPLE_BRACED.search(text) else PLAIN
    return FORMAT if "{{" in text and not any(map(FORMAT.fault, texts)) else PLAIN


def _single_braced(text: str, is_known: IsKnown) -> list[str]:
    """The placeholders of the form `{name}`."""
    return [
        slot.spelling
        for slot in PLAIN.slots(text)
        if not slot.spelling.startswith("{{") and is_known(slot.name)
    ]


def _made_for_format(texts: Sequence[str], is_known: IsKnown) -> bool:
    """Whether a text is valid for `str.format`, and has what would be of no use otherwise."""
    valid = [text for text in texts if not FORMAT.fault(text)]
    return any(_DOUBLED_JSON.search(text) or _converts_a_value(text, is_known) for text in valid)


def _converts_a_value(text: str, is_known: IsKnown) -> bool:
    """Whether there is a field such as `{price:.2f}` or `{items[0]}`."""
    return any(
        _CONVERSION.match(slot.spelling) and is_known(slot.variables[0].path[0])
        for slot in FORMAT.slots(text)
        if slot.variables
    )


def _refuse_other_placeholders(text: str, is_known: IsKnown) -> None:
    """Beside a placeholder such as `{name}`, the dollar sign of `${amount}` is text."""
    for owner, pattern in _OTHER_PLACEHOLDERS.items():
        for match in pattern.finditer(text):
            name = next(group for group in match.groups() if group)
            if not is_known(name.partition(".")[0]):
                continue
            rest = pattern.sub("", text)
            if _JINJA.search(rest) or any(is_known(slot.name) for slot in PLAIN.slots(rest)):
                break
            raise InputError(
                f"The prompt's {match[0]:.60} is {owner} kind of placeholder, which burnish does not fill. "
                f"Write it as {{{name}}}. If the sign is text, pass --template plain."
            )
