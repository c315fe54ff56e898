from shared.tests.app_behaviour import AppBehaviour
from shared.tests.approval_behaviour import ApprovalBehaviour
from shared.tests.model_behaviour import ModelBehaviour


class TestLangGraphAgent(AppBehaviour, ModelBehaviour, ApprovalBehaviour):
    pass
