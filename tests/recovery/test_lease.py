"""A lease outlasts a stalled request, and does not depend on any runner's clock."""

import json
import threading

from recovery.crashes import DEPLOY, name_of
from recovery.held import ended, hold_memory, wait_until_held
from support.emulator import eventually


def test_a_renewal_that_is_never_answered_is_sent_again(stack, start, proxy):
    renewals, over = [], threading.Event()

    def stall_the_first(write):
        if name_of(write) == "s3:PutObject lock.json" and "if-match" in write.headers:
            renewals.append(write)
            return len(renewals) > 1 or not over.wait(300)
        return True

    proxy.before = stall_the_first
    hold_memory(stack)
    run = start(*DEPLOY, lease=6, env=proxy.env)
    # With one a second, this many come only after the first lease would have ended.
    eventually(lambda: len(renewals) > 7 or run.poll() is not None, 300)
    stack.emulator.faults()
    status, said = ended(run)
    over.set()
    assert status == 0, said


def test_a_lock_that_has_expired_only_by_the_readers_clock_is_not_taken(stack, start):
    hold_memory(stack)
    holder = start(*DEPLOY)
    wait_until_held(stack)
    holder.kill()
    place = {"Bucket": stack.bucket, "Key": "lock.json"}
    lock = json.load(stack.s3.get_object(**place)["Body"])
    stack.s3.put_object(**place, Body=json.dumps(lock | {"expires": lock["since"]}))
    status, said = ended(start(*DEPLOY, machine="second"))
    assert (status, "lock is held by" in said) == (1, True), said
