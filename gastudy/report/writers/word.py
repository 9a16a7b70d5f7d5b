"""Blocks as a Word document, in Word's own styles, so that a journal's template restyles them."""

import io
from collections.abc import Mapping, Sequence

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from gastudy.report.document import Block, Bullets, Figure, Heading, Paragraph, Table, title_of
from gastudy.report.writers.columns import fit_page

TEXT_WIDTH_MM = 170
# A table this short is kept on one page.
SHORT_TABLE = 20
RULE = 'w:val="single" w:sz="6" w:color="444444"'
TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Ruled"><w:name w:val="Ruled"/>
<w:tblPr><w:tblBorders><w:top {RULE}/><w:bottom {RULE}/></w:tblBorders>
<w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:tcBorders><w:bottom {RULE}/></w:tcBorders></w:tcPr>
</w:tblStylePr></w:style>"""


def to_docx(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> bytes:
    """Return the file's bytes, with the PNG `pictures` inside it."""
    document = _blank_document()
    document.core_properties.title = title_of(blocks)[:255]
    for block in blocks:
        match block:
            case Heading():
                heading = document.add_heading(block.text, block.level - 1)
                heading.paragraph_format.page_break_before = (block.level == 1 and block is not blocks[0]) or None
            case Paragraph():
                _add_text(document, block.lead, block.text, "Note" if block.tone == "note" else "Normal")
            case Bullets():
                for item in block.items:
                    document.add_paragraph(item, "List Bullet")
            case Table():
                _add_text(document, f"{block.label}.", block.caption, "Caption").paragraph_format.keep_with_next = True
                for part, widths in fit_page(block):
                    _add_table(document, part, widths)
                    document.add_paragraph(part.note, "Note")
            case Figure():
                picture = document.add_picture(io.BytesIO(pictures[block.name]), width=Mm(TEXT_WIDTH_MM))
                picture._inline.attrib.update({"distL": "0", "distR": "0"})
                document.paragraphs[-1].paragraph_format.keep_with_next = True
                _add_text(document, f"{block.label}.", block.caption, "Caption")
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _blank_document() -> Document:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm((210 - TEXT_WIDTH_MM) / 2)

    styles = document.styles
    styles.element.append(parse_xml(TABLE_STYLE))
    for name in ("Note", "Table Text"):
        styles.add_style(name, styles["Normal"].type).base_style = styles["Normal"]
    for name, size, before, after in [
        ("Normal", 10, 0, 6),
        ("Heading 1", 14, 16, 6),
        ("Heading 2", 11.5, 12, 4),
        ("Caption", 9, 8, 6),
        ("Note", 8, 3, 8),
        ("Table Text", 8.5, 1.5, 1.5),
    ]:
        style = styles[name]
        style.font.size, style.paragraph_format.line_spacing = Pt(size), 1.05
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
    styles["Caption"].paragraph_format.keep_together = True
    styles["Caption"].font.bold = False
    for name in ("Normal", "Title", "Heading 1", "Heading 2", "Caption"):
        styles[name].element.get_or_add_rPr()._remove_rFonts()  # The theme's fonts would prevail.
        styles[name].font.name, styles[name].font.color.rgb = "Arial", RGBColor(0, 0, 0)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return document


def _add_text(document: Document, lead: str, text: str, style: str) -> WordParagraph:
    paragraph = document.add_paragraph(style=style)
    if lead:
        paragraph.add_run(f"{lead} ").bold = True
    paragraph.add_run(text)
    return paragraph


def _add_table(document: Document, table: Table, widths: list[float]) -> None:
    grid = document.add_table(rows=0, cols=len(widths), style="Ruled")
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Mm(width * TEXT_WIDTH_MM)
    style, numeric = document.styles["Table Text"].style_id, table.numeric

    for number, values in enumerate([table.columns, *table.rows]):
        row = grid.add_row()
        # python-docx has no names for "never split this row" and "repeat it on every page".
        for setting in ("cantSplit", "tblHeader") if number == 0 else ("cantSplit",):
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:{setting} {nsdecls('w')}/>"))
        for cell, value, is_numeric, follows_number in zip(row.cells, values, numeric, [False, *numeric], strict=False):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # By name, each cell would search all the styles.
            paragraph.add_run(str(value))
            if is_numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            elif follows_number:
                paragraph.paragraph_format.left_indent = Mm(2)
            if number < 2 or (len(table.rows) <= SHORT_TABLE and (number < len(table.rows) or table.note)):
                paragraph.paragraph_format.keep_with_next = True
