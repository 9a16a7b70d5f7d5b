"""Works a report's displayed equation as a reader would."""

import re

import numpy as np

from gastudy.report.document import Paragraph


def printed_equation(blocks):
    """The linear predictor, as it is displayed."""
    (formula,) = (block.text for block in blocks if isinstance(block, Paragraph) and block.tone == "formula")
    return formula.partition("L = ")[2]


def worked(equation, patients):
    """Each patient's linear predictor."""
    code = re.sub(r" if (\w+) is (\w+)", r" * (str(\1) == '\2')", equation)
    code = re.sub(r" with (\w+)", r" * (\1 == 'yes')", code).replace("³", "**3")
    code = code.translate(str.maketrans("−×₂\n", "-*2 "))
    return np.array([eval(code, {"log2": np.log2}, patient) for patient in patients.to_dict("records")])
