"""Jinja, with its default options, in its sandbox."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from burnish.data.limits import MAX_NESTING
from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable, make_slot

if TYPE_CHECKING:
    import jinja2
    from jinja2 import nodes

_BLOCKS = ("if", "for", "with", "filter", "macro", "call", "block", "autoescape")
_BRANCHES = ("elif", "else")
_IMPLICIT_NAMES = {"for": ("loop",), "macro": ("caller", "varargs", "kwargs")}
_STATEMENT = re.compile(r"\{%[-+]?\s*+(\w*+)(.*?)[-+]?%\}", re.DOTALL)


class Jinja(Syntax):
    name = "jinja"
    title = "Jinja"

    def slots(self, text: str) -> tuple[Slot, ...]:
        return _slots(text)

    def fault(self, text: str) -> str | None:
        from jinja2 import TemplateSyntaxError, nodes

        try:
            tree = _environment().parse(text)
            _variables(tree)
        except TemplateSyntaxError as error:
            return f"line {error.lineno}: {str(error.message).partition('. ')[0].rstrip('.')}"
        except RecursionError, ValueError:
            return "an expression is too long, or nested too deeply"
        for node in tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)):
            return (
                f"line {node.lineno} takes in another template, and burnish reads no other files. Paste it in"
            )
        for used in tree.find_all(nodes.Filter):
            if used.name == "random":
                return f"line {used.lineno}: the filter 'random' would send two prompts different rows"
            if used.name not in _environment().filters:
                return f"line {used.lineno}: the filter {used.name!r} is not one of Jinja's own"
        return None

    def render(self, text: str, values: Mapping[str, object]) -> str:
        return _compiled(text).render(values)

    def escape(self, text: str) -> str:
        return re.sub(r"\{(?=[{%#]|\Z)", "{% raw %}{{% endraw %}", text)


@cache
def _environment() -> jinja2.Environment:
    from jinja2.exceptions import SecurityError
    from jinja2.sandbox import SandboxedEnvironment

    class StrictSandbox(SandboxedEnvironment):
        def unsafe_undefined(self, obj: object, attribute: str) -> jinja2.Undefined:
            """By default this would print as nothing, in silence."""
            raise SecurityError(f"the attribute {attribute!r} is not allowed")

    environment = StrictSandbox(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])
    del environment.globals["lipsum"]  # its text is random
    return environment


@lru_cache(maxsize=256)
def _compiled(text: str) -> jinja2.Template:
    return _environment().from_string(text)


@lru_cache(maxsize=1024)
def _slots(text: str) -> tuple[Slot, ...]:
    """Jinja's tree has no positions, so each tag is parsed alone, and the blocks are followed here."""
    found = []
    blocks: list[list[Slot]] = []  # for each open block, its tag and those of its branches so far
    scopes = [set(_environment().globals)]  # the names that the template itself has set
    for span in _tag_spans(text):
        tag = text[slice(*span)]
        statement = _STATEMENT.fullmatch(tag)
        keyword = statement[1] if statement else ""
        tree = _parse_alone(tag, keyword, statement[2] if statement else "")
        assigned = {*_assigned(tree), *_IMPLICIT_NAMES.get(keyword, ())}
        variables = [
            each._replace(optional=each.optional or _is_guarded(each, blocks))
            for each in _variables(tree)
            if not any(each.path[0] in scope for scope in scopes)
        ]
        if keyword == "for":
            variables = _outside_the_loop(tree, variables, assigned)
        within = tuple(slot.start for block in blocks for slot in block)
        prints = tag.startswith("{{")
        verbatim = prints and _is_one_variable(tree)
        slot = make_slot(text, span, tuple(variables), prints=prints, verbatim=verbatim, within=within)
        found.append(slot)

        if keyword in ("set", "macro"):
            scopes[0] |= _defined(tree)
        opens = keyword in _BLOCKS or (keyword == "set" and "=" not in tag)
        if opens and len(blocks) < MAX_NESTING:
            blocks.append([slot])
            scopes.append(assigned)
        elif keyword in _BRANCHES and blocks and len(within) < MAX_NESTING:
            blocks[-1].append(slot)
        elif keyword.startswith("end") and blocks:
            blocks.pop()
            scopes.pop()
    return tuple(found)


def _tag_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each tag is, by Jinja's own lexer. A raw block is text. A broken tag runs to the end."""
    from jinja2 import TemplateSyntaxError

    source = text.replace("\r", " ")  # the lexer would change line ends, and so the positions
    position = 0
    start = None
    with suppress(TemplateSyntaxError):
        for _, kind, token in _environment().lex(source):
            at = source.find(token, position)
            position = at + len(token)
            if kind in ("variable_begin", "block_begin", "comment_begin"):
                start = at
            elif kind in ("variable_end", "block_end", "comment_end") and start is not None:
                yield start, at + len(token.rstrip())
                start = None
    if start is not None:
        yield start, len(text)


def _parse_alone(tag: str, keyword: str, rest: str) -> nodes.Template:
    """The tree of one tag, with its block closed. It is empty if the tag makes no sense alone."""
    from jinja2 import TemplateSyntaxError, nodes

    if keyword == "elif":
        tag, keyword = f"{{% if {rest} %}}", "if"
    for source in (tag, f"{tag}{{% end{keyword} %}}"):
        with suppress(TemplateSyntaxError, RecursionError, ValueError):
            tree = _environment().parse(source)
            _variables(tree)  # the parser can build a chain that is too long to walk
            return tree
    return nodes.Template([])


def _assigned(tree: nodes.Template) -> set[str]:
    from jinja2 import nodes

    return {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}


def _defined(tree: nodes.Template) -> set[str]:
    """The names that a `set` or a `macro` gives a meaning from here on."""
    from jinja2 import nodes

    macro = tree.find(nodes.Macro)
    return {macro.name} if macro else _assigned(tree)


def _outside_the_loop(tree: nodes.Template, variables: list[Variable], own: set[str]) -> list[Variable]:
    """In `for x in xs if x.ok`, the loop's own `x` is not a variable. In `for x in x.parts`, one is."""
    from jinja2 import nodes

    loop = tree.find(nodes.For)
    looped_over = {each.path for each in _variables(loop.iter)} if loop else set()
    return [each for each in variables if each.path in looped_over or each.path[0] not in own]


def _is_guarded(variable: Variable, blocks: list[list[Slot]]) -> bool:
    """Whether an enclosing tag, such as `{% if notes is defined %}`, allows for this variable's absence."""
    tested = (each for block in blocks for each in block[-1].variables if each.optional)
    return any(variable.path[: len(each.path)] == each.path for each in tested)


def _variables(node: nodes.Node, optional: bool = False) -> list[Variable]:
    from jinja2 import nodes

    if path := _path(node):
        return [Variable(path, optional)]
    if isinstance(node, nodes.Filter | nodes.Test) and node.name in ("default", "d", "defined", "undefined"):
        optional = True
    children = list(node.iter_child_nodes())
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
        children[0] = node.node.node  # in `text.strip()`, `strip` is no field of the data
    found = [variable for child in children for variable in _variables(child, optional)]
    allowed_for = {variable.path for variable in found if variable.optional}
    return [variable._replace(optional=variable.path in allowed_for) for variable in found]


def _path(node: nodes.Node) -> tuple[str, ...]:
    """The steps of an expression such as `order.items[0]`. Empty for any other."""
    from jinja2 import nodes

    match node:
        case nodes.Name(ctx="load"):
            return (node.name,)
        case nodes.Getattr() if owner := _path(node.node):
            return (*owner, node.attr)
        case nodes.Getitem(arg=nodes.Const() as step) if owner := _path(node.node):
            return (*owner, str(step.value))
    return ()


def _is_one_variable(tree: nodes.Template) -> bool:
    from jinja2 import nodes

    output = tree.find(nodes.Output)
    return output is not None and bool(_path(output.nodes[0]))
