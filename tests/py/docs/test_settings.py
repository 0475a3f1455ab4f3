import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[3] / "docs"


def test_each_setting_stands_once_with_its_default(earmark):
    text = "".join((DOCS / f"{page}.md").read_text("utf-8") for page in ("settings", "paper", "monitoring"))
    for setting in earmark.settings():
        defaults = re.findall(rf"^\| `{setting.name}` \| (.*?) \|", text, re.MULTILINE)
        assert [default.replace(",", "") for default in defaults] == [setting.default_value], setting.name
