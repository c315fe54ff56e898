from ag_ui_strands import ToolBehavior

import agent
from shared.tests.app_behaviour import AppBehaviour
from shared.tests.approval_behaviour import CODE, ApprovalBehaviour, answer, thread_after
from shared.tests.fakes import run
from shared.tests.model_behaviour import ModelBehaviour


class TestStrandsAgent(AppBehaviour, ModelBehaviour, ApprovalBehaviour):
    def test_the_adapters_own_mark_asks_for_approval_too(self, app, aws, monkeypatch):
        monkeypatch.setitem(agent.BEHAVIORS, "execute_python", ToolBehavior(interrupt_on_call=True))
        aws.replies = [CODE, "42"]
        asked = run(app, "run code")
        assert "InvokeCodeInterpreter" not in aws.calls
        run(app, thread_after(asked), resume=answer(asked, approved=True))
        assert len(aws.calls["InvokeCodeInterpreter"]) == 1
