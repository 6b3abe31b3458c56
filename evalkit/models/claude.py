"""What each generation of Anthropic's models takes, from its name alone, so that a dry run can know it.

A name that is not understood is taken for a model that accepts every setting. Its server has the last word.
"""

import re
from typing import NamedTuple

MAX_TOKENS = 64_000
"""The default limit of a reply. Anthropic takes no call without one, and thinking counts towards it."""
NAME = re.compile(r"claude-(?:[a-z]+-)?(?P<major>\d)(?:[-.](?P<minor>\d))?(?!\d)")


class Claude(NamedTuple):
    default_max_tokens: int = MAX_TOKENS
    thinks: bool = True
    thinks_adaptively: bool = True
    """Otherwise it must be given a number of tokens to think in."""
    thinks_by_default: bool = False
    takes_effort: bool = True
    takes_sampling: bool = True
    """Whether it takes `top_p`, and a temperature other than 1."""


def claude_named(name: str) -> Claude:
    if not (found := NAME.search(name)):
        return Claude()
    version, is_opus = (int(found["major"]), int(found["minor"] or 0)), "opus" in name
    caps = {4096: version < (3, 5), 8192: version < (3, 7), 32_000: is_opus and version < (4, 5)}
    return Claude(
        default_max_tokens=next((cap for cap, applies in caps.items() if applies), MAX_TOKENS),
        thinks=version >= (3, 7),
        thinks_adaptively=version >= (4, 6),
        thinks_by_default=version >= (5, 0),
        takes_effort=version >= ((4, 5) if is_opus else (4, 6)),
        takes_sampling=version < (4, 7),
    )
