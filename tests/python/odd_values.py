import contextlib
import math
from pathlib import Path

import numpy as np

import tensorjoule as tj

ODD_VALUES = [
    *(None, True, -1, 2**70, 1.5, math.nan, 1j, object(), int, len),
    *("", "\udcff", "\0", b"\xff", Path("\0")),
    *([], [None], [[1], [1, 2]], [-1, 2**70], {1: 2}, {3}),
    *(np.array(2), np.empty((0, 2)), np.array(["a"]), np.array([None]), np.float16),
    np.ones((2, 2), ">f2"),
]


def foreign_errors(function, good):
    """What is raised that is not the package's own, as each argument takes each odd value."""
    with contextlib.suppress(tj.CannotMeasureError):
        function(**good)  # if these were refused, that would hide what the odd values do
    raw = []
    for parameter in good:
        for value in ODD_VALUES:
            if parameter == "gpu" and value is None:  # it would measure a real GPU
                continue
            try:
                function(**good | {parameter: value})
            except tj.Error:
                pass
            except Exception as error:
                raw.append(f"{parameter}={value!r}: {error!r:.100}")
    return raw
