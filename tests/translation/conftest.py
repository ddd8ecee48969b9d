from dataclasses import replace

import pytest

from nmt_cli.translation.translator import Translator
from tests.support import CPU


@pytest.fixture(scope="module", params=["taught", "never taught"])
def any_model(request, trained):
    limits = replace(trained.limits, copies_placeholders=request.param == "taught")
    return Translator([trained.with_record(limits=limits)], CPU)
