import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from handler import TOOLS, handler


def call(tool, arguments):
    custom = {"bedrockAgentCoreToolName": f"sample___{tool}"}
    return handler(arguments, SimpleNamespace(client_context=SimpleNamespace(custom=custom)))


def test_counts_words_whatever_their_case():
    result = call("text_analysis", {"text": "The café's open... THE end, at 3.5!"})
    assert (result["characters"], result["words"], result["sentences"]) == (35, 8, 2)
    assert result["most_common"][:2] == [{"word": "the", "count": 2}, {"word": "café's", "count": 1}]


def test_empty_text_counts_nothing():
    result = call("text_analysis", {"text": ""})
    assert result == {"characters": 0, "words": 0, "sentences": 0, "most_common": []}


@pytest.mark.parametrize("arguments", [{}, {"text": 3}])
def test_wrong_arguments_are_explained_to_the_model(arguments):
    assert call("text_analysis", arguments) == {"error": "`text` must be a string"}


def test_unknown_tool_is_named():
    with pytest.raises(LookupError, match="`no_such_tool`"):
        call("no_such_tool", {})


def test_schema_lists_exactly_the_implemented_tools():
    schema = json.loads((Path(__file__).parents[1] / "tools.json").read_text())
    assert {tool["name"] for tool in schema} == set(TOOLS)
