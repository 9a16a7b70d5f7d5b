"""Everything that a report lays out differently for one target and for several labels.

`Names` chooses one of the two layouts, so that no section has to ask how many targets there are.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gastudy.outcome.target import Target
from gastudy.report.document import Paragraph
from gastudy.report.wording import Judgement, listed, sentences


@dataclass(frozen=True)
class SingleTargetLayout:
    """The only target need not be named, and there is room to say everything about it."""

    # The header of the table column that names each row's label.
    label_headers = ()
    outcome_heading = "Outcome"
    averaging_note = ""
    shared_search_note = ""
    # With more models than this, the figure of single cases shows only the verdict's model.
    most_models_case_by_case = 2
    # Whether an event is always named with its column, as it must be where labels may share their classes' names.
    events_name_their_column = False

    def label_cells(self, target: Target) -> list[str]:
        """The name that tells a target from the study's other targets, if there are any."""
        return []

    def about(self, term: str) -> str:
        """What a caption adds to name a target, given its name within a sentence."""
        return ""

    def classes_in_flow_diagram(self, target: Target) -> Sequence[str]:
        """Every class, the negative one included."""
        return target.classes

    def confusion_figure_note(self, table_notes: Sequence[str]) -> str:
        """Repeat the note of the only confusion table."""
        (note,) = table_notes
        return note

    def verdict_paragraph(self, question: str, judgements: Mapping[Target, Judgement]) -> Paragraph:
        """Give the answer in bold, and then its reasons in full."""
        (judgement,) = judgements.values()
        return Paragraph(judgement.reasons, "verdict", f"{question} {judgement.word}.")


@dataclass(frozen=True)
class MultiLabelLayout:
    """Every caption, row and answer names its label, and is kept short to leave room for the other labels.

    `column_label` gives a column's name as the data dictionary has it. The other members mean the same as those of
    `SingleTargetLayout`.
    """

    column_label: Callable[[str], str]
    targets: Sequence[Target]

    label_headers = ("Outcome",)
    outcome_heading = "Outcomes"
    averaging_note = "Figures are averaged over the labels."
    shared_search_note = "One search for several labels has one mean score."
    most_models_case_by_case = 0
    events_name_their_column = True

    def label_cells(self, target: Target) -> list[str]:
        """The label's name."""
        return [self.column_label(target.name)]

    def about(self, term: str) -> str:
        """As in " for LAD"."""
        return f" for {term}"

    def classes_in_flow_diagram(self, target: Target) -> Sequence[str]:
        """Only the classes whose risk is reported."""
        return target.shown_classes

    def confusion_figure_note(self, table_notes: Sequence[str]) -> str:
        """Point to the notes of the confusion tables, which are too many to repeat."""
        return "Their tables say how many patients and repeats are pooled."

    def verdict_paragraph(self, question: str, judgements: Mapping[Target, Judgement]) -> Paragraph:
        """List the labels by answer: "Yes for LAD (AUC 0.81) and RCA (AUC 0.77). Not shown for LCX (AUC 0.55)."."""
        labels_by_answer = defaultdict(list)
        for target, judgement in judgements.items():
            figure = f" ({judgement.figure})" if judgement.figure else ""
            labels_by_answer[judgement.word, judgement.because].append(f"{self.column_label(target.name)}{figure}")

        all_labels = [self.column_label(target.name) for target in self.targets]
        parts = []
        for (word, because), labels in labels_by_answer.items():
            which = "(all labels)" if labels == all_labels else f"for {listed(labels, most=None)}"
            reason = f": {because}" if because else ""
            parts.append(f"{word} {which}{reason}.")
        return Paragraph(sentences(*parts), "verdict", question)


LabelLayout = SingleTargetLayout | MultiLabelLayout
