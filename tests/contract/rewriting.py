"""Replaces keys, paths and ports in a recorded run folder, and in the plan that its job script carries."""

import base64
import io
import re
import zipfile
import zlib

PACKED = re.compile(r"(?<=echo '\n)[A-Za-z0-9+/=\n]{1000,}(?=')")


def rewrite(folder, replacements):
    pattern = re.compile("|".join(rf"(?<!\w){re.escape(old)}(?!\w)" for old in replacements))

    def replaced(text):
        return pattern.sub(lambda found: replacements[found[0]], text)

    def repacked(packed):
        buffer = io.BytesIO()
        archive = io.BytesIO(zlib.decompress(base64.b64decode(packed)))
        with zipfile.ZipFile(archive) as old, zipfile.ZipFile(buffer, "w") as new:
            for item in old.infolist():
                text = old.read(item).decode()
                new.writestr(item, replaced(text) if item.filename == "plan.json" else text)
        return base64.encodebytes(zlib.compress(buffer.getvalue(), 9)).decode().rstrip()

    for path in (folder / "run.json", *(folder / "private").iterdir()):
        text = path.read_text()
        if packed := PACKED.search(text):
            path.write_text(
                replaced(text[: packed.start()]) + repacked(packed[0]) + replaced(text[packed.end() :])
            )
        else:
            path.write_text(replaced(text))
