"""Nothing that is still named is deleted, or left behind by a destroy."""

from changes import serving


def test_the_stacks_own_image_role_and_function_stay_while_the_config_names_them(deployed):
    before = deployed.resources()
    function = before["tool.words.function"]
    deployed.configure(
        backend={"source": None, "image": before["agent.image"]["uri"]},
        roles={"agent": before["agent.role"]["name"]},
        gateway={
            "targets": {
                "words": {"source": None, "function_arn": function["arn"], "schema": "tools/tools.json"}
            }
        },
    )
    said = deployed.deploy().stdout
    assert "Not deleting agent.role, because the config names it" in said
    serving.assert_serves(deployed)
    getattr(deployed, "lambda").get_function(FunctionName=function["name"])
    deployed.iam.get_role(RoleName=before["tool.words.role"]["name"])
    assert deployed.changes() == {}

    deployed.destroy()
    assert deployed.emulator.leftovers() == []


def test_a_tool_renamed_in_letter_case_keeps_its_role(deployed):
    role = deployed.resources()["tool.words.role"]
    deployed.configure(gateway={"targets": {"words": None, "Words": {"source": "tools"}}})
    deployed.deploy()
    after = deployed.resources()
    assert deployed.iam.get_role(RoleName=role["name"])["Role"]["RoleId"] == after["tool.Words.role"]["id"]
    assert "tool.words.role" not in after and "tool.words.target" not in after
    assert deployed.changes() == {}

    deployed.destroy()
    assert deployed.emulator.leftovers() == []
