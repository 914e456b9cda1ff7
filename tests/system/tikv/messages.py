"""The classes of messages.proto, compiled on import: `wire.FeedRequest` and so on."""

import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from google.protobuf import descriptor_pb2, message_factory


def _compile():
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["protoc-c", f"--descriptor_set_out={output.name}", "messages.proto"],
                       cwd=Path(__file__).parent, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    classes = message_factory.GetMessages(files)
    return SimpleNamespace(**{name.removeprefix("simulated."): kind for name, kind in classes.items()})


wire = _compile()
