"""The kernels as one would write them in NumPy. Reads a request, and prints the seconds for a step."""

import json
import sys
import time

import numpy as np

rng = np.random.default_rng(0)


def uniform(p, *shape):
    return rng.random(shape, dtype={"f32": np.float32, "f64": np.float64}[p["dtype"]]) * 2 - 1


def grid(p):
    side = round(p["rows"] ** 0.5)
    return uniform(p, side, side, p["cols"]), rng.integers(side, size=(p["rows"], 2), dtype=np.int32)


def matmul(p):
    a, b = uniform(p, p["size"], p["size"]), uniform(p, p["size"], p["size"])
    return lambda: a @ b


def add(p):
    a, b = uniform(p, p["rows"], p["cols"]), uniform(p, p["rows"], p["cols"])
    return lambda: a + b


def multiply(p):
    a, b = uniform(p, p["rows"], p["cols"]), uniform(p, p["rows"], p["cols"])
    return lambda: a * b


def reduce_sum(p):
    table = uniform(p, p["rows"], p["cols"])
    return lambda: table.sum(axis=1)


def gather(p):
    table, indices = grid(p)
    return lambda: table[indices[:, 0], indices[:, 1]]


def scatter(p):
    table, indices = grid(p)
    updates = uniform(p, p["rows"], p["cols"])
    return lambda: np.add.at(table.copy(), (indices[:, 0], indices[:, 1]), updates)


def bincount(p):
    bins, weights = rng.integers(p["bins"], size=p["rows"]), uniform(p, p["rows"])
    return lambda: np.bincount(bins, weights, minlength=p["bins"])


def inverse(p):
    n = p["size"]
    a = uniform(p, n, n) * (3 / n) ** 0.5
    a[np.diag_indices(n)] += 5
    return lambda: np.linalg.inv(a)


def ols_fit(p):
    x, y = uniform(p, p["rows"], p["cols"]), uniform(p, p["rows"])

    def step():
        inverted = np.linalg.inv(x.T @ x)
        estimates = inverted @ (x.T @ y)
        residuals = y - x @ estimates
        variance = residuals @ residuals / (p["rows"] - p["cols"])
        return estimates, np.sqrt(variance), np.sqrt(np.diag(inverted) * variance)

    return step


def ols_loglike(p):
    x, y, beta = uniform(p, p["rows"], p["cols"]), uniform(p, p["rows"]), uniform(p, p["cols"])
    sigma = x.dtype.type(0.5)
    return lambda: (-0.5 * ((y - x @ beta) / sigma) ** 2 - np.log(sigma * (2 * np.pi) ** 0.5)).sum()


def mandelbrot(p):
    axis = np.linspace(0, 2.7, p["size"], dtype=uniform(p, 1).dtype)
    c = (axis - 2.1) + 1j * (1.35 - axis)[:, None]

    def step():
        z, counts = c, np.zeros(c.shape, np.int32)
        with np.errstate(all="ignore"):
            for _ in range(p["iterations"]):
                counts += np.abs(z) < 2
                z = z * z + c
        return counts

    return step


def image_normalize(p):
    pixels = rng.integers(256, size=(p["batch"], p["size"], p["size"], 3), dtype=np.int32)
    dtype = uniform(p, 1).dtype
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], dtype).reshape(2, 3, 1, 1)
    scale, shift = 1 / (255 * deviation), -mean / deviation
    return lambda: pixels.transpose(0, 3, 1, 2).astype(dtype, order="C") * scale + shift


def audio_spectrogram(p):
    clips = uniform(p, p["batch"], 16000)
    window = np.hanning(257)[:-1].astype(clips.dtype)
    return lambda: np.abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(clips, 256, axis=1)[:, ::128] * window))


def vector_search(p):
    embeddings, queries, k = uniform(p, p["rows"], p["dims"]), uniform(p, p["queries"], p["dims"]), p["k"]

    def step():
        scores = (queries / np.linalg.norm(queries, axis=1, keepdims=True)) @ embeddings.T
        best = np.argpartition(scores, -k, axis=1)[:, -k:]
        similarities = np.take_along_axis(scores, best, axis=1)
        order = np.argsort(-similarities, axis=1)
        return np.take_along_axis(best, order, axis=1), np.take_along_axis(similarities, order, axis=1)

    return step


request = json.load(sys.stdin)
kernel = globals()[request["workload"].replace("-", "_")](request["params"])
for _ in range(request["warmup"]):
    kernel()
seconds: list[float] = []
while sum(seconds) < request["seconds"]:
    start = time.perf_counter()
    kernel()
    seconds.append(time.perf_counter() - start)
print(min(seconds))
