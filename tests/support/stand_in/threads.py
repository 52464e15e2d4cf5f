"""Server-side threads, which the SDK's tool runner uses unless told not to."""

from tests.support.stand_in.wire import ApiError, require

BETA = "message-threads-2026-08-12"
FROZEN = ("model", "thinking", "tool_choice", "output_config", "context_management", "cache_control")


class Threads:
    def __init__(self):
        self._stored = {}
        self._continued = set()

    def expand(self, request, betas):
        """The request as it would have been sent without a thread."""
        if not (thread := request.get("thread")):
            return request
        require(BETA in betas, "thread needs its beta")
        edits = request.get("context_management", {}).get("edits")
        require(not edits, "a thread cannot be cleared or compacted", "thread_unsupported_request")
        if thread["type"] == "create":
            return request
        require(not request.keys() & {"system", "tools"}, "a continued thread takes no system or tools")
        previous = thread["previous_message_id"]
        if previous not in self._stored:
            raise ApiError(404, "no such thread", "thread_not_found")
        require(previous not in self._continued, "the thread has moved on", "thread_already_continued")
        earlier, earlier_betas = self._stored[previous]
        unchanged = betas == earlier_betas and all(request.get(key) == earlier.get(key) for key in FROZEN)
        require(unchanged, "a frozen field changed", "thread_fingerprint_mismatch")
        inherited = {key: earlier[key] for key in ("system", "tools") if key in earlier}
        return {**request, **inherited, "messages": [*earlier["messages"], *request["messages"]]}

    def store(self, request, betas, message):
        if thread := request.get("thread"):
            self._continued.add(thread.get("previous_message_id"))
            reply = [{"role": "assistant", "content": message["content"]}] if message["content"] else []
            self._stored[message["id"]] = {**request, "messages": [*request["messages"], *reply]}, betas
