"""Indexes as a service uses them: built once, asked many times, saved and loaded.

The rows are unit vectors, which the cosine, the inner product and the Euclidean distance rank
alike. ``efforts`` rise, and ``search`` gives the row numbers of each query's K nearest.
"""

import numpy as np

from benchmarks.tools import CORES

K, RECALL = 10, 0.98
PROBES = sorted({round(1.2**power) for power in range(38)})


def count_lists(rows):
    return int(2 * len(rows) ** 0.5)


class Nearkin:
    efforts, recall = (None,), RECALL

    def build(self, rows):
        from nearkin import NearestNeighbors

        self.index = NearestNeighbors(n_neighbors=K, metric="cosine", recall=self.recall).fit(rows)

    def search(self, queries, _):
        return self.index.kneighbors(queries)[1]

    def save(self, path):
        import nearkin

        nearkin.save(self.index, path)

    def load(self, path):
        import nearkin

        self.index = nearkin.load(path)

    def remove(self, row):
        self.index.remove([row])


class ExactNearkin(Nearkin):
    recall = None


class Turbovec:
    """4 bits for each value. The effort is the number of candidates that NumPy reranks."""

    efforts = 10, 11, 12, 13, 14, 16, 18, 20, 24, 32, 48, 64, 96, 128

    def build(self, rows):
        from turbovec import TurboQuantIndex

        self.rows, self.index = rows, TurboQuantIndex(rows.shape[1], 4)
        self.index.calibrate(np.ascontiguousarray(rows[:: len(rows) // 1024]))
        self.index.add(rows)
        self.index.prepare()

    def search(self, queries, n_candidates):
        listed = self.index.search(queries, n_candidates)[1]
        scores = (self.rows[listed] @ queries[:, :, None])[:, :, 0]
        return np.take_along_axis(listed, np.argsort(-scores)[:, :K], axis=1)

    def save(self, path):
        self.index.write(str(path))
        np.save(path.with_suffix(".npy"), self.rows)

    def load(self, path):
        from turbovec import TurboQuantIndex

        self.rows, self.index = np.load(path.with_suffix(".npy")), TurboQuantIndex.load(str(path))


class RabitqIvf:
    """1 bit for each value, and a rerank on the rows themselves."""

    efforts = PROBES

    def build(self, rows):
        from rabitqlib import IvfIndex

        self.index = IvfIndex(rows.shape[1], count_lists(rows), nbits=32, seed=0)
        self.index.cp.max_points_per_centroid, self.index.cp.niter = 40, 5
        self.index.add(rows, num_threads=CORES)

    def search(self, queries, effort):
        return self.index.search(queries, K, effort, num_threads=min(len(queries), CORES))[0]

    def save(self, path):
        self.index.save(path)

    def load(self, path):
        self.index = type(self.index).load(path)

    def remove(self, row):
        self.index.remove([row])


class RabitqGraph(RabitqIvf):
    efforts = tuple(K * probes for probes in PROBES)
    remove = None

    def build(self, rows):
        from rabitqlib import SymqgIndex

        self.index = SymqgIndex(rows.shape[1], seed=0)
        self.index.add(rows, num_threads=CORES)


class FaissFlat:
    efforts = (None,)

    def build(self, rows):
        import faiss

        self.index = faiss.IndexFlatIP(rows.shape[1])
        self.index.add(rows)

    def search(self, queries, _):
        return self.index.search(queries, K)[1]

    def save(self, path):
        import faiss

        faiss.write_index(self.index, str(path))

    def load(self, path):
        import faiss

        self.index = faiss.read_index(str(path))


class FaissFastScan(FaissFlat):
    """4 bits for each pair of values, and a rerank of four times K candidates."""

    efforts = PROBES

    def build(self, rows):
        import faiss

        recipe = f"IVF{count_lists(rows)},PQ{rows.shape[1] // 2}x4fs,RFlat"
        self.index = faiss.index_factory(rows.shape[1], recipe)
        lists = faiss.extract_index_ivf(self.index)
        lists.cp.max_points_per_centroid, lists.cp.niter, self.index.k_factor = 40, 5, 4
        self.index.train(rows)
        self.index.add(rows)

    def search(self, queries, n_probes):
        import faiss

        faiss.extract_index_ivf(self.index).nprobe = n_probes
        return super().search(queries, None)


TOOLS = {
    "nearkin, `recall=0.98`": Nearkin,
    "turbovec": Turbovec,
    "RaBitQ IVF": RabitqIvf,
    "RaBitQ graph": RabitqGraph,
    "FAISS IVF FastScan": FaissFastScan,
    "nearkin, exact": ExactNearkin,
    "FAISS flat, exact": FaissFlat,
}
