"""A slow, plain version of every algorithm, written straight from its definition."""

from twins.entropy import *  # noqa: F403
from twins.relief import *  # noqa: F403
from twins.search import *  # noqa: F403
