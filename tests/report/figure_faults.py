"""Find the marks and labels of a drawn figure that lie outside their place, or over one another."""

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gastudy.report import drawing

# In pixels at 100 to the inch. A text's box is a little taller than its letters.
SLACK = 1.0
# Two labels on one line need this much room between them, or they read as one.
LEAST_GAP = 2.0


def faults(figure):
    with matplotlib.rc_context(drawing.STYLE):
        canvas = drawing.draw(figure)
        renderer = FigureCanvasAgg(canvas).get_renderer()
        labels = [(text.get_text(), text.get_window_extent(renderer)) for text in _texts(canvas)]
        legends = [*canvas.legends, *filter(None, (axes.get_legend() for axes in canvas.axes))]
        labels += [("the legend", legend.get_window_extent(renderer)) for legend in legends]
        found = [f"'{text}' leaves the figure" for text, box in labels if not _holds(canvas.bbox, box.get_points())]
        found += _overlaps(labels)
        for axes in canvas.axes:
            found += _marks_outside(axes)
            if any(axes.bbox.overlaps(legend.get_window_extent(renderer)) for legend in legends):
                found.append("the legend lies on a panel")
    return [f"{figure.name}: {fault}" for fault in dict.fromkeys(found)]


def _overlaps(labels):
    corners = np.array([box.padded(LEAST_GAP / 2, -SLACK).get_points() for _, box in labels]).reshape(-1, 2, 2)
    starts_before_end = (corners[:, None, 0] < corners[None, :, 1]).all(axis=2)
    pairs = np.argwhere(np.triu(starts_before_end & starts_before_end.T, k=1))
    return [f"'{labels[first][0]}' lies over '{labels[second][0]}'" for first, second in pairs]


def _texts(canvas):
    texts = []
    for axes in canvas.axes:
        texts += [*axes.texts, axes._left_title]
        if axes.axison:
            for axis in (axes.xaxis, axes.yaxis):
                texts += [axis.label, *(tick.label1 for tick in axis._update_ticks())]
    return [text for text in texts if text.get_visible() and text.get_text().strip()]


def _holds(box, points):
    known = points[np.isfinite(points).all(axis=1)]
    return ((known >= box.min - SLACK) & (known <= box.max + SLACK)).all()


def _marks_outside(axes):
    """A line counts by its points, and a marker by its whole size, unless it is drawn unclipped."""
    for line in axes.lines:
        points = line.get_transform().transform(line.get_xydata())
        is_cut_at_the_edge = line.get_marker() not in ("None", "") and line.get_clip_on()
        radius = line.get_markersize() / 2 * axes.figure.dpi / 72 if is_cut_at_the_edge else 0
        if not _holds(axes.bbox.padded(-radius), points):
            yield f"the line or marker '{line.get_label()}' leaves its axes"
    shapes = [patch.get_verts() for patch in axes.patches]
    for collection in axes.collections:
        if collection.get_transform() == axes.transData:
            shapes += [axes.transData.transform(path.vertices) for path in collection.get_paths()]
        else:
            shapes.append(collection.get_offset_transform().transform(collection.get_offsets()))
    if not all(_holds(axes.bbox, np.asarray(shape).reshape(-1, 2)) for shape in shapes):
        yield "a shape leaves its axes"
