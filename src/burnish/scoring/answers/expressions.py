"""The value of an expression in LaTeX or plain signs. latex2sympy parses it, and SymPy works it out."""

import re
from fractions import Fraction
from functools import lru_cache

_LONGEST = 80  # characters
_MOST_BRACKETS = 8  # the parser's time grows fast with nesting
_LARGEST = 1e100
_LARGEST_EXPONENT = 400
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SIGNS = str.maketrans({"×": r" \times ", "x": r" \times ", "·": r" \cdot ", "÷": r" \div ", "π": r" \pi "})
# With nothing else in it, the parser meets no variable, sum or integral.
_ALLOWED = re.compile(r"(?:[0-9.+\-*/^(){}\[\] ]|\\(?:frac|sqrt|pi|times|cdot|div)(?![a-z]))++")


@lru_cache(maxsize=1024)
def evaluate(expression: str) -> Fraction | None:
    """None if it is not a real number, or would take long to work out."""
    latex = _as_latex(expression)
    brackets = latex.count("(") + latex.count("{")
    if len(expression) > _LONGEST or brackets > _MOST_BRACKETS or not _ALLOWED.fullmatch(latex):
        return None
    import sympy
    from latex2sympy2_extended import latex2sympy

    try:
        tree = latex2sympy(latex)
        # From the leaves up, so that a tower of powers is refused before it is worked out.
        for node in sympy.postorder_traversal(tree):
            if node.is_Pow and abs(complex(node.exp.evalf())) > _LARGEST_EXPONENT:
                return None
            if not abs(complex(node.evalf())) < _LARGEST:
                return None
        value = tree.doit()
        if value.is_Rational:
            return Fraction(int(value.p), int(value.q))
        return (
            Fraction(f"{float(value):.14g}")
            if value.is_Float
            else Fraction(float(value)).limit_denominator(10**12)
        )
    except Exception:  # the parser raises plain exceptions
        return None


def _as_latex(expression: str) -> str:
    latex = re.sub(r"[⁰¹²³⁴-⁹⁻]+", lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}", expression)
    latex = re.sub(r"\^(-?[\d.]+)", r"^{\1}", latex)
    latex = re.sub(r"(?:√|\\?sqrt) ?(?:\(([^()]*)\)|([\d.]+))", r"\\sqrt{\1\2}", latex)
    latex = re.sub(r"(?<!\\)pi\b", "π", latex)
    return latex.translate(_SIGNS).strip()
