"""What splitters, transformers and models do, and the record of it in the trace."""

import ast

from msgspec.structs import replace

from pitlint.training import estimators
from pitlint.training import vocabulary as words
from pitlint.training.rows import RowSelection, SplitCall, narrowed
from pitlint.training.trace import Choice, Prediction, Trace
from pitlint.training.values import (
    Data,
    Fit,
    FitMark,
    Folds,
    Imported,
    Items,
    Kind,
    PythonCall,
    Tool,
    Training,
    Value,
    as_data,
    combined,
    literal,
    unknown,
)

_FEATURES = ("X", "x", "data", "dataset", "raw_documents")


def function(trace: Trace, callee: Imported, call: PythonCall) -> Value | None:
    """The result of an imported function or class that takes part in training; None for any other."""
    name = call.name
    if name == "train_test_split":
        return _train_test_split(trace, call)
    if name in words.CROSS_VALIDATORS:
        _note_label(trace, call.argument(2, "y"))
        _cross_validate(trace, call, _table(call.argument(1, "X")), call.options.get("cv"))
        return Data()
    if name in ("train", "cv") and callee.path.partition(".")[0] in words.BOOSTING_LIBRARIES:
        return _boost(trace, call)
    if name in words.LABELLED_TABLES:
        _note_label(trace, call.argument(1, "label"))
        return replace(_table(call.argument(0, "data")))
    if name.endswith(words.METRIC_ENDINGS):
        score = _score(trace, call, combined(call.inputs).fits(Kind.PREDICTION))
        return Items([score, score, Data()]) if name.endswith("_curve") else score  # thresholds are no scores
    if name == "clone" and call.arguments and isinstance(original := call.arguments[0], Tool):
        return Tool(original.name, original.parts, original.options)
    is_class = name[:1].isupper() and name not in words.SAME_VALUES and name != "DatetimeIndex"
    if is_class or name in words.COMPOSITES | words.STOPPING_CALLBACKS | words.STATELESS:
        return Tool(name, call.arguments, call.options)
    return None


def method(trace: Trace, receiver: Tool | Data, call: PythonCall) -> Value | None:
    """The result of a method that estimators or splitters have; None for any other."""
    name, given = call.name, call.argument(0, *_FEATURES)
    if isinstance(receiver, Data) and name == "randomSplit":
        return _train_test_split(trace, call._replace(arguments=[receiver], options={}))
    if isinstance(receiver, Data) and name[:1].isupper():  # a class, in a module that `%run` brought in
        return Tool(name, call.arguments, call.options)
    if isinstance(receiver, Data) and name in words.FITTING:
        receiver.tool = receiver.tool or Tool(_receiver_text(call))
    tool = receiver if isinstance(receiver, Tool) else receiver.tool
    if name == "split" and isinstance(given, Data) and given.rows:
        return Folds(_folds(call, given, tool), given.rows)
    if tool is None:
        return None
    if name in words.CHOSEN_FEATURES:
        return attribute(tool, name)
    if name == "set_params":
        tool.options = tool.options | call.options
    if name in ("set_params", "set_output"):
        return tool
    if given is None:
        return None
    features = _table(given)
    if name in words.FITTING:
        return _fit(trace, tool, call, features)
    if name == "transform":
        return _transformed(tool, features)
    if name == "inverse_transform":
        return replace(features, marks=frozenset(mark for mark in features.marks if mark.fit != tool.fit))
    if name in words.PREDICTING | words.SCORING:
        return _predict(trace, tool, call, features)
    return None


def attribute(tool: Tool, name: str) -> Value:
    if name == "best_estimator_":
        return Tool(name, [attribute(tool, "best_params_")], training=tool.training)
    if tool.training and name in words.IMPORTANCES:
        ranking = Fit(Kind.SUPERVISED, tool.training.node, tool.name, tool.training.features.rows)
        return Data(marks=frozenset({FitMark(ranking)}))
    chosen = name == "best_params_" and tool.name in words.SEARCHES
    if tool.fit and (chosen or name in words.CHOSEN_FEATURES | words.LEARNED_STATISTICS):
        return Data(marks=frozenset({FitMark(tool.fit)}))
    return Data()


def fold_positions(folds: Folds) -> Items:
    sides = (narrowed(folds.rows, RowSelection(folds.split, held_out)) for held_out in (False, True))
    return Items([Data(rows=rows, role="positions") for rows in sides])


def choose(trace: Trace, node: ast.expr, what: str, value: Value) -> None:
    """Record that `value`, if it is a model's score, decides something."""
    scores = as_data(value).fits(Kind.SCORE)
    trace.choices += [Choice(node, what, score.rows, score.model) for score in scores if score.model]


def _train_test_split(trace: Trace, call: PythonCall) -> Items:
    arrays = [_table(argument) for argument in call.arguments]
    shuffled = literal(call.options.get("shuffle"), True) is True
    split = SplitCall(node=call.node, name=call.name, shuffled=shuffled, clock=combined(arrays).clock)
    sides = [
        replace(array, rows=narrowed(array.rows, RowSelection(split, held_out)))
        for array in arrays
        for held_out in (False, True)
    ]
    _note_label(trace, call.argument(1, "stratify"))
    trace.fits_or_splits = True
    trace.prepared += map(replace, sides[:1])
    return Items([*sides])


def _folds(call: PythonCall, features: Data, splitter: Value | None) -> SplitCall:
    name, shuffled = call.name, False
    if isinstance(splitter, Tool):
        asked = splitter.name in words.SPLITTERS_THAT_CAN_SHUFFLE and literal(splitter.options.get("shuffle"))
        name, shuffled = splitter.name, asked is True or splitter.name in words.SHUFFLING_SPLITTERS
    once = isinstance(splitter, Tool) and literal(splitter.options.get("n_splits")) == 1
    return SplitCall(node=call.node, name=name, shuffled=shuffled, clock=features.clock, folds=not once)


def _cross_validate(trace: Trace, call: PythonCall, features: Data, splitter: Value | None) -> None:
    split = _folds(call, features, splitter)
    trace.trainings.append(
        Training(call.node, split.name, replace(features, rows=narrowed(features.rows, RowSelection(split))))
    )


def _boost(trace: Trace, call: PythonCall) -> Tool:
    booster = Tool("Booster", call.arguments[:1])
    features = _table(call.argument(1, "dtrain", "train_set"))
    if call.name == "cv":
        _cross_validate(trace, call, features, call.options.get("folds"))
    else:
        if len(call.arguments) > 3:
            call = call._replace(options={"evals": call.arguments[3], **call.options})
        _train(trace, booster, call, features)
    return booster


def _fit(trace: Trace, tool: Tool, call: PythonCall, features: Data) -> Value:
    trace.fits_or_splits = True
    labels = call.argument(1, "y")
    kind = (
        Kind.SUPERVISED
        if call.name in words.RESAMPLING
        else estimators.transform_kind(tool, labels is not None)
    )
    tool.fit = kind and Fit(kind, call.node, tool.name, features.rows, features.columns)
    if call.name in words.RESAMPLING:
        return Items([_transformed(tool, features), replace(as_data(labels))])
    if call.name == "fit_transform":
        return _transformed(tool, features)
    if estimators.can_predict(tool):
        _note_label(trace, labels)
        _train(trace, tool, call, features)
    return Data(rows=features.rows) if call.name == "fit_predict" else tool


def _train(trace: Trace, tool: Tool, call: PythonCall, features: Data) -> None:
    settings = {FitMark(fit) for fit in as_data(tool).fits(Kind.TUNING)}
    tool.training = Training(call.node, tool.name, replace(features, marks=features.marks | settings))
    trace.trainings.append(tool.training)
    if tool.name in words.SEARCHES:
        _cross_validate(trace, call._replace(name=tool.name), features, tool.options.get("cv"))
    if (watched := estimators.deciding_set(call).rows) and estimators.stops_early(tool, call):
        trace.choices.append(Choice(call.node, "Early stopping", watched, tool.training))


def _predict(trace: Trace, tool: Tool, call: PythonCall, features: Data) -> Data:
    if tool.training is None:
        return Data(rows=features.rows)
    trace.predictions.append(Prediction(call.node, tool.training, replace(features)))
    prediction = Fit(Kind.PREDICTION, call.node, tool.name, features.rows, model=tool.training)
    if call.name in words.SCORING:
        return _score(trace, call, [prediction])
    return Data(rows=features.rows, marks=frozenset({FitMark(prediction)}))


def _score(trace: Trace, call: PythonCall, predictions: list[Fit]) -> Data:
    scores = [prediction._replace(kind=Kind.SCORE, node=call.node) for prediction in predictions]
    for score in scores:
        trace.scores.setdefault(score.rows, []).append(score)
    return Data(marks=frozenset(map(FitMark, scores)))


def _transformed(tool: Tool, features: Data) -> Data:
    learned = {FitMark(tool.fit)} if tool.fit else set()
    return replace(features, marks=features.marks | learned, role="values", tool=None)


def _table(value: Value | None) -> Data:
    data = as_data(value)
    if not data.rows:
        data.rows = unknown().rows
    return data


def _note_label(trace: Trace, labels: Value | None) -> None:
    trace.labels.update(as_data(labels).columns)


def _receiver_text(call: PythonCall) -> str:
    return ast.unparse(call.node.func.value) if isinstance(call.node.func, ast.Attribute) else call.name
