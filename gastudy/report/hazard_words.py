"""Everything that a report says differently of a Cox model when events compete, and it is Fine and Gray's."""

from typing import NamedTuple

from gastudy.study.runfolder.result_table import Row


class HazardWords(NamedTuple):
    """What a model of hazards and its ratios are called, and any sentences for the Methods and the ratios' table."""

    model: str
    ratio: str
    method: str = ""
    ratio_note: str = ""


def hazard_words(baseline: Row) -> HazardWords:
    """The words for the model of this row of baseline_risks.csv."""
    if not baseline["subdistribution"]:
        return HazardWords("Cox model", "hazard ratio")
    strata = baseline["censoring_strata"]
    within = f", within {strata} strata of the predictors on which it depended" if strata > 1 else ""
    return HazardWords(
        model="Fine–Gray model",
        ratio="subdistribution hazard ratio",
        method="Since events competed, it modelled the subdistribution hazard, after Fine and Gray.",
        ratio_note="The ratios are Fine and Gray's: they describe the cumulative incidence in the presence of the "
        "competing event, and are not cause-specific hazard ratios. A predictor can lower one just by making the "
        f"competing event likelier. Censoring was estimated by Kaplan–Meier{within}.",
    )
