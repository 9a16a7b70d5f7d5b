"""A saved model as a page or a workbook that works without gastudy."""
