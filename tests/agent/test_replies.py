"""The replies that code writes, with no model."""

import subprocess
import sys

import pytest

import chartchat
from support import shop


@pytest.mark.parametrize(
    ("request_text", "opening"),
    [
        ("which town has the highest takings?", "Avon has the highest total takings, at 225."),
        ("what are the top 3 rows by takings?", "Takings is 100, 75 and 50."),
        ("what is the total of takings in Bray?", "Total takings is 70 where town is Bray."),
    ],
)
def test_a_question_gets_its_answer_first(shop_file, request_text, opening):
    assert chartchat.open(shop_file).ask(request_text).reply.startswith(opening)


def test_a_reply_states_the_assumptions_of_the_columns_that_it_uses(tmp_path):
    rows = "".join(f"Hill,{value},{value + 40}\n" for value in (11, 12, 13, 12, 11, 13))
    project = chartchat.open(shop.write(tmp_path, f"Station,Temperature,Humidity\n{rows}Hill,-999,50\nPort,22,61\n"))
    assert "-999" in project.ask("average temperature by station").reply
    assert "999" not in project.ask("average humidity by station").reply


def test_a_long_label_is_cut(tmp_path):
    project = chartchat.open(shop.write(tmp_path, shop.SHOP.replace("Avon", "A" * 5000)))
    reply = project.ask("total takings by town").reply
    assert "A…" in reply and len(reply) < 400


def test_a_turn_with_no_model_imports_no_model_library(shop_file):
    code = "import chartchat, sys; chartchat.open(sys.argv[1]).ask('total takings by town'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, shop_file], capture_output=True, text=True, check=True).stdout
    assert {"langgraph", "litellm", "jinja2", "json_repair", "chartchat.facts.verify"}.isdisjoint(modules.split())
