"""The names of a model's settings, by what they do and by the kind of model that takes them."""

from evalkit.models.prices import CACHE_PRICES, PRICES

MIN_THINKING_TOKENS = 1024
AGENT_LIMITS = ("max_steps", "max_total_tokens", "max_cost")
# These say what is asked, so a run cannot change them once it has replies.
ASKING = (
    "thinking",
    "effort",
    "max_tokens",
    "temperature",
    "top_p",
    "seed",
    "system",
    "extra_body",
    "agent",
    *AGENT_LIMITS,
    "time_limit",
)
# These say how a call is delivered and paid for.
DELIVERY = ("batch", "stream", "deadline", "base_url", "key_variable", "readable", "writable", *PRICES, *CACHE_PRICES)
SETTINGS = (*ASKING, *DELIVERY)
# The user's own code sends its own requests. It is handed the system prompt, and the others say what it may cost.
FUNCTION_SETTINGS = ("system", "max_tokens", "max_cost", *PRICES, *CACHE_PRICES)
COMMAND_SETTINGS = ("time_limit", "readable", "writable")
SETTINGS_OF = {
    "provider": tuple(name for name in SETTINGS if name not in COMMAND_SETTINGS),
    "python": FUNCTION_SETTINGS,
    "command": (*FUNCTION_SETTINGS, *COMMAND_SETTINGS),
    "baseline": (),
}
"""By the kind of model."""
# In `extra_body`, these would make the stored prompt untrue, or let a call cost more than a budget allows for.
NOT_EXTRA = (
    "model",
    "messages",
    "input",
    "system",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
)
