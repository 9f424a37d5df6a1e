"""What the names in scikit-learn, its companions, pandas and the boosting libraries do."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TRANSFORMERS = _names("""
    StandardScaler MinMaxScaler MaxAbsScaler RobustScaler QuantileTransformer PowerTransformer
    KBinsDiscretizer SplineTransformer QuantileDiscretizer Winsorizer
    SimpleImputer KNNImputer IterativeImputer Imputer MeanMedianImputer
    OneHotEncoder OrdinalEncoder CountEncoder CountFrequencyEncoder RareLabelEncoder
    CountVectorizer TfidfVectorizer TfidfTransformer IDF VarianceThreshold
    PCA KernelPCA IncrementalPCA SparsePCA TruncatedSVD FastICA NMF FactorAnalysis
    LatentDirichletAllocation Nystroem Isomap TSNE UMAP
""")
PROJECTIONS = _names("PCA TruncatedSVD Isomap TSNE UMAP")
SUPERVISED_TRANSFORMERS = _names("""
    SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect SelectFromModel
    RFE RFECV SequentialFeatureSelector BorutaPy ChiSqSelector
    TargetEncoder CatBoostEncoder LeaveOneOutEncoder WOEEncoder WoEEncoder MEstimateEncoder
    JamesSteinEncoder GLMMEncoder MeanEncoder
""")
# These have `fit`, but pass on nothing beyond the shape of the input or the spelling of its classes.
STATELESS = _names("""
    Normalizer Binarizer FunctionTransformer PolynomialFeatures HashingVectorizer FeatureHasher
    HashingEncoder AdditiveChi2Sampler RBFSampler GaussianRandomProjection SparseRandomProjection
    LabelEncoder LabelBinarizer MultiLabelBinarizer DictVectorizer MissingIndicator StringIndexer
    VectorAssembler PastTargetEncoder make_column_selector PermutationImportance
""")
COMPOSITES = _names("""
    Pipeline make_pipeline ColumnTransformer make_column_transformer FeatureUnion make_union DataFrameMapper
""")
FITTING_FUNCTIONS = _names("""
    scale minmax_scale maxabs_scale robust_scale quantile_transform power_transform zscore qcut winsorize
""")
RESAMPLING = _names("fit_resample fit_sample")
FITTING = _names("fit partial_fit fit_transform fit_predict") | RESAMPLING
PREDICTING = _names("predict predict_proba predict_log_proba decision_function predict_classes")
SCORING = _names("score evaluate")
CHOSEN_FEATURES = _names("get_support support_ ranking_ scores_ pvalues_ k_feature_names_ k_feature_idx_")
IMPORTANCES = _names("feature_importances_ coef_")
LEARNED_STATISTICS = _names("mean_ scale_ var_ statistics_ data_min_ data_max_")

SEARCHES = _names("""
    GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV BayesSearchCV OptunaSearchCV
""")
OPTIMIZERS = _names("optimize fmin gp_minimize BayesianOptimization")
CROSS_VALIDATORS = _names("""
    cross_val_score cross_validate cross_val_predict learning_curve validation_curve permutation_test_score
""")
SHUFFLING_SPLITTERS = _names("ShuffleSplit StratifiedShuffleSplit RepeatedKFold RepeatedStratifiedKFold")
SPLITTERS_THAT_CAN_SHUFFLE = _names("KFold StratifiedKFold")
BOOSTING_LIBRARIES = _names("xgboost lightgbm catboost")
LABELLED_TABLES = _names("DMatrix QuantileDMatrix Dataset Pool")
WATCHED_SETS = ("eval_set", "validation_data", "evals", "valid_sets", "X_val")
STOPPING_OPTIONS = _names("""
    early_stopping early_stopping_round early_stopping_rounds od_wait use_best_model save_best_only
""")
STOPPING_CALLBACKS = _names("EarlyStopping early_stopping")
METRIC_ENDINGS = (
    "_score",
    "_auc",
    "_error",
    "_loss",
    "roc_curve",
    "precision_recall_curve",
    "classification_report",
)
PICKING_THE_BEST = _names("argmax argmin idxmax idxmin nanargmax nanargmin")

STATISTICS = _names("""
    mean median std var mode quantile percentile average nanmean nanmedian nanstd nanpercentile
""")
EXTREMES = _names("min max amin amax nanmin nanmax ptp")
GROUP_TOTALS = _names("sum agg aggregate")
GROUP_COUNTS = _names("size count nunique first last value_counts")
WINDOWS = _names("rolling expanding ewm")
LAGS = _names("shift diff pct_change")
CONDITIONS = _names("isin is_in between isna isnull notna notnull duplicated contains lt le gt ge eq ne")
FILLS = _names("fillna fill_null fill_nan")
STACKING = _names("concat concatenate vstack row_stack")
SIDE_BY_SIDE = _names("hstack column_stack")
POSITIONS = _names("arange permutation choice flatnonzero argsort nonzero")
SHAPE = _names("""
    len range shape size ndim columns dtypes dtype unique nunique keys zeros ones empty zeros_like
    get_feature_names_out get_feature_names isinstance
""")
SAME_VALUES = _names("""
    copy deepcopy values to_numpy toarray todense tolist to_list list astype reshape ravel flatten squeeze
    reset_index dropna drop_duplicates sort_index array asarray DataFrame Series to_frame to_dict
    loc iloc at iat tqdm sorted tuple clone
""")

# A file that uses none of these fits nothing and splits nothing, and is not interpreted.
SIGNS_OF_TRAINING = FITTING | CROSS_VALIDATORS | _names("train_test_split randomSplit train cv")
