"""Blocks as a whole LaTeX document. Text in the Latin alphabet compiles with any engine; other scripts need XeLaTeX."""

import re
from collections.abc import Iterable, Sequence

from gastudy.report.document import INDENT, Block, Bullets, Figure, Heading, Paragraph, Table, with_exponents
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
    "₂": r"\textsubscript{2}",
    "₁": r"\textsubscript{1}",
    "₀": r"\textsubscript{0}",
    "√": r"$\surd$",
    "≠": r"$\neq$",
    "τ": r"$\tau$",
}
# `_escape` marks with a newline each place where a long word may break.
TRANSLATION = str.maketrans(SYMBOLS | {"\n": r"\allowbreak{}"})
# Twenty letters with no place to break, and at least four more to come.
LONG_WORD = re.compile(r"[^\s_]{20}(?=[^\s_]{4})")
BEYOND_LATIN = re.compile("[^\x00-\u017f‘’“”]")
CJK = re.compile("[\u2e80-\ud7ff\uf900-\uffef]")
SUPPLEMENT = r"""\clearpage\setcounter{table}{0}\setcounter{figure}{0}
\renewcommand{\thetable}{S\arabic{table}}\renewcommand{\thefigure}{S\arabic{figure}}
"""
UNCOUNT = r"\addtocounter{table}{-1}"

# The lines that must be left on a page for a heading or a table to start there.
LINES_FOR_SECTION = 18
LINES_FOR_SUBSECTION = 8
LINES_FOR_CAPTION_AND_HEADER = 5
MOST_ROWS_RESERVED = 8
# No page break follows this many rows at the start of a table, or at its end. That keeps a short table whole.
UNBROKEN_FIRST_ROWS = 2
UNBROKEN_LAST_ROWS = 3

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
    parts = []
    for block in blocks:
        starts_supplement = isinstance(block, Heading) and block.starts_supplement
        page_break = SUPPLEMENT if starts_supplement else ""
        parts.append(page_break + _block(block, figure_folder))
    body = _with_references("\n\n".join(parts), blocks)

    preamble = PREAMBLE
    if BEYOND_LATIN.search(body):
        preamble += OTHER_SCRIPTS
    if CJK.search(body):
        preamble += CJK_SCRIPTS
    return f"% !TeX program = xelatex\n{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def _with_references(body: str, blocks: Sequence[Block]) -> str:
    """Turn each mention, such as "Table 2", into a reference that stays right when the document is edited."""
    references = {}
    for block in blocks:
        if isinstance(block, Table):
            references[block.label] = rf"Table~\ref{{table:{block.name}}}"
        elif isinstance(block, Figure):
            references[block.label] = rf"Figure~\ref{{figure:{block.name}}}"
    return MENTION.sub(lambda mention: references.get(mention[0], mention[0]), body)


def _block(block: Block, figure_folder: str) -> str:
    match block:
        case Heading():
            return _heading(block)
        case Paragraph(tone="formula"):
            lines = " \\\\\n".join(map(_formula_line, block.text.splitlines()))
            return f"\\begin{{quote}}\n{lines}\n\\end{{quote}}"
        case Paragraph():
            lead = rf"\textbf{{{_escape(block.lead)}}} " if block.lead else ""
            text = lead + _escape(block.text)
            return rf"{{\small {text}\par}}" if block.tone == "note" else text
        case Bullets():
            items = "".join(f"\\item {_escape(item)}\n" for item in block.items)
            return f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{items}\\end{{itemize}}"
        case Table():
            return _table(block)
        case Figure():
            return _figure(block, figure_folder)


def _formula_line(line: str) -> str:
    parts = []
    for text, exponent in with_exponents(line):
        space = " " if text.startswith(" ") else ""  # Escaping strips it.
        parts.append(space + _escape(text))
        if exponent:
            parts.append(rf"\textsuperscript{{{_escape(exponent)}}}")
    return "".join(parts)


def _heading(heading: Heading) -> str:
    text = _escape(heading.text)
    if heading.level == 1:
        return rf"{{\LARGE\bfseries {text}\par}}"
    if heading.level == 2:
        return rf"\room{{{LINES_FOR_SECTION}}}\section*{{{text}}}"
    return rf"\room{{{LINES_FOR_SUBSECTION}}}\subsection*{{{text}}}"


def _figure(figure: Figure, figure_folder: str) -> str:
    # Not a float: dozens of them would drift far from their sections.
    return (
        "\\begin{minipage}{\\textwidth}\n"
        "\\includegraphics[width=\\textwidth,height=0.85\\textheight,keepaspectratio]"
        f"{{{figure_folder}/{figure.name}.png}}\n"
        f"\\captionof{{figure}}{{{_escape(figure.caption)}}}\\label{{figure:{figure.name}}}\n"
        "\\end{minipage}\\medskip"
    )


def _table(table: Table) -> str:
    note = rf"\footnotesize {_escape(table.note)}\par" if table.note else ""
    if table.is_card and table.stays_whole:
        return _unbreakable_table(table, note)
    lines_needed = min(len(table.rows), MOST_ROWS_RESERVED) + LINES_FOR_CAPTION_AND_HEADER
    parts = "\n".join(_longtable(part, widths) for part, widths in fit_page(table))
    closer = r"\vspace{-10pt}" if note else ""
    return f"\\room{{{lines_needed}}}{{\\small\n{parts}\n{closer}{note}}}"


def _unbreakable_table(table: Table, note: str) -> str:
    """A table with its caption and note in one box, which no page break can enter."""
    lines = [
        r"\begin{minipage}{\textwidth}\small",
        rf"\captionof{{table}}{{{_escape(table.caption)}}}\label{{table:{table.name}}}",
    ]
    for part, widths in fit_page(table):
        lines += [rf"\begin{{tabular}}{{{_column_types(part, widths)}}}", r"\toprule", _row(part.columns), r"\midrule"]
        lines += [*map(_row, part.rows), r"\bottomrule", r"\end{tabular}\par\smallskip"]
    return "\n".join([*lines, note, r"\end{minipage}\medskip"])


def _column_types(table: Table, widths: list[float]) -> str:
    column_types = ""
    for is_numeric, width in zip(table.numeric, widths, strict=True):
        alignment = "R" if is_numeric else "L"
        column_types += f"{alignment}{{{width:.4f}}}"
    return f"@{{}}{column_types}@{{}}"


def _longtable(table: Table, widths: list[float]) -> str:
    """One part of a table. Only the first part has a caption."""
    begin = rf"\begin{{longtable}}{{{_column_types(table, widths)}}}"
    if table.caption:
        lines = [begin, rf"\caption{{{_escape(table.caption)}}}\label{{table:{table.name}}}\\"]
    else:
        # longtable counts every table, so the counter is stepped back before a part that only continues a table.
        lines = [UNCOUNT + begin]

    header = f"\\toprule\n{_row(table.columns)}\n\\midrule"
    lines += [header, r"\endfirsthead", header, r"\endhead"]
    for position, row in enumerate(table.rows):
        may_break = UNBROKEN_FIRST_ROWS <= position < len(table.rows) - UNBROKEN_LAST_ROWS
        # A starred line end forbids a page break.
        lines.append(_row(row) if may_break else f"{_row(row)}*")
    lines += [r"\bottomrule", r"\end{longtable}"]
    return "\n".join(lines)


def _row(cells: Iterable[object]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: object) -> str:
    return r"\par ".join(_escape(line) for line in str(cell).splitlines())


def _escape(text: str) -> str:
    """Return the LaTeX that prints a text as it is, and lets its long words break."""
    indent = r"\quad{}" if text.startswith(INDENT) else ""
    one_line = " ".join(text.split())
    with_breaks_marked = LONG_WORD.sub("\\g<0>\n", one_line)
    escaped = with_breaks_marked.translate(TRANSLATION)
    return indent + CJK.sub(r"{\\cjk \g<0>}\\allowbreak{}", escaped)
