"""Every example in the guide passes the gate and draws."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

import chartchat.sample
from chartchat.chart import validation
from chartchat.chart.chart import Chart
from chartchat.data import sources
from chartchat.data.dataset import Dataset
from chartchat.docs_index import corpus

EXAMPLES = {
    section.title: re.findall(r"```json (\w+)\n(.*?)```", section.text, re.DOTALL)
    for section in corpus.load_guide_sections()
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARTCHAT_HOME", str(tmp_path_factory.mktemp("home")))
        return Dataset(sources.read_source(Path(chartchat.sample.__file__).with_name("sales.csv")).tables)


@pytest.fixture(scope="module")
def spec_of(data):
    @cache
    def build(title):
        ((start, patch),) = EXAMPLES[title]
        return validation.apply_patch(
            {} if start == "new" else build(f"Starting points: {start}"), json.loads(patch), data
        )

    return build


@pytest.mark.parametrize("title", EXAMPLES)
def test_the_example_draws_marks(title, spec_of, data):
    assert re.search(r"role-mark[^>]*><(path|line|text)", Chart(spec_of(title), data).svg())
