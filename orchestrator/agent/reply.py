"""Reads one streamed reply, and gives it only if it arrived whole."""

import json
from collections import defaultdict

from anthropic.lib.streaming import BetaAsyncMessageStream
from anthropic.types.beta import BetaMessage, BetaUsage

from orchestrator.agent.failures import BrokenReply
from orchestrator.agent.stops import USABLE


class Reply:
    def __init__(self) -> None:
        self.usage: BetaUsage | None = None  # What the API has reported so far.

    async def read(self, stream: BetaAsyncMessageStream[None]) -> BetaMessage:
        has_ended = False
        inputs = defaultdict[int, str](str)
        try:
            async for event in stream:
                if event.type == "message_start":
                    self.usage = stream.current_message_snapshot.usage
                elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                    inputs[event.index] += event.delta.partial_json
                has_ended |= event.type == "message_stop"
            if not (has_ended and self.usage):
                raise BrokenReply
            message = stream.current_message_snapshot
            if message.stop_reason in USABLE:
                # The SDK closes JSON that breaks off, which would turn a quantity of 50 into 5.
                for text in filter(None, inputs.values()):
                    json.loads(text)
        except (ValueError, LookupError, AttributeError, TypeError) as error:  # The SDK checks no event.
            raise BrokenReply from error
        return message
