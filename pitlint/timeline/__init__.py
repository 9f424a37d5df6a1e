"""A type checker for time: when each value of a query becomes known. It knows nothing of rules.

Each layer imports only those before it:

1. `algebra/`: times, the bounds between them, and what a value depends on. It reads no SQL.
2. `evidence`, `context`, `sources`, `grouping`, `scope`: the state of one analysis, and of one SELECT.
3. `infer/`: what the SQL suggests where nothing is declared.
4. `scalars/`, then `operators/`: a transfer function for each kind of expression and relational operator.
5. `variables`, `expressions`, `statements`: the walk over a script, which applies those bottom-up.
6. `verdict`, `display`, `analysis`: each output column against the sample time.

Modules open with a query and what is concluded about it, as `pitlint lint --show-windows` prints it, with
`t` for the sample time. The examples run as tests. They use these tables, each with a `user_id`:

- `samples`: one row for each `id`, predicted at `ts`, with a `label`.
- `orders`: dated by `ts`. Its `rating` is written later, at `rated_at`.
- `payments`: dated by `ts`, and loaded at `loaded_at`.
- `daily`: one row for each day `dt`.
- `tiers`: versions, from `valid_from` to `valid_to`.
- `users`: static.
"""

from pitlint.timeline.analysis import Analysis, analyse

__all__ = ["Analysis", "analyse"]
