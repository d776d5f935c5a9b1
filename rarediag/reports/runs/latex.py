"""Tables for LaTeX. They need booktabs and no other package, and every name in them stays text."""
# ruff: noqa: RUF001  # the characters that look like others are the point

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rarediag.reports.blocks import Table

_PREFACE = r"""% Needs \usepackage{booktabs}. To include it: \input{results}
% A character of another script needs XeLaTeX or LuaLaTeX, and a font that has it. Else its code is shown.
\providecommand{\rarediagchar}[2]{\ifnum0\ifdefined\Umathchar\iffontchar\font`#1 1\fi\fi=1 #1\else[U+#2]\fi}
"""


def _commands(characters: str, names: str, form: str) -> dict[str, str]:
    return {character: form % name for character, name in zip(characters, names.split(), strict=True)}


_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau upsilon "
    "varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SYMBOLS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be taken for its arguments
    **_commands("\\^~<>|`", "backslash asciicircum asciitilde less greater bar asciigrave", r"\text%s{}"),
    **_commands("–—‘’“”°€", "endash emdash quoteleft quoteright quotedblleft quotedblright degree euro", r"\text%s{}"),
    **_commands("ßøØłŁæÆœŒıȷ§…", "ss o O l L ae AE oe OE i j S dots", r"\%s{}"),
    **_commands("ðÐþÞđĐ«»", "dh DH th TH dj DJ guillemotleft guillemotright", r"\UseTextSymbol{T1}{\%s}"),
    **_commands("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK, r"\ensuremath{\%s}"),
    **_commands("µ·×±≤≥≈→∞", "mu cdot times pm leq geq approx rightarrow infty", r"\ensuremath{\%s}"),
    **dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True)),  # Greek letters that TeX has only as Latin ones
    '"': r"\texttt{\char34}",
    "−": r"\ensuremath{-}",
}
_ACCENTS = {
    **_commands("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308", "` ' ^ ~ = u . \"", r"\%s"),
    **_commands("\u030a\u030b\u030c\u0323\u0327", "r H v d c", r"\%s"),
    "\u0326": r"\textcommabelow",
    "\u0328": r"\UseTextAccent{T1}{\k}",
}


def latex_tables(tables: Iterable[Table], comments: Iterable[str] = ()) -> str:
    """Each is a bare `tabular` with its note below, so that it fits in a float of the user's or outside one."""
    remarks = "".join(f"% {' '.join(comment.split())}\n" for comment in comments)
    return remarks + _PREFACE + "\n\\medskip\n".join(map(_tabular, tables))


def _tabular(table: Table) -> str:
    width = len(table.header)
    return "\n".join(
        [
            "",
            rf"\noindent\textbf{{{escaped(table.title)}}}\par\nopagebreak\smallskip",
            r"{\small\setlength{\tabcolsep}{4pt}",
            rf"\noindent\begin{{tabular}}{{@{{}}l{'r' * (width - 1)}@{{}}}}",
            r"\toprule",
            _row(table.header),
            r"\midrule",
            *(_row([name, *map(_with_minus_signs, numbers)]) for name, *numbers in table.rows),
            r"\bottomrule",
            r"\end{tabular}\par}\nopagebreak\smallskip",
            rf"{{\footnotesize\noindent {escaped(table.note)}\par}}",
            "",
        ]
    )


def _row(cells: Sequence[str]) -> str:
    first, *others = map(escaped, cells)
    if first.startswith("("):  # after a rule, booktabs would take it for an argument
        first = "{}" + first
    return " & ".join([first, *others]) + r" \\"


def _with_minus_signs(number: str) -> str:
    return number.replace("-", "−")


def escaped(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(_character, text)))  # TeX would join such pairs


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if not character.isprintable():
        return ""
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and (letter.isalpha() or not marks) and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            letter = f"{_ACCENTS[mark]}{{{letter}}}"
        return letter
    return rf"\rarediagchar{{{character}}}{{{ord(character):04X}}}"
