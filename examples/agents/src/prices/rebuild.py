#!/usr/bin/env python3
"""Rebuilds table.json, beside this file, from the price list in LiteLLM's package. It needs pip, and runs none of LiteLLM.

    rebuild.py [VERSION]
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

LIST = "litellm/model_prices_and_context_window_backup.json"
PRICE = re.compile(
    r"(input_cost_per_token|output_cost_per_token|cache_read_input_token_cost|cache_creation_input_token_cost(_above_1hr)?)"
    r"(_above_\d+k_tokens)?(_priority|_flex|_ultrafast)?|provider_specific_entry|search_context_cost_per_query|tiered_pricing"
)
# LiteLLM puts these makers' names before those of their models. `MAKERS` in mod.rs has the same.
MAKERS = ("gemini", "deepseek", "moonshot", "zai", "minimax", "xai", "xiaomi_mimo", "dashscope", "mistral")
Entry = dict[str, object]


def download(requirement: str) -> tuple[str, dict[str, Entry]]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", folder, requirement], check=True)
        [wheel] = Path(folder).glob("*.whl")
        with zipfile.ZipFile(wheel) as package:
            return wheel.name.split("-")[1], json.loads(package.read(LIST))


def is_for_agents(name: str, entry: Entry) -> bool:
    """A text model with a price, under the name that its maker or Bedrock gives it."""
    maker, slash, _ = name.partition("/")
    is_known_maker = maker in MAKERS if slash else entry.get("litellm_provider") in ("anthropic", "openai") or "claude" in name
    has_price = bool(entry.get("input_cost_per_token") or entry.get("tiered_pricing"))
    return is_known_maker and has_price and entry.get("mode") in ("chat", "responses")


def main(arguments: list[str]) -> None:
    version, entries = download("==".join(["litellm", *arguments]))
    table: dict[str, Entry] = {
        "_source": {
            "from": f"LiteLLM {version}, {LIST}",
            "licence": "MIT, Copyright (c) 2023 Berri AI: see LICENSE-LITELLM",
            "date": f"{datetime.now(UTC):%Y-%m-%d}",
        }
    }
    for name, entry in sorted(entries.items()):
        if is_for_agents(name, entry):
            table[name] = {key: entry[key] for key in sorted(entry) if PRICE.fullmatch(key)}
    lines = ",\n".join(f"{json.dumps(name)}:{json.dumps(entry, separators=(',', ':'))}" for name, entry in table.items())
    Path(__file__).with_name("table.json").write_text(f"{{\n{lines}\n}}\n")
    print(f"{len(table) - 1} models from LiteLLM {version}")


if __name__ == "__main__":
    main(sys.argv[1:])
