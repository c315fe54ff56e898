"""A tool whose result the page draws as a card."""

import random
from typing import Any

import parlant.sdk as p


@p.tool
async def get_weather(context: p.ToolContext, location: str) -> p.ToolResult:
    """Look up the weather in a city."""
    # Replace this with a call to a weather service.
    sample = random.Random(location.casefold())
    weather: dict[str, Any] = {
        "location": location,
        "temperature": sample.randint(5, 30),
        "unit": "C",
        "condition": sample.choice(["Sunny", "Cloudy", "Rainy"]),
        "humidity": sample.randint(30, 90),
        "wind_kph": sample.randint(0, 40),
    }
    # The model reads `data`. `metadata` goes to the page only, which draws the widget.
    return p.ToolResult(
        data={**weather, "note": "Sample data, not a real forecast."},
        metadata={"widget": {"type": "weather", **weather}},
    )
