"""What the agent is. Add its tools and guidelines here, or in a folder of `features/`."""

import parlant.sdk as p

from adapter.source import Assistant
from shared import features


async def create_assistant(server: p.Server) -> Assistant:
    agent = await server.create_agent(
        name="Assistant",
        description="A concise assistant in a web app.",
        output_mode=p.OutputMode.STREAM,
        # No filler such as "One moment" before the answer: the page shows the status instead.
        perceived_performance_policy=p.NullPerceivedPerformancePolicy(),
    )
    recalled = await agent.create_variable("user_context", "What you remember from earlier conversations")

    state = [variable for package in features.packages() for variable in await package.add_to(agent)]

    return Assistant(agent_id=agent.id, state_variables=state, recalled_variable=recalled.id)
