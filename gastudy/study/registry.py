"""The estimators that a config can name. A new one takes its own file and one line here.

They are named rather than imported, so that a study loads only those that it uses.
"""

MODEL_TYPES = {
    "hyperplane": "gastudy.networks.hyperplane:HyperplaneClassifier",
    "backprop": "gastudy.networks.backprop:BackpropClassifier",
    "committee": "gastudy.networks.committee:CommitteeClassifier",
}
SELECTORS = {
    "divergence": "gastudy.selection.divergence:DivergenceSelector",
    "sensitivity": "gastudy.selection.reduction:SensitivitySelector",
    "genetic": "gastudy.selection.genetic:GeneticSelector",
}
BASELINES = {
    "majority": "gastudy.study.baselines:Majority",
    "logistic": "gastudy.study.baselines:Logistic",
    "lasso": "gastudy.study.baselines:Lasso",
    "forest": "gastudy.study.baselines:Forest",
}
