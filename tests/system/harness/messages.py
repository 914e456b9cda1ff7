"""What every refusal must look like."""

import re

from .server import PASSWORD


def assert_refusal(output, *parts, secret=PASSWORD):
    """The output ends with its only refusal, which has a hint and each of `parts`, and shows no password."""
    starts = [match.start() for match in re.finditer(r"^ringfeed: ", output, re.MULTILINE)]
    assert len(starts) == 1, output
    message = output[starts[0]:]
    assert message.splitlines()[-1].startswith("hint: "), output
    assert output.count("hint: ") == 1, output
    assert secret not in output
    for part in parts:
        assert part in message
