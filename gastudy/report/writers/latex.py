"""Blocks as a whole LaTeX document. Text in the Latin alphabet compiles with any engine; other scripts need XeLaTeX."""

import re
from collections.abc import Iterable, Sequence

from gastudy.report.document import INDENT, Block, Bullets, Figure, Heading, Paragraph, Table
from gastudy.report.numbering import MENTION
from gastudy.report.writers.columns import fit_page

SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#{}"},
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # Bare, these could be read as the argument of a line break, or join their neighbours in a ligature.
    **{character: f"{{{character}}}" for character in "[]*"},
    "-": "-{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "–": "--{}",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "Φ": r"$\Phi$",
    "…": r"\ldots{}",
    "†": r"\dag{}",
    "²": r"\textsuperscript{2}",
    "τ": r"$\tau$",
}
TRANSLATION = str.maketrans(SYMBOLS | {"\n": r"\allowbreak{}"})
LONG_WORD = re.compile(r"[^\s_]{20}(?=[^\s_]{4})")
BEYOND_LATIN = re.compile("[^\x00-\u017f‘’“”]")
CJK = re.compile("[\u2e80-\ud7ff\uf900-\uffef]")
SUPPLEMENT = r"""\clearpage\setcounter{table}{0}\setcounter{figure}{0}
\renewcommand{\thetable}{S\arabic{table}}\renewcommand{\thefigure}{S\arabic{figure}}
"""
UNCOUNT = r"\addtocounter{table}{-1}"

PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\usepackage[margin=20mm]{geometry}
\usepackage{array,booktabs,graphicx,iftex,longtable}
\usepackage[font=small,labelfont=bf,labelsep=period,singlelinecheck=false]{caption}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
\setlength{\parindent}{0pt}\setlength{\parskip}{6pt}\raggedright
\setlength{\tabcolsep}{4pt}\setlength{\LTleft}{0pt}\setlength{\LTcapwidth}{\textwidth}
\renewcommand{\arraystretch}{1.12}
\newcommand{\room}[1]{\par\penalty0\ifdim\pagetotal<\pagegoal
  \ifdim\dimexpr\pagegoal-\pagetotal<#1\baselineskip\newpage\fi\fi}
\newcolumntype{L}[1]{>{\raggedright\arraybackslash}p{\dimexpr#1\textwidth-2\tabcolsep}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{\dimexpr#1\textwidth-2\tabcolsep}}
"""
# Windows, macOS and Linux each have one of these fonts.
OTHER_SCRIPTS = r"""\RequireTUTeX
\IfFontExistsTF{Times New Roman}{\setmainfont{Times New Roman}}{\setmainfont{DejaVu Serif}[Scale=0.85]}
"""
CJK_SCRIPTS = r"""\IfFontExistsTF{Noto Serif CJK SC}{\newfontfamily\cjk{Noto Serif CJK SC}}{%
  \IfFontExistsTF{Songti SC}{\newfontfamily\cjk{Songti SC}}{\newfontfamily\cjk{SimSun}}}
"""


def to_latex(blocks: Sequence[Block], figure_folder: str) -> str:
    """Return the document; figures are included from PNG files in `figure_folder`."""
    keys = {b.label: f"{type(b).__name__.lower()}:{b.name}" for b in blocks if isinstance(b, Table | Figure)}

    def reference(mention: re.Match[str]) -> str:
        return rf"{mention[0].split()[0]}~\ref{{{keys[mention[0]]}}}" if mention[0] in keys else mention[0]

    parts = [
        SUPPLEMENT * (number > 0 and isinstance(block, Heading) and block.level == 1) + _block(block, figure_folder)
        for number, block in enumerate(blocks)
    ]
    body = MENTION.sub(reference, "\n\n".join(parts))
    fonts = OTHER_SCRIPTS * bool(BEYOND_LATIN.search(body)) + CJK_SCRIPTS * bool(CJK.search(body))
    return f"% !TeX program = xelatex\n{PREAMBLE}{fonts}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def _block(block: Block, figure_folder: str) -> str:
    match block:
        case Heading(level=1):
            return rf"{{\LARGE\bfseries {_escape(block.text)}\par}}"
        case Heading():
            room = 18 if block.level == 2 else 8
            return rf"\room{{{room}}}\{'sub' * (block.level - 2)}section*{{{_escape(block.text)}}}"
        case Paragraph():
            text = (rf"\textbf{{{_escape(block.lead)}}} " if block.lead else "") + _escape(block.text)
            return rf"{{\small {text}\par}}" if block.tone == "note" else text
        case Bullets():
            items = "".join(f"\\item {_escape(item)}\n" for item in block.items)
            return f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{items}\\end{{itemize}}"
        case Table():
            parts = "\n".join(_table(part, widths) for part, widths in fit_page(block))
            note = f"\\vspace{{-10pt}}\\footnotesize {_escape(block.note)}\\par" if block.note else ""
            return f"\\room{{{min(len(block.rows), 8) + 5}}}{{\\small\n{parts}\n{note}}}"
        case Figure():
            # Not a float: dozens of them would drift far from their sections.
            return (
                "\\begin{minipage}{\\textwidth}\n"
                "\\includegraphics[width=\\textwidth,height=0.85\\textheight,keepaspectratio]"
                f"{{{figure_folder}/{block.name}.png}}\n"
                f"\\captionof{{figure}}{{{_escape(block.caption)}}}\\label{{figure:{block.name}}}\n"
                "\\end{minipage}\\medskip"
            )


def _table(table: Table, widths: list[float]) -> str:
    columns = "".join(f"{'LR'[n]}{{{w:.4f}}}" for n, w in zip(table.numeric, widths, strict=True))
    header = f"\\toprule\n{_row(table.columns)}\n\\midrule"
    # longtable counts every table, so a part that continues one gives its number back.
    caption = rf"\caption{{{_escape(table.caption)}}}\label{{table:{table.name}}}\\" * bool(table.caption)
    recount = "" if caption else UNCOUNT
    # A starred line end forbids a page break, which keeps short tables whole.
    rows = [_row(row) + "*" * (n < 2 or n >= len(table.rows) - 3) for n, row in enumerate(table.rows)]
    lines = [rf"{recount}\begin{{longtable}}{{@{{}}{columns}@{{}}}}", caption, header, r"\endfirsthead", header]
    return "\n".join([*filter(None, lines), r"\endhead", *rows, r"\bottomrule", r"\end{longtable}"])


def _row(cells: Iterable[object]) -> str:
    return " & ".join(r"\par ".join(map(_escape, str(cell).splitlines())) for cell in cells) + r" \\"


def _escape(text: str) -> str:
    breakable = LONG_WORD.sub("\\g<0>\n", " ".join(text.split()))
    return r"\quad{}" * text.startswith(INDENT) + CJK.sub(
        r"{\\cjk \g<0>}\\allowbreak{}", breakable.translate(TRANSLATION)
    )
