"""Texts are tokenised once for all splits. Each vocabulary still comes from its training rows."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.data.roles import Rows
from evaluable.libraries.base import Estimator
from evaluable.sharing.estimator_keys import key_of
from evaluable.sharing.shortcuts.base import Declined, Shortcut, names
from evaluable.sharing.side_effects import Recorder
from evaluable.sharing.splits import Splits
from evaluable.sharing.stages import Inputs, PredictedRows, Stage

_TOKEN_PARAMETERS = names(
    "analyzer decode_error encoding lowercase ngram_range preprocessor stop_words strip_accents "
    "token_pattern tokenizer"
)
_TFIDF_PARAMETERS = names("norm smooth_idf sublinear_tf use_idf")


class _Corpus(NamedTuple):
    """The tokens of each text in their order, numbered alphabetically.

    Attributes:
        tokens: A sparse matrix with an entry for each token of each text, repeats included.
        row_of_id: The row of that matrix for each row id.
    """

    tokens: Any
    row_of_id: NDArray[np.int64]

    def of(self, row_ids: Rows) -> Any:
        """Returns the tokens of these rows."""
        return self.tokens[self.row_of_id[row_ids]]


def _corpus(vectorizer: Estimator, splits: Splits) -> _Corpus | None:
    """Tokenises the texts of all splits, or returns `None` if that fails.

    The ordinary fits then fail only on the splits that hold the bad text.
    """
    from scipy.sparse import csr_array

    row_ids = np.unique(splits.instance.row_ids)
    texts = splits.sample_of(row_ids).features
    if not (isinstance(texts, list) or len(getattr(texts, "shape", ())) == 1):
        return None
    numbers = defaultdict[Any, int](count().__next__)  # A new token gets the next number.
    tokens = array("i")
    ends = [0]
    try:
        for found in map(vectorizer.build_analyzer(), texts):
            tokens.extend(map(numbers.__getitem__, found))
            ends.append(len(tokens))
        alphabetical = np.argsort([numbers[token] for token in sorted(numbers)]).astype(np.int32)
        entries = np.ones(len(tokens), np.int8), alphabetical[tokens], np.array(ends, np.int32)
    except Exception:
        return None
    row_of_id = np.zeros(row_ids.max() + 1, np.int64)
    row_of_id[row_ids] = np.arange(len(row_ids))
    return _Corpus(csr_array(entries, (len(row_ids), len(numbers))), row_of_id) if numbers else None


def _counts(tokens: Any, columns: NDArray[Any], width: int, vectorizer: Estimator) -> Any:
    """Returns the matrix of token counts. `columns` has each token's column, or -1 to drop it."""
    from scipy.sparse import csr_array

    entry_columns = columns[tokens.indices]
    ends = tokens.indptr
    is_kept = entry_columns >= 0
    if not is_kept.all():
        entry_columns = entry_columns[is_kept]
        ends = np.cumulative_sum(is_kept, include_initial=True)[ends]
    entries = np.ones(len(entry_columns), vectorizer.dtype), entry_columns, ends.astype(np.int32)
    counts = csr_array(entries, (tokens.shape[0], width))
    counts.sum_duplicates()
    if vectorizer.binary:
        counts.data.fill(1)
    return counts


def _positions_in(order: NDArray[Any], total: int) -> NDArray[np.int32]:
    """Returns the position in `order` of each number below `total`, or -1."""
    positions = np.full(total, -1, np.int32)
    positions[order] = np.arange(len(order))
    return positions


def _vocabulary(counts: Any, tokens: NDArray[Any], vectorizer: Estimator) -> NDArray[Any]:
    """Returns the columns that are kept, in the alphabetical order of their `tokens`."""
    low, high = (
        int(limit) if isinstance(limit, Integral) else limit * counts.shape[0]
        for limit in (vectorizer.min_df, vectorizer.max_df)
    )
    columns = np.argsort(tokens)
    document_counts = np.bincount(counts.indices, minlength=len(tokens))[columns]
    columns = columns[(low <= document_counts) & (document_counts <= high)]
    if vectorizer.max_features is not None and len(columns) > vectorizer.max_features:
        # The same sort as the vectorizer's, which decides among tokens that are equally frequent.
        most_frequent = (-counts.sum(axis=0)[columns]).argsort()[: vectorizer.max_features]
        columns = columns[np.sort(most_frequent)]
    return np.asarray(columns)


def _sparse_type(vectorizer: Estimator) -> type:
    """Makes the vectorizer check its parameters, and returns the sparse class that it outputs."""
    from sklearn.feature_extraction.text import CountVectorizer

    try:
        vectorizer.fit_transform([])
    except ValueError as error:
        if "empty vocabulary" not in str(error):
            raise
    return type(CountVectorizer(analyzer=list).fit_transform(["a"]))


class Tokens(Shortcut):
    name = "tokens"
    classes = names("CountVectorizer TfidfVectorizer")
    varied = ()
    known = _TOKEN_PARAMETERS | _TFIDF_PARAMETERS | names("binary max_df max_features min_df")
    allowed: ClassVar = {"dtype": (np.float32, np.float64, np.int64)}
    is_for_first_steps = True

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        return "dtype" if "norm" in params and params["dtype"] is np.int64 else ""

    def fit_first(self, step: Estimator, inputs: Inputs, recorder: Recorder) -> Stage:
        from sklearn.feature_extraction.text import TfidfTransformer

        split = inputs.stage.split
        params = step.get_params(deep=False)
        key = _Corpus, key_of([params[name] for name in sorted(_TOKEN_PARAMETERS)])
        sparse_type = _sparse_type(step)
        recorded = split.splits.once(
            key, lambda: recorder.run_isolated(lambda: _corpus(step, split.splits))
        )
        if (corpus := recorded.value) is None or not recorded.can_be_reused or recorded.warnings:
            raise Declined("the texts cannot all be tokenised in advance")
        tokens = corpus.of(split.train)
        total = corpus.tokens.shape[1]
        # The vectorizer orders a row's entries by the first appearance of each token. We do too,
        # since the order changes the rounding of sums, which a solver can magnify.
        first_entries = np.full(total, tokens.nnz)
        np.minimum.at(first_entries, tokens.indices, np.arange(tokens.nnz))
        by_appearance = tokens.indices[np.sort(first_entries[first_entries < tokens.nnz])]
        counts = _counts(tokens, _positions_in(by_appearance, total), len(by_appearance), step)
        kept = _vocabulary(counts, by_appearance, step)
        if not len(kept):
            raise Declined("no token is left")
        counts = sparse_type(counts[:, kept])
        columns = _positions_in(by_appearance[kept], total)
        weights = None
        if params.keys() >= _TFIDF_PARAMETERS:
            weights = TfidfTransformer(**{name: params[name] for name in _TFIDF_PARAMETERS}).fit(
                counts
            )

        def weighted(counts: Any) -> Any:
            return counts if weights is None else weights.transform(counts, copy=False)

        def transform(rows: PredictedRows) -> Any:
            return weighted(sparse_type(_counts(corpus.of(rows.row_ids), columns, len(kept), step)))

        sample = inputs.stage.fresh_sample()._replace(features=weighted(counts))
        return Stage(split, sample, step, transform)
