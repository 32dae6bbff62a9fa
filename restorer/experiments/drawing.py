"""Figures that need neither pyplot nor a display, so that any thread can draw one."""

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from restorer.model.arrays import Array

TRUTH, ESTIMATE, RIVAL = "black", "#0072b2", "#e69f00"


def new_figure() -> Figure:
    figure = Figure(dpi=90, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def picture(axes: Axes, values: Array, title: str, peak: float) -> None:
    axes.imshow(values, cmap="gray", vmin=0, vmax=peak, interpolation="nearest")
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def signal(axes: Axes, truth: Array, estimate: Array, title: str) -> None:
    axes.plot(truth, "*", color=TRUTH, markersize=3, label="truth")
    axes.plot(estimate, "o", color=ESTIMATE, markersize=4, fillstyle="none", label="estimate")
    axes.set_title(title, fontsize=10)
