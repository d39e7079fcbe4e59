"""Models and recipes of format 1, with what the release that made them gave for the simulated samples."""

import io
import json
import zipfile

import pytest

from benchmarks.browser import ROOT
from core import Model, Recipe, scan
from core.kinds import KIND_NAMES


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_released_model_and_recipe_open_and_score_as_they_did(kind):
    with zipfile.ZipFile(ROOT / "tests" / "fixtures" / "models_1.zip") as released:
        model = Model.load(io.BytesIO(released.read(f"{kind}.oddsift")))
        assert Recipe.from_toml(released.read(f"{kind}.toml"), kind) == model.recipe
        expected = json.loads(released.read(f"{kind}.json"))
    events = scan(kind, min((ROOT / "sample_data").glob(f"simulated_{kind}.*")), model=model).events
    assert len(events) == expected["events"]
    assert events["score"][expected["rows"]].tolist() == pytest.approx(expected["scores"], rel=0.01)
