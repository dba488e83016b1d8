"""The languages that a prompt may be written in. Each but `plain` is rendered by its own library."""

from burnish.task.template.syntaxes.jinja import Jinja
from burnish.task.template.syntaxes.mustache import Mustache
from burnish.task.template.syntaxes.plain import Plain
from burnish.task.template.syntaxes.python_format import PythonFormat
from burnish.task.template.syntaxes.syntax import Syntax

PLAIN = Plain()
JINJA = Jinja()
MUSTACHE = Mustache()
FORMAT = PythonFormat()
SYNTAXES: dict[str, Syntax] = {syntax.name: syntax for syntax in (PLAIN, JINJA, MUSTACHE, FORMAT)}
