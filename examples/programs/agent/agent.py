"""An agent that settles a customer's complaint, after it looks the order up.

Usage: echo '{"message": "Order 101 came broken."}' | python agent.py
"""

import json
import sys
from pathlib import Path

from agents import Agent, Runner, function_tool

HERE = Path(__file__).parent


def read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


@function_tool(description_override=read("prompts/find_order.md"))
def find_order(number: int) -> str:
    orders = json.loads(read("orders.json"))
    return json.dumps(orders.get(str(number), "There is no such order."))


agent = Agent(name="Support", instructions=read("prompts/instructions.md"), tools=[find_order])
print(Runner.run_sync(agent, json.load(sys.stdin)["message"]).final_output)
