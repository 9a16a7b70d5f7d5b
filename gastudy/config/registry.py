"""The estimators that a config can name. A new one takes its own file and one line here.

They are named rather than imported, so that a study loads only those that it uses.
"""

MODEL_TYPES = {
    "hyperplane": "gastudy.classifiers.hyperplane.classifier:HyperplaneClassifier",
    "backprop": "gastudy.classifiers.backprop:BackpropClassifier",
    "committee": "gastudy.classifiers.committee:CommitteeClassifier",
    "score": "gastudy.classifiers.score.classifier:ScoreClassifier",
    "logistic": "gastudy.classifiers.logistic:LogisticClassifier",
    "column": "gastudy.classifiers.column:ColumnClassifier",
}
SELECTORS = {
    "divergence": "gastudy.selection.divergence:DivergenceSelector",
    "sensitivity": "gastudy.selection.sensitivity.selector:SensitivitySelector",
    "genetic": "gastudy.selection.genetic.selector:GeneticSelector",
}
BASELINES = {
    "majority": "gastudy.classifiers.baselines:Majority",
    "logistic": "gastudy.classifiers.baselines:Logistic",
    "lasso": "gastudy.classifiers.baselines:Lasso",
    "forest": "gastudy.classifiers.baselines:Forest",
}
