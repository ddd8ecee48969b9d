from functools import cache
from types import SimpleNamespace

import pytest

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.convert.importing import import_model
from tests.convert.published_models import SAVERS

pytest.register_assert_rewrite("tests.convert.reference")


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """For a family: the published folder, the imported one, and its model. Change neither."""
    pytest.importorskip("transformers")

    @cache
    def make(family):
        theirs, ours = tmp_path_factory.mktemp(family), tmp_path_factory.mktemp("nmt") / family
        SAVERS[family](theirs)
        import_model(str(theirs), ours)
        return SimpleNamespace(theirs=theirs, ours=ours, model=Model.load(ours))

    return make
