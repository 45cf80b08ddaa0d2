"""For each metric: its input, its parameters, and how other libraries compute the same value."""

from collections import namedtuple

import numpy as np
import polars as pl
import polars_ds as pds
import rapidstats.metrics as rapid
import scors
import torch
import torcheval.metrics.functional as te
import torchmetrics.functional as tm
import torchmetrics.functional.classification as tc
from scipy import stats
from sklearn import calibration
from sklearn import metrics as sk
from torchmetrics import retrieval

from inputs import class_labels, classes, labels, multilabel, queries, scores, values, vectors

Case = namedtuple("Case", "make parameters peers")
Y, P = pl.col("y"), pl.col("p")


def case(make, parameters=None, sklearn=None, **peers):
    """`sklearn` is its function, which gets the same parameters. Other peers take the data."""
    parameters = parameters or {}
    if sklearn:
        peers["sklearn"] = lambda d: sklearn(d.y, d.p, **parameters, **weighted(d))
    return Case(make, parameters, peers)


def weighted(d):
    return {} if d.w is None else {"sample_weight": d.w}


def expression(polars_expression):
    return lambda d: d.select(polars_expression)


def on_tensors(function, *arguments, **keywords):
    return lambda d: function(*d.tensors, *arguments, **keywords)


def counted(field, sklearn=None, torcheval=None, torchmetrics=None):
    peers = {
        "rapidstats": lambda d: getattr(rapid.confusion_matrix(*d.series, **weighted(d)), field)
    }
    for name, function in {"torcheval": torcheval, "torchmetrics": torchmetrics}.items():
        peers |= {name: on_tensors(function)} if function else {}
    return case(labels, sklearn=sklearn, **peers)


def retrieved(metric, **keywords):
    def compute(d):
        state = metric(**keywords)
        state.update(*d.tensors, indexes=torch.from_numpy(d.q))
        return state.compute()

    return compute


def operating_point(function, target):
    return lambda d: function(*d.tensors, target)[0]


def best_f1(y, p):
    precision, recall, _ = sk.precision_recall_curve(y, p)
    return np.nanmax(2 * precision * recall / (precision + recall))


def mean_cost(y, p, costs, rows):
    assert rows == "truth"
    return (sk.confusion_matrix(y, p) * costs).sum() / len(y)


def ranked(name, torcheval, **more):
    return {
        "rapidstats": lambda d: getattr(rapid, name)(*d.series, **weighted(d)),
        "scors": lambda d: getattr(scors, name)(d.flags, d.p, weights=d.w),
        "torcheval": on_tensors(torcheval),
        **more,
    }


CASES = {
    "accuracy": counted("acc", sk.accuracy_score, te.binary_accuracy),
    "zero_one_loss": case(labels, sklearn=sk.zero_one_loss),
    "hamming_loss": case(
        labels, sklearn=sk.hamming_loss, torchmetrics=on_tensors(tc.binary_hamming_distance)
    ),
    "mcc": counted("mcc", sk.matthews_corrcoef),
    "cohen_kappa": case(
        class_labels,
        sklearn=sk.cohen_kappa_score,
        torchmetrics=on_tensors(tc.multiclass_cohen_kappa, 10),
    ),
    "mean_cost": case(labels, {"costs": [[0, 3], [1, 0]], "rows": "truth"}, mean_cost),
    "confusion_matrix": case(
        class_labels,
        sklearn=sk.confusion_matrix,
        torchmetrics=on_tensors(tc.multiclass_confusion_matrix, 10),
        torcheval=on_tensors(te.multiclass_confusion_matrix, 10),
    ),
    "multilabel_confusion_matrix": case(class_labels, sklearn=sk.multilabel_confusion_matrix),
    "precision": counted("precision", sk.precision_score, te.binary_precision),
    "recall": counted("tpr", sk.recall_score, te.binary_recall),
    "f1": counted("fbeta", sk.f1_score, te.binary_f1_score),
    "fbeta": case(
        labels,
        {"beta": 2},
        sk.fbeta_score,
        rapidstats=lambda d: rapid.confusion_matrix(*d.series, beta=2).fbeta,
    ),
    "jaccard": counted("threat_score", sk.jaccard_score),
    "mean_iou": case(
        class_labels,
        sklearn=lambda y, p: sk.jaccard_score(y, p, average="macro"),
        torchmetrics=on_tensors(tc.multiclass_jaccard_index, 10),
    ),
    "specificity": counted("tnr", torchmetrics=tc.binary_specificity),
    "npv": counted("npv"),
    "false_positive_rate": counted("fpr"),
    "false_negative_rate": counted("fnr"),
    "false_discovery_rate": counted("fdr"),
    "false_omission_rate": counted("false_omission_rate"),
    "selection_rate": counted("ppr"),
    "true_positives": counted("tp"),
    "true_negatives": counted("tn"),
    "false_positives": counted("fp"),
    "false_negatives": counted("fn"),
    "balanced_accuracy": counted("balanced_accuracy", sk.balanced_accuracy_score),
    "positive_likelihood_ratio": counted("plr"),
    "negative_likelihood_ratio": counted("nlr"),
    "class_likelihood_ratios": case(labels, sklearn=sk.class_likelihood_ratios),
    "diagnostic_odds_ratio": counted("dor"),
    "precision_recall_fscore_support": case(
        class_labels, sklearn=sk.precision_recall_fscore_support
    ),
    "classification_report": case(
        class_labels, sklearn=lambda y, p: sk.classification_report(y, p, output_dict=True)
    ),
    "log_loss": case(
        scores, sklearn=sk.log_loss, polars_ds=expression(pds.query_log_loss("y", "p"))
    ),
    "perplexity": case(classes, sklearn=lambda y, p: np.exp(sk.log_loss(y, p))),
    "brier": case(
        scores, sklearn=sk.brier_score_loss, rapidstats=lambda d: rapid.brier_loss(*d.series)
    ),
    "d2_log_loss": case(scores, sklearn=sk.d2_log_loss_score),
    "d2_brier": case(scores, sklearn=sk.d2_brier_score),
    "hinge_loss": case(
        scores, sklearn=sk.hinge_loss, torchmetrics=on_tensors(tc.binary_hinge_loss)
    ),
    "top_k_accuracy": case(
        classes,
        {"k": 3},
        sk.top_k_accuracy_score,
        torcheval=on_tensors(te.multiclass_accuracy, k=3),
    ),
    "expected_calibration_error": case(
        scores, torchmetrics=on_tensors(tc.binary_calibration_error)
    ),
    "calibration_curve": case(
        scores,
        sklearn=lambda y, p: calibration.calibration_curve(y, p, n_bins=10, strategy="quantile"),
    ),
    "predicted_over_observed": case(scores, torcheval=on_tensors(te.weighted_calibration)),
    "roc_auc": case(scores, sklearn=sk.roc_auc_score, **ranked("roc_auc", te.binary_auroc)),
    "average_precision": case(
        scores, sklearn=sk.average_precision_score, **ranked("average_precision", te.binary_auprc)
    ),
    "mean_average_precision": case(
        multilabel,
        {"average": "macro"},
        sk.average_precision_score,
        torcheval=on_tensors(te.multilabel_auprc, 10),
    ),
    "pr_auc": case(scores),
    "roc_auc_interval": case(scores),
    "binned_auc": case(
        scores, torcheval=lambda d: te.binary_binned_auroc(*d.tensors, threshold=200)[0]
    ),
    "classif.mauc_au1u": case(
        classes, sklearn=lambda y, p: sk.roc_auc_score(y, p, multi_class="ovo")
    ),
    "classif.mauc_au1p": case(
        classes, sklearn=lambda y, p: sk.roc_auc_score(y, p, multi_class="ovo", average="weighted")
    ),
    "classif.mauc_mu": case(classes),
    "classif.mbrier": case(classes, sklearn=sk.brier_score_loss),
    "ks": case(
        scores,
        rapidstats=lambda d: rapid.max_ks(*d.series),
        scipy=lambda d: stats.ks_2samp(d.p[d.flags], d.p[~d.flags], method="asymp")[0],
    ),
    "sensitivity_at_specificity": case(
        scores,
        {"specificity": 0.8},
        torchmetrics=operating_point(tc.binary_sensitivity_at_specificity, 0.8),
    ),
    "specificity_at_sensitivity": case(
        scores,
        {"sensitivity": 0.8},
        torchmetrics=operating_point(tc.binary_specificity_at_sensitivity, 0.8),
    ),
    "precision_at_recall": case(
        scores,
        {"recall": 0.8},
        torchmetrics=operating_point(tc.binary_precision_at_fixed_recall, 0.8),
    ),
    "recall_at_precision": case(
        scores,
        {"precision": 0.5},
        torcheval=lambda d: te.binary_recall_at_fixed_precision(*d.tensors, min_precision=0.5)[0],
    ),
    "best_threshold": case(scores, sklearn=lambda y, p: (np.nan, best_f1(y, p))),
    "roc_curve": case(scores, sklearn=sk.roc_curve),
    "precision_recall_curve": case(
        scores,
        sklearn=sk.precision_recall_curve,
        torcheval=on_tensors(te.binary_precision_recall_curve),
    ),
    "det_curve": case(scores, sklearn=sk.det_curve),
    "confusion_matrix_at_thresholds": case(scores, sklearn=sk.confusion_matrix_at_thresholds),
    "ndcg": case(
        queries,
        {"k": 10},
        sklearn=lambda y, p, k: sk.ndcg_score(
            y.reshape(-1, 20), p.reshape(-1, 20), k=k, ignore_ties=True
        ),
        polars_ds=lambda d: (
            d.frame.group_by("q").agg(n=pds.query_ndcg_score("y", "p", 10, True))["n"].mean()
        ),
    ),
    "dcg": case(multilabel, sklearn=lambda y, p: sk.dcg_score(y, p, ignore_ties=True)),
    "mrr": case(queries, torchmetrics=retrieved(retrieval.RetrievalMRR)),
    "average_precision_at_k": case(queries, torchmetrics=retrieved(retrieval.RetrievalMAP)),
    "precision_at_k": case(
        multilabel,
        {"k": 3},
        torcheval=lambda d: te.retrieval_precision(*d.tensors, 3, num_tasks=len(d.y)).mean(),
    ),
    "recall_at_k": case(
        classes,
        {"k": 3},
        sk.top_k_accuracy_score,
        torcheval=lambda d: te.hit_rate(*d.tensors, k=3).mean(),
    ),
    "coverage_error": case(
        multilabel,
        sklearn=sk.coverage_error,
        torchmetrics=on_tensors(tc.multilabel_coverage_error, 10),
    ),
    "label_ranking_average_precision": case(
        multilabel, sklearn=sk.label_ranking_average_precision_score
    ),
    "label_ranking_loss": case(
        multilabel,
        sklearn=sk.label_ranking_loss,
        torchmetrics=on_tensors(tc.multilabel_ranking_loss, 10),
    ),
    "mse": case(
        values,
        sklearn=sk.mean_squared_error,
        polars_ds=expression(pds.query_l2("y", "p")),
        torcheval=on_tensors(te.mean_squared_error),
        torchmetrics=on_tensors(tm.mean_squared_error),
        rapidstats=lambda d: rapid.mean_squared_error(*d.series),
    ),
    "rmse": case(
        values,
        sklearn=sk.root_mean_squared_error,
        torchmetrics=on_tensors(tm.mean_squared_error, squared=False),
        rapidstats=lambda d: rapid.root_mean_squared_error(*d.series),
    ),
    "mae": case(
        values,
        sklearn=sk.mean_absolute_error,
        polars_ds=expression(pds.query_l1("y", "p")),
        torchmetrics=on_tensors(tm.mean_absolute_error),
    ),
    "sse": case(values, polars_ds=expression(pds.query_l2("y", "p", False))),
    "sae": case(values, polars_ds=expression(pds.query_l1("y", "p", False))),
    "max_error": case(
        values, sklearn=sk.max_error, polars_ds=expression(pds.query_l_inf("y", "p"))
    ),
    "msle": case(
        values,
        sklearn=sk.mean_squared_log_error,
        polars_ds=expression(pds.query_msle("y", "p")),
        torchmetrics=on_tensors(tm.mean_squared_log_error),
    ),
    "rmsle": case(values, sklearn=sk.root_mean_squared_log_error),
    "mape": case(
        values,
        sklearn=sk.mean_absolute_percentage_error,
        polars_ds=expression(pds.query_mape("y", "p")),
        torchmetrics=on_tensors(tm.mean_absolute_percentage_error),
    ),
    "smape": case(
        values,
        polars_ds=expression(2 * pds.query_smape("y", "p")),
        torchmetrics=on_tensors(tm.symmetric_mean_absolute_percentage_error),
    ),
    "bias": case(values, polars=expression((P - Y).mean())),
    "mean_pinball_loss": case(values, {"alpha": 0.9}, sk.mean_pinball_loss),
    "mean_tweedie_deviance": case(
        values,
        {"power": 1.5},
        sk.mean_tweedie_deviance,
        torchmetrics=on_tensors(tm.tweedie_deviance_score, 1.5),
    ),
    "mean_poisson_deviance": case(
        values,
        sklearn=sk.mean_poisson_deviance,
        torchmetrics=on_tensors(tm.tweedie_deviance_score, 1),
    ),
    "mean_gamma_deviance": case(
        values,
        sklearn=sk.mean_gamma_deviance,
        torchmetrics=on_tensors(tm.tweedie_deviance_score, 2),
    ),
    "cosine_distance": case(
        vectors, torchmetrics=lambda d: 1 - tm.cosine_similarity(*d.tensors, "mean")
    ),
    "mean": case(
        values,
        torcheval=lambda d: te.mean(d.tensors[1]),
        rapidstats=lambda d: rapid.mean(d.series[0]),
    ),
    "fraction_below": case(
        values, {"limit": 2}, torcheval=lambda d: te.frequency_at_k(d.tensors[1], 2).mean()
    ),
    "count": case(values),
    "regr.pbias": case(values, polars=expression(((P - Y) / Y.abs()).mean())),
    "r2": case(
        values,
        sklearn=sk.r2_score,
        polars_ds=expression(pds.query_r2("y", "p")),
        torcheval=on_tensors(te.r2_score),
        rapidstats=lambda d: rapid.r2(*d.series),
    ),
    "explained_variance": case(
        values, sklearn=sk.explained_variance_score, torchmetrics=on_tensors(tm.explained_variance)
    ),
    "d2_tweedie": case(values, {"power": 1.5}, sk.d2_tweedie_score),
    "d2_pinball": case(values, {"alpha": 0.9}, sk.d2_pinball_score),
    "d2_absolute_error": case(values, sklearn=sk.d2_absolute_error_score),
    "median_absolute_error": case(
        values, sklearn=sk.median_absolute_error, polars=expression((P - Y).abs().median())
    ),
    "absolute_error_quantile": case(
        values, {"q": 0.9}, polars=expression((P - Y).abs().quantile(0.9, "midpoint"))
    ),
    "regr.medse": case(values, polars=expression((P - Y).pow(2).median())),
    "regr.rse": case(values, torchmetrics=on_tensors(tm.relative_squared_error)),
    "regr.rrse": case(values, torchmetrics=on_tensors(tm.relative_squared_error, squared=False)),
    "regr.rae": case(values, polars=expression((P - Y).abs().sum() / (Y - Y.mean()).abs().sum())),
    "covariance": case(values, polars=expression(pl.cov("y", "p"))),
    "pearson": case(
        values,
        polars_ds=expression(pds.corr("y", "p")),
        scipy=lambda d: stats.pearsonr(d.y, d.p)[0],
    ),
    "spearman": case(
        values,
        polars_ds=expression(pds.corr("y", "p", "spearman")),
        scipy=lambda d: stats.spearmanr(d.y, d.p)[0],
    ),
    "kendall": case(
        values,
        polars_ds=expression(pds.kendall_tau("y", "p")),
        scipy=lambda d: stats.kendalltau(d.y, d.p)[0],
    ),
}

# These differ from their twins only at the edges, so the twins' peers give their values here.
TWINS = {
    "classif.mcc": "mcc",
    "classif.fbeta": "f1",
    "classif.logloss": "log_loss",
    "classif.bbrier": "brier",
    "classif.auc": "roc_auc",
    "regr.msle": "msle",
    "regr.rmsle": "rmsle",
    "regr.mape": "mape",
    "regr.smape": "smape",
    "regr.rsq": "r2",
    "regr.rqr": "d2_absolute_error",
}
CASES |= {name: CASES[twin] for name, twin in TWINS.items()}
