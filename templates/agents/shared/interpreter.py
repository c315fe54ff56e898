"""AgentCore Code Interpreter: the model's code runs in a sandbox there, never in this process."""

import asyncio

from bedrock_agentcore.tools.code_interpreter_client import CodeInterpreter

from shared import aws

# AWS ends a sandbox after this long, which matters when the agent is stopped and cannot end it.
SANDBOX_SECONDS = 300


async def execute_python(code: str) -> str:
    """Run Python in a fresh sandbox and return what it printed. Nothing is kept between calls.

    Args:
        code: A complete program that prints its result.
    """
    sandbox = await asyncio.to_thread(CodeInterpreter, aws.setting("AWS_REGION"))
    await asyncio.to_thread(sandbox.start, session_timeout_seconds=SANDBOX_SECONDS)
    try:
        events = await asyncio.to_thread(lambda: list(sandbox.execute_code(code)["stream"]))
    finally:
        await asyncio.shield(asyncio.to_thread(sandbox.stop))
    results = [event["result"] for event in events]
    output = "\n".join(part["text"] for result in results for part in result["content"] if "text" in part)
    if any(result.get("isError") for result in results):
        raise RuntimeError(f"The code failed:\n{output}")
    return output or "The code printed nothing."
