"""Blocks as a Word document, in Word's own styles, so that a journal's template restyles them."""

import io
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor
from docx.table import _Row
from docx.text.paragraph import Paragraph as WordParagraph

from gastudy.report.document import Block, Bullets, Figure, Heading, Number, Paragraph, Table, title_of, with_exponents
from gastudy.report.writers.columns import PRINTED_PAGE, fit_page

A4_WIDTH_MM = 210
A4_HEIGHT_MM = 297
MARGIN_MM = 20
TEXT_WIDTH_MM = A4_WIDTH_MM - 2 * MARGIN_MM
LANDSCAPE_TEXT_WIDTH_MM = A4_HEIGHT_MM - 2 * MARGIN_MM
# Word allows no longer title among a document's properties.
LONGEST_TITLE = 255
RULE = 'w:val="single" w:sz="6" w:color="444444"'
TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Ruled"><w:name w:val="Ruled"/>
<w:tblPr><w:tblBorders><w:top {RULE}/><w:bottom {RULE}/></w:tblBorders>
<w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:tcBorders><w:bottom {RULE}/></w:tcBorders></w:tcPr>
</w:tblStylePr></w:style>"""


class TextStyle(NamedTuple):
    """A paragraph style's font size and the space around it, in points."""

    size: float
    before: float
    after: float


TEXT_STYLES = {
    "Normal": TextStyle(size=10, before=0, after=6),
    "Title": TextStyle(size=17, before=0, after=10),
    "Heading 1": TextStyle(size=14, before=16, after=6),
    "Heading 2": TextStyle(size=11.5, before=12, after=4),
    "Caption": TextStyle(size=9, before=8, after=6),
    "Note": TextStyle(size=8, before=3, after=8),
    "Formula": TextStyle(size=10, before=0, after=6),
    "Table Text": TextStyle(size=8.5, before=1.5, after=1.5),
}


def to_docx(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    """Return the file's bytes, with the PNG `pictures` inside it."""
    document = docx.Document()
    document.core_properties.author = ""
    document.core_properties.comments = ""
    document.core_properties.title = title_of(blocks)[:LONGEST_TITLE]
    _set_up_styles(document)
    is_landscape = _is_one_wide_table(blocks)
    _set_up_page(document, is_landscape=is_landscape)

    for block, following in zip_longest(blocks, blocks[1:]):
        match block:
            case Heading():
                heading = document.add_heading(block.text, block.level - 1)
                if block.starts_supplement:
                    heading.paragraph_format.page_break_before = True
            case Paragraph():
                _add_paragraph(document, block).paragraph_format.keep_with_next = _needs_its_introduction(following)
            case Bullets():
                for item in block.items:
                    document.add_paragraph(item, "List Bullet")
            case Table():
                _add_table(document, block, LANDSCAPE_TEXT_WIDTH_MM if is_landscape else TEXT_WIDTH_MM)
            case Figure():
                _add_figure(document, block, pictures[block.name])
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _is_one_wide_table(blocks: Sequence[Block]) -> bool:
    """Whether the document exists for one table, which an upright page would split."""
    shown = [block for block in blocks if isinstance(block, Table | Figure)]
    return len(shown) == 1 and isinstance(shown[0], Table) and len(fit_page(shown[0])) > 1


def _set_up_page(document: Document, *, is_landscape: bool) -> None:
    """A4, with equal margins and the page number at the foot."""
    page = document.sections[0]
    page.page_width = Mm(A4_WIDTH_MM)
    page.page_height = Mm(A4_HEIGHT_MM)
    if is_landscape:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(MARGIN_MM)

    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))


def _set_up_styles(document: Document) -> None:
    styles = document.styles
    styles.element.append(parse_xml(TABLE_STYLE))
    for name in ("Note", "Formula", "Table Text"):
        added = styles.add_style(name, styles["Normal"].type)
        added.base_style = styles["Normal"]

    for name, text_style in TEXT_STYLES.items():
        style = styles[name]
        style.font.size = Pt(text_style.size)
        style.paragraph_format.line_spacing = 1.05
        style.paragraph_format.space_before = Pt(text_style.before)
        style.paragraph_format.space_after = Pt(text_style.after)
    styles["Caption"].paragraph_format.keep_together = True
    styles["Formula"].paragraph_format.keep_together = True
    styles["Formula"].paragraph_format.left_indent = Mm(8)
    styles["Caption"].font.bold = False

    for name in ("Normal", "Title", "Heading 1", "Heading 2", "Caption"):
        style = styles[name]
        style.element.get_or_add_rPr()._remove_rFonts()  # The theme's fonts would prevail.
        style.font.name = "Arial"
        style.font.color.rgb = RGBColor(0, 0, 0)


def _needs_its_introduction(block: Block | None) -> bool:
    """Whether a block stays on the page of the paragraph before it."""
    return isinstance(block, Table) or (isinstance(block, Paragraph) and block.tone == "formula")


def _add_paragraph(document: Document, block: Paragraph) -> WordParagraph:
    if block.tone != "formula":
        return _add_text(document, block.lead, block.text, "Note" if block.tone == "note" else "Normal")
    paragraph = document.add_paragraph(style="Formula")
    for text, exponent in with_exponents(block.text):
        paragraph.add_run(text)
        paragraph.add_run(exponent).font.superscript = True
    return paragraph


def _add_text(document: Document, lead: str, text: str, style: str) -> WordParagraph:
    paragraph = document.add_paragraph(style=style)
    if lead:
        paragraph.add_run(f"{lead} ").bold = True
    paragraph.add_run(text)
    return paragraph


def _add_figure(document: Document, figure: Figure, png: bytes) -> None:
    picture = document.add_picture(io.BytesIO(png), width=Mm(TEXT_WIDTH_MM))
    picture._inline.attrib.update({"distL": "0", "distR": "0"})  # No margin at its sides: it fills the line.
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    _add_text(document, f"{figure.label}.", figure.caption, "Caption")


def _add_table(document: Document, table: Table, width_mm: int) -> None:
    caption = _add_text(document, f"{table.label}.", table.caption, "Caption")
    caption.paragraph_format.keep_with_next = True
    for part, shares in fit_page(table, PRINTED_PAGE * width_mm // TEXT_WIDTH_MM):
        _add_grid(document, part, [share * width_mm for share in shares])
        document.add_paragraph(part.note, "Note")


def _add_grid(document: Document, table: Table, widths: list[float]) -> None:
    """Add the header and the rows of one part of a table, whose columns have these widths in millimetres."""
    grid = document.add_table(rows=0, cols=len(widths), style="Ruled")
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Mm(width)
    style_id = document.styles["Table Text"].style_id
    numeric = table.numeric
    # A value is centred over its interval, and the table's other numbers then follow suit.
    is_stacked = any(isinstance(cell, Number) and cell.stacked for row in table.rows for cell in row)
    alignment = WD_ALIGN_PARAGRAPH.CENTER if is_stacked else WD_ALIGN_PARAGRAPH.RIGHT

    for number, values in enumerate([table.columns, *table.rows]):
        row = grid.add_row()
        _set_row_flag(row, "cantSplit")  # Never split it over two pages.
        if number == 0:
            _set_row_flag(row, "tblHeader")  # Repeat it on every page.

        for position, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style_id  # Setting the style by name would search all styles for each cell.
            paragraph.add_run(str(value))
            if numeric[position]:
                paragraph.alignment = alignment
            elif position > 0 and numeric[position - 1]:
                paragraph.paragraph_format.left_indent = Mm(2)  # Or it would touch the number on its left.
            if _stays_with_next(table, number):
                paragraph.paragraph_format.keep_with_next = True


def _set_row_flag(row: _Row, flag: str) -> None:
    """Set a property of a row for which python-docx has no name."""
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:{flag} {nsdecls('w')}/>"))


def _stays_with_next(table: Table, row_number: int) -> bool:
    """Whether no page break may follow a row. The header is row 0."""
    if row_number <= 1:
        return True
    if not table.stays_whole:
        is_heading = not any(str(cell) for cell in table.rows[row_number - 1][1:])
        return is_heading
    is_last = row_number == len(table.rows)
    return not is_last or bool(table.note)
