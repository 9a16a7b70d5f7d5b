"""The estimators that a config can name. A new one takes its own file and one line here.

They are named rather than imported, so that a study loads only those that it uses.
"""

MODEL_TYPES = {
    "hyperplane": "gastudy.learning.classifiers.hyperplane.classifier:HyperplaneClassifier",
    "backprop": "gastudy.learning.classifiers.backprop:BackpropClassifier",
    "committee": "gastudy.learning.classifiers.committee:CommitteeClassifier",
    "score": "gastudy.learning.classifiers.score.classifier:ScoreClassifier",
    "pathway": "gastudy.learning.classifiers.pathway.classifier:PathwayClassifier",
    "logistic": "gastudy.learning.classifiers.logistic:LogisticClassifier",
    "cox": "gastudy.learning.classifiers.cox:CoxClassifier",
    "published": "gastudy.learning.classifiers.published:PublishedClassifier",
    "column": "gastudy.learning.classifiers.column:ColumnClassifier",
}
SELECTORS = {
    "divergence": "gastudy.learning.selection.divergence:DivergenceSelector",
    "sensitivity": "gastudy.learning.selection.sensitivity.selector:SensitivitySelector",
    "genetic": "gastudy.learning.selection.genetic.selector:GeneticSelector",
}
BASELINES = {
    "majority": "gastudy.learning.classifiers.baselines:Majority",
    "logistic": "gastudy.learning.classifiers.baselines:Logistic",
    "lasso": "gastudy.learning.classifiers.baselines:Lasso",
    "forest": "gastudy.learning.classifiers.baselines:Forest",
}
