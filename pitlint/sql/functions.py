"""Which calls are aggregates."""

from sqlglot import exp

_WINDOW_ONLY = (
    exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Rank, exp.DenseRank,
    exp.PercentRank, exp.CumeDist, exp.Ntile, exp.RowNumber, exp.Grouping, exp.GroupingId,
)  # fmt: skip
_SYNONYMS = {
    "any_value": "arbitrary",
    "approx_distinct": "approx_count_distinct hll uniq uniqexact uniqcombined uniqhll12",
    "approx_quantile": "approx_percentile percentile_approx approx_quantiles reservoir_quantile",
    "arg_max": "argmax max_by arg_max_null",
    "arg_min": "argmin min_by arg_min_null",
    "array_agg": "list collect_list grouparray",
    "array_unique_agg": "collect_set set_agg groupuniqarray",
    "avg": "mean try_avg favg",
    "count": "count_big count_star",
    "count_if": "countif",
    "group_concat": "wm_concat string_agg listagg",
    "logical_and": "bool_and every booland_agg",
    "logical_or": "bool_or some boolor_agg",
    "mode": "stats_mode",
    "quantile": "percentile quantile_cont quantile_disc",
    "stddev": "std stdev",
    "stddev_pop": "stdevp",
    "sum": "try_sum fsum kahan_sum sumkahan total",
    "variance": "var var_samp",
    "variance_pop": "varp var_pop",
}
_OTHERS = """
    approx_top_k array_concat_agg bit_and bit_or bit_xor bitstring_agg checksum checksum_agg corr covar_pop
    covar_samp entropy first geomean geometric_mean histogram histogram_numeric json_agg json_arrayagg
    json_group_array json_group_object json_object_agg json_objectagg jsonb_agg jsonb_object_agg kurtosis
    kurtosis_pop last mad map_agg map_union max median min multimap_agg object_agg product regr_avgx
    regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy sem skew skewness
    stddev_samp wavg weighted_avg
"""
_CANONICAL = {
    **{name: name for name in _OTHERS.split()},
    **{name: canonical for canonical, names in _SYNONYMS.items() for name in (canonical, *names.split())},
    "j_s_o_n_array_agg": "json_arrayagg",
}


def aggregate_name(node: exp.Expr) -> str | None:
    """An aggregate's usual name, in lower case; None for a scalar or a window-only function."""
    if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc):
        name = node.name.lower()
        return _CANONICAL.get(name, name if isinstance(node, exp.AggFunc) else None)
    if not isinstance(node, exp.Func) or isinstance(node, _WINDOW_ONLY):
        return None
    if isinstance(node, exp.Max | exp.Min) and node.expressions:
        # SQLite's MAX(a, b) is a scalar; DuckDB's MAX(a, 3) lists the three largest.
        return None if not node.expressions[0].is_int or node.meta_get("scalar") else node.key
    name = node.sql_name().lower()
    return _CANONICAL.get(name, name if isinstance(node, exp.AggFunc) else None)
