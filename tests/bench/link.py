"""One link between two processes, as link_speed.c measures it."""

import os
import subprocess

from report import Figure, progress


def link(stage):
    """A link's throughput on normal and on huge pages."""
    seconds = stage.scaled(1000, least=100) / 1000
    output = subprocess.check_output([os.environ.get("LINK_SPEED", "build/link-speed"), str(seconds)], text=True)
    figures = []
    for pages, size, *rate in map(str.split, output.splitlines()):
        if size == "none":
            figures.append(Figure("link", "not measured",
                                  note="no hugepages are free; tuning/hugepages.sh reserves some"))
        else:
            messages = float(*rate)
            figures.append(Figure("link", f"{messages * int(size) / 1e9:.2f} GB/s",
                                  note=f"{pages} pages, {messages:,.0f} messages/s of {size} bytes"))
        progress("link", figures[-1].ringfeed, figures[-1].note)
    return figures
