"""What the SQL shows about things that nobody declared."""

from collections import Counter, defaultdict

from pitlint.timeline.needs import Read, Step
from pitlint.timeline.terms import Var

TableColumn = tuple[str, str]


class Evidence:
    def __init__(self, repeating: frozenset[TableColumn] = frozenset()) -> None:
        self.reads: list[Read] = []
        self.steps: list[Step] = []
        self.column_of: dict[Var, TableColumn] = {}
        self.time_uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For each table, how strongly each column is used as its time."""
        self.limited: set[str] = set()
        """Tables whose time is compared with another row's or with a fixed one."""
        self.anchor_votes: Counter[TableColumn] = Counter()
        self.order_votes: Counter[TableColumn] = Counter()
        """Columns that order a window: the sign of an event table that is its own sample table."""
        self.cutoff_votes: Counter[str] = Counter()
        self.literal_ends: Counter[str] = Counter()
        self.literal_starts: set[str] = set()
        self.truncated: set[TableColumn] = set()
        self.repeating = set(repeating)
        """Columns that the SQL treats as having many rows for one value."""
        self.taken_as_unique: set[TableColumn] = set()
        self.named_unique: set[TableColumn] = set()
        """Columns that were taken to be unique for being named like their table's id."""
        self.assumptions: dict[str, None] = {}
        self.one_sample_time = False
        """The sample time is read as a scalar, so the sample table is one row that holds a cutoff."""

    def used_as_time(self, var: Var, weight: int = 1) -> None:
        root = var.root
        root.timely = True
        if root in self.column_of:
            table, column = self.column_of[root]
            self.time_uses[table][column] += weight

    def time_column(self, table: str) -> str | None:
        uses = self.time_uses.get(table)
        return uses.most_common(1)[0][0] if uses else None

    def assume(self, sentence: str) -> None:
        self.assumptions[sentence] = None
