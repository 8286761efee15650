import io
import json
import pickle
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import nearkin
from nearkin.storage import ModelFileError, archive
from tests.storage.editing import content_of, load_changed, places

X, Y = np.arange(24.0).reshape(8, 3) / 7, list("aabbaabb")


@pytest.fixture
def path(tmp_path):
    nearkin.save(nearkin.KNeighborsClassifier(3).fit(X, Y), tmp_path / "m.nearkin")
    return tmp_path / "m.nearkin"


def entries_of(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, changes, compression=zipfile.ZIP_STORED):
    entries = entries_of(path) | changes
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, content in entries.items():
            file.writestr(name, content)


def manifest_of(path):
    return json.loads(entries_of(path)["model.json"])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def replace_array(path, reference, array):
    rewrite(path, {f"{reference['$array'][0]}.npy": npy(array)})


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="incomplete" if length > 3 else "not a nearkin"):
            nearkin.load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    whole, n_refused = path.read_bytes(), 0
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            model = nearkin.load(path)
        except ModelFileError:
            n_refused += 1
        else:
            nearkin.save(model, path)
            assert path.read_bytes() == whole
    assert n_refused > len(whole) / 3 * 0.7


def test_other_files_are_told_apart(path, tmp_path):
    np.savez(tmp_path / "arrays.npz", x=X)
    for content in (b"a,b\n1,2\n", pickle.dumps([1]), (tmp_path / "arrays.npz").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="is not a nearkin model file"):
            nearkin.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4, "model": {"$new": 1}}, "newer nearkin, in format 4.*Upgrade"),
        ({"version": "1"}, "no valid version"),
        ({"version": 1}, "damaged"),
        ({"model": {"$pickle": ""}}, "pickle"),
        ({"model": {"$array": [0, "V1000000000"]}}, "not of the type"),
    ],
)
def test_a_wrong_manifest_is_refused(path, change, message):
    rewrite(path, {"model.json": json.dumps(manifest_of(path) | change)})
    with pytest.raises(ModelFileError, match=message):
        nearkin.load(path)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("estimator", "os.system", "not a kind of model"),
        ("model.type", "ModelFile", "file.model is of the wrong type"),
        ("model.names", ["a"], "damaged"),
        ("model.metric_params", {"p": -1}, "damaged"),
        ("model.rows", np.full((8, 3), np.nan), "NaN"),
        ("model.rows", X[:5], "targets"),
        ("model.targets.values", np.full((8, 1), 2, np.int32), "targets"),
        ("model.targets.values", np.full((8, 1), -1, np.int32), "targets"),
        ("model.targets.classes", [], "targets"),
        ("parameters", lambda given: {"n_jobs": given["n_jobs"]}, "is missing"),
    ],
)
def test_a_wrong_part_is_refused_even_under_a_fitting_checksum(part, value, message):
    with pytest.raises(ModelFileError, match=message):
        load_changed(content_of(nearkin.KNeighborsClassifier(3).fit(X, Y)), part, value)


def test_an_array_of_objects_is_never_unpickled(path):
    replace_array(path, manifest_of(path)["model"]["rows"], np.array([print], object))
    with pytest.raises(ModelFileError, match="neither numbers nor text"):
        nearkin.load(path)


@pytest.mark.parametrize(
    ("rows", "part", "array"),
    [(np.eye(2), 2, [0, 99]), (np.eye(2), 2, [-1, 1]), (np.zeros((2, 2)), 3, [0, 99, 0])],
)
def test_sparse_indices_are_checked(path, rows, part, array):
    nearkin.save(nearkin.NearestNeighbors().fit(sparse.csr_array(rows)), path)
    replace_array(path, manifest_of(path)["model"]["rows"]["$sparse"][part], np.array(array))
    with pytest.raises(ModelFileError, match=r"ind|order"):
        nearkin.load(path)


def test_sizes_are_checked_before_they_are_believed(path, monkeypatch):
    whole, header = path.read_bytes(), io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)}
    np.lib.format.write_array_header_1_0(header, claim)
    for changes, compression, message in (
        ({"0.npy": header.getvalue()}, zipfile.ZIP_STORED, "size that it claims"),
        ({"0.npy": npy(np.zeros(10**6))}, zipfile.ZIP_DEFLATED, "compressed"),
        ({"model.json": "[" * 10**5}, zipfile.ZIP_STORED, "damaged"),
    ):
        rewrite(path, changes, compression)
        with pytest.raises(ModelFileError, match=message):
            nearkin.load(path)
        path.write_bytes(whole)
    monkeypatch.setattr(archive, "MAX_JSON_BYTES", 100)
    with pytest.raises(ModelFileError, match="the limit"):
        nearkin.load(path)


def test_any_part_replaced_by_nonsense_is_refused_or_leaves_a_working_model():
    content = content_of(nearkin.KNeighborsClassifier(3).fit(X, Y))
    for place, _ in places(content["model"], ["model"]):
        for nonsense in (None, -1, "x"):
            with suppress(ModelFileError):
                assert set(load_changed(content, place, nonsense).predict(X)) <= set(Y)


def test_a_missing_part_of_format_1_never_falls_back_to_a_default(path):
    shutil.copy(Path(__file__).with_name("version1") / "plain.nearkin", path)
    manifest = manifest_of(path)
    fewer = {name: value for name, value in manifest["parameters"].items() if name != "n_neighbors"}
    for change, cause in (
        ({"parameters": fewer}, "n_neighbors"),
        ({"row_weights": None}, "target"),
    ):
        rewrite(path, {"model.json": json.dumps(manifest | change)})
        with pytest.raises(ModelFileError, match=cause):
            nearkin.load(path)


@pytest.mark.parametrize("folder", ["version2", "version3"])
def test_an_edit_that_leaves_a_working_model_is_refused(path, folder):
    shutil.copy(Path(__file__).with_name(folder) / "outputs.nearkin", path)
    manifest = manifest_of(path)
    manifest["parameters"]["n_neighbors"] += 1
    rewrite(path, {"model.json": json.dumps(manifest)})
    with pytest.raises(ModelFileError, match="has been edited"):
        nearkin.load(path)
