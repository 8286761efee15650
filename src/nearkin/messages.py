"""What a model records in order to say it later: a kind of message, and its named fields.

A `Message` is data. It can be compared and saved, and is put into words only when it is shown. So a
model speaks its reader's language, and rewording changes no model. The names of the kinds and of
their fields are part of the model file.

A wording is a format string, or a singular and a plural one that the field ``n`` chooses between.
A field that is a list is written as ``a, b and c``, in at most as many parts as its format says.
"""

from dataclasses import dataclass
from enum import Enum
from string import Formatter
from typing import Any

from nearkin.language import catalog, quote, tr
from nearkin.text import listing


class Wording(Enum):
    """A set of kinds of message. Call one of them with its fields to make a `Message`."""

    def __call__(self, **fields: Any) -> "Message":
        return Message(self, fields)


@dataclass(frozen=True)
class Message:
    kind: Wording
    fields: dict[str, Any]

    def mentions(self, *kinds: Wording) -> bool:
        """Whether this message, or one in its fields, is of one of these kinds."""
        inner = (field for field in self.fields.values() if isinstance(field, Message))
        return self.kind in kinds or any(message.mentions(*kinds) for message in inner)

    def __str__(self) -> str:
        wording = self.kind.value
        if self.kind is Note.TEXT:  # only a text with no fields can be in the catalogue
            return tr(self.fields["text"])
        if isinstance(wording, tuple):
            wording = catalog().ngettext(wording[0], wording[1], int(self.fields["n"]))
        else:
            wording = tr(wording)
        return _ListFormatter().format(wording, **self.fields)


class _ListFormatter(Formatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion != "r":
            return value
        return list(map(quote, value)) if isinstance(value, list) else quote(value)

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return listing(map(str, value), int(format_spec or 6))
        return format(value, format_spec)


class Reason(Wording):
    """Why a column has its role."""

    GIVEN = "as you said"
    GIVEN_TIME = "orders the rows in time, as you said"
    WHOLE_NUMBERS = "whole numbers"
    CATEGORIES = "{n:,} categories"
    CATEGORIES_IN_ORDER = "{n:,} categories in order"
    CODES = "{n:,} codes"
    TICK_BOX = "either one value or empty, like a tick box"
    LISTS = "lists of {n:,} number", "lists of {n:,} numbers"
    NO_EMBEDDING = "no embedding: a cell {problem}"
    UNTESTED_TEXT = "free text"
    ONLY_TEXT = "free text, and no other column is in use"
    HELPFUL_TEXT = "free text, which improves the score"
    UNHELPFUL_TEXT = "free text, which does not improve the score"
    PERSONAL_TEXT = "text that may be names or addresses"
    PERSONAL = "names, contact details or identity numbers"
    SERIAL_IN_ORDER = "serial numbers, given in the order of the target"
    PLACE = "degrees, which with the other coordinate make one place"
    LIKE_TIMES = "numbers that look like times"
    NAMED_UNIQUE = "named as an id, and different in every row"
    NAMED_REPEATING = "named as an id, with {n:,} different values"
    SERIAL_UNIQUE = "serial numbers, different in every row"
    SERIAL_REPEATING = "serial numbers"
    UNIQUE = "different in every row"
    NEARLY_UNIQUE = "different in nearly every row"
    LAST_RESORT = "like an id, but no other column can be used"
    SAVED_INDEX = "the saved index of a data frame"
    NOT_PLAIN = "its cells are not plain values"
    EMPTY = "every cell is empty"
    ONE_VALUE = "it has only one value"


class ListFault(Wording):
    """What keeps a cell from being an embedding. Each follows the cell as its subject."""

    EMPTY = "is empty, like every other cell of this embedding"
    LENGTH = (
        "has {n:,} number, where the column has {length:,}",
        "has {n:,} numbers, where the column has {length:,}",
    )
    NOT_FINITE = "has a missing or infinite number"
    NOT_A_LIST = "is not a list of numbers"
    CUT_SHORT = "is not a whole list of numbers"


class Expected(Wording):
    """What the cells of a column should hold."""

    BOOLEAN = "true or false"
    NUMBER = "a number"
    IN_UNIT = "a number in {unit!r}"
    WITH_POINT = "a number with a decimal point"
    WITH_COMMA = "a number with a decimal comma"
    DATE = "a date"
    DAY_FIRST = "a date with the day first"
    MONTH_FIRST = "a date with the month first"


class Baseline(Wording):
    """The simple rule that a score is compared with."""

    LABEL = "always answering {label!r}"
    MEAN = "always answering the mean"
    EARLIER_LABEL = "answering the earlier rows' commonest class"
    EARLIER_MEAN = "answering the earlier rows' mean"


class Splitting(Wording):
    """Which rows were scored, in tuning or in a score."""

    NONE = "no validation"
    LEAVE_ONE_OUT = "leave-one-out"
    FOLDS = "{n} folds"
    TWO_PARTS = "two parts"
    ROWS = "{n:,} row", "{n:,} rows"
    GIVEN = "{n} given split", "{n} given splits"
    BY_SPLITTER = "{n} split by {splitter}", "{n} splits by {splitter}"
    PERIODS = (
        "{n} period of {column!r}, predicted from earlier rows",
        "{n} periods of {column!r}, predicted from earlier rows",
    )
    RUNS = (
        "{n} run of adjacent rows, predicted from those above",
        "{n} runs of adjacent rows, predicted from those above",
    )
    WHILE_CONDENSING = "{n:,} rows that were left out while condensing"
    WHOLE_GROUPS = "{splitting} of whole groups"
    OTHER_GROUPS = "{splitting} of other groups"
    COPIES_TOGETHER = "{splitting} that keep copies together"
    SAMPLED = "{splitting}, on a sample of {n:,} rows"
    NESTED = "{splitting}, with the settings chosen anew in each"
    SET_APART = "{splitting}, set apart before any choice"
    CONDENSED = "{splitting}, and then condensed"


class Note(Wording):
    """What deserves a look in the training rows, or in a score."""

    TEXT = "{text}"  # already in words, as older model files hold it
    RESPELLED = "In column {column!r}, read {changes}."
    RESPELLING = "{rare!r} as {usual!r}"
    PLACEHOLDERS = (
        "In column {column!r}, read {cells!r:4} as missing ({n:,} cell).",
        "In column {column!r}, read {cells!r:4} as missing ({n:,} cells).",
    )
    BARE_IN_UNIT = "In column {column!r}, took the numbers that have no unit to be in {unit!r}."
    BARE_IN_ONES = (
        "In column {column!r}, multiplied the numbers that have 万, k or the like, and took the "
        "others as they stand."
    )
    STRAY_CELLS = (
        "Column {column!r} was read as text, because a cell like {cell!r:.40} is not {expected}. "
        "Correct such cells, or read them as missing with --{role}, or the role {role!r}."
    )
    STRAYS_IN_TEXT = "Left {column!r} as text, because a cell like {cell!r:.40} is not {expected}."
    CODES = (
        "Column {column!r} was read as text, because its cells look like codes or levels. If they "
        "are quantities, use --number, or the role 'number'."
    )
    SEVERAL_NUMBERS = (
        "Column {column!r} was read as text, because a cell like {cell!r:.40} is neither one "
        "number nor a date. If it holds quantities, give each a column. If it holds labels, say "
        "so with --category, or the role 'category'."
    )
    PERSONAL = (
        "Column {columns!r} may identify people, so it is not measured, stored or shown. To show "
        "it, use --id or the role 'id'; to measure it, --category or --number.",
        "Columns {columns!r} may identify people, so they are not measured, stored or shown. To "
        "show one, use --id or the role 'id'; to measure it, --category or --number.",
    )
    PERSONAL_INDEX = (
        "The frame's index may identify people, so it is not stored or shown. To show it, make it "
        "a column with reset_index(), and give that the role 'id'."
    )
    MISSING_CODE = (
        "Column {column!r} has {code} in {n:,} row, far from its other values. If that stands for "
        "no value, say so with --missing {code}, or read_table(missing=[{code}]).",
        "Column {column!r} has {code} in {n:,} rows, far from its other values. If that stands for "
        "no value, say so with --missing {code}, or read_table(missing=[{code}]).",
    )
    SEVERAL_LABELS = (
        "The target {column!r} has several labels in a row, and an automatic model predicts one. "
        "KNeighborsClassifier takes several, as a column of 0 and 1 for each label, which "
        "scikit-learn's MultiLabelBinarizer makes."
    )
    NUMBERS_AS_CLASSES = (
        "The target {column!r} looks like numbers, but a cell like {cell!r:.40} is not "
        "{expected}. Correct such cells, or leave their rows out with --task regression."
    )
    MARKER_CLASS = (
        "The label {label!r} ({n:,} row) counts as a class. If it stands for a missing answer, "
        "leave out that row.",
        "The label {label!r} ({n:,} rows) counts as a class. If it stands for a missing answer, "
        "leave out those rows.",
    )
    WILD = (
        "One target is far from those of similar rows, and looks mistyped: {rows}. That row "
        "neither votes nor is scored. If it is right, use --keep-wild, or keep_wild=True.",
        "{n:,} targets are far from those of similar rows, and look mistyped: {rows:21}. Those "
        "rows neither vote nor are scored. If they are right, use --keep-wild, or keep_wild=True.",
    )
    MANY_WILD = (
        "{n:,} targets are far from those of similar rows, among them {rows:6}. So many may be "
        "right, so they vote. If they are mistyped or in another unit, correct them and fit again."
    )
    WILD_ROW = "row {row} ({value})"
    WILD_POSITION = "position {row} ({value})"  # which counts from 0
    WILD_ID = "id {id!r:.40} ({value})"
    SINGLE_ROWS = (
        "Most classes have only one row, so no setting can be tested, and each row gets the class "
        "of its nearest one. The score says nothing about new rows of these classes."
    )
    ONE_CLASS = "There is only one class, {label!r:.60}, so it is always predicted."
    RARE_CLASSES = (
        "Too few rows to learn or to score well: class {classes:11}.",
        "Too few rows to learn or to score well: classes {classes:11}.",
    )
    CLASS_SIZE = "{label!r:.60} ({n:,} row)", "{label!r:.60} ({n:,} rows)"
    SIMILAR_LABELS = "{labels!r} look alike, but count as different classes."
    RESTATED_TARGET = (  # as older model files hold it
        "Column {column!r} gives the target away. If it is not known for new rows, ignore it: "
        "otherwise the score will not hold for them."
    )
    LEAK = (
        "Column {columns!r} gives the target away. If it is not known for new rows, leave it out "
        "with --ignore, or the role 'ignore': "
        "the {score} without it.",
        "Columns {columns!r} give the target away. If they are not known for new rows, leave them "
        "out with --ignore, or the role 'ignore': "
        "the {score} without them.",
    )
    ACCURACY = "accuracy is about {value:.0%}"
    RMSE = "RMSE is about {value:.3g}"
    SERIAL = (
        "Column {column!r} rises from row to row of a table that is sorted by the target, so it "
        "was left out as a serial number. To measure it, use --number, or the role 'number'."
    )
    INTERPOLATED = (
        "{n:,} rows lie on the line between two others, as SMOTE makes them. They all vote, but "
        "only real rows are scored, each as often as rows were made from it."
    )
    SUBJECTS = (
        "Rows of one {column!r} are alike, so they were kept together, and the score is for new "
        "ones. If new rows will have the same {column!r} as these, ask for shuffled folds: "
        "--validation 5, or cv=5."
    )
    ROW_ORDER = (
        "Adjacent rows are alike, as in a log, so later rows were predicted from earlier ones, in "
        "tuning and in the score. If new rows will lie among these, ask for shuffled folds: "
        "--validation 5, or cv=5."
    )
    COPIES = (
        "{n:,} rows are copies or near copies of others. They all vote, but validation keeps each "
        "with its original, which would otherwise give away the answer."
    )
    DRIFT = (
        "The data drifts along {column!r}, so later rows were predicted from earlier ones, in "
        "tuning and in the score. If new rows will not be later ones, ask for shuffled folds: "
        "--validation 5, or cv=5."
    )
    REPEATED_ID = (
        "Several rows share each {column!r}. If they belong together, as one person's do, use "
        "--group, or the role 'group': otherwise the score will not hold for new ones."
    )
    LARGEST_K = (
        "The best k was the largest that was tried, {k:,}. A larger one may do better: try some "
        "with --k, or n_neighbors=."
    )
    SCORED_EMPTY = "Rows that got no neighbours, because every cell in use is empty: {n:,}."
    SCORED_UNMATCHED = (
        "Rows that got no neighbours, because no training row that may vote has the same "
        "{column!r}: {n:,}."
    )
    SCORED_FAR = "Rows far from the training data: {n:,}."
    SCORED_TRAINING_ROWS = (
        "{n:,} of the rows equal a training row. If they are the training rows, this score says "
        "little about new ones."
    )
    UNSEEN_LABELS = (
        "Rows with a label that the model never saw count as wrong: {n:,} ({labels!r:10})."
    )
    BEATEN = "The model does clearly worse than {rival}: {name} {value} against {other}."
    LONG_TAIL = (
        "The worst 2% of the rows make up most of the RMSE. Such errors are rare enough to be "
        "missed, so take it as a lower estimate. The MAE is steadier."
    )


class Warned(Wording):
    """The flags of a table's rows, summed up. ``rows`` names the first few of them."""

    ROWS_IN_COLUMN = "{column!r} in {count:,} of {n:,} row", "{column!r} in {count:,} of {n:,} rows"
    WITH_VALUES = "{column} ({values})"
    UNSEEN = "Values that the model never saw, so trust these rows less: {columns:4}."
    BLANK = "Empty cells where training had far fewer: {columns:4}."
    SPARSE = "More empty cells than in training, so trust them less: {rows}."
    FAR = "Far from the training data, so trust them less: {rows}."
    STRAY = "Numbers far outside the training range: {columns:4}."
    SHIFTED = "Mostly outside the training range, so check the unit: {columns:4}."
    EARLY = "Valued only from later rows, by {column!r}, which were not known at the time: {rows}."
    UNKNOWN = "No prediction for {rows}: too unlike the training rows."
    EMPTY = "No prediction for {rows}: every cell that the model uses is empty."
    UNMATCHED = "No match for {rows}: no training row that may vote has the same {column!r}."
    TRAINED = (
        "{n:,} of {total} is in the training data. Such a row votes on itself, so its answer "
        "looks better than a new row's would. {advice}",
        "{n:,} of {total} are in the training data. Such a row votes on itself, so its answer "
        "looks better than a new row's would. {advice}",
    )
