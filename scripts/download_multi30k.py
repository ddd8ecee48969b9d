"""Downloads Multi30k (Elliott, Frank, Sima'an and Specia, 2016; for research and education)."""

import hashlib
import sys
import urllib.request
from pathlib import Path

COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
UPSTREAM = f"https://raw.githubusercontent.com/multi30k/dataset/{COMMIT}/data/task1/raw"
SHA256 = {
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
}


def download(folder: Path, upstream: str = UPSTREAM) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, expected in SHA256.items():
        path, url = folder / name, f"{upstream}/{name}"
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == expected:
            continue
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                content = response.read()
        except OSError as error:
            sys.exit(f"Cannot download {url}: {error}\nWith a copy: make multi30k DATA=folder")
        if hashlib.sha256(content).hexdigest() != expected:
            sys.exit(f"{url} does not have the expected checksum, so it was not saved.")
        path.write_bytes(content)


if __name__ == "__main__":
    download(Path(sys.argv[1]), *sys.argv[2:])
