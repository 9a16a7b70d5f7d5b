"""Simulated stand-ins for the three papers' private tables. No row describes a real person.

`python datasets/simulate.py` rewrites the `*_simulated.csv` files beside it. Each table is a function of a seed,
and its planted effects are constants, so that a test can ask whether selection finds them.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

SEED = 0


class Effect(NamedTuple):
    """Rows whose `target` is `label` have `column` shifted by `shift` within-class standard deviations."""

    column: str
    target: str
    label: str
    shift: float


# (diagnosis, patients, then mean and SD of: age, right atrial, PA systolic, PA diastolic, Qp/Qs)
SEPTAL_GROUPS = (
    ("ASD", 28, (35, 16.5), (8.7, 3.4), (38, 12), (11.8, 5.5), (2.65, 1.0)),
    ("ASD", 2, (38, 12), (11, 4), (95, 15), (42, 10), (1.1, 0.3)),
    ("VSD", 8, (23, 9), (7.4, 3), (39, 14), (12.5, 6), (1.9, 0.55)),
    ("VSD", 5, (25, 9), (8.6, 3.5), (123, 15), (70, 22), (1.1, 0.45)),
)

FETAL_EFFECTS = (
    Effect("umbilical_sd_ratio", "outcome", "abnormal", 1.0),
    Effect("amniotic_fluid_index", "outcome", "abnormal", -0.9),
    Effect("fhr_variability", "outcome", "abnormal", -0.9),
    Effect("systolic_pressure", "outcome", "abnormal", 0.7),
    Effect("bile_acids", "outcome", "abnormal", 0.7),
    Effect("urine_protein", "outcome", "abnormal", 0.7),
)

GALLSTONE_TYPE_EFFECTS = (
    Effect("bile_indirect_bilirubin", "stone_type", "pigment", 1.0),
    Effect("haemolysis", "stone_type", "pigment", 1.0),
    Effect("alcoholic_liver_disease", "stone_type", "pigment", -1.0),
    Effect("hepatocyte_dna", "stone_type", "cholesterol", 1.0),
    Effect("bile_acids", "stone_type", "cholesterol", -1.0),
    Effect("obesity", "stone_type", "cholesterol", 1.0),
    Effect("bile_calcium", "stone_type", "mixed", 1.0),
    Effect("portal_fibrosis", "stone_type", "mixed", 1.0),
)

GALLSTONE_SITE_EFFECTS = (
    Effect("gallbladder_wall", "gallbladder", "yes", 1.0),
    Effect("biliary_colic", "gallbladder", "yes", 1.0),
    Effect("bile_direct_bilirubin", "common_duct", "yes", 1.0),
    Effect("jaundice", "common_duct", "yes", 1.0),
    Effect("necrosis_area", "intrahepatic_ducts", "yes", 1.0),
    Effect("extracellular_cholestasis", "intrahepatic_ducts", "yes", 1.0),
    Effect("years_of_symptoms", "multiple", "yes", 1.0),
    Effect("fatty_change", "multiple", "yes", 1.0),
)
GALLSTONE_SITES = ("gallbladder", "common_duct", "intrahepatic_ducts", "multiple")

# fmt: off
# Measured columns are name: (mean, SD). Findings are yes/no columns.
FETAL_MEASURED = {
    "age": (29, 4), "height": (161, 5), "weight": (68, 8), "fundal_height": (32, 2.5),
    "systolic_pressure": (114, 10), "diastolic_pressure": (72, 8), "maternal_heart_rate": (86, 9),
    "fhr_baseline": (141, 8), "fhr_variability": (13, 3.5),
    # Blood count
    "white_cells": (9.2, 2), "red_cells": (3.9, 0.35), "haemoglobin": (117, 10), "haematocrit": (35, 2.8),
    "mcv": (90, 5), "mch": (30, 2), "mchc": (334, 10), "rdw_cv": (13.8, 1.1), "rdw_sd": (45, 3.5),
    "platelets": (205, 48), "mpv": (10.4, 1.1), "pdw": (13, 2.2), "plateletcrit": (0.21, 0.04),
    "large_platelet_ratio": (29, 7), "neutrophils": (6.7, 1.7), "lymphocytes": (1.7, 0.4),
    "monocytes": (0.6, 0.16), "eosinophils": (0.1, 0.05), "basophils": (0.03, 0.01), "neutrophil_percent": (72, 5),
    "lymphocyte_percent": (19, 4), "monocyte_percent": (6.5, 1.5), "eosinophil_percent": (1.1, 0.5),
    "basophil_percent": (0.3, 0.1),
    # Urine
    "urine_ph": (6.4, 0.6), "urine_osmolality": (600, 170), "urine_white_cells": (14, 8), "urine_red_cells": (7, 4),
    "urine_epithelial_cells": (18, 9),
    # Ultrasound
    "biparietal_diameter": (86, 5), "head_circumference": (310, 16), "abdominal_circumference": (300, 22),
    "femur_length": (65, 4), "humerus_length": (57, 3.5), "amniotic_fluid_index": (130, 30),
    "deepest_pocket": (48, 11), "placental_thickness": (33, 5), "umbilical_sd_ratio": (2.4, 0.4),
    "cerebral_pulsatility": (1.75, 0.3),
    # Liver and kidney
    "alt": (15, 6), "ast": (19, 5), "bile_acids": (4.5, 2), "creatinine": (48, 8), "uric_acid": (280, 55),
}
FETAL_FINDINGS = (
    "cloudy_amniotic_fluid", "nuchal_cord", "breech", "urine_protein", "urine_glucose", "urine_ketones",
    "urine_nitrite", "urine_blood", "urine_bilirubin", "urine_urobilinogen", "urine_esterase",
)
GALLSTONE_MEASURED = {
    "age": (54, 12), "height": (166, 8), "years_of_symptoms": (6, 2), "systolic_pressure": (134, 17),
    "diastolic_pressure": (83, 10), "pulse": (76, 9), "haemoglobin": (132, 14), "white_cells": (7.2, 2),
    "platelets": (250, 60), "sedimentation_rate": (17, 7), "prothrombin_index": (90, 9), "fibrinogen": (3.5, 0.8),
    "glucose": (5.4, 0.9), "urea": (5.8, 1.5), "creatinine": (82, 16), "total_protein": (73, 6), "albumin": (41, 4),
    "gamma_globulin": (14, 3), "alt": (42, 18), "ast": (38, 15), "alkaline_phosphatase": (130, 45), "ggt": (68, 30),
    "amylase": (62, 20), "serum_bilirubin": (21, 8), "serum_cholesterol": (5.7, 1.1), "triglycerides": (1.7, 0.6),
    "thymol_test": (3.4, 1.2), "bile_direct_bilirubin": (520, 130), "bile_indirect_bilirubin": (48, 12),
    "bile_cholesterol": (9.5, 2.5), "bile_acids": (95, 22), "bile_phospholipids": (27, 6), "bile_calcium": (4.6, 1),
    "bile_protein": (3.2, 0.9), "bile_ph": (7.3, 0.35), "bile_viscosity": (3.1, 0.8), "gallbladder_wall": (3.2, 0.7),
    "gallbladder_volume": (38, 11), "liver_span": (128, 14), "necrosis_area": (5, 1.3), "hepatocyte_dna": (2.6, 0.5),
    "hepatocyte_rna": (7.5, 1.5), "binuclear_hepatocytes": (12, 3.5),
}
GALLSTONE_FINDINGS = (
    "female", "obesity", "diabetes", "smoker", "alcoholic_liver_disease", "past_hepatitis", "haemolysis",
    "family_history", "past_abdominal_surgery", "past_pancreatitis", "peptic_ulcer", "hypertension", "lipid_drugs",
    "constant_pain", "biliary_colic", "back_pain", "nausea", "vomiting", "bitter_taste", "heartburn", "bloating",
    "constipation", "weight_loss", "fatigue", "fever", "itching", "jaundice", "dark_urine", "murphy_sign",
    "enlarged_spleen", "ascites", "portal_hypertension", "portal_fibrosis", "fatty_change", "hydropic_change",
    "extracellular_cholestasis", "intracellular_cholestasis", "duct_proliferation", "portal_infiltrate",
    "lobular_infiltrate", "kupffer_cell_activation", "lipofuscin", "bile_culture_positive",
)
# fmt: on


def septal_defects(seed: int = SEED) -> pd.DataFrame:
    """Return 43 catheterisations (30 ASD, 13 VSD) with the 16 measurements of Yıldız et al."""
    rng = np.random.default_rng(seed)
    sizes = [group[1] for group in SEPTAL_GROUPS]
    n = sum(sizes)
    age, atrium, systolic, diastolic, flow = np.repeat([group[2:] for group in SEPTAL_GROUPS], sizes, axis=0).transpose(
        1, 2, 0
    )
    pulmonary, systemic = rng.normal(size=(2, n))

    def draw(mean_and_sd: np.ndarray | tuple[float, float], shared: np.ndarray, loading: float) -> np.ndarray:
        return _skewed(_mix(shared, rng.normal(size=n), loading), *mean_and_sd)

    def mostly_zero(share: float, mean: float) -> np.ndarray:
        return (rng.random(n) < share) * rng.gamma(4, mean / 4, n)

    pa_systolic = draw(systolic, pulmonary, 0.9)
    pa_diastolic = np.minimum(draw(diastolic, pulmonary, 0.9), 0.8 * pa_systolic)
    aortic_systolic, aortic_diastolic = draw((126, 20.5), systemic, 0.85), draw((74, 12.3), systemic, 0.85)
    pressures = {
        "right_atrial": draw(atrium, pulmonary, 0.3),
        "rv_systolic": pa_systolic + rng.gamma(2, 2, n),
        "rv_diastolic": mostly_zero(0.05, 8),
        "rv_mean": draw((11.7, 7.5), pulmonary, 0.4),
        "pa_systolic": pa_systolic,
        "pa_diastolic": pa_diastolic,
        "pa_mean": (pa_systolic + 2 * pa_diastolic) / 3 + rng.normal(0, 1.5, n),
        "lv_systolic": aortic_systolic + rng.gamma(2, 2, n),
        "lv_diastolic": mostly_zero(0.05, 12),
        "lv_mean": draw((18.7, 17.8), systemic, 0.3),
        "aortic_systolic": aortic_systolic,
        "aortic_diastolic": aortic_diastolic,
        "aortic_mean": (aortic_systolic + 2 * aortic_diastolic) / 3 + rng.normal(0, 2.5, n),
    }
    table = pd.DataFrame(
        {
            "sex": rng.permutation(["female"] * 26 + ["male"] * 17),
            "age": draw(age, pulmonary, 0).round().astype(int),
            **{name: values.round().astype(int) for name, values in pressures.items()},
            "qp_qs": draw(flow, pulmonary, 0).round(2),
            "diagnosis": np.repeat([group[0] for group in SEPTAL_GROUPS], sizes),
        }
    )
    return table.iloc[rng.permutation(n)].reset_index(drop=True)


def fetal(seed: int = SEED) -> pd.DataFrame:
    """Return 150 antenatal records (102 normal, 48 abnormal) of 76 women, with 65 measurements."""
    rng = np.random.default_rng(seed)
    visits = np.array([1, 1] + [2] * 74)
    outcome = np.array(["normal"] * 52 + ["abnormal"] * 24)
    order = rng.permutation(76)
    woman = np.repeat(np.arange(76), visits[order])
    is_second_visit = np.r_[False, woman[1:] == woman[:-1]]
    labels = pd.DataFrame({"outcome": outcome[order][woman]})

    # A woman's records resemble each other, which is why they must stay on one side of a split.
    names = [*FETAL_MEASURED, *FETAL_FINDINGS]
    loading = np.array([1.0 if name in ("age", "height") else 0.8 for name in names])
    scores = _mix(rng.normal(size=(76, len(names)))[woman], rng.normal(size=(150, len(names))), loading)
    columns = _columns(pd.DataFrame(scores, columns=names), FETAL_MEASURED, FETAL_EFFECTS, labels, rng)
    week = rng.integers(30, 35, 76)[woman] + is_second_visit * rng.integers(2, 5, 150)
    return pd.DataFrame({"woman": [f"W{i + 1:03}" for i in woman], "gestational_week": week, **columns, **labels})


def gallstones(seed: int = SEED) -> pd.DataFrame:
    """Return 299 patients with 86 measurements (43 of them yes/no), the stone type and four site labels."""
    rng = np.random.default_rng(seed)
    n = 299
    sites = rng.random((n, 4)) < (0.6, 0.35, 0.25, 0.5)
    sites[:, 0] |= ~sites[:, 1:3].any(axis=1)  # Every patient has a stone somewhere.
    labels = pd.DataFrame(np.where(sites, "yes", "no"), columns=GALLSTONE_SITES)
    labels.insert(0, "stone_type", rng.permutation(np.repeat(["cholesterol", "pigment", "mixed"], [120, 80, 99])))

    names = [*GALLSTONE_MEASURED, *GALLSTONE_FINDINGS]
    scores = pd.DataFrame(rng.normal(size=(n, len(names))), columns=names)
    effects = GALLSTONE_TYPE_EFFECTS + GALLSTONE_SITE_EFFECTS
    return pd.DataFrame({**_columns(scores, GALLSTONE_MEASURED, effects, labels, rng), **labels})


def _columns(
    scores: pd.DataFrame,
    measured: dict[str, tuple[float, float]],
    effects: tuple[Effect, ...],
    labels: pd.DataFrame,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Turn standard normal scores into measurements and yes/no findings, and plant the effects."""
    planted = {e.column: e.shift * ((labels[e.target] == e.label).to_numpy() - 0.5) for e in effects}
    columns = {}
    for name in scores:
        score, shift = scores[name].to_numpy(), planted.get(name)
        if name in measured:
            mean, sd = measured[name]
            # Planted columns stay normal, so that the shift is exactly the stated number of SDs.
            values = _skewed(score, mean, sd) if shift is None else np.abs(mean + sd * (score + shift))
            decimals = max(0, 1 - int(np.floor(np.log10(sd * 3))))
            columns[name] = values.round(decimals) if decimals else values.round().astype(int)
        else:
            # Shares of 1/2 ± s / (2 √(1 + s²)) lie 2s of their own SDs apart.
            share = rng.uniform(0.1, 0.5) if shift is None else 0.5 + shift / (2 * np.sqrt(1 + shift**2))
            columns[name] = np.where(ndtr(-score) < share, "yes", "no")
    return columns


def _mix(shared: np.ndarray, own: np.ndarray, loading: float | np.ndarray) -> np.ndarray:
    return loading * shared + np.sqrt(1 - loading**2) * own


def _skewed(score: np.ndarray, mean: float | np.ndarray, sd: float | np.ndarray) -> np.ndarray:
    """Map standard normal scores to a log-normal distribution with this mean and SD."""
    variance = np.log1p((sd / mean) ** 2)
    return mean * np.exp(np.sqrt(variance) * score - variance / 2)


TABLES = {"septal_defects": septal_defects, "fetal": fetal, "gallstone": gallstones}

if __name__ == "__main__":
    for stem, simulate in TABLES.items():
        simulate().to_csv(Path(__file__).with_name(f"{stem}_simulated.csv"), index=False, lineterminator="\n")
