"""DeepSeek's dialect of Chat Completions. It ignores `max_completion_tokens` without a word."""

from typing import Any

from evalkit.models import openai


class Client(openai.Client):
    def dialect(self) -> dict[str, Any]:
        thinking = self.model.thinking
        switch = None if thinking is None else {"type": "enabled" if thinking else "disabled"}
        return {"max_tokens": self.model.max_tokens, "thinking": switch}
