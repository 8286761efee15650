"""Reading back what a plot shows."""

from matplotlib.collections import PathCollection
from matplotlib.text import Text


def words(ax):
    """All the text of the figure, once it has been drawn."""
    ax.figure.draw_without_rendering()
    texts = [text.get_text() for text in ax.figure.findobj(Text) if text.get_visible()]
    return " ".join(" ".join(texts).split())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def scatters(ax):
    return [each for each in ax.collections if isinstance(each, PathCollection)]


def spots(collection):
    return sorted(map(tuple, collection.get_offsets().tolist()))
