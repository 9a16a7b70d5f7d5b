"""Every table of a run folder, declared once. docs/formats.md says what each holds; `study/summaries/` fills them."""

from gastudy.study.runfolder.result_table import ResultTable

# Runs of columns that many tables share, in the notation of `ResultTable.spec`.
_MODEL = "model target"
_FIT = f"{_MODEL} repeat:int fold:int"
_LIMITS = "low:float high:float"
_COHORT = (
    "target feature level class n:int missing:int mean:float sd:float median:float q1:float q3:float count:int "
    "share:float ratio:float"
)

# The main results.
METRICS = ResultTable("metrics", f"{_MODEL} class subgroup metric value:float {_LIMITS}")
FITS = ResultTable(
    "fits",
    f"{_FIT} status n_train:int n_test:int n_features:int layer1_nodes:int layer2_nodes:int select_seconds:float "
    "train_seconds:float accuracy:float",
    since_3="n_measurements:int",
)
PREDICTIONS = ResultTable(
    "predictions",
    "model repeat:int fold:int row:int id group:int target actual predicted p_* risk_* follow_up_*",
    optional="zone pathway_stage:float pathway_measurements:float pathway_cost:float imputed:float",
)
CONFUSION = ResultTable("confusion", "model repeat:int fold:int target actual predicted count:int")
SELECTED = ResultTable("selected", f"{_FIT} feature")
CURVES = ResultTable("curves", f"{_FIT} stage node:int step:int best:float mean:float")
FIT_DETAILS = ResultTable("tables/fit_details", f"{_FIT} search_auc:float threshold:float stop_reason", since_2="split")

# The patients.
COHORT = ResultTable("tables/cohort", _COHORT)
EXTERNAL_COHORT = ResultTable("tables/external_cohort", _COHORT)
CLASS_COUNTS = ResultTable(
    "tables/class_counts",
    "target class rows:int patients:int test_rows:int test_patients:int no_information_rate:float",
)
MISSING = ResultTable(
    "tables/missing", "target feature class rows:int missing:int share:float p:float tells_class:bool"
)
OUTSIDE_RANGE = ResultTable("tables/outside_range", f"model feature {_LIMITS} patients:int")
SUBGROUPS = ResultTable("tables/subgroups", "target subgroup column level rows:int patients:int")

# Tests and comparisons.
SIGNAL = ResultTable(
    "tables/signal", f"{_MODEL} auc:float {_LIMITS} p:float beats_chance:bool", since_3="may_be_blanks:bool"
)
COMPARISONS = ResultTable(
    "tables/comparisons",
    f"model baseline target metric difference:float {_LIMITS} p:float p_adjusted:float",
    since_2="named:bool threshold:float",
)
NESTED_TESTS = ResultTable(
    "tables/nested_tests",
    "model baseline target added:names curved:names test imputations:int chi_square:float degrees:int p:float "
    "centres:int",
)
WITHOUT = ResultTable("tables/without", f"{_MODEL} without:names auc:float {_LIMITS}")
BEST = ResultTable("tables/best", f"target model auc:float corrected:float {_LIMITS}")
PERMUTATIONS = ResultTable(
    "tables/permutations", f"{_MODEL} observed:float permutations:int null_mean:float null_high:float p:float"
)

# Curves of the held-out risks.
ROC = ResultTable("tables/roc", f"{_MODEL} class fpr:float tpr:float")
CALIBRATION = ResultTable("tables/calibration", f"{_MODEL} class predicted:float observed:float {_LIMITS} n:float")
DECISION = ResultTable("tables/decision", f"{_MODEL} class threshold:float net_benefit:float treat_all:float")
RISK = ResultTable("tables/risk", f"{_MODEL} class actual bin_low:float bin_high:float share:float")
SMOOTH_CALIBRATION = ResultTable(
    "tables/smooth_calibration", f"{_MODEL} class predicted:float observed:float {_LIMITS}"
)
RECALIBRATION = ResultTable("tables/recalibration", f"{_MODEL} class term value:float {_LIMITS}")
THRESHOLDS = ResultTable("tables/thresholds", f"{_MODEL} class threshold:float metric value:float {_LIMITS}")
MEASURED = ResultTable("tables/measured", f"{_MODEL} metric value:float {_LIMITS}")
ZONES = ResultTable(
    "tables/zones",
    f"{_MODEL} zone share:float share_of_cases:float risk:float {_LIMITS} share_low:float share_high:float "
    "share_of_cases_low:float share_of_cases_high:float share_of_controls:float share_of_controls_low:float "
    "share_of_controls_high:float",
)

# Centres, follow-up and sample size.
CENTRES = ResultTable("tables/centres", f"{_MODEL} centre n_patients:int n_events:int metric value:float {_LIMITS}")
FOLLOW_UP = ResultTable(
    "tables/follow_up",
    "target column unit horizon:float median:float patients:int events:int competing:int lost:int",
    since_3="weights tick_step:float",
)
RISK_GROUPS = ResultTable(
    "tables/risk_groups",
    f"{_MODEL} group:int n_patients:int risk_low:float risk_high:float expected:float observed:float {_LIMITS}",
    since_3="cut:float first_total:int last_total:int",
)
HORIZONS = ResultTable("tables/horizons", f"{_MODEL} horizon:float metric value:float {_LIMITS}")
HORIZON_CALIBRATION = ResultTable(
    "tables/horizon_calibration", f"{_MODEL} horizon:float curve predicted:float observed:float {_LIMITS}"
)
INCIDENCE = ResultTable("tables/incidence", f"{_MODEL} group:int time:float at_risk:int incidence:float")
SAMPLE_SIZE = ResultTable(
    "tables/sample_size",
    f"{_MODEL} parameters:int patients:int cases:int auc:float r2:float shrinkage:int optimism:int overall_risk:int "
    "needed:int",
)

# Which features were selected, and how they act.
FREQUENCY = ResultTable("tables/frequency", f"{_MODEL} feature frequency:float")
STABILITY = ResultTable("tables/stability", f"{_MODEL} phi:float mean_features:float n_features:int")
DIVERGENCE = ResultTable("tables/divergence", f"{_FIT} step:int feature divergence:float")
REDUCTION = ResultTable(
    "tables/reduction",
    f"{_FIT} step:int inputs:int error:float epochs:int inner_loss:float action features:names chosen:bool",
)
FRONT = ResultTable(
    "tables/front",
    f"{_FIT} cost:float n_features:int inner_loss:float features:names chosen:bool",
    since_2="agreement:float",
)
PANEL_CURVE = ResultTable(
    "tables/panel_curve",
    f"{_MODEL} n_features:int cost:float auc:float {_LIMITS} difference:float difference_low:float "
    "difference_high:float",
)
PANELS = ResultTable("tables/panels", f"{_MODEL} point:float n_features:int cost:float features:names")
PATHWAY = ResultTable(
    "tables/pathway",
    f"{_MODEL} stage:int tests:names cost:float share_reaching:float stop_below:float stop_above:float "
    "share_below:float share_above:float",
)
PATHWAY_CURVE = ResultTable("tables/pathway_curve", f"{_MODEL} kind budget:float mean_cost:float youden:float")
STAND_INS = ResultTable("tables/stand_ins", f"{_MODEL} feature stand_in kept:float")
SENSITIVITY = ResultTable(
    "tables/sensitivity",
    f"{_MODEL} class feature level reference min_abs:float max_abs:float mean:float mean_abs:float overall:float "
    "per_sd:float fits_used:int fits_agreeing:int direction:int",
)

# A hyperplane network's rules.
PLANES = ResultTable("tables/planes", f"{_MODEL} plane:int inequality", since_2="rule:json")
PLANE_TERMS = ResultTable("tables/plane_terms", f"{_MODEL} feature term meaning")
REGIONS = ResultTable("tables/regions", f"{_MODEL} region:int address predicted class count:int")
RULE_AGREEMENT = ResultTable("tables/rule_agreement", f"{_MODEL} agreement:float")
REGION_MAP = ResultTable("tables/region_map", f"{_MODEL} x_label y_label x:float y:float region:int predicted")

# A points score's card, and a regression's equation.
SCORE_ITEMS = ResultTable("tables/score_items", f"{_MODEL} item feature points:int")
SCORE_BANDS = ResultTable("tables/score_bands", f"{_MODEL} feature {_LIMITS} levels:names missing:bool points:int")
SCORE_RISKS = ResultTable("tables/score_risks", f"{_MODEL} class total:int risk:float cost:float")
SCORE_HORIZONS = ResultTable("tables/score_horizons", f"{_MODEL} total:int horizon:float risk:float")
SCORE_TOTALS = ResultTable(
    "tables/score_totals",
    f"{_MODEL} class first_total:int last_total:int n:float predicted:float observed:float {_LIMITS}",
)
SCORE_DIFFERENCES = ResultTable("tables/score_differences", f"{_MODEL} against difference:float {_LIMITS} p:float")
EQUATION = ResultTable(
    "tables/equation",
    f"{_MODEL} class against feature level reference floor:float if_missing:float coefficient:float "
    f"standard_error:float step:float odds_ratio:float {_LIMITS} p:float intervals undetermined:bool digits:int",
    since_3="imputations:int complete_rows:int complete_odds_ratio:float complete_low:float complete_high:float "
    "knot:float made_from joint_degrees:int joint_p:float hazard_ratio:float complete_hazard_ratio:float centres:int",
)
BASELINE_RISKS = ResultTable(
    "tables/baseline_risks", f"{_MODEL} horizon:float risk:float subdistribution:bool censoring_strata:int"
)
PROPORTIONAL_HAZARDS = ResultTable(
    "tables/proportional_hazards", f"{_MODEL} feature chi_square:float degrees:int p:float"
)
EFFECT_CURVES = ResultTable(
    "tables/effect_curves", f"{_MODEL} class feature value:float reference:float ratio:float {_LIMITS}"
)

BY_NAME = {table.name: table for table in list(globals().values()) if isinstance(table, ResultTable)}
