"""Anthropic's own client for Bedrock, aimed at an emulator."""

import httpx2
from anthropic import AnthropicBedrock

from support.emulator import ACCOUNT, REGION


def claude(url):
    return AnthropicBedrock(
        base_url=url,
        aws_region=REGION,
        aws_access_key=ACCOUNT,
        aws_secret_key="testing",
        max_retries=0,
        http_client=httpx2.Client(trust_env=False),
    )
