import shlex

import pytest

from gastudy.data.cohort.questions import OpenQuestions
from gastudy.data.intake import load_cohort
from gastudy.study.config.study import load_config


@pytest.fixture
def asked(load):
    """The questions that a table raises."""

    def ask(table, **settings):
        with pytest.raises(OpenQuestions) as error:
            load(table, **settings)
        return error.value

    return ask


@pytest.fixture
def answered(save):
    """Read the last table again with these answers, both pasted and as options, which must come to the same."""

    def read(*answers):
        start = "data:\n  path: table.csv\n  target: dx\n"
        pasted = load_config(save(start + "".join(f"  {answer.line}\n" for answer in answers), "pasted.yaml"))
        options = [shlex.split(answer.option)[1] for answer in answers]
        assert load_config(save(start, "bare.yaml"), options).data == pasted.data
        return load_cohort(pasted.data)

    return read
