"""One emulator for these tests. Each has an account of its own, and its replies are held to the models."""

import itertools

import pytest

from support import models
from support.emulator import REGION, Emulator
from support.proxy import Proxy

ACCOUNTS = map(str, itertools.count(100_000_000_000))


@pytest.fixture(scope="package")
def cloud():
    with Emulator() as running:
        yield running


@pytest.fixture(scope="package")
def proxy(cloud):
    with Proxy(cloud.url) as running:
        yield running


@pytest.fixture
def account():
    return next(ACCOUNTS)


@pytest.fixture
def aws(cloud, proxy, account):
    """Gives a client of a service."""
    proxy.reset()
    yield lambda service, region=REGION, account=account: cloud.client(
        service, region, account, url=proxy.url
    )
    assert [problem for problem in models.problems(proxy.exchanges) if " reply" in problem] == []


@pytest.fixture
def pages():
    """Gives what `path` finds in each page of a list."""

    def read(client, operation, path, size, **arguments):
        paginator = client.get_paginator(operation).paginate(PaginationConfig={"PageSize": size}, **arguments)
        return list(paginator.search(f"[{path}]"))

    return read
