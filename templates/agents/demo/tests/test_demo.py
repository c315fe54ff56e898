import json

import pytest

from features.demo import FEATURE, sales
from shared.tests.fakes import of_type, run
from shared.tests.fixtures import AgentFixtures, said_to_the_model, tool_results

TODO = {"id": "1", "title": "Buy milk", "description": "", "emoji": "🥛", "status": "pending"}


class TestDemo(AgentFixtures):
    @pytest.fixture
    def feature(self):
        return FEATURE

    def test_query_data_gives_rows_for_a_chart(self, app, aws):
        aws.replies = [("query_data", {"group_by": "product"}), "Done."]
        run(app, "chart")
        rows = json.loads(tool_results(aws)[0]["content"][0]["text"])["rows"]
        assert rows and [row["label"] for row in rows] == list(sales.total_by(sales.SALES, "product"))

    def test_the_model_sees_the_list_and_replaces_it(self, app, aws):
        done = TODO | {"status": "completed"}
        aws.replies = [("manage_todos", {"todos": [done]}), "Done."]
        events = run(app, "tick it off", state={"todos": [TODO]})
        assert f"Current todos: {json.dumps([TODO], ensure_ascii=False)}" in said_to_the_model(aws)[0]
        assert of_type(events, "STATE_SNAPSHOT")[-1]["snapshot"] == {"todos": [done]}
